#include "runtime/policies/outlook.h"

#include "runtime/alloc.h"
#include "runtime/policies/adapter.h"
#include "runtime/status.h"

#include <stdlib.h>

struct orr_outlook {
    struct orr_adapter *adapter;
    const orr_policy_plugin *plugin;
    orr_blame_function *blame;
    void *owner, *plan;
    atomic_int in_flight; /* runs */
    uint64_t runs;
    bool paged;
    struct orr_survey survey;
};

bool orr_outlook_is_wanted(unsigned scheduler)
{
    return orr_adapter_of(scheduler) != NULL;
}

struct orr_outlook *orr_outlook_create(unsigned scheduler, bool paged, orr_blame_function *blame,
                                       void *owner)
{
    struct orr_outlook *outlook = orr_calloc(1, sizeof *outlook);
    if (!outlook)
        return NULL;
    outlook->adapter = orr_adapter_of(scheduler);
    outlook->plugin = outlook->adapter->plugin;
    outlook->blame = blame;
    outlook->owner = owner;
    outlook->paged = paged;
    return outlook;
}

void orr_outlook_destroy(struct orr_outlook *outlook)
{
    if (!outlook)
        return;
    if (outlook->plan && outlook->plugin->forget)
        outlook->plugin->forget(outlook->plan);
    orr_survey_finish(&outlook->survey);
    free(outlook);
}

struct orr_survey *orr_outlook_survey(struct orr_outlook *outlook)
{
    return &outlook->survey;
}

static double least_seconds(const orr_policy_task *task)
{
    return fmin(task->seconds[ORR_WORKER_CPU], task->seconds[ORR_WORKER_GPU]);
}

static void find_paths(struct orr_outlook *outlook)
{
    orr_policy_task *tasks = outlook->survey.tasks;
    const uint32_t count = outlook->survey.graph.ntasks;
    double longest = 0;
    for (uint32_t i = count; i-- > 0;) {
        double after = 0;
        for (uint32_t j = 0; j < tasks[i].nsuccessors; j++)
            after = fmax(after, tasks[tasks[i].successors[j].task].path_from);
        tasks[i].path_from = least_seconds(&tasks[i]) + after;
        longest = fmax(longest, tasks[i].path_from);
    }
    for (uint32_t i = 0; i < count; i++) {
        double before = 0;
        for (uint32_t j = 0; j < tasks[i].npredecessors; j++) {
            const orr_policy_task *earlier = &tasks[tasks[i].predecessors[j].task];
            before = fmax(before, earlier->path_before + least_seconds(earlier));
        }
        tasks[i].path_before = before;
        tasks[i].critical = before + tasks[i].path_from >= longest * (1 - 1e-9);
    }
    outlook->survey.graph.critical_seconds = longest;
}

static bool is_ours(const struct orr_outlook *outlook, const struct starpu_task *task)
{
    return task && task->cl && task->sched_ctx == outlook->adapter->scheduler;
}

static void refresh(struct orr_outlook *outlook, struct starpu_task *const *tasks)
{
    const struct orr_adapter *adapter = outlook->adapter;
    for (uint32_t i = 0; i < outlook->survey.graph.ntasks; i++) {
        orr_policy_task *task = &outlook->survey.tasks[i];
        task->elsewhere = !is_ours(outlook, tasks[i]);
        task->pin = ORR_ANY_WORKER;
        if (!task->elsewhere)
            orr_adapter_describe(adapter, tasks[i], task);
    }
    find_paths(outlook);
    for (uint32_t i = 0; i < outlook->survey.graph.nblocks; i++)
        outlook->survey.blocks[i].memories = orr_links_holders(
            &adapter->links, *(const starpu_data_handle_t *)outlook->survey.keys[i]);
}

static bool have_planned(struct orr_outlook *outlook)
{
    const struct orr_links links = orr_adapter_links(outlook->adapter);
    orr_policy_machine machine = outlook->adapter->machine;
    machine.links = links.all;
    return outlook->plugin->plan(&machine, &outlook->survey.graph, &outlook->plan);
}

static bool issue_tickets(struct orr_outlook *outlook, struct starpu_task *const *tasks)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < outlook->survey.graph.ntasks; i++)
        count += is_ours(outlook, tasks[i]);
    if (count == 0)
        return true;
    struct orr_batch *batch = orr_calloc(1, sizeof *batch + count * sizeof *batch->tickets);
    if (!batch)
        return false;
    batch->left = count;
    batch->in_flight = &outlook->in_flight;
    batch->tasks = outlook->survey.tasks;
    batch->blame = outlook->blame;
    batch->owner = outlook->owner;
    batch->paged = outlook->paged;
    outlook->in_flight++;
    const uint64_t run = ++outlook->adapter->runs;
    struct orr_ticket *ticket = batch->tickets;
    for (uint32_t i = 0; i < outlook->survey.graph.ntasks; i++) {
        if (!is_ours(outlook, tasks[i]))
            continue;
        ticket->batch = batch;
        ticket->job = (orr_policy_job){
            &outlook->survey.tasks[i], &outlook->survey.graph, i, outlook->plan, .run = run,
            .starpu = tasks[i]};
        /* StarPU would send a pinned task past the policy, which could then not order it. */
        tasks[i]->execute_on_a_specific_worker = 0;
        tasks[i]->sched_data = ticket++;
    }
    return true;
}

orr_status orr_outlook_begin_run(struct orr_outlook *outlook, struct starpu_task *const *tasks)
{
    const orr_policy_plugin *plugin = outlook->plugin;
    if (outlook->adapter->broken)
        return orr_failure_raise(&outlook->adapter->breach);
    bool fine = true;
    if (outlook->in_flight == 0) {
        outlook->survey.graph.runs = outlook->runs;
        refresh(outlook, tasks);
        fine = !plugin->plan || have_planned(outlook);
    }
    if (!fine || !issue_tickets(outlook, tasks))
        return orr_fail(ORR_ENOMEM, "no memory for policy %.64s to plan %u tasks", plugin->name,
                        outlook->survey.graph.ntasks);
    outlook->runs++;
    return ORR_OK;
}
