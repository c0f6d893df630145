#include "cli/rehearsal.h"

#include "lab/cause.h"
#include "runtime/options.h"
#include "solver/solver.h"

/* So that it takes about a second of one core at most, and any host has the room. */
static const int64_t MOST_FACTOR_BYTES = 100000000;

static orr_status copy_solver(orr_context *context, const orr_options *options,
                              const struct matrix *a, struct recipe recipe, const orr_solver *model,
                              orr_solver **copy)
{
    orr_problem *problem;
    orr_status status = problem_of(context, a, recipe, &problem);
    if (status == ORR_OK)
        status = orr_analysis_copy(problem, options, model, copy);
    orr_problem_destroy(problem);
    return status;
}

/* The caller destroys `taught`, even on failure. */
static orr_status solve_on_cores(const orr_options *options, const struct matrix *a,
                                 struct recipe recipe, const orr_solver *model, orr_solver **taught)
{
    struct orr_options here = orr_options_or_defaults(options);
    here.device = ORR_DEVICE_CPU;
    here.memory_limit = ORR_AUTO;
    *here.scratch = 0;
    struct system system = {.a = *a};
    orr_context *cores;
    orr_status status = orr_context_create(&here, &cores);
    if (status == ORR_OK)
        status = copy_solver(cores, &here, a, recipe, model, taught);
    if (status == ORR_OK)
        status = system_prepare(&system, NULL);
    if (status == ORR_OK)
        status = solve_once(cores, *taught, &system, recipe.single);
    system.a = (struct matrix){0};
    system_free(&system);
    orr_context_destroy(cores);
    return status;
}

static bool is_excused(orr_status status)
{
    return exit_status_of(status) == 1 || status == ORR_ENOTFINITE || status == ORR_ENOMEM;
}

orr_status rehearse(orr_context *context, const orr_options *options, const struct matrix *a,
                    struct recipe recipe, orr_solver **solver, bool *rehearsed)
{
    int64_t bytes;
    orr_solver *taught = NULL;
    *rehearsed = false;
    orr_status status = orr_solver_get(*solver, ORR_SOLVER_FACTOR_BYTES, &bytes);
    if (status != ORR_OK || bytes > MOST_FACTOR_BYTES)
        return status;
    status = solve_on_cores(options, a, recipe, *solver, &taught);
    if (status == ORR_OK) {
        orr_solver_destroy(*solver);
        *solver = NULL;
        status = copy_solver(context, options, a, recipe, taught, solver);
        *rehearsed = status == ORR_OK;
    } else if (is_excused(status)) {
        (void)take_cause();
        status = ORR_OK;
    }
    orr_solver_destroy(taught);
    return status;
}
