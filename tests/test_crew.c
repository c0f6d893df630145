/* Hot graphs of short steps side by side, whose one segment the cores share. */
#include "mock.h"

#include "runtime/thread.h"

#include <sched.h>
#include <string.h>

enum { COLUMNS = 8, NODES = 400, LENGTH = 16, RUNS = 6 };

/* Ten microseconds on a core, by the model. */
static const double FLOPS = 2.5e5;

static orr_context *cores_under(const char *policy)
{
    orr_context *context = context_from("device=cpu hot_after=0 policy=%s", policy);
    if (orr_context_machine(context)->workers[ORR_CPU] < 2) {
        orr_context_destroy(context);
        skip("it needs two CPU workers");
    }
    return context;
}

static bool is_shared(orr_graph *graph)
{
    const char *text;
    OK(orr_graph_explain(graph, &text));
    return strstr(text, "several cores share it") && counter(graph, ORR_COUNT_SEGMENTS) == 1;
}

/* Each node mixes one column of one row into a column of the other row. */
struct lattice {
    orr_graph *graph;
    orr_array *arrays[2 * COLUMNS];
    uint32_t expected[2 * COLUMNS][LENGTH];
    struct {
        struct mock mock;
        int x, y;
    } nodes[NODES];
};

static void weave(struct lattice *lattice, orr_context *context, uint64_t seed, double flops,
                  struct fuse *fuse)
{
    *lattice = (struct lattice){.graph = graph_in(context)};
    for (int i = 0; i < 2 * COLUMNS; i++)
        lattice->arrays[i] = words(context, LENGTH);
    for (int i = 0; i < NODES; i++) {
        const int row = i / COLUMNS % 2, y = row * COLUMNS + i % COLUMNS;
        const int x = (1 - row) * COLUMNS + (int)random_below(&seed, COLUMNS);
        const bool fused = fuse && i == NODES / 2, staged = random_below(&seed, 8) == 0;
        const struct mock mock = {staged ? MOCK_STAGED : MOCK_KERNEL, !fused,
                                  (uint32_t)random_bits(&seed), 0, staged ? flops / 4 : flops};
        lattice->nodes[i].mock = mock;
        lattice->nodes[i].x = x;
        lattice->nodes[i].y = y;
        if (fused)
            add_fuse(lattice->graph, fuse, mock, lattice->arrays[x], lattice->arrays[y]);
        else
            add_mock(lattice->graph, mock, lattice->arrays[x], lattice->arrays[y]);
    }
}

/* Queue them all at once, so that helpers may come late for one and in time for the next. */
static void run_and_check(struct lattice *lattice, int runs)
{
    for (int run = 0; run < runs; run++) {
        OK(orr_graph_run(lattice->graph));
        for (int i = 0; i < NODES; i++)
            apply_mock(lattice->nodes[i].mock, lattice->expected[lattice->nodes[i].x], LENGTH,
                       lattice->expected[lattice->nodes[i].y], LENGTH);
    }
    OK(orr_graph_wait(lattice->graph));
    for (int i = 0; i < 2 * COLUMNS; i++) {
        uint32_t got[LENGTH];
        OK(orr_array_read(lattice->arrays[i], got));
        CHECK(memcmp(got, lattice->expected[i], sizeof got) == 0, "array %d is wrong", i);
    }
}

static void unravel(struct lattice *lattice)
{
    orr_graph_destroy(lattice->graph);
    for (int i = 0; i < 2 * COLUMNS; i++)
        orr_array_destroy(lattice->arrays[i]);
}

static void every_policy_gives_the_serial_result(void)
{
    static struct lattice lattice;
    for (int policy = 0; orr_policy_name(policy); policy++) {
        orr_context *context = cores_under(orr_policy_name(policy));
        weave(&lattice, context, (uint64_t)policy, FLOPS, NULL);
        for (int runs = 1; runs <= RUNS; runs++)
            run_and_check(&lattice, runs);
        CHECK(is_shared(lattice.graph), "%s: the segment is not shared", orr_policy_name(policy));
        unravel(&lattice);
        orr_context_destroy(context);
    }
}

static void steps_worth_a_task_or_nothing_are_not_shared(void)
{
    static struct lattice lattice;
    orr_context *context = cores_under("auto");
    for (int large = 0; large < 2; large++) {
        weave(&lattice, context, 1, large ? 100 * FLOPS : 0, NULL);
        run_and_check(&lattice, 1);
        CHECK(!is_shared(lattice.graph), "%s steps are shared", large ? "long" : "empty");
        unravel(&lattice);
    }
    orr_context_destroy(context);
}

static void a_fault_is_resumed_from(void)
{
    static struct lattice lattice;
    orr_context *context = cores_under("auto");
    struct fuse fuse;
    fuse_init(&fuse, context, true);
    weave(&lattice, context, 2, FLOPS, &fuse);
    for (uint32_t level = 0; level < RUNS; level++) {
        fuse_set_level(&fuse, level);
        run_and_check(&lattice, 2);
    }
    CHECK(is_shared(lattice.graph) && fuse.recoveries == RUNS - 1, "there were %d recoveries",
          fuse.recoveries);
    unravel(&lattice);
    fuse_clear(&fuse);
    orr_context_destroy(context);
}

static atomic_int arrived, calls;
static orr_graph *_Atomic to_cancel;

/* The first call returns only once a second has begun. */
static orr_status meet(orr_invocation *invocation)
{
    (void)invocation;
    const double end = orr_seconds() + 60;
    for (arrived++; arrived < 2 && orr_seconds() < end;)
        sched_yield();
    if (++calls == 2 && to_cancel)
        (void)orr_graph_cancel(to_cancel);
    return arrived < 2 ? ORR_ESTATE : ORR_OK;
}

static void steps_run_at_once_and_can_be_cancelled(void)
{
    orr_context *context = cores_under("eager");
    orr_graph *graph = graph_in(context);
    orr_array *columns[COLUMNS];
    orr_custom *custom;
    OK(orr_custom_create("meet", meet, NULL, &custom));
    OK(orr_custom_set_seconds(custom, 1e-6, 1e-6));
    for (int i = 0; i < COLUMNS; i++)
        columns[i] = words(context, 1);
    /* Each column reads the next, or it would be one chain and so one task. */
    for (int i = 0; i < 10 * NODES; i++) {
        const int y = 2 * i % COLUMNS + 2 * i / COLUMNS % 2;
        OK(orr_apply(graph, custom, 2, (orr_array *[]){columns[y], columns[(y + 1) % COLUMNS]},
                     (orr_access[]){ORR_READ_WRITE, ORR_READ}, NULL, 0));
    }
    for (int run = 0; run < 3; run++) {
        arrived = calls = 0;
        to_cancel = run == 1 ? graph : NULL;
        const orr_status status = orr_graph_run_and_wait(graph);
        CHECK(status == (to_cancel ? ORR_ECANCELED : ORR_OK), "run %d: %s", run,
              orr_last_message());
        CHECK(to_cancel ? calls < 10 * NODES : calls == 10 * NODES, "run %d made %d calls", run,
              calls);
    }
    CHECK(is_shared(graph) && counter(graph, ORR_COUNT_TASKS) >= 6, "no helper took part");
    orr_custom_destroy(custom);
    orr_graph_destroy(graph);
    for (int i = 0; i < COLUMNS; i++)
        orr_array_destroy(columns[i]);
    orr_context_destroy(context);
}

int main(int argc, char **argv)
{
    return RUN_CASES(argc, argv, CASE(every_policy_gives_the_serial_result),
                     CASE(steps_worth_a_task_or_nothing_are_not_shared),
                     CASE(a_fault_is_resumed_from), CASE(steps_run_at_once_and_can_be_cancelled));
}
