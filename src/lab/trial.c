#include "lab/trial.h"

#include "lab/cause.h"
#include "lab/progress.h"
#include "lab/runs.h"

#include <math.h>
#include <stdlib.h>

/* On cores alone, a run this long gains nothing from being hot that would show in its time. */
static const double too_long_to_warm_ms = 500;

struct measurement no_measurement(void)
{
    return (struct measurement){.kind = -1,
                                .gave_way = -1,
                                .factor_nnz = -1,
                                .flops = -1,
                                .shifted = -1,
                                .perturbed = -1,
                                .delayed = -1,
                                .zero_pivots = -1,
                                .replans = -1,
                                .refinement_steps = -1,
                                .inertia = {-1, -1, -1},
                                .factor_bytes = -1,
                                .largest_share = -1,
                                .peak_bytes = -1,
                                .analysis_ms = NAN,
                                .factor_ms = NAN,
                                .refactor = {NAN, 0},
                                .solve = {NAN, 0},
                                .accuracy = {NAN, NAN}};
}

/* The doubles in `count` entries of either precision of this type. */
static int64_t reals_in(orr_type type, int64_t count)
{
    return is_complex(type) ? 2 * count : count;
}

/* `values` in the precision of `type`. Free `rounded`, which may stay NULL, even on failure. */
static orr_status in_precision(orr_type type, int64_t count, const void **values, float **rounded)
{
    if (!is_single(type))
        return ORR_OK;
    const double *from = *values;
    float *to = calloc(reals_in(type, count) + 1, sizeof *to);
    *values = *rounded = to;
    if (!to)
        return fail(ORR_ENOMEM, "no memory to round the values");
    for (int64_t i = 0; i < reals_in(type, count); i++) {
        to[i] = (float)from[i];
        if (isinf(to[i]))
            return fail(ORR_ENOTFINITE, "the value %g is too large for single precision", from[i]);
    }
    return ORR_OK;
}

static orr_status pose_problem(orr_context *context, orr_type type, const struct matrix *a,
                               orr_problem *problem)
{
    orr_pattern *pattern;
    const void *values = a->values;
    float *rounded = NULL;
    orr_status status = orr_pattern_create(
        context, ORR_COO, a->rows, a->columns, a->entries, a->row, a->column, ORR_I32, 1,
        a->symmetry == ORR_SYMMETRY_GENERAL ? ORR_FULL : ORR_LOWER, &pattern);
    if (status == ORR_OK)
        status = orr_problem_add(problem, pattern, 1);
    if (status == ORR_OK)
        status = in_precision(type, a->entries, &values, &rounded);
    if (status == ORR_OK)
        status = orr_problem_set_values(problem, values);
    free(rounded);
    orr_pattern_destroy(pattern);
    return status;
}

orr_status problem_of(orr_context *context, const struct matrix *a, struct recipe recipe,
                      orr_problem **problem)
{
    const orr_type type = scalar_type(a->is_complex, recipe.single);
    const orr_status status = orr_problem_create(context, recipe.kind, type, problem);
    return status == ORR_OK ? pose_problem(context, type, a, *problem) : status;
}

orr_status analyse_matrix(orr_context *context, const orr_options *options, const struct matrix *a,
                          struct recipe recipe, orr_solver **solver)
{
    orr_problem *problem;
    *solver = NULL;
    orr_status status = problem_of(context, a, recipe, &problem);
    if (status == ORR_OK)
        status = recipe.saved_analysis
                     ? orr_analysis_load(problem, options, recipe.saved_analysis, solver)
                     : orr_analyze(problem, options, solver);
    orr_problem_destroy(problem);
    return status;
}

static orr_status record_factor(struct trial *trial, int64_t entries)
{
    orr_status status = orr_array_create(trial->context, trial->type, 1, &entries, &trial->values);
    if (status == ORR_OK)
        status = orr_graph_create(trial->context, &trial->factor);
    return status == ORR_OK ? orr_solver_factor(trial->factor, trial->solver, trial->values)
                            : status;
}

static orr_status record_solve(struct trial *trial, const struct system *system)
{
    const int64_t n = system->n, nrhs = system->nrhs;
    const int64_t count = n * nrhs, shape[] = {n, nrhs}, strides[] = {1, n};
    orr_array *b = NULL, *x = NULL;
    orr_status status = orr_array_create(trial->context, trial->type, 1, &count, &trial->b);
    if (status == ORR_OK)
        status = orr_array_create(trial->context, trial->type, 1, &count, &trial->x);
    if (status == ORR_OK)
        status = orr_array_view(trial->b, 0, 2, shape, strides, &b);
    if (status == ORR_OK)
        status = orr_array_view(trial->x, 0, 2, shape, strides, &x);
    if (status == ORR_OK)
        status = orr_graph_create(trial->context, &trial->solve);
    if (status == ORR_OK)
        status = orr_solver_solve_with(trial->solve, trial->solver, system->transpose, b, x);
    orr_array_destroy(b);
    orr_array_destroy(x);
    return status;
}

static orr_status record_graphs(struct trial *trial, const struct system *system)
{
    const orr_status status = record_factor(trial, system->a.entries);
    return status == ORR_OK ? record_solve(trial, system) : status;
}

orr_status trial_create(struct trial *trial, orr_context *context, const struct settings *settings,
                        const struct system *system, struct recipe recipe,
                        struct measurement *measured)
{
    *trial = (struct trial){.context = context,
                            .type = scalar_type(system->a.is_complex, recipe.single),
                            .hot_after = settings->hot_after};
    progress_step("analysing", 1, 1);
    const double start = now_ms();
    orr_status status =
        analyse_matrix(context, settings->options, &system->a, recipe, &trial->solver);
    if (status == ORR_OK) {
        measured->analysis_ms = now_ms() - start;
        status = record_graphs(trial, system);
    }
    if (status != ORR_OK)
        trial_destroy(trial);
    return status;
}

void trial_destroy(struct trial *trial)
{
    orr_graph_destroy(trial->factor);
    orr_graph_destroy(trial->solve);
    orr_array_destroy(trial->values);
    orr_array_destroy(trial->b);
    orr_array_destroy(trial->x);
    orr_solver_destroy(trial->solver);
    *trial = (struct trial){0};
}

static orr_status write_array(orr_array *array, const void *from)
{
    float *rounded = NULL;
    orr_status status =
        in_precision(orr_array_type(array), orr_array_count(array), &from, &rounded);
    if (status == ORR_OK)
        status = orr_array_write(array, from);
    free(rounded);
    return status;
}

static orr_status read_array(orr_array *array, double *to)
{
    if (!is_single(orr_array_type(array)))
        return orr_array_read(array, to);
    const int64_t count = reals_in(orr_array_type(array), orr_array_count(array));
    float *rounded = calloc(count + 1, sizeof *rounded);
    const orr_status status =
        rounded ? orr_array_read(array, rounded) : fail(ORR_ENOMEM, "no memory for the solution");
    for (int64_t i = 0; status == ORR_OK && i < count; i++)
        to[i] = rounded[i];
    free(rounded);
    return status;
}

/* Where runs took place, by the graphs' counters. */
struct tally {
    int64_t on_cpu, on_cuda;
    bool replayed;
};

static orr_status time_graph(const char *name, orr_graph *graph, struct repeats repeats,
                             struct timing *timing, struct tally *tally)
{
    struct launches launches;
    const orr_status status = time_launches(name, graph, repeats, timing, &launches);
    tally->on_cpu += launches.on_cpu;
    tally->on_cuda += launches.on_cuda;
    tally->replayed &= status == ORR_OK && launches.replays >= timing->runs;
    return status;
}

/* Run until the graph is hot and has been captured, which takes one run more. Earlier runs do not
 * count, since the solver may have changed its plan. */
static orr_status warm_up(const struct trial *trial, orr_graph *graph, double first_run_ms)
{
    const bool has_gpu = fact_of(trial->context, ORR_CONTEXT_CUDA_WORKERS) > 0;
    struct timing unused;
    const bool never_hot = fact_of(trial->context, ORR_CONTEXT_RANKS) > 1;
    if (never_hot || (!has_gpu && first_run_ms > too_long_to_warm_ms))
        return ORR_OK;
    return time_work((struct work){"warming up", run_and_wait, graph},
                     exactly(trial->hot_after + 1), &unused);
}

static orr_status time_hot_runs(const struct trial *trial, struct repeats repeats,
                                double first_solve_ms, struct measurement *measured,
                                struct tally *tally)
{
    orr_status status = warm_up(trial, trial->factor, measured->factor_ms);
    if (status == ORR_OK)
        status = warm_up(trial, trial->solve, first_solve_ms);
    if (status != ORR_OK)
        return status;
    *tally = (struct tally){.replayed = true};
    status = time_graph("refactoring", trial->factor, repeats, &measured->refactor, tally);
    return status == ORR_OK ? time_graph("solving", trial->solve, repeats, &measured->solve, tally)
                            : status;
}

static void note_fact(const struct trial *trial, orr_solver_fact fact, int64_t *value)
{
    if (orr_solver_get(trial->solver, fact, value) != ORR_OK)
        *value = -1;
}

static void describe_plan(const struct trial *trial, struct measurement *measured)
{
    note_fact(trial, ORR_SOLVER_KIND, &measured->kind);
    note_fact(trial, ORR_SOLVER_GAVE_WAY, &measured->gave_way);
    note_fact(trial, ORR_SOLVER_FACTOR_NNZ, &measured->factor_nnz);
    note_fact(trial, ORR_SOLVER_FLOPS, &measured->flops);
    note_fact(trial, ORR_SOLVER_FACTOR_BYTES, &measured->factor_bytes);
    note_fact(trial, ORR_SOLVER_LARGEST_SHARE, &measured->largest_share);
    note_fact(trial, ORR_SOLVER_SHIFTED, &measured->shifted);
    note_fact(trial, ORR_SOLVER_DELAYED, &measured->delayed);
    note_fact(trial, ORR_SOLVER_REPLANS, &measured->replans);
}

static void describe_factor(const struct trial *trial, struct measurement *measured)
{
    note_fact(trial, ORR_SOLVER_PERTURBED, &measured->perturbed);
    note_fact(trial, ORR_SOLVER_ZERO_PIVOTS, &measured->zero_pivots);
    note_fact(trial, ORR_SOLVER_REFINEMENT_STEPS, &measured->refinement_steps);
}

static void describe_runs(const struct trial *trial, struct tally tally,
                          struct measurement *measured)
{
    measured->device = devices_used(tally.on_cpu, tally.on_cuda);
    measured->replayed = tally.replayed;
    measured->peak_bytes = fact_of(trial->context, tally.on_cuda > 0 ? ORR_CONTEXT_PEAK_DEVICE_BYTES
                                                                     : ORR_CONTEXT_PEAK_HOST_BYTES);
}

static orr_status factor_first(const struct trial *trial, const struct system *system,
                               struct measurement *measured, struct tally *tally)
{
    struct timing factor = {NAN, 0};
    orr_status status = write_array(trial->values, system->a.values);
    if (status == ORR_OK)
        status = write_array(trial->b, system->b);
    if (status == ORR_OK)
        status = time_graph("factoring", trial->factor, exactly(1), &factor, tally);
    measured->factor_ms = factor.median_ms;
    progress_step("verifying the factor", 1, 1);
    return status == ORR_OK ? orr_inertia(trial->solver, measured->inertia) : status;
}

static orr_status measure_accuracy(const struct trial *trial, struct system *system,
                                   struct measurement *measured)
{
    progress_step("checking", 1, 1);
    const orr_status status = read_array(trial->x, system->x);
    return status == ORR_OK ? system_accuracy(system, &measured->accuracy) : status;
}

static orr_status solve_and_time(const struct trial *trial, struct system *system,
                                 struct repeats repeats, struct measurement *measured,
                                 struct tally *tally)
{
    struct timing first = {NAN, 0};
    orr_status status = time_graph("solving", trial->solve, exactly(1), &first, tally);
    if (status == ORR_ENOTFINITE) /* b is finite, so the input is not at fault */
        return fail(ORR_EACCURACY, "the solution overflows");
    if (status == ORR_OK)
        status = time_hot_runs(trial, repeats, first.median_ms, measured, tally);
    if (status == ORR_EACCURACY) { /* x is the solver's best, and its errors are worth knowing */
        keep_cause();
        (void)measure_accuracy(trial, system, measured);
    }
    double tolerance = 0;
    if (status == ORR_OK)
        status = measure_accuracy(trial, system, measured);
    if (status == ORR_OK)
        status =
            orr_solver_get_real(trial->solver, ORR_ALL_MEMBERS, ORR_SOLVER_TOLERANCE, &tolerance);
    return status == ORR_OK ? check_accuracy(measured->accuracy, trial->type, tolerance) : status;
}

orr_status trial_run(const struct trial *trial, struct system *system, struct repeats repeats,
                     struct measurement *measured)
{
    struct tally tally = {0};
    orr_status status = factor_first(trial, system, measured, &tally);
    const bool factored = status == ORR_OK;
    if (factored)
        status = solve_and_time(trial, system, repeats, measured, &tally);
    if (status != ORR_OK)
        keep_cause();
    if (factored)
        describe_factor(trial, measured);
    describe_plan(trial, measured);
    describe_runs(trial, tally, measured);
    return status;
}

orr_status solve_once(orr_context *context, orr_solver *solver, const struct system *system,
                      bool single)
{
    struct trial trial = {
        .context = context, .type = scalar_type(system->a.is_complex, single), .solver = solver};
    struct measurement unused;
    orr_status status = record_graphs(&trial, system);
    if (status == ORR_OK)
        status = factor_first(&trial, system, &unused, &(struct tally){0});
    if (status == ORR_OK)
        status = run_and_wait(trial.solve);
    trial.solver = NULL;
    trial_destroy(&trial);
    return status;
}
