/* What an analysis predicts of a matrix's factorization. */
#ifndef CLI_FORECAST_H
#define CLI_FORECAST_H

#include "lab/trial.h"
#include "solver/estimate.h"

/* For a factorization, its inertia and a solve with one right-hand side, in the context's workers.
 */
struct forecast {
    int64_t kind, factor_nnz, flops, factor_bytes, fronts;
    int64_t gpus;
    bool rehearsed; /* a solve on this host's cores has shown what the values call for */
    struct orr_footprint memory;
    double analysis_ms;
};

/* Of this machine if `gpus` is negative, and otherwise of one with that many H100s. */
orr_status forecast_context(const struct settings *settings, int gpus, orr_context **context);

/* The caller destroys the solver, even on failure. */
orr_status forecast_for(orr_context *context, const orr_options *options, const struct matrix *a,
                        struct recipe recipe, struct forecast *forecast, orr_solver **solver);

#endif
