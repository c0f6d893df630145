#include "sparse/restore.h"

#include "pivoting/planner.h"
#include "runtime/scratch.h"
#include "sparse/fronts.h"

#include <math.h>

#define REQUIRE(condition, what) ((condition) || (orr_set_message("its %s", what), false))

/* It finds the inverse too. */
static bool is_permutation(const int32_t *perm, int32_t n, int32_t *inverse)
{
    for (int32_t i = 0; i < n; i++)
        inverse[i] = -1;
    for (int32_t k = 0; perm && k < n; k++) {
        if (perm[k] < 0 || perm[k] >= n || inverse[perm[k]] >= 0)
            return false;
        inverse[perm[k]] = k;
    }
    return perm != NULL;
}

static bool are_scales(const double *scales, int32_t n)
{
    int exponent;
    for (int32_t i = 0; scales && i < n; i++)
        if (frexp(scales[i], &exponent) != 0.5)
            return false;
    return true;
}

static bool are_stages(const struct orr_entries *matrix, const struct orr_strategy *strategy,
                       const int32_t *place)
{
    const int32_t *stage = strategy->stage;
    if (!stage)
        return strategy->stages == 1;
    for (int32_t j = 0; j < matrix->n; j++)
        if (stage[j] < 0 || stage[j] >= strategy->stages)
            return false;
    for (int32_t e = 0; e < matrix->count; e++)
        if (stage[place ? place[matrix->row[e]] : matrix->row[e]] > stage[matrix->column[e]])
            return false;
    return strategy->method == ORR_METHOD_LU && strategy->symbolic->held == 0 &&
           strategy->stages >= 1 && strategy->stages <= matrix->n;
}

static bool keeps_held_rows(const struct orr_strategy *strategy)
{
    const struct orr_symbolic *tree = strategy->symbolic;
    for (int32_t k = tree->n - tree->held; k < tree->n; k++) {
        const int32_t i = tree->perm[k];
        if ((strategy->row_of && strategy->row_of[i] != i) ||
            (strategy->row_scale && strategy->row_scale[i] != 1) ||
            (strategy->column_scale && strategy->column_scale[i] != 1))
            return false;
    }
    return true;
}

static bool has_sound_counts(const struct orr_strategy *strategy)
{
    const struct orr_symbolic *tree = strategy->symbolic;
    const int32_t n = tree->n;
    return tree->factor_nnz >= n - tree->held &&
           tree->factor_nnz <= (int64_t)n * (n + INT64_C(1)) / 2 && tree->flops >= 0 &&
           isfinite(tree->flops) && (unsigned)strategy->rung <= ORR_RUNG_RANK &&
           strategy->delayed >= 0 && strategy->structural_rank >= -1 &&
           strategy->structural_rank <= n && strategy->zero_pivots >= 0 &&
           strategy->zero_pivots <= n && strategy->null >= 0 && isfinite(strategy->null) &&
           strategy->undelayed_nnz >= 0 && strategy->undelayed_nnz <= (int64_t)n * n;
}

static bool has_sound_indices(const struct orr_entries *matrix, struct orr_strategy *strategy,
                              int32_t *place)
{
    const int32_t n = matrix->n;
    return REQUIRE(is_permutation(strategy->order, n, place), "order is no permutation") &&
           REQUIRE(is_permutation(strategy->symbolic->perm, n, strategy->symbolic->inverse),
                   "columns are no permutation") &&
           REQUIRE(!strategy->row_of || (strategy->method == ORR_METHOD_LU &&
                                         is_permutation(strategy->row_of, n, place)),
                   "matching is no permutation, or is not for LU") &&
           REQUIRE(are_stages(matrix, strategy, strategy->row_of ? place : NULL),
                   "stages are no block-triangular form") &&
           REQUIRE(are_scales(strategy->row_scale, n) && are_scales(strategy->column_scale, n) &&
                       !strategy->row_scale == !strategy->column_scale,
                   "scales are not powers of two") &&
           REQUIRE(keeps_held_rows(strategy), "held rows are moved or scaled");
}

static bool are_fronts(const struct orr_symbolic *tree)
{
    const int32_t fronts = tree->nfronts;
    if (tree->first[0] != 0 || tree->first[fronts] != tree->n - tree->held ||
        (tree->held > 0 && fronts == 0))
        return false;
    for (int32_t f = 0; f < fronts; f++) {
        const bool collects = tree->held > 0 && f == fronts - 1;
        if (collects ? tree->first[f] != tree->first[f + 1] : tree->first[f] >= tree->first[f + 1])
            return false;
        if (tree->parent[f] != -1 && (tree->parent[f] <= f || tree->parent[f] >= fronts))
            return false;
    }
    return true;
}

/* Each subtree must be the fronts from leftmost[f] to f, which this finds. */
static bool is_postorder(const struct orr_symbolic *tree, int32_t *leftmost)
{
    for (int32_t f = 0; f < tree->nfronts; f++) {
        leftmost[f] = f;
        while (leftmost[f] > 0 && tree->parent[leftmost[f] - 1] == f)
            leftmost[f] = leftmost[leftmost[f] - 1];
    }
    for (int32_t f = 0; f < tree->nfronts; f++)
        if (tree->parent[f] >= 0 && leftmost[tree->parent[f]] > f)
            return false;
    return true;
}

static bool are_hints(const struct orr_strategy *strategy)
{
    const struct orr_symbolic *tree = strategy->symbolic;
    const uint8_t *hints = tree->hints;
    const int allowed = strategy->method == ORR_METHOD_CHOLESKY ? 0
                        : strategy->method == ORR_METHOD_LU     ? ORR_HINT_NULL
                                                                : ORR_HINT_NULL | ORR_HINT_PAIR;
    for (int32_t j = 0; j < tree->n; j++)
        if (hints[j] & ~(j < tree->n - tree->held ? allowed : 0))
            return false;
    for (int32_t f = 0; f < tree->nfronts; f++)
        for (int32_t j = tree->first[f]; j < tree->first[f + 1]; j++)
            if (hints[j] & ORR_HINT_PAIR &&
                (j + 1 == tree->first[f + 1] || (j + 1 - tree->first[f]) % ORR_WINDOW == 0 ||
                 hints[j + 1] & ORR_HINT_PAIR))
                return false;
    return true;
}

/* Of two neighbours, the front of one must descend from that of the other. */
static bool covers(const struct orr_adjacency *graph, const struct orr_symbolic *tree,
                   const int32_t *leftmost, int32_t *front_of)
{
    for (int32_t j = 0, f = 0; j < tree->n; j++) {
        f += f + 1 < tree->nfronts && j == tree->first[f + 1];
        front_of[tree->perm[j]] = f;
    }
    for (int32_t v = 0; v < graph->n; v++)
        for (int32_t p = graph->start[v]; p < graph->start[v + 1]; p++)
            if (front_of[graph->neighbor[p]] < leftmost[front_of[v]])
                return false;
    return true;
}

static orr_status rebuild(struct orr_planner *planner, int32_t *work, int32_t *leftmost)
{
    struct orr_strategy *strategy = planner->strategy;
    struct orr_symbolic *tree = strategy->symbolic;
    if (!(REQUIRE(has_sound_counts(strategy), "counts are out of range") &&
          has_sound_indices(planner->matrix, strategy, work) &&
          REQUIRE(are_fronts(tree) && is_postorder(tree, leftmost), "fronts are no tree") &&
          REQUIRE(are_hints(strategy), "pivots are not allowed")))
        return ORR_EFORMAT;
    orr_status status = orr_form_m(planner);
    if (status == ORR_OK && !REQUIRE(covers(&planner->graph, tree, leftmost, work),
                                     "tree of fronts does not fit the pattern"))
        return ORR_EFORMAT;
    /* The stored counts stand: merging has reordered the columns of a front since. */
    orr_count_work(strategy);
    return status == ORR_OK ? orr_measure_fronts(&planner->graph, tree) : status;
}

orr_status orr_strategy_restore(const struct orr_entries *matrix, int threads,
                                struct orr_strategy *strategy)
{
    const struct orr_strategy_options options = {.threads = threads};
    struct orr_planner planner = {.matrix = matrix, .options = &options, .strategy = strategy};
    struct orr_scratch scratch = {0};
    int32_t *work = orr_scratch(&scratch, (size_t)matrix->n, sizeof *work);
    int32_t *leftmost =
        orr_scratch(&scratch, (size_t)strategy->symbolic->nfronts, sizeof *leftmost);
    const orr_status status =
        scratch.failed ? orr_analysis_out_of_memory() : rebuild(&planner, work, leftmost);
    free(planner.copy);
    orr_adjacency_free(&planner.graph);
    orr_scratch_free(&scratch);
    return status;
}
