/* Every policy of StarPU's is on offer or refused, and each that is on offer runs every workload.
 */
#include "check.h"
#include "lab/workload.h"
#include "runtime/policy.h"
#include "runtime/runtime.h"

#include <starpu.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A small one of each form of name that takes sizes. */
static const char *const small[] = {
    "cholesky:40:8", "lu:32:8",           "chain:3:3:60",  "stencil:4:3:60", "fft:4:3:60",
    "tree:4:5:60",   "all-to-all:3:3:60", "random:5:3:60", "laplace2d:16",   NULL};

static void check_workload(const char *name, orr_context *context)
{
    struct settings settings;
    struct workload workload;
    struct outcome outcome;
    OK(settings_create(&settings));
    OK(settings_set(&settings, "parts", "4"));
    OK(workload_find(name, &settings, &workload));
    workload_run(&workload, context, 1, exactly(1), NULL, &outcome);
    settings_free(&settings);
    const orr_status status = outcome.verdict.status;
    /* The dummy's results are garbage, and so are the complaints about them. */
    const bool excused = !gpus_compute() && status != ORR_EDEVICE && status != ORR_ENOMEM;
    CHECK((status == ORR_OK && outcome.verdict.checks > 0) || excused, "%s under %s on %s: %s",
          name, orr_context_policy(context), orr_context_description(context),
          outcome.verdict.message);
}

/* The first run has a task for each step, and the second one for each segment. A core would follow
 * the indices that a dummy GPU left unwritten, so those share only workloads that compute none. */
static void check_under_every_policy(const char *name)
{
    static int turn; /* so that in brief each policy still gets some workloads */
    const int stride = is_brief() ? 5 : 1;
    const bool may_share = gpus_compute() || (strchr(name, ':') && !strstr(name, "laplace"));
    for (const char *const *device = devices() + !may_share; *device; device++)
        for (int i = turn++ % stride; orr_policy_name(i); i += stride) {
            orr_context *context =
                context_from("device=%s policy=%s hot_after=1", *device, orr_policy_name(i));
            CHECK(strcmp(orr_context_policy(context), orr_policy_name(i)) == 0, "%s is %s",
                  orr_policy_name(i), orr_context_policy(context));
            check_workload(name, context);
            orr_context_destroy(context);
            orr_schedulers_delete(); /* Workers would poll it, and yield before the next. */
        }
}

static void check_is_covered(const char *form, const char *summary)
{
    const size_t length = strcspn(form, ":");
    bool covered = !form[length];
    for (int i = 0; small[i]; i++)
        covered |= strncmp(small[i], form, length + 1) == 0;
    CHECK(covered, "no small size is given for %s (%s)", form, summary);
}

static void sized_workloads_pass_under_every_policy(void)
{
    workload_list(check_is_covered);
    for (int i = 0; small[i]; i++)
        check_under_every_policy(small[i]);
}

static void examples_pass_under_every_policy(void)
{
    for (int i = 0; examples[i]; i++)
        check_under_every_policy(examples[i]->name);
}

static orr_status create_under(const char *policy, char name[64])
{
    orr_options *options = options_from("policy=%s", policy);
    orr_context *context;
    const orr_status status = orr_context_create(options, &context);
    if (status == ORR_OK)
        snprintf(name, 64, "%s", orr_context_policy(context));
    orr_context_destroy(context);
    orr_options_destroy(options);
    return status;
}

static void each_of_starpus_is_offered_or_refused_with_a_reason(void)
{
    char name[64];
    orr_context_destroy(context_from("device=cpu"));
    for (struct starpu_sched_policy **policy = starpu_sched_get_predefined_policies(); *policy;
         policy++) {
        const char *wanted = (*policy)->policy_name;
        bool offered = false;
        for (int i = 0; orr_policy_name(i); i++)
            offered |= strcmp(orr_policy_name(i), wanted) == 0;
        setenv("STARPU_SCHED", wanted, 1);
        const orr_status status = create_under("auto", name);
        unsetenv("STARPU_SCHED");
        if (offered) {
            CHECK(status == ORR_OK && strcmp(name, wanted) == 0, "%s: %s", wanted,
                  orr_last_message());
        } else {
            REFUSED(status, ORR_EUNSUPPORTED, "STARPU_SCHED is");
            REFUSED(create_under(wanted, name), ORR_EUNSUPPORTED, "cannot run Orrery's graphs: it");
        }
    }
    REFUSED(create_under("modular-best", name), ORR_EINVAL, "or a path with a slash");
}

static atomic_int strays;

static void note_worker(void *buffers[], void *excluded)
{
    (void)buffers;
    strays += starpu_worker_get_id() == *(const int *)excluded;
}

static double ten_microseconds(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                               unsigned implementation)
{
    (void)task, (void)arch, (void)implementation;
    return 10;
}

/* As a context of the cores alone, or of the GPUs alone, needs on a machine with both. */
static void each_keeps_to_the_workers_that_it_is_given(void)
{
    static struct starpu_perfmodel model = {.type = STARPU_PER_ARCH,
                                            .arch_cost_function = ten_microseconds};
    static struct starpu_codelet codelet = {
        .name = "note_worker", .cpu_funcs = {note_worker}, .model = &model};
    orr_context_destroy(context_from("device=cpu"));
    orr_schedulers_delete(); /* to make room */
    int workers[STARPU_NMAXWORKERS];
    const int count =
        (int)starpu_worker_get_ids_by_type(STARPU_CPU_WORKER, workers, STARPU_NMAXWORKERS);
    CHECK(count == 3, "%d workers", count);
    orr_runtime_enter();
    for (int i = 0; orr_policy_name(i); i++) {
        const struct orr_policy *policy;
        unsigned id;
        OK(orr_policy_find(orr_policy_name(i), &policy));
        OK(orr_policy_start(policy, workers + 1, count - 1, &id));
        for (int t = 0; t < 50; t++) {
            struct starpu_task *task = starpu_task_create();
            task->cl = &codelet;
            task->cl_arg = workers;
            CHECK(starpu_task_submit_to_ctx(task, id) == 0, "%s", policy->name);
        }
        starpu_task_wait_for_all_in_ctx(id);
        starpu_sched_ctx_delete(id);
        CHECK(strays == 0, "%s gave %d tasks to another worker", policy->name, (int)strays);
    }
    orr_runtime_leave();
    CHECK(starpu_combined_worker_get_count() == 0, "a policy formed teams of cores");
}

int main(int argc, char **argv)
{
    setenv("STARPU_NCPU", "3", 1);
    return RUN_CASES(argc, argv, CASE(each_of_starpus_is_offered_or_refused_with_a_reason),
                     CASE(each_keeps_to_the_workers_that_it_is_given),
                     CASE(sized_workloads_pass_under_every_policy),
                     CASE(examples_pass_under_every_policy));
}
