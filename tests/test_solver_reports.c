/* Kinds of input on which users have seen other solvers fail, through the public calls alone. */
#include "equations.h"

#include <complex.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const ORDERINGS[] = {"ordering=auto", "ordering=nd", "ordering=amd",
                                        "ordering=natural", "ordering=metis"};
enum { NORDERINGS = sizeof ORDERINGS / sizeof *ORDERINGS };

/* Entries of one size, and a few in a row. Those that join the indices in a random cycle make it
 * structurally regular. The pattern depends on `places` alone. */
static struct equations scattered(int32_t n, bool symmetric, double diagonal, uint64_t places,
                                  uint64_t seed)
{
    struct equations a = blank_equations(ORR_F64, n, n * n);
    int32_t *next = must_allocate((size_t)n, sizeof *next);
    for (int32_t i = 1; i < n; i++) {
        const int64_t j = random_below(&places, i);
        next[i] = next[j];
        next[j] = i;
    }
    for (int32_t i = 0; i < n; i++) {
        if (diagonal != 0)
            add_entry(&a, i, i, diagonal);
        for (int32_t j = 0; j < (symmetric ? i : n); j++) {
            const bool cycle = next[i] == j || (symmetric && next[j] == i);
            if (i == j || !(cycle || random_below(&places, n) < 3))
                continue;
            const float value = (float)random_real(&seed);
            add_entry(&a, i, j, value);
            if (symmetric)
                add_entry(&a, j, i, value);
        }
    }
    free(next);
    return a;
}

TARGETED(weak_diagonals)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct equations a = scattered(100, seed & 1, seed & 2 ? 0.01 : 0, seed, seed + 100);
        orr_solver *solver = analysed(target, &a, ORR_KIND_AUTO, "");
        OK(factor_now(solver, &a));
        check_solves_with(solver, &a, ORR_NO_TRANS, 2);
        orr_solver_destroy(solver);
        free_equations(&a);
    }
}

enum { ORDER = 8, MOST_NRHS = 4 };

/* `x` has the batch's solutions for `b`, both `ld` apart. */
static void check_alone(orr_solver *alone, const struct equations *a, int64_t nrhs, const double *b,
                        const double *x, int64_t ld)
{
    double own[MOST_NRHS][ORDER];
    OK(factor_now(alone, a));
    OK(orr_solve(alone, nrhs, b, ld, own, ORDER));
    for (int64_t r = 0; r < nrhs; r++)
        for (int i = 0; i < ORDER; i++)
            CHECK(fabs(own[r][i] - x[r * ld + i]) < 1e-13, "%g alone, and %g in the batch",
                  own[r][i], x[r * ld + i]);
}

/* The diagonal dominates, so that solutions with small residuals are close. */
static void check_batch(const struct target *target, orr_kind kind, int32_t count)
{
    struct equations *a = must_allocate((size_t)count, sizeof *a);
    for (int32_t m = 0; m < count; m++)
        a[m] = scattered(ORDER, kind != ORR_GENERAL, kind == ORR_SPD ? ORDER : -ORDER, 1, m);
    const int64_t n = (int64_t)count * ORDER, entries = a->entries;
    double *values = must_allocate((size_t)(count * entries), sizeof *values);
    for (int64_t e = 0; e < count * entries; e++)
        values[e] = (double)creall(a[e / entries].values[e % entries]);
    orr_pattern *pattern = pattern_for(target->context, a);
    orr_options *options = options_from("%s", target->settings);
    orr_problem *problem;
    orr_solver *batch, *alone = analysed(target, a, kind, "");
    OK(orr_problem_create(target->context, kind, ORR_F64, &problem));
    OK(orr_problem_add(problem, pattern, count));
    OK(orr_analyze(problem, options, &batch));
    OK(orr_factor(batch, values));
    double *b = random_values(MOST_NRHS * n, 1), *x = random_values(MOST_NRHS * n, 2);
    for (int64_t nrhs = 1; nrhs <= MOST_NRHS; nrhs += MOST_NRHS - 1) {
        OK(orr_solve(batch, nrhs, b, n, x, n));
        for (int64_t m = 0; m < count; m += is_brief() ? 1 + count / 16 : 1)
            check_alone(alone, &a[m], nrhs, b + m * ORDER, x + m * ORDER, n);
    }
    for (int32_t m = 0; m < count; m++)
        free_equations(&a[m]);
    orr_solver_destroy(batch);
    orr_solver_destroy(alone);
    orr_problem_destroy(problem);
    orr_options_destroy(options);
    orr_pattern_destroy(pattern);
    free(a);
    free(values);
    free(b);
    free(x);
}

TARGETED(members_equal_their_single_solves)
{
    const orr_kind kinds[] = {ORR_SPD, ORR_SYMMETRIC, ORR_GENERAL};
    for (int i = 0; i < (target->split ? 6 : 9); i++)
        check_batch(target, kinds[i % 3], (int32_t[]){1, 33, 4096}[i / 3]);
}

static void check_idle_phases(orr_solver *solver, orr_kind kind, int32_t n, int64_t nrhs)
{
    OK(orr_solve(solver, nrhs, NULL, n, NULL, n));
    OK(orr_solve_with(solver, ORR_TRANS, nrhs, NULL, n, NULL, n));
    OK(orr_refine(solver, ORR_NO_TRANS, nrhs, NULL, n, NULL, n));
    for (unsigned phase = ORR_PHASE_PERMUTE; phase <= ORR_PHASE_UNPERMUTE; phase *= 2)
        OK(orr_solve_phases(solver, ORR_NO_TRANS, phase, nrhs, NULL, n, NULL, n));
    if (kind != ORR_GENERAL)
        check_inertia(solver, n, 0, 0);
}

/* A diagonal matrix has a graph with no edges, which METIS and AMD are given too. */
TARGETED(nothing_under_every_kind_and_ordering)
{
    const orr_kind kinds[] = {ORR_KIND_AUTO, ORR_SPD, ORR_SYMMETRIC, ORR_GENERAL};
    for (int32_t n = 0; n <= 2; n++) {
        struct equations a = blank_equations(ORR_F64, n, n);
        for (int32_t i = 0; i < n; i++)
            add_entry(&a, i, i, 2);
        for (int i = 0; i < 4 * NORDERINGS; i++) {
            orr_solver *solver = analysed(target, &a, kinds[i % 4], ORDERINGS[i / 4]);
            OK(factor_now(solver, &a));
            check_idle_phases(solver, kinds[i % 4], n, n == 0 ? 2 : 0);
            orr_solver_destroy(solver);
        }
        free_equations(&a);
    }
}

static void check_entry_is_named(orr_solver *solver, struct equations *a, int32_t e, wide bad)
{
    const wide good = a->values[e];
    char words[64];
    snprintf(words, sizeof words, "row %d, column %d ", a->row[e], a->column[e]);
    a->values[e] = bad;
    REFUSED(factor_now(solver, a), ORR_ENOTFINITE, words);
    a->values[e] = good;
    OK(factor_now(solver, a));
    check_solves_with(solver, a, ORR_NO_TRANS, 1);
}

TARGETED(not_finite_under_every_kind_and_type)
{
    const orr_kind kinds[] = {ORR_KIND_AUTO, ORR_HPD, ORR_SYMMETRIC, ORR_HERMITIAN, ORR_GENERAL};
    const wide bad[] = {NAN, INFINITY, __builtin_complex(1.0, (double)NAN)};
    for (int i = 0; i < 5 * 4; i++) {
        struct equations a = blank_equations(SCALAR_TYPES[i % 4], 3, 7);
        for (int32_t at = 0; at < 9; at++)
            if (at != 2 && at != 6)
                add_entry(&a, at / 3, at % 3, at % 4 ? -1 : 4);
        orr_solver *solver = analysed(target, &a, kinds[i / 4], "");
        for (int32_t k = 0; k < a.entries * (i % 4 < 2 ? 2 : 3); k++)
            check_entry_is_named(solver, &a, k % a.entries, bad[k / a.entries]);
        orr_solver_destroy(solver);
        free_equations(&a);
    }
}

/* An array takes the memory that the factor needs, and then gives it back. */
static void usable_after_running_out_of_memory(void)
{
    const orr_kind kinds[] = {ORR_SPD, ORR_SYMMETRIC, ORR_GENERAL};
    struct equations a = scattered(800, true, 800, 1, 1);
    for (int i = 0; i < 3; i++) {
        const struct target target = {.context = context_from("device=cpu memory_limit=64M"),
                                      .settings = ""};
        orr_array *hog = doubles(target.context, (63 << 20) / sizeof(double));
        orr_solver *solver = analysed(&target, &a, kinds[i], "ordering=natural");
        REFUSED(factor_now(solver, &a), ORR_ENOMEM, "");
        orr_array_destroy(hog);
        OK(factor_now(solver, &a));
        check_solves_with(solver, &a, ORR_NO_TRANS, 1);
        orr_solver_destroy(solver);
        orr_context_destroy(target.context);
    }
    free_equations(&a);
}

enum { THREADS = 64, ROWS = 300 };

struct analysis {
    struct target target;
    struct equations a;
    const char *ordering;
    int64_t order[ROWS];
};

static void *find_order(void *argument)
{
    struct analysis *own = argument;
    orr_solver *solver = analysed(&own->target, &own->a, ORR_SPD, own->ordering);
    OK(factor_now(solver, &own->a));
    OK(orr_solver_get_permutations(solver, 0, own->order, NULL));
    orr_solver_destroy(solver);
    return NULL;
}

static void analyses_at_once(void)
{
#ifdef ORR_METIS_SHARED_RAND
    skip("built with a stock METIS");
#endif
    orr_context *context = context_from("device=cpu");
    struct analysis *all = must_allocate(THREADS, sizeof *all);
    pthread_t threads[THREADS];
    for (int t = 0; t < THREADS; t++)
        all[t] = (struct analysis){.target = {.context = context, .settings = ""},
                                   .a = scattered(ROWS, true, ROWS, t, t),
                                   .ordering = ORDERINGS[t % NORDERINGS]};
    srandom(7); /* the C library's rand() draws from this sequence */
    const long expected = random();
    srandom(7);
    for (int t = 0; t < THREADS; t++)
        CHECK(pthread_create(&threads[t], NULL, find_order, &all[t]) == 0, "no thread %d", t);
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
    CHECK(random() == expected, "the sequence moved");
    for (int t = 0; t < THREADS; t++) {
        struct analysis in_turn = all[t];
        find_order(&in_turn);
        CHECK(memcmp(in_turn.order, all[t].order, sizeof in_turn.order) == 0, "matrix %d, %s", t,
              all[t].ordering);
        free_equations(&all[t].a);
    }
    free(all);
    orr_context_destroy(context);
}

int main(int argc, char **argv)
{
    return RUN_CASES(argc, argv, CASE(weak_diagonals), CASE(members_equal_their_single_solves),
                     CASE(nothing_under_every_kind_and_ordering),
                     CASE(not_finite_under_every_kind_and_type),
                     CASE(usable_after_running_out_of_memory), CASE(analyses_at_once));
}
