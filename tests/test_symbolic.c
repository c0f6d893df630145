/* The symbolic analysis, against elimination on a dense matrix of booleans. */
#include "check.h"

#include "ordering/ordering.h"
#include "runtime/alloc.h"
#include "sparse/fronts.h"
#include "trees.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { ORDERINGS = ORR_ORDERING_METIS + 1 };

static orr_pattern new_pattern(int32_t n, size_t room)
{
    return (orr_pattern){.rows = n,
                         .columns = n,
                         .row = must_allocate(room, sizeof(int32_t)),
                         .column = must_allocate(room, sizeof(int32_t))};
}

static void add(orr_pattern *a, int64_t i, int64_t j)
{
    a->row[a->entries] = (int32_t)i;
    a->column[a->entries++] = (int32_t)j;
}

static void free_pattern(orr_pattern *a)
{
    free(a->row);
    free(a->column);
}

static orr_pattern random_pattern(int32_t n, int32_t entries, uint64_t seed)
{
    orr_pattern a = new_pattern(n, entries);
    for (int32_t e = 0; e < entries; e++) {
        const int64_t i = random_below(&seed, n);
        add(&a, i, random_below(&seed, n));
    }
    return a;
}

/* A square mesh with `unknowns` at each node, which have identical rows, and `hubs` dense rows
 * that are numbered first. */
static orr_pattern mesh(int side, int unknowns, int hubs)
{
    const int32_t n = hubs + side * side * unknowns;
    orr_pattern a = new_pattern(n, (size_t)n * (3 * unknowns + hubs));
    for (int32_t i = hubs; i < n; i++) {
        const int node = (i - hubs) / unknowns, own = hubs + node * unknowns;
        for (int u = 0; u < unknowns; u++) {
            add(&a, i, own + u);
            if (node % side > 0)
                add(&a, i, own - unknowns + u);
            if (node >= side)
                add(&a, i, own - side * unknowns + u);
        }
        for (int hub = 0; hub < hubs; hub++)
            add(&a, hub, i);
    }
    return a;
}

/* Bands of `length` rows each, with nothing between them. */
static orr_pattern bands(int32_t n, int32_t length, int32_t width)
{
    orr_pattern a = new_pattern(n, (size_t)n * (width + 1));
    for (int32_t i = 0; i < n; i++)
        for (int32_t d = 0; d <= width && d <= i % length; d++)
            add(&a, i, i - d);
    return a;
}

static struct orr_symbolic *analyse(const orr_pattern *a, int ordering, int threads)
{
    struct orr_symbolic *s;
    OK(tree_of(a, ordering, threads, &s));
    return s;
}

static void check_tree(const struct orr_symbolic *s)
{
    for (int32_t k = 0; k < s->n; k++)
        CHECK(s->perm[k] >= 0 && s->perm[k] < s->n && s->inverse[s->perm[k]] == k, "column %d", k);
    CHECK(s->first[0] == 0 && s->first[s->nfronts] == s->n, "the fronts miss some columns");
    int32_t *descendants = must_allocate(s->nfronts, sizeof *descendants);
    for (int32_t f = 0; f < s->nfronts; f++) {
        const int32_t pivots = s->first[f + 1] - s->first[f], up = s->parent[f];
        const int32_t *rows = s->rows + s->row_start[f];
        const int64_t m = s->row_start[f + 1] - s->row_start[f];
        CHECK(pivots > 0 && m >= pivots && (up < 0) == (m == pivots), "front %d's shape", f);
        for (int32_t r = 0; r < m; r++)
            CHECK(r < pivots ? rows[r] == s->first[f] + r : rows[r] > rows[r - 1],
                  "row %d of front %d", r, f);
        if (up < 0)
            continue;
        CHECK(rows[pivots] >= s->first[up] && rows[pivots] < s->first[up + 1], "%d's parent", f);
        descendants[up] += descendants[f] + 1;
    }
    for (int32_t f = 0; f < s->nfronts; f++)
        CHECK(s->parent[f] < 0 || f - descendants[f] >= s->parent[f] - descendants[s->parent[f]],
              "front %d is out of postorder", f);
    free(descendants);
}

/* Column j of the permuted L is at j * n. */
static bool *eliminate_densely(const orr_pattern *a, const int32_t *inverse, int64_t *nnz)
{
    const size_t n = a->rows;
    bool *factor = must_allocate(n * n, sizeof *factor);
    *nnz = 0;
    for (int32_t e = 0; e < a->entries; e++) {
        const size_t i = inverse[a->row[e]], j = inverse[a->column[e]];
        bool *entry = &factor[i > j ? j * n + i : i * n + j];
        *nnz += *entry ? 0 : 1 + (i != j);
        *entry = true;
    }
    for (size_t k = 0; k < n; k++) {
        factor[k * n + k] = true;
        for (size_t j = k + 1; j < n; j++)
            for (size_t i = j; factor[k * n + j] && i < n; i++)
                factor[j * n + i] |= factor[k * n + i];
    }
    return factor;
}

/* A front's rows are exactly those of its columns of L. */
static void check_against_dense(const orr_pattern *a, const struct orr_symbolic *s)
{
    int64_t nnz, factor_nnz = 0, flops = 0;
    bool *factor = eliminate_densely(a, s->inverse, &nnz);
    for (int32_t f = 0; f < s->nfronts; f++) {
        int64_t p = s->row_start[f];
        for (int32_t i = 0; i < s->n; i++) {
            bool present = false;
            for (int32_t j = s->first[f]; j < s->first[f + 1]; j++)
                present |= factor[(size_t)j * s->n + i];
            CHECK(!present || (p < s->row_start[f + 1] && s->rows[p++] == i),
                  "front %d lacks row %d", f, i);
        }
        CHECK(p == s->row_start[f + 1], "front %d has too many rows", f);
    }
    for (int32_t j = 0; j < s->n; j++) {
        int64_t count = 0;
        for (int32_t i = j; i < s->n; i++)
            count += factor[(size_t)j * s->n + i];
        factor_nnz += count;
        flops += count * count;
    }
    free(factor);
    CHECK(s->nnz == nnz && s->factor_nnz == factor_nnz && s->flops == (double)flops,
          "counted %ld, %ld and %g, not %ld, %ld and %ld", s->nnz, s->factor_nnz, s->flops, nnz,
          factor_nnz, flops);
}

static void check_all_orderings(orr_pattern a)
{
    for (int ordering = 0; ordering < ORDERINGS; ordering++) {
        struct orr_symbolic *s = analyse(&a, ordering, 3);
        CHECK(s->n == a.rows, "n is %d", s->n);
        check_tree(s);
        check_against_dense(&a, s);
        orr_symbolic_destroy(s);
    }
    free_pattern(&a);
}

static void random_patterns(void)
{
    const int32_t sizes[] = {0, 1, 2, 3, 31, 32, 33, 100, 300};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        for (int32_t halves = 0; halves <= 9; halves += 1 + halves / 2)
            check_all_orderings(random_pattern(sizes[i], sizes[i] * halves / 2, i + halves));
}

static void structured_patterns(void)
{
    check_all_orderings(mesh(22, 1, 0));
    check_all_orderings(mesh(13, 3, 0));
    check_all_orderings(mesh(1, 130, 0)); /* too large for a leaf, and one supervariable */
    check_all_orderings(mesh(2, 70, 0));
    check_all_orderings(mesh(18, 1, 2));
    check_all_orderings(bands(500, 500, 1));
    check_all_orderings(bands(400, 7, 2));
    check_all_orderings(bands(300, 150, 149));
    check_all_orderings(random_pattern(150, 30000, 1));
    check_all_orderings(bands(700, 700, 90)); /* enough entries for three threads */
}

static void dense_rows_come_last(void)
{
    orr_pattern a = mesh(40, 1, 2);
    for (int ordering = 0; ordering < ORR_ORDERING_NATURAL; ordering++) {
        struct orr_symbolic *s = analyse(&a, ordering, 2);
        CHECK(s->inverse[0] >= s->n - 2 && s->inverse[1] >= s->n - 2, "ordering %d", ordering);
        orr_symbolic_destroy(s);
    }
    free_pattern(&a);
}

static void identical_rows_are_found(void)
{
    orr_pattern a = mesh(3, 3, 0);
    struct orr_adjacency graph;
    int32_t weight[27], next[27];
    add(&a, 0, 26); /* sets these two apart from their nodes */
    OK(orr_adjacency_create(&(struct orr_entries){a.rows, a.entries, a.row, a.column, NULL, false},
                            1, &graph));
    OK(orr_find_supervariables(NULL, &graph, weight, next));
    CHECK(weight[0] == 1 && weight[1] == 2 && weight[24] == 2 && weight[26] == 1, "the corners");
    for (int32_t v = 3; v < 24; v++)
        CHECK(weight[v] == (v % 3 ? 0 : 3) && next[v] == (v % 3 == 2 ? -1 : v + 1), "vertex %d", v);
    orr_adjacency_free(&graph);
    free_pattern(&a);
}

/* George's dissection of a k by k mesh leaves 31/4 k^2 log2 k nonzeros, to leading order. */
static void orderings_reduce_fill(void)
{
    orr_pattern a = mesh(128, 1, 0);
    for (int ordering = 0; ordering < ORR_ORDERING_NATURAL; ordering++) {
        struct orr_symbolic *s = analyse(&a, ordering, 2);
        CHECK(s->factor_nnz < 31 * 128 * 128 * 7 / 4 / 2, "ordering %d leaves %ld", ordering,
              s->factor_nnz);
        orr_symbolic_destroy(s);
    }
    free_pattern(&a);
}

static void a_chain_gets_a_short_tree(void)
{
    orr_pattern a = bands(20000, 20000, 1);
    struct orr_symbolic *s = analyse(&a, ORR_ORDERING_AUTO, 2);
    for (int32_t leaf = 0; leaf < s->nfronts; leaf++) {
        int height = 0;
        for (int32_t f = leaf; f >= 0; f = s->parent[f])
            height++;
        CHECK(height < 20, "front %d is %d deep", leaf, height);
    }
    orr_symbolic_destroy(s);
    free_pattern(&a);
}

/* Its blocks are fewer than the vertices of a piece that is left whole. Halving the chain three
 * times leaves an eighth of it and three blocks on a path. */
static void a_chain_of_blocks_is_dissected(void)
{
    enum { BLOCKS = 100, ORDER = 8, N = BLOCKS * ORDER };
    orr_pattern a = new_pattern(N, (size_t)N * 2 * ORDER);
    for (int32_t i = 0; i < N; i++)
        for (int32_t j = i < ORDER ? 0 : (i / ORDER - 1) * ORDER; j <= i; j++)
            add(&a, i, j);
    struct orr_symbolic *s = analyse(&a, ORR_ORDERING_ND, 1);
    for (int32_t leaf = 0; leaf < s->nfronts; leaf++) {
        int32_t pivots = 0;
        for (int32_t f = leaf; f >= 0; f = s->parent[f])
            pivots += s->first[f + 1] - s->first[f];
        CHECK(pivots < N / 3, "front %d has %d pivots on its path", leaf, pivots);
    }
    orr_symbolic_destroy(s);
    free_pattern(&a);
}

static void a_band_is_not_merged_into_a_block(void)
{
    orr_pattern a = bands(3000, 3000, 100);
    struct orr_symbolic *s = analyse(&a, ORR_ORDERING_NATURAL, 1);
    CHECK(s->nfronts < 300, "%d fronts", s->nfronts);
    for (int32_t f = 0; f < s->nfronts; f++)
        CHECK(s->row_start[f + 1] - s->row_start[f] < 300, "front %d is too large", f);
    orr_symbolic_destroy(s);
    free_pattern(&a);
}

/* A column at the end of a front of k pivots has k entries where two would do. */
static void a_chain_makes_small_fronts_for_cores(void)
{
    orr_pattern a = bands(3000, 3000, 1);
    const struct orr_entries entries = {
        .n = a.rows, .count = a.entries, .row = a.row, .column = a.column};
    struct orr_adjacency graph;
    struct orr_symbolic *s;
    OK(orr_adjacency_create(&entries, 1, &graph));
    OK(orr_order_fronts(&graph, ORR_ORDERING_NATURAL, 1, ORR_FOR_CORES, &s));
    CHECK(s->nfronts > 3000 / 16 && s->nfronts < 3000 / 4, "%d fronts", s->nfronts);
    orr_symbolic_destroy(s);
    orr_adjacency_free(&graph);
    free_pattern(&a);
}

static void check_sparse_factor(orr_pattern a, int ordering, int64_t most_per_column)
{
    struct orr_symbolic *s = analyse(&a, ordering, 2);
    check_tree(s);
    CHECK(s->factor_nnz <= most_per_column * s->n, "%ld nonzeros", s->factor_nnz);
    orr_symbolic_destroy(s);
    free_pattern(&a);
}

static orr_pattern stars(int32_t n, int32_t size)
{
    orr_pattern a = new_pattern(n, n);
    for (int32_t i = 0; i < n; i++)
        add(&a, i, i - i % size);
    return a;
}

/* A quadratic step or a deep recursion would not finish. */
static void extreme_shapes(void)
{
    check_sparse_factor(bands(1000000, 1000000, 1), ORR_ORDERING_NATURAL, 2);
    check_sparse_factor(bands(200000, 200000, 1), ORR_ORDERING_AUTO, 3);
    check_sparse_factor(bands(200000, 1, 0), ORR_ORDERING_AUTO, 1);
    check_sparse_factor(bands(200000, 3, 1), ORR_ORDERING_AUTO, 2);
    check_sparse_factor(stars(200000, 200000), ORR_ORDERING_AUTO, 2);
    check_sparse_factor(stars(100000, 2500), ORR_ORDERING_AUTO, 2);
}

static bool minimum_degree_is_quick(orr_pattern a)
{
    struct orr_adjacency graph;
    OK(orr_adjacency_create(&(struct orr_entries){a.rows, a.entries, a.row, a.column, NULL, false},
                            1, &graph));
    const bool quick = orr_minimum_degree_is_worth_trying(&graph);
    orr_adjacency_free(&graph);
    free_pattern(&a);
    return quick;
}

static void rows_just_short_of_dense_rule_out_minimum_degree(void)
{
    CHECK(!minimum_degree_is_quick(stars(40000, 1900)), "long rows were not seen");
    CHECK(minimum_degree_is_quick(stars(40000, 2200)), "dense rows are set aside, so are free");
    CHECK(minimum_degree_is_quick(bands(1000, 1000, 200)), "rows of equal length are no hubs");
}

static void check_same_order(const struct orr_symbolic *s, const struct orr_symbolic *t)
{
    CHECK(s->n == t->n && memcmp(s->perm, t->perm, s->n * sizeof *s->perm) == 0,
          "the permutations differ");
}

static void neither_threads_nor_entry_order_matter(void)
{
    orr_pattern a = mesh(90, 1, 1), b = new_pattern(a.rows, a.entries);
    for (int32_t e = a.entries - 1; e >= 0; e--)
        add(&b, a.column[e], a.row[e]);
    struct orr_symbolic *s = analyse(&a, ORR_ORDERING_AUTO, 1);
    for (int threads = 2; threads <= 512; threads *= 4) {
        struct orr_symbolic *t = analyse(&b, ORR_ORDERING_AUTO, threads);
        check_same_order(s, t);
        orr_symbolic_destroy(t);
    }
    orr_symbolic_destroy(s);
    free_pattern(&a);
    free_pattern(&b);
}

static orr_pattern cube(int32_t k)
{
    orr_pattern a = new_pattern(k * k * k, (size_t)3 * k * k * k);
    for (int32_t v = 0; v < k * k * k; v++)
        for (int32_t step = 1; step < k * k * k; step *= k)
            if (v / step % k > 0)
                add(&a, v, v - step);
    return a;
}

static void meshes_fill_less_than_by_metis(void)
{
    orr_pattern a[] = {cube(24), mesh(120, 1, 0), mesh(50, 3, 0)};
    for (int k = 0; k < 3; k++) {
        struct orr_symbolic *ours = analyse(&a[k], ORR_ORDERING_ND, 2);
        struct orr_symbolic *theirs = analyse(&a[k], ORR_ORDERING_METIS, 1);
        CHECK(ours->factor_nnz < theirs->factor_nnz, "mesh %d: %ld nonzeros against %ld", k,
              ours->factor_nnz, theirs->factor_nnz);
        orr_symbolic_destroy(ours);
        orr_symbolic_destroy(theirs);
        free_pattern(&a[k]);
    }
}

/* Large enough that the lists are made, and the vertices matched, on several threads. */
static void shared_loops_change_nothing(void)
{
    orr_pattern a = random_pattern(40000, 45000, 1), b = cube(38);
    for (const orr_pattern *p = &a; p; p = p == &a ? &b : NULL) {
        struct orr_symbolic *s = analyse(p, ORR_ORDERING_ND, 1),
                            *t = analyse(p, ORR_ORDERING_ND, 7);
        check_same_order(s, t);
        CHECK(s->flops == t->flops && s->nfronts == t->nfronts, "the trees differ");
        orr_symbolic_destroy(s);
        orr_symbolic_destroy(t);
    }
    free_pattern(&a);
    free_pattern(&b);
}

static void *dissect(void *pattern)
{
    return analyse(pattern, ORR_ORDERING_ND, 1);
}

static void many_analyses_at_once(void)
{
    enum { COUNT = 64 };
    orr_pattern a[COUNT];
    pthread_t thread[COUNT];
    void *at_once[COUNT];
    for (int i = 0; i < COUNT; i++)
        a[i] = random_pattern(1000, 2000, i);
    for (int i = 0; i < COUNT; i++)
        CHECK(pthread_create(&thread[i], NULL, dissect, &a[i]) == 0, "no thread %d", i);
    for (int i = 0; i < COUNT; i++)
        pthread_join(thread[i], &at_once[i]);
    for (int i = 0; i < COUNT; i++) {
        struct orr_symbolic *in_turn = dissect(&a[i]);
        check_same_order(in_turn, at_once[i]);
        orr_symbolic_destroy(in_turn);
        orr_symbolic_destroy(at_once[i]);
        free_pattern(&a[i]);
    }
}

static void ignore_signal(int number, siginfo_t *information, void *context)
{
    (void)number, (void)information, (void)context;
}

static void the_callers_generator_and_handlers_are_kept(void)
{
#ifdef ORR_METIS_SHARED_RAND
    skip("built with a stock METIS");
#endif
    const struct sigaction ours = {.sa_sigaction = ignore_signal, .sa_flags = SA_SIGINFO};
    struct sigaction before, after;
    orr_pattern a = mesh(50, 1, 0);
    sigaction(SIGTERM, &ours, &before);
    srandom(7); /* the C library's rand() draws from this sequence */
    const long expected = random();
    srandom(7);
    orr_symbolic_destroy(analyse(&a, ORR_ORDERING_METIS, 2));
    sigaction(SIGTERM, &before, &after);
    free_pattern(&a);
    CHECK(random() == expected, "the sequence moved");
    CHECK(after.sa_sigaction == ignore_signal && after.sa_flags & SA_SIGINFO, "the handler moved");
}

static void each_allocation_may_fail(void)
{
    orr_pattern a = mesh(33, 1, 1);
    for (int threads = 1; threads <= 2; threads++) {
        int failures = 0;
        for (bool reached = true; reached; failures += reached) {
            struct orr_symbolic *s;
            orr_alloc_fail_after(failures);
            const orr_status status = tree_of(&a, ORR_ORDERING_AUTO, threads, &s);
            reached = orr_alloc_fail_after(-1);
            if (status == ORR_OK && !reached)
                check_tree(s);
            else
                CHECK(reached && status == ORR_ENOMEM && !s && strstr(orr_last_message(), "memory"),
                      "allocation %d gave %s", failures, orr_status_name(status));
            orr_symbolic_destroy(s);
        }
        CHECK(failures > 0, "no allocation was seen");
    }
    free_pattern(&a);
}

int main(int argc, char **argv)
{
    return RUN_CASES(
        argc, argv, CASE(random_patterns), CASE(structured_patterns), CASE(dense_rows_come_last),
        CASE(identical_rows_are_found), CASE(orderings_reduce_fill),
        CASE(a_chain_gets_a_short_tree), CASE(a_chain_of_blocks_is_dissected),
        CASE(a_band_is_not_merged_into_a_block), CASE(a_chain_makes_small_fronts_for_cores),
        CASE(extreme_shapes), CASE(rows_just_short_of_dense_rule_out_minimum_degree),
        CASE(neither_threads_nor_entry_order_matter), CASE(many_analyses_at_once),
        CASE(the_callers_generator_and_handlers_are_kept), CASE(meshes_fill_less_than_by_metis),
        CASE(shared_loops_change_nothing), CASE(each_allocation_may_fail));
}
