/* Many threads, many runs and many objects. bench/endurance goes on for longer. */
#include "systems.h"
#include "values.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 12, ORDER = SIDE * SIDE, THREADS = 16 };

/* Make everything, solve in a graph until it is hot, and destroy everything. */
static void live_once(const char *settings, int runs, double x[ORDER])
{
    struct system a = grid_system(2, SIDE);
    double *b = random_values(ORDER, 1);
    orr_context *context = context_from("%s", settings);
    orr_solver *solver = solver_for(context, &a, ORR_F64, settings);
    orr_array *values = doubles(context, a.entries), *vector = doubles(context, ORDER),
              *solution = doubles(context, ORDER);
    orr_graph *graph = graph_in(context);
    OK(orr_array_write(values, a.values));
    OK(orr_array_write(vector, b));
    OK(orr_solver_factor(graph, solver, values));
    OK(orr_solver_solve(graph, solver, vector, solution));
    run_times(graph, runs);
    OK(orr_array_read(solution, x));
    CHECK(backward_error(&a, b, x) <= 1e-14, "the error is %g", backward_error(&a, b, x));
    orr_context_destroy(context);
    orr_solver_destroy(solver);
    DESTROY(values, vector, solution);
    orr_graph_destroy(graph);
    free(b);
    free_system(&a);
}

struct expected {
    const char *settings;
    double x[ORDER];
};

static void *live_repeatedly(void *argument)
{
    const struct expected *expected = argument;
    double x[ORDER];
    for (int life = 0; life < 4; life++) {
        live_once(expected->settings, HOT_RUNS, x);
        for (int i = 0; i < ORDER; i++)
            CHECK(x[i] == expected->x[i], "%s: entry %d differs", expected->settings, i);
    }
    return NULL;
}

static void sixteen_threads_give_the_results_of_one(void)
{
    struct expected all[] = {{.settings = "device=cpu"},
                             {.settings = "device=cpu parts=4 policy=eager"},
                             {.settings = "device=cpu parts=4 ordering=metis"},
                             {.settings = gpu_count() ? "device=cuda" : "device=cpu replay=off"}};
    pthread_t threads[THREADS];
    for (int i = 0; i < 4; i++)
        live_once(all[i].settings, HOT_RUNS, all[i].x);
    for (int t = 0; t < THREADS; t++)
        CHECK(pthread_create(&threads[t], NULL, live_repeatedly, &all[t % 4]) == 0, "no thread");
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
}

/* A sanitizer has an allocator of its own. */
// NOLINTNEXTLINE(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static int64_t heap_bytes(void)
{
    if (__sanitizer_get_current_allocated_bytes)
        return (int64_t)__sanitizer_get_current_allocated_bytes();
    const struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

/* The least that malloc hands out is 32 bytes. */
static void check_flat(int64_t before, int64_t times, const char *what)
{
    const int64_t growth = heap_bytes() - before;
    CHECK(growth < 16 * times, "%d %s left %d bytes", (int)times, what, (int)growth);
}

static void replays_leave_nothing(void)
{
    const int runs = is_brief() ? 1000 : 20000;
    for (const char *const *device = devices(); *device; device++) {
        orr_context *context = context_from("device=%s", *device);
        orr_array *one = doubles(context, 1), *sum = doubles(context, 1);
        orr_graph *graph = graph_in(context);
        OK(orr_fill(graph, orr_real(1), one));
        OK(orr_axpy(graph, orr_real(1), one, sum));
        int64_t before = 0;
        for (int round = 0; round < 2; round++) {
            before = heap_bytes();
            for (int i = 0; i < runs; i++)
                OK(i % 100 < 50 ? orr_graph_run(graph) : orr_graph_run_and_wait(graph));
        }
        check_flat(before, runs, "runs");
        CHECK(entry_of(sum, 0) == 2 * runs, "%g runs happened", entry_of(sum, 0));
        orr_graph_destroy(graph);
        DESTROY(one, sum);
        orr_context_destroy(context);
    }
}

static void objects_leave_nothing(void)
{
    enum { LIVES = 1000 };
    double x[ORDER];
    int64_t before = 0;
    for (int round = 0; round < 2; round++) {
        before = heap_bytes();
        for (int i = 0; i < LIVES; i++)
            live_once("device=cpu", 1, x);
    }
    check_flat(before, LIVES, "lives");
}

/* The first case, since the others keep the runtime going. */
static void starts_of_the_runtime_leave_nothing(void)
{
    enum { STARTS = 10 };
    orr_options *options = options_from("cuda_workers=0");
    int64_t before = 0;
    for (int i = 0; i < 3 * STARTS; i++) {
        orr_context *context;
        before = i == 2 * STARTS ? heap_bytes() : before;
        OK(orr_context_create(options, &context));
        orr_context_destroy(context);
    }
    const int64_t growth = heap_bytes() - before;
    CHECK(growth / STARTS < 400, "%d starts left %d bytes", STARTS, (int)growth);
    orr_options_destroy(options);
}

int main(int argc, char **argv)
{
    return RUN_CASES(argc, argv, CASE(starts_of_the_runtime_leave_nothing),
                     CASE(sixteen_threads_give_the_results_of_one), CASE(replays_leave_nothing),
                     CASE(objects_leave_nothing));
}
