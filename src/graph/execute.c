#include "graph/execute.h"

#include "graph/crew.h"
#include "graph/observe.h"
#include "graph/observers/ranges.h"
#include "runtime/alloc.h"
#include "runtime/block.h"
#include "runtime/context.h"
#include "runtime/thread.h"

#include <math.h>
#include <stdlib.h>

/* Pointer lists up to this long are kept on the stack. */
enum { FEW = 32 };

static enum orr_arch arch_of(int gpu)
{
    return gpu < 0 ? ORR_CPU : ORR_CUDA;
}

void orr_halt(struct orr_program *program, orr_status status)
{
    if (status != ORR_OK && !atomic_exchange(&program->halted, true))
        orr_failure_keep(&program->error, status);
}

void orr_record_fault(struct orr_program *program, uint32_t step, uint64_t fault)
{
    program->steps[step].outcome = ORR_FAULTED;
    program->steps[step].fault = fault;
    atomic_store(&program->stopped, true);
}

bool orr_skip_if_stopped(const struct orr_program *program, uint32_t index)
{
    struct orr_step *step = &program->steps[index];
    const struct orr_predecessor *before = orr_predecessors(program, step);
    if (!atomic_load(&program->stopped))
        return false;
    for (uint32_t p = 0; p < step->npredecessors; p++)
        if (program->steps[before[p].step].outcome != ORR_DONE)
            step->outcome = ORR_SKIPPED;
    return step->outcome == ORR_SKIPPED;
}

static struct orr_prepared *prepared_for(const struct orr_execution *execution, uint32_t step)
{
    struct orr_prepared *all = execution->program->steps[step].prepared;
    return all ? &all[execution->gpu + 1] : NULL;
}

size_t orr_workspace_bytes(const struct orr_execution *execution, uint32_t step)
{
    const struct orr_prepared *prepared = prepared_for(execution, step);
    return prepared ? prepared->workspace_bytes : 0;
}

static orr_status blame(const struct orr_program *program, uint32_t step, orr_status status)
{
    return status == ORR_OK
               ? ORR_OK
               : orr_fail(status, "%s: %s", orr_step_label(program, step), orr_last_message());
}

orr_status orr_prepare_step(const struct orr_execution *execution, uint32_t index)
{
    const struct orr_program *program = execution->program;
    const struct orr_step *step = &program->steps[index];
    struct orr_prepared *prepared = prepared_for(execution, index);
    if (!prepared || prepared->ready)
        return ORR_OK;
    struct orr_call call = {.params = program->params + step->params, .launch = execution->launch};
    size_t bytes = 0;
    const orr_status status = step->op->prepare(&call, arch_of(execution->gpu), &bytes);
    if (status == ORR_OK)
        *prepared = (struct orr_prepared){call.state, bytes, true};
    return blame(program, index, status);
}

orr_status orr_prepare_segment(const struct orr_execution *execution, size_t *workspace_bytes)
{
    *workspace_bytes = 0;
    for (uint32_t i = 0; i < execution->segment->nsteps; i++) {
        const orr_status status = orr_prepare_step(execution, execution->segment->steps[i]);
        if (status != ORR_OK)
            return status;
        const size_t bytes = orr_workspace_bytes(execution, execution->segment->steps[i]);
        *workspace_bytes = bytes > *workspace_bytes ? bytes : *workspace_bytes;
    }
    return ORR_OK;
}

static int node_of(int worker)
{
    return (int)starpu_worker_get_memory_node((unsigned)worker);
}

static void free_workspace(const struct orr_program *program, int worker)
{
    orr_memory_free(program->graph->context->account, node_of(worker), ORR_FOR_WORKSPACE,
                    &program->workspaces[worker]);
    program->workspaces[worker].bytes = 0;
}

void orr_free_workspaces(struct orr_program *program)
{
    for (int worker = 0; program->workspaces && worker < (int)starpu_worker_get_count(); worker++)
        free_workspace(program, worker);
}

size_t orr_workspace_held(const struct orr_program *program, int node)
{
    size_t bytes = 0;
    for (int worker = 0; program->workspaces && worker < (int)starpu_worker_get_count(); worker++)
        bytes += node_of(worker) == node ? program->workspaces[worker].bytes : 0;
    return bytes;
}

orr_status orr_reserve_workspace(const struct orr_execution *execution, size_t bytes)
{
    const struct orr_program *program = execution->program;
    struct orr_allocation *workspace = &program->workspaces[execution->worker];
    if (bytes <= workspace->bytes)
        return ORR_OK;
    const orr_status status =
        workspace->memory && execution->launch ? orr_gpu_await(execution->launch->stream) : ORR_OK;
    if (status != ORR_OK)
        return status;
    free_workspace(program, execution->worker);
    struct orr_allocation larger = {.bytes = bytes};
    if (!orr_memory_allocate(program->graph->context->account, node_of(execution->worker),
                             ORR_FOR_WORKSPACE, false, &larger))
        return orr_fail(ORR_ENOMEM, "no %s memory for %zu bytes of workspace",
                        execution->gpu < 0 ? "host" : "GPU", bytes);
    *workspace = larger;
    return ORR_OK;
}

static orr_status invoke(const struct orr_execution *execution, uint32_t index,
                         struct orr_call *call)
{
    const struct orr_op *op = execution->program->steps[index].op;
    struct orr_launch *launch = execution->launch;
    if (!launch) {
        const orr_status status = op->cpu(call);
        if (call->fault)
            orr_record_fault(execution->program, index, call->fault);
        return status;
    }
    const struct orr_seat *seat = &execution->segment->schedule->seats[index];
    launch->gate.mask = seat->mask;
    launch->gate.bit = seat->bit;
    launch->error = 0;
    const orr_status status = op->cuda(call);
    return status != ORR_OK ? status : orr_cuda_status(launch->error, "launching a kernel");
}

orr_status orr_call_step(const struct orr_execution *execution, uint32_t index,
                         size_t workspace_offset)
{
    const struct orr_program *program = execution->program;
    const struct orr_step *step = &program->steps[index];
    const struct orr_binding *bindings = execution->segment->schedule->bindings + step->first_span;
    void *few[FEW], **data = step->nspans <= FEW ? few : orr_malloc(step->nspans, sizeof *data);
    if (!data)
        return orr_fail(ORR_ENOMEM, "no memory for the arguments of %s", step->op->name);
    for (uint32_t i = 0; i < step->nspans; i++)
        data[i] = bindings[i].operand == ORR_NONE
                      ? NULL
                      : execution->blocks[bindings[i].operand] + bindings[i].offset;

    const struct orr_prepared *prepared = prepared_for(execution, index);
    struct orr_call call = {.params = program->params + step->params,
                            .data = data,
                            .state = prepared ? prepared->state : NULL,
                            .progress = execution->progress,
                            .listener = &execution->listener,
                            .launch = execution->launch};
    if (prepared && prepared->workspace_bytes)
        call.workspace =
            execution->workspace
                ? execution->workspace
                : (char *)program->workspaces[execution->worker].memory + workspace_offset;
    const double began = program->observed ? orr_observe_step(execution, index) : 0;
    const orr_status status = invoke(execution, index, &call);
    if (program->observed)
        orr_observe_step_end(execution, index, began);
    if (data != few)
        free((void *)data);
    return blame(program, index, status);
}

/* Call a test of a fused range, and move *position to the step before the next to run. Outside a
 * capture, a GPU's decision has to be waited for. */
static orr_status call_test(struct orr_execution *execution, uint32_t *position)
{
    const uint32_t index = execution->segment->steps[*position];
    const struct orr_step *step = &execution->program->steps[index];
    int on_host, *enters = execution->launch ? orr_cuda_verdict(execution) : &on_host;
    *enters = false;
    execution->listener.verdict = enters;
    orr_status status = orr_call_step(execution, index, 0);
    execution->listener.verdict = NULL;
    if (status == ORR_OK && execution->launch)
        status = orr_gpu_await(execution->launch->stream);
    if (step->outcome == ORR_DONE && *enters == (step->partner < index))
        *position += step->partner - index;
    return status;
}

orr_status orr_call_steps(struct orr_execution *execution)
{
    const struct orr_segment *segment = execution->segment;
    size_t bytes;
    orr_status status = orr_prepare_segment(execution, &bytes);
    if (status == ORR_OK && bytes > segment->workspace.bytes) {
        execution->workspace = NULL;
        status = orr_reserve_workspace(execution, bytes);
    }
    for (uint32_t i = 0; status == ORR_OK && i < segment->nsteps; i++) {
        /* On a GPU this may be a capture, which must be whole. */
        if (!execution->launch && atomic_load(&execution->program->halted))
            break;
        const uint32_t step = segment->steps[i];
        bool open = !orr_skip_if_stopped(execution->program, step);
        if (open && orr_needs_guard(execution, step))
            status = orr_cuda_test_gate(execution, step, &open);
        if (!open)
            continue;
        const bool fused =
            segment->nsteps > 1 && execution->program->steps[step].partner != ORR_NONE;
        status = fused ? call_test(execution, &i) : orr_call_step(execution, step, 0);
    }
    return status;
}

void orr_count_flops(const struct orr_segment *segment, int gpu)
{
    struct orr_account *account = segment->schedule->program->graph->context->account;
    atomic_fetch_add_explicit(&account->nodes[orr_runtime()->gpus[gpu].node].flops,
                              (uint64_t)fmin(segment->flops, 0x1p62), memory_order_relaxed);
}

void orr_execute_task(void *interfaces[], struct orr_segment *segment, int gpu,
                      orr_status (*body)(struct orr_execution *))
{
    struct orr_program *program = segment->schedule->program;
    segment->started = orr_seconds();
    segment->last_gpu = gpu;
    /* A cut that failed has left blocks unwritten, and a kernel might take them for indices. */
    orr_halt(program, orr_account_check(program->graph->context->account));
    if (atomic_load(&program->halted))
        return;
    orr_count(program->graph, ORR_COUNT_TASKS);
    orr_count(program->graph, gpu < 0 ? ORR_COUNT_CPU_TASKS : ORR_COUNT_CUDA_TASKS);
    if (gpu >= 0)
        orr_count_flops(segment, gpu);

    const uint32_t count = segment->noperands;
    char *few[FEW], **blocks = count <= FEW ? few : orr_malloc(count, sizeof *blocks);
    if (!blocks) {
        orr_halt(program, orr_fail(ORR_ENOMEM, "no memory for a task's arguments"));
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        blocks[i] = orr_block_pointer(interfaces[i]);
    struct orr_execution execution = {.segment = segment,
                                      .program = program,
                                      .gpu = gpu,
                                      .worker = starpu_worker_get_id(),
                                      .blocks = blocks};
    if (segment->workspace.bytes > 0)
        execution.workspace = orr_block_pointer(interfaces[count]);
    const bool ranged = program->observed && orr_range_open_segment(segment);
    orr_halt(program, body(&execution));
    if (ranged)
        orr_range_close();
    if (blocks != few)
        free((void *)blocks);
}

void orr_execute_on_cpu(void *interfaces[], void *segment)
{
    const bool shared = ((const struct orr_segment *)segment)->crew != NULL;
    orr_execute_task(interfaces, segment, -1, shared ? orr_crew_lead : orr_call_steps);
}

/* A GPU's task is enqueued while the one before it runs, and has the GPU when that has ended. */
static double seconds_on_gpu(int gpu, double started, double ended)
{
    static _Atomic double last_ends[ORR_MAX_GPUS];
    return ended - fmax(started, atomic_exchange(&last_ends[gpu], ended));
}

/* The least time is kept: on a GPU the others may include a wait behind the task before. */
void orr_finish_execution(void *argument)
{
    struct orr_segment *segment = argument;
    const struct orr_program *program = segment->schedule->program;
    const int gpu = segment->last_gpu;
    if (program->observed)
        orr_observe_task_end(segment);
    if (gpu >= 0)
        orr_cuda_collect_faults(segment, gpu);
    const double now = orr_seconds();
    const double own_seconds = gpu < 0 ? 0 : seconds_on_gpu(gpu, segment->started, now);
    if (atomic_load(&program->stopped) || atomic_load(&program->halted))
        return;
    const enum orr_arch arch = arch_of(gpu);
    const double seconds = now - segment->started, least = segment->measured[arch];
    if (gpu >= 0 && segment->warm[arch]) {
        segment->gpu_seconds = segment->gpu_seconds + own_seconds;
        segment->gpu_tasks++;
    }
    if (segment->warm[arch] && (least == 0 || seconds < least))
        segment->measured[arch] = seconds;
    segment->warm[arch] = true;
}

bool orr_equip_program(struct orr_program *program)
{
    if (!program->workspaces)
        program->workspaces = orr_calloc(starpu_worker_get_count(), sizeof *program->workspaces);
    for (size_t i = 0; i < program->nsteps; i++) {
        struct orr_step *step = &program->steps[i];
        if (step->op->prepare && !step->prepared &&
            !(step->prepared =
                  orr_calloc(1 + (size_t)orr_runtime()->ngpus, sizeof *step->prepared)))
            return false;
    }
    return program->workspaces != NULL;
}

bool orr_equip(struct orr_schedule *schedule)
{
    return orr_equip_program(schedule->program) &&
           (schedule->program->machine.workers[ORR_CUDA] == 0 || orr_cuda_equip(schedule));
}

static void release_step(const struct orr_step *step)
{
    const struct orr_runtime *runtime = orr_runtime();
    if (step->prepared[0].ready)
        step->op->release(step->prepared[0].state, ORR_CPU);
    for (int gpu = 0; gpu < runtime->ngpus; gpu++) {
        if (!step->prepared[gpu + 1].ready)
            continue;
        const int previous = orr_gpu_enter(runtime->gpus[gpu].properties.device);
        step->op->release(step->prepared[gpu + 1].state, ORR_CUDA);
        orr_gpu_leave(previous);
    }
}

void orr_release_devices(struct orr_program *program)
{
    for (size_t i = 0; i < program->nsteps; i++) {
        if (program->steps[i].prepared && program->steps[i].op->release)
            release_step(&program->steps[i]);
        free(program->steps[i].prepared);
    }
    orr_free_workspaces(program);
    free(program->workspaces);
}
