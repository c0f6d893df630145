#include "sparse/fronts.h"

#include "kernels/forest.h"
#include "ordering/ordering.h"
#include "runtime/parallel.h"
#include "runtime/scratch.h"
#include "sparse/amalgamate.h"

#include <math.h>

/* The longest chain of steps that must follow one another: one for each front, and one for each
 * tile's worth of pivots. */
static double critical_path(const struct orr_symbolic *symbolic, int tile, double *below)
{
    double steps = 0;
    for (int32_t f = 0; f < symbolic->nfronts; f++) {
        const double pivots = symbolic->first[f + 1] - symbolic->first[f];
        double *above = symbolic->parent[f] >= 0 ? &below[symbolic->parent[f]] : &steps;
        *above = fmax(*above, below[f] + 1 + pivots / (tile == ORR_FOR_CORES ? ORR_WINDOW : tile));
    }
    return steps;
}

/* The product of rough times on a GPU, where a small problem waits on its critical path, and on a
 * few cores, where it does not. So a tree wins if it gains a larger factor on one than it loses on
 * the other, and the choice is the same on every machine with a GPU. Cores alone count their own
 * time, and a little for a long path, which leaves most of them idle. */
orr_status orr_estimate_cost(const struct orr_symbolic *symbolic, int tile, int solves,
                             double *cost)
{
    double *below = orr_calloc(symbolic->nfronts, sizeof *below);
    if (!below)
        return orr_analysis_out_of_memory();
    const double steps = critical_path(symbolic, tile, below), nnz = (double)symbolic->factor_nnz;
    const double gpu_us = 6 * steps + 1e-4 * nnz + 1e-7 * symbolic->flops;
    const double cpu_us = 0.05 * symbolic->n + 2e-3 * nnz + 1e-5 * symbolic->flops;
    const double gpu_solve_us = 10 + 3 * steps + 2e-5 * nnz;
    const double cpu_solve_us = 0.03 * symbolic->n + 1e-3 * nnz;
    const double on_cores = cpu_us + solves * cpu_solve_us;
    *cost = tile == ORR_FOR_CORES ? on_cores + steps : (gpu_us + solves * gpu_solve_us) * on_cores;
    free(below);
    return ORR_OK;
}

static int64_t count_entries(const struct orr_adjacency *graph)
{
    return (int64_t)graph->diagonal + graph->start[graph->n];
}

static void add_up_columns(const struct orr_etree *etree, struct orr_symbolic *symbolic)
{
    for (int32_t j = 0; j < etree->n - etree->held; j++) {
        symbolic->factor_nnz += etree->count[j];
        symbolic->flops += (double)etree->count[j] * etree->count[j];
    }
}

/* The second column of a pair is the parent of the first, and a 2 by 2 pivot gives both its rows.
 */
static void widen_pairs(const uint8_t *hints, struct orr_etree *etree)
{
    for (int32_t j = 0; hints && j < etree->n; j++)
        if (hints[etree->perm[j]] & ORR_HINT_PAIR)
            etree->count[j] = etree->count[j + 1] + 1;
}

orr_status orr_shape_fronts(const struct orr_adjacency *graph, struct orr_elimination elimination,
                            int tile, struct orr_symbolic **symbolic)
{
    struct orr_etree etree;
    *symbolic = NULL;
    orr_status status = orr_etree_create(graph, elimination.perm, elimination.held, &etree);
    if (status != ORR_OK)
        return status;
    widen_pairs(elimination.hints, &etree);
    status = orr_amalgamate(&etree, elimination.hints, tile, symbolic);
    if (status == ORR_OK) {
        (*symbolic)->nnz = count_entries(graph);
        add_up_columns(&etree, *symbolic);
    } else {
        orr_symbolic_destroy(*symbolic);
        *symbolic = NULL;
    }
    orr_etree_free(&etree);
    return status;
}

struct contest {
    const struct orr_adjacency *graph;
    int threads, tile;
    struct {
        enum orr_ordering_choice method;
        struct orr_symbolic *symbolic;
        double cost;
    } entrant[2];
};

static orr_status try_ordering(void *context, int32_t k, int thread)
{
    (void)thread;
    struct contest *contest = context;
    int32_t *perm = orr_malloc(contest->graph->n, sizeof *perm);
    orr_status status =
        perm ? orr_order(contest->graph, contest->entrant[k].method, contest->threads, perm)
             : orr_analysis_out_of_memory();
    if (status == ORR_OK)
        status = orr_shape_fronts(contest->graph, (struct orr_elimination){.perm = perm},
                                  contest->tile, &contest->entrant[k].symbolic);
    if (status == ORR_OK)
        status = orr_estimate_cost(contest->entrant[k].symbolic, contest->tile, 0,
                                   &contest->entrant[k].cost);
    free(perm);
    return status;
}

/* Minimum degree runs on a core that the first separators leave idle. */
orr_status orr_order_fronts(const struct orr_adjacency *graph, enum orr_ordering_choice ordering,
                            int threads, int tile, struct orr_symbolic **symbolic)
{
    const bool automatic = ordering == ORR_ORDERING_AUTO;
    const int entrants = automatic && orr_minimum_degree_is_worth_trying(graph) ? 2 : 1;
    struct contest contest = {
        graph,
        threads,
        tile,
        {{.method = automatic ? ORR_ORDERING_ND : ordering}, {.method = ORR_ORDERING_AMD}}};
    const orr_status status = orr_parallel_for(threads, entrants, try_ordering, &contest);
    const int best = entrants == 2 && contest.entrant[1].cost <= contest.entrant[0].cost;
    orr_symbolic_destroy(contest.entrant[!best].symbolic);
    if (status != ORR_OK)
        orr_symbolic_destroy(contest.entrant[best].symbolic);
    *symbolic = status == ORR_OK ? contest.entrant[best].symbolic : NULL;
    return status;
}

/* Row i is in each front on the paths from the fronts of its earlier neighbours up to its own.
 * Taking the rows in order leaves every front's sorted. With no `rows`, they are only counted. */
static void gather_rows(const struct orr_adjacency *graph, struct orr_symbolic *symbolic,
                        const int32_t *front_of, int32_t *after_last, int64_t *end)
{
    int32_t *rows = symbolic->rows;
    for (int32_t i = 0; i < symbolic->n; i++) {
        const int32_t v = symbolic->perm[i], own = front_of[v];
        if (rows)
            rows[end[own]] = i;
        end[own]++;
        for (int32_t p = graph->start[v]; p < graph->start[v + 1]; p++) {
            int32_t f = front_of[graph->neighbor[p]];
            for (; f < own && after_last[f] <= i; f = symbolic->parent[f]) {
                after_last[f] = i + 1;
                if (rows)
                    rows[end[f]] = i;
                end[f]++;
            }
        }
    }
}

static orr_status walk_rows(const struct orr_adjacency *graph, struct orr_symbolic *symbolic)
{
    const int32_t nfronts = symbolic->nfronts;
    struct orr_scratch scratch = {0};
    int32_t *front_of = orr_scratch(&scratch, symbolic->n, sizeof *front_of);
    int32_t *after_last = orr_scratch(&scratch, nfronts, sizeof *after_last);
    int64_t *end = orr_scratch(&scratch, nfronts, sizeof *end);
    if (!scratch.failed) {
        for (int32_t f = 0; f < nfronts; f++) {
            end[f] = symbolic->row_start[f];
            const int32_t stop = f == nfronts - 1 ? symbolic->n : symbolic->first[f + 1];
            for (int32_t j = symbolic->first[f]; j < stop; j++)
                front_of[symbolic->perm[j]] = f;
        }
        gather_rows(graph, symbolic, front_of, after_last, end);
        for (int32_t f = 0; !symbolic->rows && f < nfronts; f++)
            symbolic->row_start[f + 1] = symbolic->row_start[f] + end[f];
    }
    orr_scratch_free(&scratch);
    return scratch.failed ? orr_analysis_out_of_memory() : ORR_OK;
}

orr_status orr_count_factor(const struct orr_adjacency *graph, struct orr_symbolic *symbolic)
{
    struct orr_etree etree;
    const orr_status status = orr_etree_create(graph, symbolic->perm, symbolic->held, &etree);
    if (status != ORR_OK)
        return status;
    for (int32_t j = 0; j < etree.n; j++)
        if (symbolic->hints[symbolic->inverse[etree.perm[j]]] & ORR_HINT_PAIR &&
            etree.parent[j] >= 0)
            etree.count[j] = etree.count[etree.parent[j]] + 1;
    add_up_columns(&etree, symbolic);
    orr_etree_free(&etree);
    return ORR_OK;
}

orr_status orr_find_rows(const struct orr_adjacency *graph, struct orr_symbolic *symbolic)
{
    symbolic->rows = orr_malloc(symbolic->row_start[symbolic->nfronts], sizeof *symbolic->rows);
    return symbolic->rows ? walk_rows(graph, symbolic) : orr_analysis_out_of_memory();
}

orr_status orr_measure_fronts(const struct orr_adjacency *graph, struct orr_symbolic *symbolic)
{
    symbolic->nnz = count_entries(graph);
    const orr_status status = walk_rows(graph, symbolic);
    return status == ORR_OK ? orr_find_rows(graph, symbolic) : status;
}
