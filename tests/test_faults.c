/* Each host allocation fails in turn, through the life of a solver and a run on a GPU. */
#include "equations.h"
#include "mock.h"
#include "runtime/alloc.h"

#include <stdlib.h>

enum { ORDER = 40 };

static const double TOLERANCE = 1e-14;

/* In the natural order the first has pivots that must wait, so it is planned again. */
static struct equations matrix_of(orr_kind kind, int which)
{
    if (kind == ORR_SPD)
        return hollow(kind, ORR_F64, ORDER, 64 + 32 * which, 1);
    return saddle(kind, ORR_F64, ORDER / 4, ORDER - ORDER / 4, which ? -2 : 0x1p-40, 1);
}

/* From one allocation that is failed to the next. */
static int stride(void)
{
    return is_brief() ? 23 : 1;
}

static void check_outcome(orr_status status, bool reached, const char *what, int64_t allocation)
{
    CHECK(status == ORR_OK || (reached && status == ORR_ENOMEM && *orr_last_message()),
          "%s, allocation %d: %s: %s", what, (int)allocation, orr_status_name(status),
          orr_last_message());
}

static orr_status solve_checked(orr_solver *solver, const struct equations *a)
{
    double *b = random_values(a->n, 3), *x = random_values(a->n, 4);
    const orr_status status = orr_solve(solver, 1, b, a->n, x, a->n);
    const double error = status == ORR_OK ? error_of(a, ORR_NO_TRANS, b, x) : 0;
    free(b);
    free(x);
    CHECK(error <= TOLERANCE, "a success with a backward error of %g", error);
    return status;
}

/* Returns whether the allocation was reached. */
static bool live_through(const struct target *target, const struct equations *a, orr_kind kind,
                         int64_t allocation)
{
    orr_pattern *pattern = pattern_for(target->context, a);
    orr_options *options = options_from("%s host_nthreads=1 ordering=natural", target->settings);
    orr_solver *solver;
    int64_t inertia[3];
    double determinant[3];
    orr_alloc_fail_after(allocation);
    orr_status status =
        orr_solver_create(target->context, pattern, kind, ORR_F64, options, &solver);
    if (status == ORR_OK)
        status = factor_now(solver, a);
    if (status == ORR_OK)
        status = solve_checked(solver, a);
    if (status == ORR_OK)
        status = orr_inertia(solver, inertia);
    if (status == ORR_OK)
        status = orr_log_determinant(solver, determinant);
    const bool reached = orr_alloc_fail_after(-1);
    check_outcome(status, reached, orr_kind_name(kind), allocation);
    if (solver && status != ORR_OK) {
        OK(factor_now(solver, a));
        OK(solve_checked(solver, a));
    }
    orr_solver_destroy(solver);
    orr_options_destroy(options);
    orr_pattern_destroy(pattern);
    return reached;
}

TARGETED(a_solver_that_plans_again_survives_each_failure)
{
    const orr_kind kinds[] = {ORR_KIND_AUTO, ORR_GENERAL};
    for (size_t i = 0; !target->split && i < sizeof kinds / sizeof *kinds; i++) {
        struct equations a = matrix_of(i ? ORR_GENERAL : ORR_SYMMETRIC, 0);
        int64_t allocation = 0;
        while (live_through(target, &a, kinds[i], allocation))
            allocation += stride();
        CHECK(allocation > 100, "only %d allocations were seen", (int)allocation);
        free_equations(&a);
    }
}

/* Its values at another address, and then in another form of call, so that there is much to
 * allocate. */
static orr_status refactor(orr_solver *solver, const struct equations *a)
{
    void *values = narrowed(a->type, a->values, a->entries), *d = must_allocate(ORDER, 8);
    const orr_status status = orr_factor_regularized(solver, values, d);
    free(values);
    free(d);
    return status;
}

static bool refactor_through(const struct target *target, const struct equations pair[2],
                             orr_kind kind, int64_t allocation)
{
    orr_solver *solver = analysed(target, &pair[0], kind, "host_nthreads=1");
    OK(factor_now(solver, &pair[0]));
    orr_alloc_fail_after(allocation);
    const orr_status status = refactor(solver, &pair[1]);
    const bool reached = orr_alloc_fail_after(-1);
    check_outcome(status, reached, orr_kind_name(kind), allocation);
    if (status != ORR_OK) {
        REFUSED(solve_checked(solver, &pair[1]), ORR_ESTATE, "no factor");
        OK(factor_now(solver, &pair[1]));
    }
    OK(solve_checked(solver, &pair[1]));
    orr_solver_destroy(solver);
    return reached;
}

TARGETED(a_failed_refactorization_leaves_no_factor)
{
    const orr_kind kinds[] = {ORR_SPD, ORR_GENERAL};
    for (size_t i = 0; i < (target->split ? 1 : sizeof kinds / sizeof *kinds); i++) {
        struct equations pair[] = {matrix_of(kinds[i], 0), matrix_of(kinds[i], 1)};
        int64_t allocation = 0;
        while (refactor_through(target, pair, kinds[i], allocation))
            allocation += stride() + (target->split ? 6 : 0);
        CHECK(allocation > 10, "only %d allocations were seen", (int)allocation);
        free_equations(&pair[0]);
        free_equations(&pair[1]);
    }
}

/* Returns whether the allocation was reached. */
static bool lose_no_later_write(orr_context *context, int64_t allocation)
{
    uint32_t first = 0, second = 0;
    orr_array *x = words(context, 1), *y;
    orr_graph *graph = graph_in(context);
    OK(orr_array_wrap(context, ORR_U32, 1, (int64_t[]){1}, NULL, &first, &y));
    add_mock(graph, (struct mock){.kind = MOCK_KERNEL, .salt = 1}, x, y);
    orr_alloc_fail_after(allocation);
    const orr_status started = orr_graph_run(graph), ended = orr_graph_wait(graph);
    const bool reached = orr_alloc_fail_after(-1);
    check_outcome(started != ORR_OK ? started : ended, reached, "a run", allocation);
    first = 77;
    OK(orr_array_rebind(y, &second));
    CHECK(first == 77, "allocation %d: the memory was written after the wait", (int)allocation);
    orr_graph_destroy(graph);
    DESTROY(x, y);
    return reached;
}

static void the_caller_has_its_memory_back_after_a_failure(void)
{
    need_gpu();
    orr_context *context = context_from("device=cuda");
    int64_t allocation = 0;
    while (lose_no_later_write(context, allocation))
        allocation++;
    CHECK(allocation > 10, "only %d allocations were seen", (int)allocation);
    orr_context_destroy(context);
}

int main(int argc, char **argv)
{
    return RUN_CASES(argc, argv, CASE(a_solver_that_plans_again_survives_each_failure),
                     CASE(a_failed_refactorization_leaves_no_factor),
                     CASE(the_caller_has_its_memory_back_after_a_failure));
}
