#include "cli/forecast.h"

#include "cli/rehearsal.h"
#include "lab/runs.h"
#include "simulate/platform.h"

orr_status forecast_context(const struct settings *settings, int gpus, orr_context **context)
{
    struct platform platform;
    if (gpus < 0)
        return settings_start(settings, context);
    const orr_status status = platform_load("h100x1", &platform);
    if (status != ORR_OK)
        return status;
    platform.gpus = gpus;
    return platform_create_context(&platform, settings->options, context);
}

static orr_status read_facts(const orr_solver *solver, struct forecast *forecast)
{
    const struct {
        orr_solver_fact fact;
        int64_t *value;
    } facts[] = {{ORR_SOLVER_KIND, &forecast->kind},
                 {ORR_SOLVER_FACTOR_NNZ, &forecast->factor_nnz},
                 {ORR_SOLVER_FLOPS, &forecast->flops},
                 {ORR_SOLVER_FACTOR_BYTES, &forecast->factor_bytes},
                 {ORR_SOLVER_FRONTS, &forecast->fronts}};
    orr_status status = ORR_OK;
    for (size_t i = 0; status == ORR_OK && i < sizeof facts / sizeof *facts; i++)
        status = orr_solver_get(solver, facts[i].fact, facts[i].value);
    return status;
}

/* A solver that plans again has run the first plan, and holds it until the next one is whole. */
static orr_status foresee_again(const orr_solver *solver, struct orr_footprint *memory)
{
    const struct orr_footprint first = *memory;
    const size_t plan = orr_solver_plan_bytes(solver);
    int64_t replans = 0;
    orr_status status = orr_solver_get(solver, ORR_SOLVER_REPLANS, &replans);
    if (status == ORR_OK)
        status = orr_solver_foresee(solver, 1, memory);
    if (replans > 0 && !first.paged && first.host + plan > memory->host)
        memory->host = first.host + plan;
    return status;
}

orr_status forecast_for(orr_context *context, const orr_options *options, const struct matrix *a,
                        struct recipe recipe, struct forecast *forecast, orr_solver **solver)
{
    const double start = now_ms();
    orr_status status = analyse_matrix(context, options, a, recipe, solver);
    forecast->analysis_ms = now_ms() - start;
    forecast->gpus = fact_of(context, ORR_CONTEXT_CUDA_WORKERS);
    if (status == ORR_OK)
        status = orr_solver_foresee(*solver, 1, &forecast->memory);
    if (status == ORR_OK)
        status = rehearse(context, options, a, recipe, solver, &forecast->rehearsed);
    if (status == ORR_OK && forecast->rehearsed)
        status = foresee_again(*solver, &forecast->memory);
    return status == ORR_OK ? read_facts(*solver, forecast) : status;
}
