/* From a graph to a tree of fronts. The shapes of the fronts are cheap, and are enough to compare
 * orderings; their rows are found for the one that is kept. */
#ifndef ORR_SPARSE_FRONTS_H
#define ORR_SPARSE_FRONTS_H

#include "ordering/adjacency.h"
#include "sparse/symbolic.h"

struct orr_elimination {
    const int32_t *perm;
    const uint8_t
        *hints; /* by vertex, or NULL. A pair's vertices are neighbours, also in `perm`. */
    int32_t held;
};

/* A tree with no `rows`, or NULL on failure. `tile` is the order of the tiles that the kernels work
 * on: fronts are merged where that costs few more of them. */
orr_status orr_shape_fronts(const struct orr_adjacency *graph, struct orr_elimination elimination,
                            int tile, struct orr_symbolic **symbolic);

/* The same, for an ordering of our own. */
orr_status orr_order_fronts(const struct orr_adjacency *graph, enum orr_ordering_choice ordering,
                            int threads, int tile, struct orr_symbolic **symbolic);

orr_status orr_find_rows(const struct orr_adjacency *graph, struct orr_symbolic *symbolic);

/* For a tree that has only its columns, fronts and hints: the first finds `nnz`, `row_start` and
 * the rows, and the second `factor_nnz` and `flops`. They may run at once. */
orr_status orr_measure_fronts(const struct orr_adjacency *graph, struct orr_symbolic *symbolic);
orr_status orr_count_factor(const struct orr_adjacency *graph, struct orr_symbolic *symbolic);

/* A figure for comparing trees of one matrix, by a factorization and `solves` solves. */
orr_status orr_estimate_cost(const struct orr_symbolic *symbolic, int tile, int solves,
                             double *cost);

#endif
