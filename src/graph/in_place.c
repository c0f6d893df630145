#include "graph/in_place.h"

#include "graph/cost.h"
#include "graph/execute.h"
#include "runtime/alloc.h"
#include "runtime/layout.h"
#include "runtime/runtime.h"
#include "runtime/thread.h"

#include <math.h>
#include <stdlib.h>

/* Other threads wait for the context's lock meanwhile, and a longer run hides its round trip. */
enum { MOST_ROUND_TRIPS = 30 };

static struct orr_block *block_of(const struct orr_task_operand *operand)
{
    return &operand->layout->blocks[operand->block];
}

/* The policy has put every segment on a core, and their parallelism is worth less than the tasks.
 */
static bool is_quicker(const struct orr_schedule *schedule)
{
    double measured = 0, work = 0, path = 0;
    for (uint32_t i = 0; i < schedule->nsegments; i++) {
        const struct orr_segment *segment = &schedule->segments[i];
        if (segment->last_gpu >= 0 || !segment->warm[ORR_CPU] || segment->crew)
            return false;
        measured += segment->measured[ORR_CPU];
        work += segment->modelled[ORR_CPU];
        path = fmax(path, 1e-6 * segment->priority);
    }
    const double round_trip = orr_round_trip_seconds(false);
    const double gain = schedule->nsegments > 1 ? work - path : 0;
    return fmax(measured, work / 4) < MOST_ROUND_TRIPS * round_trip &&
           gain < round_trip + schedule->nsegments * orr_task_seconds(ORR_CPU);
}

static bool calls_only_kernels(const struct orr_program *program)
{
    for (size_t i = 0; i < program->nsteps; i++)
        if (program->steps[i].op->traits & (ORR_FOREIGN | ORR_EXTERNAL))
            return false;
    return !program->loops;
}

static bool is_at_hand(const struct orr_segment *segment)
{
    for (uint32_t i = 0; i < segment->noperands; i++) {
        const struct orr_task_operand *operand = &segment->operands[i];
        const struct orr_buffer *buffer = operand->layout->buffer;
        if (buffer->current != operand->layout || atomic_load(&buffer->fetches) > 0 ||
            !orr_block_is_on(block_of(operand), STARPU_MAIN_RAM))
            return false;
    }
    return true;
}

/* The blocks of all segments, each once. */
struct orr_held_blocks {
    size_t count;
    struct held {
        struct orr_block *block;
        bool writes;
    } all[];
};

static struct orr_held_blocks *list_blocks(const struct orr_schedule *schedule)
{
    size_t operands = 0;
    for (uint32_t i = 0; i < schedule->nsegments; i++)
        operands += schedule->segments[i].noperands;
    struct orr_held_blocks *held = orr_calloc(1, sizeof *held + operands * sizeof *held->all);
    for (uint32_t i = 0; held && i < schedule->nsegments; i++) {
        const struct orr_segment *segment = &schedule->segments[i];
        for (uint32_t j = 0; j < segment->noperands; j++) {
            size_t at = 0;
            while (at < held->count && held->all[at].block != block_of(&segment->operands[j]))
                at++;
            held->count += at == held->count;
            held->all[at].block = block_of(&segment->operands[j]);
            held->all[at].writes |= segment->operands[j].writes;
        }
    }
    return held;
}

static void release(const struct orr_held_blocks *held, size_t count)
{
    for (size_t i = 0; i < count; i++)
        starpu_data_release_on_node(held->all[i].block->handle, STARPU_MAIN_RAM);
}

/* Fails, rather than waits, if a task still has one of them. */
static bool acquire(const struct orr_held_blocks *held)
{
    for (size_t i = 0; i < held->count; i++) {
        if (starpu_data_acquire_on_node_try(held->all[i].block->handle, STARPU_MAIN_RAM,
                                            held->all[i].writes ? STARPU_RW : STARPU_R)) {
            release(held, i);
            return false;
        }
    }
    return true;
}

/* It borrows a worker's workspace, which no task of this program is using. */
static void execute(struct orr_segment *segment, char **blocks)
{
    for (uint32_t i = 0; i < segment->noperands; i++)
        blocks[i] = orr_block_pointer(starpu_data_get_interface_on_node(
            block_of(&segment->operands[i])->handle, STARPU_MAIN_RAM));
    struct orr_execution execution = {.segment = segment,
                                      .program = segment->schedule->program,
                                      .gpu = -1,
                                      .worker = starpu_worker_get_by_type(STARPU_CPU_WORKER, 0),
                                      .blocks = blocks};
    orr_count(execution.program->graph, ORR_COUNT_DIRECT);
    segment->started = orr_seconds();
    orr_halt(execution.program, orr_call_steps(&execution));
    orr_finish_execution(segment);
}

bool orr_run_in_place(struct orr_schedule *schedule)
{
    enum { MOST_OPERANDS = 64 };
    char *blocks[MOST_OPERANDS];
    if (!is_quicker(schedule) || !calls_only_kernels(schedule->program))
        return false;
    for (uint32_t i = 0; i < schedule->nsegments; i++)
        if (schedule->segments[i].noperands > MOST_OPERANDS || !is_at_hand(&schedule->segments[i]))
            return false;
    if (!schedule->held)
        schedule->held = list_blocks(schedule);
    if (!schedule->held || !acquire(schedule->held))
        return false;
    orr_runtime_enter_alone();
    for (uint32_t i = 0; i < schedule->nsegments && !atomic_load(&schedule->program->halted); i++)
        execute(&schedule->segments[i], blocks);
    orr_runtime_leave();
    release(schedule->held, schedule->held->count);
    return true;
}
