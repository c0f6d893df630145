#include "graph/codelet.h"

#include "graph/cost.h"
#include "graph/execute.h"
#include "runtime/alloc.h"
#include "runtime/context.h"
#include "runtime/layout.h"
#include "runtime/policies/outlook.h"

#include <stdlib.h>
#include <string.h>

/* How many of a segment's operands are the caller's memory, on the host or else on a GPU. */
static int wrapped_operands(const struct orr_segment *segment, bool on_host)
{
    int count = 0;
    for (uint32_t i = 0; i < segment->noperands; i++) {
        const struct orr_buffer *buffer = segment->operands[i].layout->buffer;
        count += buffer->origin == ORR_WRAPPED && (buffer->home_node == STARPU_MAIN_RAM) == on_host;
    }
    return count;
}

/* StarPU's history models would calibrate by running each size on each kind of worker. */
static double expected_microseconds(struct starpu_task *task, struct starpu_perfmodel_arch *where,
                                    unsigned implementation)
{
    (void)implementation;
    const struct orr_segment *segment = task->cl_arg;
    const enum orr_arch arch = orr_arch_of(where);
    const double known =
        segment->imposed[arch] > 0 ? segment->imposed[arch] : segment->measured[arch];
    const double work = known > 0 ? known : segment->modelled[arch];
    struct orr_standing standing = {0};
    if (segment->settles)
        standing = (struct orr_standing){
            .settles = true,
            .direct = segment->schedule->program->graph->context->options.direct_launch,
            .on_host = wrapped_operands(segment, true),
            .on_gpus = wrapped_operands(segment, false)};
    return 1e6 * orr_told_seconds(work, arch, standing);
}

static struct starpu_perfmodel model = {.type = STARPU_PER_ARCH,
                                        .arch_cost_function = expected_microseconds};

static const struct orr_op segment_op = {.name = "segment"};

/* StarPU touches a codelet after its task's callback, so they last as long as the process. */
static struct entry {
    const struct orr_op *op;
    struct starpu_codelet codelet;
    struct entry *next;
} * _Atomic entries;

static struct starpu_codelet *add_codelet(const struct orr_op *op)
{
    struct entry *entry = orr_calloc(1, sizeof *entry);
    if (!entry)
        return NULL;
    entry->op = op;
    entry->codelet = (struct starpu_codelet){.name = op->name,
                                             .where = STARPU_CPU | STARPU_CUDA,
                                             .cpu_funcs = {orr_execute_on_cpu},
                                             .cuda_funcs = {ORR_IF_CUDA(orr_execute_on_cuda)},
                                             .cuda_flags = {STARPU_CUDA_ASYNC},
                                             .nbuffers = STARPU_VARIABLE_NBUFFERS,
                                             .model = &model};
    entry->next = entries;
    while (!atomic_compare_exchange_weak(&entries, &entry->next, entry))
        continue;
    return &entry->codelet;
}

struct starpu_codelet *orr_codelet_for(const struct orr_segment *segment)
{
    const struct orr_op *op = segment->nsteps == 1
                                  ? segment->schedule->program->steps[segment->steps[0]].op
                                  : &segment_op;
    for (struct entry *entry = entries; entry; entry = entry->next)
        if (entry->op == op)
            return &entry->codelet;
    return add_codelet(op);
}

struct starpu_task *orr_task_create(const orr_context *context, struct starpu_codelet *codelet,
                                    unsigned where, size_t handles)
{
    struct starpu_task *task = codelet ? starpu_task_create() : NULL;
    if (!task)
        return NULL;
    task->cl = codelet;
    /* Host work alone may ask for a kind of worker that the context does not compute on. */
    const unsigned kinds =
        (where & ORR_ON_CPU ? STARPU_CPU : 0) | (where & ORR_ON_CUDA ? STARPU_CUDA : 0);
    task->where = (int32_t)(kinds & context->where ? kinds & context->where : kinds);
    task->sched_ctx = orr_context_scheduler(context, (unsigned)task->where);
    task->nbuffers = (int)handles;
    if (handles <= STARPU_NMAXBUFS)
        return task;
    task->dyn_handles = orr_malloc(handles, sizeof(starpu_data_handle_t));
    task->dyn_modes = orr_malloc(handles, sizeof *task->dyn_modes);
    if (task->dyn_handles && task->dyn_modes)
        return task;
    free((void *)task->dyn_handles);
    free(task->dyn_modes);
    task->dyn_handles = NULL;
    task->dyn_modes = NULL;
    orr_task_discard(task);
    return NULL;
}

void orr_task_set_handle(struct starpu_task *task, size_t index, starpu_data_handle_t handle,
                         enum starpu_data_access_mode mode)
{
    (task->dyn_handles ? task->dyn_handles : task->handles)[index] = handle;
    (task->dyn_modes ? task->dyn_modes : task->modes)[index] = mode;
}

void orr_task_discard(struct starpu_task *task)
{
    if (!task)
        return;
    orr_outlook_withdraw(task);
    task->destroy = 0;
    starpu_task_destroy(task);
}

orr_status orr_task_submit(struct starpu_task *task)
{
    const char *name = task->cl ? task->cl->name : "no codelet";
    const int error = starpu_task_submit(task);
    if (error)
        orr_outlook_withdraw(task);
    return error ? orr_fail(ORR_EDEVICE, "StarPU refused a task of %s: %s", name, strerror(-error))
                 : ORR_OK;
}
