/* A timed run of the solver through its phases, with the data in arrays that the runtime owns. */
#ifndef LAB_TRIAL_H
#define LAB_TRIAL_H

#include "lab/settings.h"
#include "lab/system.h"
#include "lab/timing.h"

/* What serves every system with one pattern and one number of right-hand sides. */
struct trial {
    orr_context *context;
    orr_type type;
    int hot_after;
    orr_solver *solver;
    orr_array *values, *b, *x; /* of rank 1; b and x are by columns */
    orr_graph *factor, *solve;
};

/* What was not reached is NaN, -1 or NULL. The counts are the solver's facts of those names. */
struct measurement {
    int64_t kind, gave_way; /* each an orr_kind */
    int64_t factor_nnz, flops, shifted, perturbed, delayed, zero_pivots, replans, refinement_steps;
    int64_t inertia[3], factor_bytes, largest_share, peak_bytes;
    double analysis_ms, factor_ms;
    struct timing refactor, solve; /* of hot runs, from the call to completion */
    const char *device;            /* of the last runs: "cpu", "cuda" or "cpu+cuda" */
    bool replayed;                 /* each timed run launched a CUDA graph */
    struct accuracy accuracy;      /* of the last run */
};

struct measurement no_measurement(void);

struct recipe {
    orr_kind kind; /* the matrix is general, or mirrors as this kind does */
    bool single;
    const char *saved_analysis; /* a file to load in place of analysing, or NULL */
};

/* With A's values. The caller destroys it, even on failure. */
orr_status problem_of(orr_context *context, const struct matrix *a, struct recipe recipe,
                      orr_problem **problem);

orr_status analyse_matrix(orr_context *context, const orr_options *options, const struct matrix *a,
                          struct recipe recipe, orr_solver **solver);

/* Analyse the system and record the graphs. On failure `trial` is left zeroed. */
orr_status trial_create(struct trial *trial, orr_context *context, const struct settings *settings,
                        const struct system *system, struct recipe recipe,
                        struct measurement *measured);

/* Factor, read the inertia and solve; then time the factorization and the solve once they are hot.
 * Sets the system's x, and checks it. */
orr_status trial_run(const struct trial *trial, struct system *system, struct repeats repeats,
                     struct measurement *measured);

/* What trial_run begins with, for the sake of what the solver learns. It leaves x alone. */
orr_status solve_once(orr_context *context, orr_solver *solver, const struct system *system,
                      bool single);

/* Leaves it zeroed. */
void trial_destroy(struct trial *trial);

#endif
