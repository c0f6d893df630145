#include "graph/submit.h"

#include "graph/announce.h"
#include "graph/codelet.h"
#include "graph/execute.h"
#include "graph/external.h"
#include "graph/message.h"
#include "graph/pager.h"
#include "graph/sequencer.h"
#include "runtime/alloc.h"
#include "runtime/context.h"
#include "runtime/layout.h"

#include <stdlib.h>

static void count_down(orr_graph *graph, long tasks)
{
    if (atomic_fetch_sub(&graph->tasks_left, tasks) > tasks)
        return;
    orr_runtime_leave();
    orr_sequencer_count_down(graph->context, &graph->batches);
}

static void task_done(void *graph)
{
    count_down(graph, 1);
}

orr_status orr_submit_within_run(orr_graph *graph, struct starpu_task *task)
{
    task->callback_func = task_done;
    task->callback_arg = graph;
    atomic_fetch_add(&graph->tasks_left, 1);
    const orr_status status = orr_task_submit(task);
    if (status != ORR_OK)
        task_done(graph);
    return status;
}

/* A segment in one run: a task, or an external step or a message with a task at either end. */
struct pending {
    struct starpu_task *first, *last;
    struct orr_external *external;
    struct orr_courier *courier;
    struct orr_submission *submission;
    struct pending *next_ended;
};

struct orr_submission {
    struct orr_schedule *schedule;
    struct orr_pager *pager; /* or NULL */
    uint32_t submitted;
    struct pending *_Atomic ended; /* and not yet retired */
    struct pending all[];
};

static void paged_task_done(void *argument)
{
    struct pending *pending = argument;
    struct orr_submission *submission = pending->submission;
    orr_graph *graph = submission->schedule->program->graph;
    pending->next_ended = submission->ended;
    while (!atomic_compare_exchange_weak(&submission->ended, &pending->next_ended, pending))
        continue;
    orr_sequencer_count_down(graph->context, NULL);
    count_down(graph, 1);
}

static struct starpu_task *create_task(struct orr_segment *segment)
{
    const struct orr_program *program = segment->schedule->program;
    struct starpu_task *task = orr_task_create(program->graph->context, orr_codelet_for(segment),
                                               segment->where, segment->noperands + program->paged);
    if (!task)
        return NULL;
    task->cl_arg = task->epilogue_callback_arg = segment;
    task->epilogue_callback_func = orr_finish_execution;
    task->priority = segment->priority;
    if (segment->pin && orr_runtime()->ngpus > 1) {
        task->execute_on_a_specific_worker = 1;
        task->workerid = (unsigned)orr_runtime()->gpus[segment->pin - 1].worker;
    }
    return task;
}

static bool create_pending(struct orr_segment *segment, struct pending *pending)
{
    const struct orr_program *program = segment->schedule->program;
    const struct orr_op *op = program->steps[segment->steps[0]].op;
    if (op == &orr_op_message) {
        if (!(pending->courier = orr_courier_create(segment)))
            return false;
        pending->first = pending->courier->opening;
        pending->last = pending->courier->closing;
    } else if (!(op->traits & ORR_EXTERNAL)) {
        pending->first = pending->last = create_task(segment);
    } else if ((pending->external = orr_external_create(segment))) {
        pending->first = pending->external->opening;
        pending->last = pending->external->closing;
    }
    if (!pending->last)
        return false;
    pending->last->callback_func = program->paged ? paged_task_done : task_done;
    pending->last->callback_arg = program->paged ? (void *)pending : program->graph;
    return true;
}

static void discard_pending(const struct pending *pending)
{
    if (pending->external) {
        orr_external_discard(pending->external);
        return;
    }
    orr_task_discard(pending->first == pending->last ? NULL : pending->first);
    orr_task_discard(pending->last);
}

/* Edges are declared before any task is submitted, since a task is gone once it has run. */
static void declare_edges(const struct orr_schedule *schedule, struct pending *all)
{
    for (uint32_t i = 0; i < schedule->nsegments; i++) {
        const struct orr_list *after = &schedule->segments[i].after;
        for (size_t j = 0; j < after->count; j++)
            starpu_task_declare_deps_array(all[i].first, 1, &all[after->items[j]].last);
    }
}

static bool may_leave_home(const struct orr_segment *segment, const struct orr_buffer *buffer)
{
    const struct orr_runtime *runtime = orr_runtime();
    const unsigned where = buffer->context->where;
    if (where == STARPU_CPU)
        return buffer->home_node != STARPU_MAIN_RAM;
    return where != STARPU_CUDA || segment->where & ORR_ON_CPU || runtime->ngpus > 1 ||
           buffer->home_node != runtime->gpus[0].node;
}

static orr_status lay_out_blocks(const struct orr_segment *segment)
{
    for (uint32_t i = 0; i < segment->noperands; i++) {
        struct orr_layout *layout = segment->operands[i].layout;
        const orr_status status = orr_reblock(layout, segment->schedule->program->graph);
        if (status != ORR_OK)
            return status;
        layout->buffer->away |= may_leave_home(segment, layout->buffer);
    }
    return ORR_OK;
}

static void set_handles(struct starpu_task *task, const struct orr_segment *segment)
{
    for (uint32_t i = 0; i < segment->noperands; i++) {
        const struct orr_task_operand *operand = &segment->operands[i];
        struct orr_block *block = &operand->layout->blocks[operand->block];
        orr_task_set_handle(task, i, block->handle,
                            orr_block_mode(block, operand->reads, operand->writes));
    }
    task->nbuffers = (int)segment->noperands;
    if (segment->workspace.bytes > 0)
        orr_task_set_handle(task, (size_t)task->nbuffers++, segment->workspace.handle, STARPU_W);
}

/* Others wait for it, so without its blocks it is still submitted, to do nothing. A paged run that
 * has halted is spared their transfers. */
static void submit_pending(const struct orr_segment *segment, const struct pending *pending)
{
    struct orr_program *program = segment->schedule->program;
    const orr_status laid = program->paged && program->halted && !pending->courier
                                ? ORR_ECANCELED
                                : lay_out_blocks(segment);
    orr_halt(program, laid);
    if (pending->courier) {
        orr_courier_submit(pending->courier);
        return;
    }
    if (pending->external) {
        orr_external_submit(pending->external, laid != ORR_OK);
        return;
    }
    struct starpu_task *task = pending->first;
    task->nbuffers = 0;
    if (laid == ORR_OK)
        set_handles(task, segment);
    const orr_status status = orr_task_submit(task);
    orr_halt(program, status);
    if (status != ORR_OK)
        task->callback_func(task->callback_arg);
}

void orr_submission_advance(struct orr_submission *submission)
{
    struct orr_schedule *schedule = submission->schedule;
    for (struct pending *ended = atomic_exchange(&submission->ended, NULL); ended;
         ended = ended->next_ended)
        orr_pager_retire(submission->pager, (uint32_t)(ended - submission->all));
    for (uint32_t i; (i = submission->submitted) < schedule->nsegments; submission->submitted++) {
        if (submission->pager && !orr_pager_admit(submission->pager, i))
            break;
        submission->all[i].submission = submission;
        submit_pending(&schedule->segments[i], &submission->all[i]);
    }
}

void orr_submission_destroy(struct orr_submission *submission)
{
    if (!submission)
        return;
    for (uint32_t i = submission->submitted; i < submission->schedule->nsegments; i++)
        discard_pending(&submission->all[i]);
    for (uint32_t i = 0; submission->pager && i < submission->schedule->nsegments; i++)
        orr_courier_destroy(submission->all[i].courier);
    orr_pager_destroy(submission->pager);
    free(submission);
}

static orr_status announce(const struct orr_submission *submission)
{
    const uint32_t count = submission->schedule->nsegments;
    struct starpu_task **tasks = orr_malloc(count, sizeof(struct starpu_task *));
    if (!tasks)
        return orr_fail(ORR_ENOMEM, "no memory for %u tasks", count);
    for (uint32_t i = 0; i < count; i++) {
        const struct pending *pending = &submission->all[i];
        tasks[i] = pending->courier || pending->external ? NULL : pending->first;
    }
    const orr_status status = orr_announce_run(submission->schedule, tasks);
    free((void *)tasks);
    return status;
}

orr_status orr_submission_create(struct orr_schedule *schedule, struct orr_submission **out)
{
    struct orr_submission *submission = *out =
        orr_calloc(1, sizeof *submission + schedule->nsegments * sizeof *submission->all);
    bool created = submission != NULL;
    orr_status status = ORR_OK;
    if (created) {
        submission->schedule = schedule;
        if (schedule->program->paged)
            status = orr_pager_create(schedule, &submission->pager);
    }
    for (uint32_t i = 0; status == ORR_OK && created && i < schedule->nsegments; i++)
        created = create_pending(&schedule->segments[i], &submission->all[i]);
    if (!created)
        return orr_fail(ORR_ENOMEM, "no memory for %u tasks", schedule->nsegments);
    return status == ORR_OK && orr_policy_looks_ahead(schedule) ? announce(submission) : status;
}

void orr_submission_start(struct orr_submission *submission)
{
    const struct orr_schedule *schedule = submission->schedule;
    orr_graph *graph = schedule->program->graph;
    declare_edges(schedule, submission->all);
    /* One more than the tasks, for the submission itself. */
    if (atomic_fetch_add(&graph->tasks_left, (long)schedule->nsegments + 1) == 0) {
        atomic_fetch_add(&graph->batches, 1);
        orr_runtime_enter();
    }
    orr_submission_advance(submission);
    if (submission->pager)
        graph->submission = submission;
    else
        orr_submission_destroy(submission);
    count_down(graph, 1);
}
