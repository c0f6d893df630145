/* The inside of orr_solver. */
#ifndef ORR_SOLVER_SOLVER_H
#define ORR_SOLVER_SOLVER_H

#include "kernels/refine.h"
#include "solver/kept.h"
#include "sparse/core.h"
#include "sparse/strategy.h"

/* A strategy, which the copies of a pattern share until one of them needs another. */
struct orr_shared_strategy {
    struct orr_strategy *strategy;
    int32_t references;
};

struct orr_member {
    const struct orr_group *group;
    int32_t first_row, first_entry; /* among the caller's */
    struct orr_shared_strategy *shared;
    uint64_t digest; /* of the values that a rung past ORR_RUNG_VALUES was last tried on */
    int32_t replans;
};

/* All that a re-plan replaces. It is made whole before the old one is dropped. */
struct orr_solver_plan {
    orr_kind kind;
    struct orr_kept *kept;
    struct orr_member *members;
    int32_t stages; /* the most of any member */
    double null;    /* likewise */
    bool deficient; /* some column is hinted null */
    struct orr_buffer *ledger;

    /* The rest is NULL until orr_plan_complete, and if n is 0. */
    struct orr_core *core;
    struct orr_buffer *base_scales, *scales; /* see struct orr_equilibration; NULL if unscaled */
    struct orr_buffer *places;               /* see struct orr_refine_args */
    /* For a GPU, the kept plan from ORR_KEPT_STARTS on, if that is all it needs without d. */
    struct orr_buffer *sources;
};

/* What runs have taught a solver. */
struct orr_lessons {
    bool has_values; /* the kind and the strategies were chosen from values */
    bool tried;      /* a factorization was begun, and has been probed if its kind calls for it */
    bool shifted;    /* see ORR_SOLVER_SHIFTED */
    bool cancelled;  /* a Cholesky pivot lost nearly all its digits */
    bool sought;     /* Cholesky has once given way so that the rank could be found */
    bool on_trial;   /* and the plan is the one made for that */
    bool drifts;     /* values have defeated a plan, so they may be far from its scaling */
    bool perturbs;   /* perturbed pivots have been probed under this plan */
    bool lenient;    /* a large residual had no zero pivot to blame */
    bool krylov;     /* solves go on with FGMRES */
    bool schur_by_solves; /* see ORR_SOLVER_SCHUR_BY_SOLVES */
    int32_t steps;        /* of refinement that a solve has room for */
    orr_kind gave_way;
};

/* How a node that faulted is to be lowered for its retry, and then never again. */
struct orr_detour {
    const struct orr_work *node;
    bool refactors; /* the plan is new, so the kept values are factored first */
    bool probes;    /* of a factorization */
    bool decisive;  /* see struct orr_criteria */
    bool final;     /* nothing more can be tried, so the node takes what it gets */
};

/* What graphs need of a solver. It lives as long as its token, which each of its nodes names as
 * ORR_READ_WRITE, and which stands for all its buffers. From `plan` on it is under the context's
 * lock, which `expand` and `recover` hold. */
struct orr_factorization {
    struct orr_buffer *token;
    orr_problem problem;
    struct orr_options options;
    orr_type core_type;
    bool takes_d;          /* whichever kind it comes to have, it keeps the whole diagonal */
    atomic_bool abandoned; /* see orr_plan_abandon */

    struct orr_solver_plan plan;
    struct orr_lessons lessons;
    struct orr_detour detour;
};

struct orr_solver {
    struct orr_factorization *factorization;
    /* Kept apart from the factorization, since these graphs keep that alive. */
    struct orr_kept_graphs *graphs;
};

static inline const struct orr_strategy *orr_strategy_of(const struct orr_member *member)
{
    return member->shared->strategy;
}

static inline bool orr_is_cholesky(orr_kind kind)
{
    return kind == ORR_SPD || kind == ORR_HPD;
}

/* orr_analyze, with the first plan made by `planner`. */
typedef orr_status orr_first_planner(struct orr_factorization *factorization, const void *source);
orr_status orr_solver_make(const orr_problem *problem, const orr_options *options,
                           orr_first_planner *planner, const void *source, orr_solver **solver);

/* As if `model`, which may be of another context, had been saved and were now loaded. */
orr_status orr_analysis_copy(const orr_problem *problem, const orr_options *options,
                             const orr_solver *model, orr_solver **solver);

/* Wait for the runs that use a solver, and take the context's lock until orr_solver_unlock. */
orr_status orr_solver_lock(struct orr_factorization *factorization);
void orr_solver_unlock(const struct orr_factorization *factorization);

/* The `abandon` of a node that only reads the factor, unless it is retried under a new plan. */
void orr_abandon_retry(const struct orr_work *node, bool retrying);

/* To the host, from the ledger. The probe has run, if the inertia needs one. */
orr_status orr_read_inertia(const orr_solver *solver, int64_t *inertia);

/* For recording. A failure is still to be passed to orr_graph_refuse. */
orr_status orr_check_solver(const orr_graph *graph, const orr_solver *solver);
/* Of the shape (rows) or (rows, nrhs). */
orr_status orr_check_rows(const orr_solver *solver, const char *name, const orr_array *array,
                          int32_t rows);
/* Three contiguous entries for each member. */
orr_status orr_check_results(const orr_solver *solver, const char *name, const orr_array *array,
                             orr_type type);
/* That it holds no indices back. */
orr_status orr_check_whole(const orr_solver *solver);
/* All the arguments of a solve. */
orr_status orr_check_system(const orr_graph *graph, const orr_solver *solver, int op,
                            const orr_array *b, const orr_array *x);

static inline int64_t orr_columns_of(const orr_array *array)
{
    return array->rank == 2 ? array->shape[1] : 1;
}

static inline int64_t orr_column_stride(const orr_array *array)
{
    return array->rank == 2 ? array->strides[1] : 0;
}

static inline int orr_host_threads(const struct orr_factorization *factorization)
{
    const int64_t asked = factorization->options.host_nthreads;
    return asked == ORR_AUTO ? orr_context_machine(factorization->problem.context)->cores
                             : (int)asked;
}

#endif
