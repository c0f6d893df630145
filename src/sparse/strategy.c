#include "sparse/strategy.h"

#include "pivoting/planner.h"
#include "pivoting/trial.h"
#include "runtime/parallel.h"
#include "runtime/scratch.h"
#include "sparse/fronts.h"

#include <math.h>
#include <string.h>

/* A trial starts from the last one's tree, and so keeps what earlier values taught, until delays
 * have made the factor this many times as large. */
enum { MOST_GROWTH = 2 };

enum { ENTRIES_PER_THREAD = 8192 };

/* The pivots that are kept must be well conditioned, for the others to stand out as null. */
#define RANK_THRESHOLD 0.1

orr_status orr_duplicate(const void *items, size_t count, size_t size, void *copy)
{
    void *made = items ? orr_malloc(count, size) : NULL;
    if (made)
        memcpy(made, items, count * size);
    memcpy(copy, &made, sizeof made);
    return made || !items ? ORR_OK : orr_analysis_out_of_memory();
}

/* Mark `count` indices in `seen`, which is n times false. */
static orr_status check_indices(const char *what, const int32_t *indices, int32_t count, int32_t n,
                                bool *seen)
{
    for (int32_t k = 0; k < count; k++) {
        const int32_t i = indices[k];
        if (i < 0 || i >= n)
            return orr_fail(ORR_EINVAL, "item %d of %s is %d, but the matrix has %d rows", k, what,
                            i, n);
        if (seen[i])
            return orr_fail(ORR_EINVAL, "item %d of %s repeats the index %d", k, what, i);
        seen[i] = true;
    }
    return ORR_OK;
}

static orr_status check_permutation(const char *what, const int32_t *perm, int32_t n)
{
    if (!perm)
        return ORR_OK;
    bool *seen = orr_calloc(n, sizeof *seen);
    const orr_status status =
        seen ? check_indices(what, perm, n, n, seen) : orr_analysis_out_of_memory();
    free(seen);
    return status;
}

static orr_status check_choices(struct orr_planner *planner)
{
    const struct orr_strategy_options *options = planner->options;
    const int32_t n = planner->matrix->n;
    if (options->row_of && options->method != ORR_METHOD_LU)
        return orr_fail(ORR_EINVAL, "a permutation of the rows alone is only for LU");
    orr_status status = check_permutation("the permutation", options->order, n);
    if (status == ORR_OK)
        status = check_permutation("the permutation of the rows", options->row_of, n);
    if (status != ORR_OK || options->nheld == 0)
        return status;
    planner->held = orr_calloc(n, sizeof *planner->held);
    status = planner->held ? check_indices("the Schur complement's indices", options->held,
                                           options->nheld, n, planner->held)
                           : orr_analysis_out_of_memory();
    for (int32_t k = 0; status == ORR_OK && options->row_of && k < options->nheld; k++)
        if (options->row_of[options->held[k]] != options->held[k])
            return orr_fail(ORR_EINVAL,
                            "the permutation of the rows moves index %d of the Schur complement",
                            options->held[k]);
    return status;
}

static orr_status permute_entries(struct orr_planner *planner)
{
    const struct orr_entries *a = planner->matrix;
    const struct orr_strategy *strategy = planner->strategy;
    const size_t value_bytes = !a->values ? 0 : sizeof(double) * (a->is_complex ? 2 : 1);
    int32_t *place = orr_malloc(a->n, sizeof *place);
    char *values = planner->copy = orr_malloc(a->count, value_bytes + 2 * sizeof(int32_t));
    if (!place || !values) {
        free(place);
        return orr_analysis_out_of_memory();
    }
    int32_t *row = (void *)(values + value_bytes * a->count), *column = row + a->count, count = 0;
    for (int32_t j = 0; j < a->n; j++)
        place[strategy->row_of ? strategy->row_of[j] : j] = j;
    for (int32_t e = 0; e < a->count; e++) {
        row[count] = place[a->row[e]];
        column[count] = a->column[e];
        if (a->values)
            memcpy(values + value_bytes * count, (const char *)a->values + value_bytes * e,
                   value_bytes);
        count += !strategy->stage || strategy->stage[row[count]] == strategy->stage[column[count]];
    }
    planner->m =
        (struct orr_entries){a->n, count, row, column, a->values ? values : NULL, a->is_complex};
    free(place);
    return ORR_OK;
}

orr_status orr_form_m(struct orr_planner *planner)
{
    orr_adjacency_free(&planner->graph);
    free(planner->copy);
    planner->copy = NULL;
    planner->m = *planner->matrix;
    const orr_status status =
        planner->strategy->row_of || planner->strategy->stage ? permute_entries(planner) : ORR_OK;
    return status == ORR_OK
               ? orr_adjacency_create(&planner->m, planner->options->threads, &planner->graph)
               : status;
}

void orr_count_work(struct orr_strategy *strategy)
{
    const struct orr_symbolic *tree = strategy->symbolic;
    const int planes = orr_planes(strategy->method);
    strategy->factor_nnz =
        planes * tree->factor_nnz - (int64_t)(planes - 1) * (tree->n - tree->held);
    strategy->flops = planes * tree->flops;
}

/* For two steps that need not wait for each other. */
static int threads_for(const struct orr_planner *planner)
{
    return planner->matrix->count > ENTRIES_PER_THREAD ? planner->options->threads : 1;
}

static orr_status weigh_or_arrange(void *planner, int32_t step, int thread)
{
    (void)thread;
    return step == 0 ? orr_weigh(planner) : orr_arrange(planner);
}

/* The matching takes one core, on which the ordering of a symmetric matrix need not wait. */
static orr_status plan_without_trial(struct orr_planner *planner)
{
    const struct orr_strategy_options *options = planner->options;
    struct orr_strategy *strategy = planner->strategy;
    const bool at_once = options->method != ORR_METHOD_LU && planner->matrix->values;
    orr_status status =
        orr_parallel_for(at_once ? threads_for(planner) : 1, 2, weigh_or_arrange, planner);
    if (status == ORR_OK && planner->pairs.count > 0)
        status = orr_place_pairs(planner);
    if (status == ORR_OK)
        status = orr_find_rows(&planner->graph, strategy->symbolic);
    if (status == ORR_OK) {
        orr_count_work(strategy);
        strategy->undelayed_nnz = strategy->factor_nnz;
    }
    return status;
}

static orr_status weigh_or_form(void *planner, int32_t step, int thread)
{
    (void)thread;
    return step == 0 ? orr_weigh(planner) : orr_form_m(planner);
}

/* LU's M has the rows that weighing gives it. */
static orr_status continue_old(struct orr_planner *planner)
{
    const struct orr_strategy *old = planner->old;
    struct orr_strategy *strategy = planner->strategy;
    const int32_t n = planner->matrix->n;
    strategy->stages = old->stages;
    strategy->undelayed_nnz = old->undelayed_nnz;
    orr_status status = orr_duplicate(old->order, n, sizeof *old->order, &strategy->order);
    if (status == ORR_OK)
        status = orr_duplicate(old->stage, n, sizeof *old->stage, &strategy->stage);
    const int threads = strategy->method == ORR_METHOD_LU ? 1 : threads_for(planner);
    return status == ORR_OK ? orr_parallel_for(threads, 2, weigh_or_form, planner) : status;
}

/* `taken` has the row of M that the trial took with each column, and becomes the row of A. */
static orr_status adopt_rows(struct orr_planner *planner, int32_t *taken)
{
    struct orr_strategy *strategy = planner->strategy;
    const int32_t n = planner->matrix->n;
    bool exchanged = false;
    for (int32_t j = 0; j < n; j++) {
        exchanged |= taken[j] != j;
        taken[j] = strategy->row_of ? strategy->row_of[taken[j]] : taken[j];
    }
    if (!exchanged)
        return ORR_OK;
    free(strategy->row_of);
    const orr_status status = orr_duplicate(taken, n, sizeof *taken, &strategy->row_of);
    return status == ORR_OK ? orr_form_m(planner) : status;
}

static orr_status count_or_measure(void *context, int32_t step, int thread)
{
    (void)thread;
    const struct orr_planner *planner = context;
    struct orr_symbolic *tree = planner->strategy->symbolic;
    return step == 0 ? orr_count_factor(&planner->graph, tree)
                     : orr_measure_fronts(&planner->graph, tree);
}

static orr_status adopt_trial(struct orr_planner *planner, const struct orr_trial *trial)
{
    struct orr_strategy *strategy = planner->strategy;
    orr_symbolic_destroy(strategy->symbolic);
    strategy->symbolic = trial->found;
    strategy->delayed = trial->delayed;
    strategy->zero_pivots = trial->zero_pivots;
    strategy->null = trial->null;
    orr_status status = trial->row_of ? adopt_rows(planner, trial->row_of) : ORR_OK;
    if (status == ORR_OK)
        status = orr_parallel_for(threads_for(planner), 2, count_or_measure, planner);
    orr_count_work(strategy);
    return status;
}

static orr_status try_pivots(struct orr_planner *planner)
{
    const struct orr_strategy_options *options = planner->options;
    const struct orr_strategy *strategy = planner->strategy;
    const int32_t n = planner->matrix->n;
    const bool reveals = strategy->rung == ORR_RUNG_RANK;
    struct orr_scratch scratch = {0};
    double *row_scale = orr_scratch(&scratch, n, sizeof *row_scale);
    double *column_scale = orr_scratch(&scratch, n, sizeof *column_scale);
    struct orr_trial trial = {
        .matrix = &planner->m,
        .row_scale = row_scale,
        .column_scale = column_scale,
        .planned = planner->continues ? planner->old->symbolic : strategy->symbolic,
        .method = options->method,
        .threshold = reveals ? fmax(options->threshold, RANK_THRESHOLD) : options->threshold,
        .rook = strategy->rung >= ORR_RUNG_REMATCH,
        .epsilon = reveals ? options->epsilon : 0,
        .largest = planner->largest,
        .threads = options->threads,
        .row_of =
            options->method == ORR_METHOD_LU ? orr_scratch(&scratch, n, sizeof(int32_t)) : NULL};
    for (int32_t j = 0; !scratch.failed && j < n; j++) {
        const int32_t i = strategy->row_of ? strategy->row_of[j] : j;
        row_scale[j] = strategy->row_scale ? strategy->row_scale[i] : 1;
        column_scale[j] = strategy->column_scale ? strategy->column_scale[j] : 1;
    }
    orr_status status = scratch.failed ? orr_analysis_out_of_memory() : orr_run_trial(&trial);
    if (status == ORR_OK)
        status = adopt_trial(planner, &trial);
    orr_scratch_free(&scratch);
    return status;
}

static orr_status plan(struct orr_planner *planner)
{
    orr_status status = check_choices(planner);
    if (status == ORR_OK)
        status = planner->continues ? continue_old(planner) : plan_without_trial(planner);
    if (status == ORR_OK && planner->strategy->rung >= ORR_RUNG_DELAY &&
        planner->options->method != ORR_METHOD_CHOLESKY)
        status = try_pivots(planner);
    return status;
}

/* Leaves no strategy on failure. */
static orr_status make_strategy(struct orr_planner *planner, enum orr_rung rung)
{
    planner->strategy = orr_malloc(1, sizeof *planner->strategy);
    if (!planner->strategy)
        return orr_analysis_out_of_memory();
    *planner->strategy =
        (struct orr_strategy){.method = planner->options->method, .rung = rung, .stages = 1};
    const orr_status status = plan(planner);
    free(planner->held);
    free(planner->copy);
    orr_pairs_free(&planner->pairs);
    orr_adjacency_free(&planner->graph);
    if (status != ORR_OK) {
        orr_strategy_destroy(planner->strategy);
        planner->strategy = NULL;
    }
    return status;
}

static bool has_cancelled(const struct orr_strategy *strategy)
{
    const int32_t pivots = strategy->symbolic->n - strategy->symbolic->held;
    return strategy->zero_pivots >
           (strategy->structural_rank < 0 ? 0 : pivots - strategy->structural_rank);
}

/* A matrix that is regular under any scaling is regular, so try one of another kind. */
static orr_status get_second_opinion(struct orr_planner *first)
{
    struct orr_planner second = {.matrix = first->matrix,
                                 .options = first->options,
                                 .old = first->strategy,
                                 .centers = true};
    const orr_status status = make_strategy(&second, ORR_RUNG_RANK);
    const bool stands = status == ORR_OK && has_cancelled(second.strategy);
    orr_strategy_destroy(stands ? second.strategy : first->strategy);
    first->strategy = stands ? first->strategy : second.strategy;
    return status;
}

orr_status orr_strategy_revise(const struct orr_entries *matrix,
                               const struct orr_strategy_options *options,
                               const struct orr_strategy *old, enum orr_rung rung,
                               struct orr_strategy **strategy)
{
    struct orr_planner planner = {.matrix = matrix, .options = options, .old = old};
    planner.continues = rung == ORR_RUNG_DELAY && old && old->rung >= ORR_RUNG_VALUES &&
                        old->rung < ORR_RUNG_RANK && old->method == options->method &&
                        options->method != ORR_METHOD_CHOLESKY &&
                        old->factor_nnz <= MOST_GROWTH * old->undelayed_nnz;
    orr_status status = make_strategy(&planner, rung);
    if (status == ORR_OK && planner.graded && has_cancelled(planner.strategy))
        status = get_second_opinion(&planner);
    *strategy = planner.strategy;
    return status;
}

orr_status orr_strategy_create(const struct orr_entries *matrix,
                               const struct orr_strategy_options *options,
                               struct orr_strategy **strategy)
{
    return orr_strategy_revise(matrix, options, NULL,
                               matrix->values ? ORR_RUNG_VALUES : ORR_RUNG_PATTERN, strategy);
}

void orr_strategy_destroy(struct orr_strategy *strategy)
{
    if (!strategy)
        return;
    orr_symbolic_destroy(strategy->symbolic);
    free(strategy->order);
    free(strategy->row_of);
    free(strategy->row_scale);
    free(strategy->column_scale);
    free(strategy->stage);
    free(strategy);
}
