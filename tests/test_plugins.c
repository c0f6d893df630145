/* Policies from shared objects: what they are shown, and what becomes of faulty ones. */
#include "check.h"
#include "lab/workload.h"
#include "mock_policy.h"
#include "runtime/context.h"
#include "runtime/policies/outlook.h"
#include "runtime/runtime.h"
#include "runtime/status.h"
#include "values.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

/* `make check` runs the tests in the folder of the build. */
#define EXAMPLE "./examples/.libs/policy.so"

static struct mock_policy *mock;
static orr_policy_plugin *plugin;
static char path[32];

/* Each is a copy of its own, since a policy that has been at fault stays so. */
static void load_mock(enum flaw flaw)
{
    const int from = open("./tests/.libs/mock_policy.so", O_RDONLY);
    const int to = memfd_create("mock", 0);
    CHECK(from >= 0 && to >= 0 && sendfile(to, from, NULL, 1 << 30) > 0, "no copy of the mock");
    close(from);
    snprintf(path, sizeof path, "/proc/self/fd/%d", to);
    void *object = dlopen(path, RTLD_NOW);
    CHECK(object, "%s", dlerror());
    mock = dlsym(object, "mock");
    plugin = dlsym(object, "orrery_policy");
    mock->flaw = flaw;
}

static orr_status create_under(const char *policy)
{
    orr_options *options = options_from("policy=%s", policy);
    orr_context *context;
    const orr_status status = orr_context_create(options, &context);
    orr_context_destroy(context);
    orr_options_destroy(options);
    return status;
}

static void the_example_runs_the_workloads(void)
{
    static const char *const names[] = {"pipeline", "cg", "lu:64:8", "random:9:9:60"};
    struct settings settings;
    OK(settings_create(&settings));
    setenv("STARPU_SCHED", EXAMPLE, 1);
    for (const char *const *device = devices(); *device; device++) {
        orr_context *context = context_from("device=%s", *device);
        CHECK(strcmp(orr_context_policy(context), "example") == 0, "its name");
        for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
            struct workload workload;
            struct outcome outcome;
            OK(workload_find(names[i], &settings, &workload));
            workload_run(&workload, context, 2, exactly(2), NULL, &outcome);
            CHECK(outcome.verdict.status == ORR_OK, "%s: %s", names[i], outcome.verdict.message);
        }
        orr_context_destroy(context);
    }
    unsetenv("STARPU_SCHED");
    settings_free(&settings);
}

static void what_is_no_policy_is_refused(void)
{
    Dl_info library;
    CHECK(dladdr(dlsym(RTLD_NEXT, "getpid"), &library), "no C library");
    REFUSED(create_under(library.dli_fname), ORR_EINVAL, "does not define orrery_policy");
    REFUSED(create_under("./no/such/policy.so"), ORR_EINVAL, "./no/such/policy.so");
    REFUSED(create_under("./Makefile"), ORR_EINVAL, "cannot load a policy");
    load_mock(NO_STATE);
    REFUSED(create_under(path), ORR_ENOMEM, "policy mock");
    plugin->pop = NULL;
    REFUSED(create_under(path), ORR_EINVAL, "has no pop");
    plugin->version++;
    REFUSED(create_under(path), ORR_EINVAL, "for version 2 of orrery/policy.h, and this is 1");
}

static orr_status add_one(orr_invocation *call)
{
    double *sum = orr_invocation_data(call, 0);
    *sum = 1;
    for (int i = 1; orr_invocation_array(call, i); i++)
        *sum += *(const double *)orr_invocation_data(call, i);
    return ORR_OK;
}

/* Task i writes array i, which has i + 1 entries. Task 0 feeds 1 and 2, and they feed 3. */
static const double SECONDS[] = {1, 5, 2, 3};

struct diamond {
    orr_context *context;
    orr_graph *graph;
    orr_array *arrays[4];
};

static struct diamond diamond_on(const char *device)
{
    struct diamond d = {.context = context_from("device=%s policy=%s", device, path)};
    d.graph = graph_in(d.context);
    for (int i = 0; i < 4; i++) {
        orr_custom *custom;
        OK(orr_array_create(d.context, ORR_F64, 1, (int64_t[]){i + 1}, &d.arrays[i]));
        OK(orr_custom_create((const char *[]){"top", "slow", "quick", "bottom"}[i], add_one, NULL,
                             &custom));
        OK(orr_custom_set_seconds(custom, SECONDS[i], 0));
        orr_array *arrays[] = {d.arrays[i], d.arrays[i == 3], d.arrays[2]};
        OK(orr_apply(d.graph, custom, 1 + (i + 1) / 2, arrays,
                     (orr_access[]){ORR_READ_WRITE, ORR_READ, ORR_READ}, NULL, 0));
        orr_custom_destroy(custom);
    }
    return d;
}

static orr_status run_diamond(const struct diamond *d)
{
    const orr_status status = orr_graph_run(d->graph);
    return status == ORR_OK ? orr_graph_wait(d->graph) : status;
}

static void destroy_diamond(const struct diamond *d)
{
    orr_graph_destroy(d->graph);
    DESTROY(d->arrays[0], d->arrays[1], d->arrays[2], d->arrays[3]);
    orr_context_destroy(d->context);
}

static void it_is_shown_the_graph_and_its_critical_path(void)
{
    static const double before[] = {0, 1, 1, 6}, from[] = {9, 8, 5, 3};
    load_mock(NO_FLAW);
    const struct diamond d = diamond_on("cpu");
    OK(run_diamond(&d));
    CHECK(entry_of(d.arrays[3], 0) == 5, "the result");
    CHECK(mock->plans == 1 && mock->pushed == 4 && mock->finished == 4, "%d, %d and %d calls",
          mock->plans, mock->pushed, mock->finished);
    const orr_policy_graph *graph = mock->graph;
    CHECK(mock->machine->nworkers == 3 && mock->machine->nmemories == 1, "the machine");
    CHECK(graph->ntasks == 4 && graph->nblocks == 4 && graph->runs == 0 &&
              fabs(graph->critical_seconds - 9) < 0.01,
          "the graph");
    for (int i = 0; i < 4; i++) {
        const orr_policy_task *task = &graph->tasks[i];
        CHECK(fabs(task->seconds[ORR_WORKER_CPU] - SECONDS[i]) < 0.01 &&
                  isinf(task->seconds[ORR_WORKER_GPU]) &&
                  fabs(task->path_before - before[i]) < 0.01 &&
                  fabs(task->path_from - from[i]) < 0.01 && task->critical == (i != 2),
              "the times of %s", task->name);
        CHECK(task->npredecessors == (i + 1U) / 2 && task->nsuccessors == (4U - i) / 2,
              "the edges of %s", task->name);
    }
    const orr_policy_task *bottom = &graph->tasks[3];
    CHECK(strcmp(bottom->name, "bottom") == 0 && bottom->naccesses == 3, "%s", bottom->name);
    for (uint32_t i = 0; i < 2; i++)
        CHECK(bottom->predecessors[i].task == i + 1 &&
                  bottom->predecessors[i].bytes == (i + 2) * sizeof(double),
              "edge %u carries %zu bytes", i, bottom->predecessors[i].bytes);
    destroy_diamond(&d);
    CHECK(mock->forgotten == 1, "%d plans were forgotten", mock->forgotten);
}

static void check_breach(enum flaw flaw, const char *device, const char *words)
{
    load_mock(flaw);
    const struct diamond d = diamond_on(device);
    REFUSED(run_diamond(&d), ORR_EINVAL, words);
    const int pushed = mock->pushed;
    REFUSED(run_diamond(&d), ORR_EINVAL, words);
    CHECK(mock->pushed == pushed, "it was asked again");
    destroy_diamond(&d);
}

static void a_breach_fails_the_run_and_later_ones(void)
{
    check_breach(NO_SUCH_WORKER, "cpu", "policy mock gave top to worker 3, which does not exist");
}

static void a_core_task_on_a_gpu_fails_the_run(void)
{
    need_gpu();
    check_breach(FIRST_WORKER, "auto", "policy mock gave top to worker 0, which cannot run it");
}

static void a_plan_that_fails_fails_only_its_run(void)
{
    load_mock(NO_PLAN);
    const struct diamond d = diamond_on("cpu");
    REFUSED(run_diamond(&d), ORR_ENOMEM, "policy mock to plan 4 tasks");
    mock->flaw = NO_FLAW;
    OK(run_diamond(&d));
    CHECK(entry_of(d.arrays[3], 0) == 5, "the result");
    destroy_diamond(&d);
}

struct witness {
    struct orr_failure failure;
    atomic_bool blamed;
    atomic_int worker;
};

static void note_blame(void *argument, orr_status status)
{
    struct witness *witness = argument;
    orr_failure_keep(&witness->failure, status);
    witness->blamed = true;
}

/* It lasts until the policy is blamed, so that its job is still there to be misused. */
static void note_worker(void *buffers[], void *argument)
{
    (void)buffers;
    struct witness *witness = argument;
    witness->worker = starpu_worker_get_id();
    while (!witness->blamed)
        sched_yield();
}

static double a_microsecond(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                            unsigned implementation)
{
    (void)task, (void)arch, (void)implementation;
    return 1;
}

/* Only tasks on GPUs are ever pinned, so without one these are made here. */
static void check_pinned_tasks(enum flaw flaw, const char *words)
{
    static struct starpu_perfmodel model = {.type = STARPU_PER_ARCH,
                                            .arch_cost_function = a_microsecond};
    static struct starpu_codelet codelet = {.cpu_funcs = {note_worker}, .model = &model};
    load_mock(flaw);
    orr_context *context = context_from("device=cpu policy=%s", path);
    const unsigned scheduler = context->schedulers[0].id;
    const int pin = mock->machine->workers[2].starpu_id;
    struct witness witness = {0};
    struct orr_outlook *outlook = orr_outlook_create(scheduler, false, note_blame, &witness);
    CHECK(outlook, "no memory");
    struct orr_survey *survey = orr_outlook_survey(outlook);
    struct starpu_task *tasks[2];
    for (int i = 0; i < 2; i++) {
        CHECK(orr_survey_add_task(survey, "pinned", 0), "no memory");
        tasks[i] = starpu_task_create();
        tasks[i]->cl = &codelet;
        tasks[i]->cl_arg = &witness;
        tasks[i]->sched_ctx = scheduler;
        tasks[i]->execute_on_a_specific_worker = flaw != TWICE;
        tasks[i]->workerid = (unsigned)pin;
    }
    CHECK(orr_survey_seal(survey), "no memory");
    OK(orr_outlook_begin_run(outlook, tasks));
    orr_runtime_enter();
    CHECK(starpu_task_submit(tasks[0]) == 0 && starpu_task_submit(tasks[1]) == 0, "refused");
    starpu_task_wait_for_all_in_ctx(scheduler);
    orr_runtime_leave();
    orr_outlook_destroy(outlook);
    orr_context_destroy(context);
    REFUSED(orr_failure_raise(&witness.failure), ORR_EINVAL, words);
    CHECK(flaw == TWICE || witness.worker == pin, "it ran on worker %d", (int)witness.worker);
}

static void a_task_never_reaches_a_worker_that_cannot_run_it(void)
{
    check_pinned_tasks(FIRST_WORKER, "gave pinned to worker 0, which cannot run it");
    check_pinned_tasks(IGNORES_PINS, "which cannot run it");
}

static void a_task_never_runs_twice(void)
{
    check_pinned_tasks(TWICE, "gave out pinned twice");
}

int main(int argc, char **argv)
{
    setenv("STARPU_NCPU", "3", 1);
    return RUN_CASES(
        argc, argv, CASE(what_is_no_policy_is_refused), CASE(the_example_runs_the_workloads),
        CASE(it_is_shown_the_graph_and_its_critical_path),
        CASE(a_breach_fails_the_run_and_later_ones), CASE(a_core_task_on_a_gpu_fails_the_run),
        CASE(a_plan_that_fails_fails_only_its_run),
        CASE(a_task_never_reaches_a_worker_that_cannot_run_it), CASE(a_task_never_runs_twice));
}
