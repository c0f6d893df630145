/* The values behind orr_options. The table that names them is in options.c. */
#ifndef ORR_RUNTIME_OPTIONS_H
#define ORR_RUNTIME_OPTIONS_H

#include <orrery/options.h>
#include <stdbool.h>

enum { ORR_AUTO = -1, ORR_WORD_BYTES = 64, ORR_PATH_BYTES = 1024 };
enum orr_device_choice { ORR_DEVICE_AUTO, ORR_DEVICE_CPU, ORR_DEVICE_CUDA };
enum orr_ordering_choice {
    ORR_ORDERING_AUTO,
    ORR_ORDERING_ND,
    ORR_ORDERING_AMD,
    ORR_ORDERING_NATURAL,
    ORR_ORDERING_METIS
};

enum orr_switch { ORR_SWITCH_AUTO, ORR_SWITCH_OFF, ORR_SWITCH_ON };
enum orr_pivoting_choice {
    ORR_PIVOTING_DELAYED,
    ORR_PIVOTING_BUNCH_KAUFMAN,
    ORR_PIVOTING_STATIC,
    ORR_PIVOTING_NONE
};
enum orr_refinement_choice {
    ORR_REFINEMENT_AUTO,
    ORR_REFINEMENT_NONE,
    ORR_REFINEMENT_ITERATIVE,
    ORR_REFINEMENT_FGMRES
};
enum orr_precision_choice { ORR_PRECISION_WORKING, ORR_PRECISION_MIXED };

/* Numbers that were left at "auto" are ORR_AUTO. */
struct orr_options {
    /* contexts */
    int64_t device;
    char policy[ORR_PATH_BYTES];
    int64_t cpu_workers, cuda_workers;
    char gpus[ORR_WORD_BYTES];
    int64_t memory_limit;
    char scratch[ORR_PATH_BYTES];
    int64_t replay, hot_after, direct_launch, time_policy;
    bool across_ranks; /* no parameter: the context is to be distributed */
    /* solvers */
    int64_t ordering;
    int64_t host_nthreads;
    int64_t parts, max_lu_nnz;
    int64_t pivoting, matching, scaling, btf;
    double pivot_threshold, pivot_epsilon;
    int64_t refinement, ir_n_steps, precision;
    double ir_tol;
};

/* The numbers that `gpus` lists, and how many; 0 for auto. */
int orr_listed_gpus(const struct orr_options *options, int devices[ORR_WORD_BYTES]);

/* A copy of `options`, or the defaults for NULL. */
struct orr_options orr_options_or_defaults(const orr_options *options);

#endif
