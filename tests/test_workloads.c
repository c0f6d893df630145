/* The workloads' oracles can fail, and every operator's calls repeat exactly enough to be traced.
 */
#include "check.h"
#include "lab/pipeline/pipeline.h"
#include "lab/workload.h"

#include <stdlib.h>
#include <string.h>

static void a_graph_that_never_ran_is_caught(void)
{
    orr_context *context = context_from("device=cpu");
    for (int i = 0; examples[i]; i++) {
        orr_graph *graph = graph_in(context);
        examples[i]->record(context, graph);
        examples[i]->verify(1);
        const struct verdict verdict = end_example();
        CHECK(verdict.status == ORR_EACCURACY, "%s: %s", examples[i]->name, verdict.message);
        orr_graph_destroy(graph);
    }
    orr_context_destroy(context);
}

static struct verdict verdict_on(const char *name, orr_context *context, int runs, int claimed)
{
    struct settings settings;
    struct workload workload;
    orr_graph *graph = graph_in(context);
    OK(settings_create(&settings));
    OK(workload_find(name, &settings, &workload));
    workload_record(&workload, context, graph);
    run_times(graph, runs);
    workload_verify(&workload, claimed);
    orr_graph_destroy(graph);
    settings_free(&settings);
    return workload_end(&workload);
}

static void sized_workloads_pass_only_if_they_ran(void)
{
    static const char *const names[] = {
        "cholesky:1",       "cholesky:50:16", "cholesky:9:20",  "lu:1",
        "lu:50:16",         "chain:3:4:0",    "stencil:1:1:0",  "stencil:5:6:0:9",
        "fft:1:3:0",        "fft:6:8:0",      "tree:1:5:0",     "tree:7:15:0",
        "all-to-all:6:5:0", "random:2:9:0",   "random:9:9:0.5", "laplace2d:12"};
    for (const char *const *device = devices(); *device; device++) {
        orr_context *context = context_from("device=%s", *device);
        for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
            const struct verdict ran = verdict_on(names[i], context, 4, 4);
            CHECK(ran.status == ORR_OK && ran.checks > 0, "%s: %s", names[i], ran.message);
            CHECK(verdict_on(names[i], context, 0, 1).status != ORR_OK, "%s never ran", names[i]);
        }
        CHECK(verdict_on("fft:4:4:0", context, 2, 3).status == ORR_EACCURACY, "a run was lost");
        orr_context_destroy(context);
    }
}

static void stale_random_numbers_are_caught(void)
{
    orr_context *context = context_from("device=cpu");
    orr_graph *graph = graph_in(context);
    pipeline_example.record(context, graph);
    run_times(graph, 1);
    pipeline_example.verify(2);
    const struct verdict verdict = end_example();
    CHECK(verdict.status == ORR_EACCURACY && strstr(verdict.message, "random_bits"), "%s",
          verdict.message);
    orr_graph_destroy(graph);
    orr_context_destroy(context);
}

static void a_graph_names_its_nodes_and_then_its_steps(void)
{
    orr_context *context = context_from("device=cpu");
    orr_graph *graph = graph_in(context);
    int before = 0, after = 0;
    CHECK(!orr_graph_operator_name(graph, 0) && !orr_graph_operator_name(NULL, 0), "no nodes");
    pipeline_example.record(context, graph);
    while (orr_graph_operator_name(graph, before))
        before++;
    run_times(graph, 1);
    for (const char *name; (name = orr_graph_operator_name(graph, after)); after++)
        for (int i = 0; i < after; i++)
            CHECK(strcmp(name, orr_graph_operator_name(graph, i)) != 0, "%s comes twice", name);
    CHECK(strcmp(orr_graph_operator_name(graph, 0), "random_skip") == 0, "the first node");
    CHECK(after > before && !orr_graph_operator_name(graph, -1), "%d, then %d", before, after);
    end_example();
    orr_graph_destroy(graph);
    orr_context_destroy(context);
}

static int64_t launches(const orr_graph *graph)
{
    return counter(graph, ORR_COUNT_TASKS) + counter(graph, ORR_COUNT_DIRECT);
}

static void call_and_wait(orr_graph *live, int times)
{
    for (int i = 0; i < times; i++) {
        pipeline_add(live);
        OK(orr_graph_wait(live));
    }
}

/* One call whose parameters differ from pass to pass would keep the sequence from being found. */
static void check_live_pipeline(const char *device)
{
    enum { LEARNING = 8, STEADY = 5 };
    orr_context *context = context_from("device=%s", device);
    struct outcome recorded;
    workload_run(&(struct workload){.example = &pipeline_example}, context, LEARNING,
                 exactly(STEADY), NULL, &recorded);
    CHECK(recorded.verdict.status == ORR_OK, "%s: %s", device, recorded.verdict.message);

    orr_graph *live;
    OK(orr_graph_create_live(context, &live));
    pipeline_create(context);
    call_and_wait(live, LEARNING);
    const int64_t launched = launches(live), lowerings = counter(live, ORR_COUNT_LOWERINGS);
    const int64_t replays = counter(live, ORR_COUNT_REPLAYS);
    call_and_wait(live, STEADY);
    const int64_t per_pass = (launches(live) - launched) / STEADY;
    pipeline_verify(LEARNING + STEADY);
    pipeline_destroy();
    const struct verdict verdict = end_example();

    CHECK(verdict.status == ORR_OK, "%s: %s", device, verdict.message);
    /* A crew's helper counts as a task only if it comes in time to find work. */
    const int64_t helpers =
        strcmp(device, "cpu") == 0 ? context_fact(context, ORR_CONTEXT_CPU_WORKERS) - 1 : 0;
    CHECK(per_pass > 0 && per_pass < recorded.steps &&
              llabs(per_pass - recorded.tasks_per_run) <= helpers,
          "%s: %d tasks a pass, but the recorded graph takes %d for %d steps", device,
          (int)per_pass, (int)recorded.tasks_per_run, (int)recorded.steps);
    CHECK(counter(live, ORR_COUNT_LOWERINGS) == lowerings, "%s: new calls keep coming", device);
    if (strcmp(device, "cuda") == 0)
        CHECK(counter(live, ORR_COUNT_REPLAYS) >= replays + STEADY, "no CUDA graph was launched");
    orr_graph_destroy(live);
    orr_context_destroy(context);
}

static void the_pipeline_is_replayed_on_a_live_graph(void)
{
    for (const char *const *device = devices(); *device; device++)
        check_live_pipeline(*device);
}

int main(int argc, char **argv)
{
    return RUN_CASES(argc, argv, CASE(a_graph_that_never_ran_is_caught),
                     CASE(sized_workloads_pass_only_if_they_ran),
                     CASE(stale_random_numbers_are_caught),
                     CASE(a_graph_names_its_nodes_and_then_its_steps),
                     CASE(the_pipeline_is_replayed_on_a_live_graph));
}
