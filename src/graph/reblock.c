/* The task that moves a buffer's data from one set of blocks to another.
 *
 * Where it runs on the buffer's home node both sets are the same memory, and nothing is copied.
 * It takes the old blocks for writing, so that it also waits for their readers.
 *
 * Elsewhere, StarPU may evict a block to that home at any time: a new one that was given memory by
 * a prefetch and is not yet filled, or an old one that is not yet invalidated. So the home is
 * shielded from all but the set that has the data. */
#include "graph/codelet.h"

#include "graph/cost.h"
#include "runtime/alloc.h"
#include "runtime/context.h"
#include "runtime/layout.h"
#include "runtime/thread.h"

#include <stdlib.h>
#include <string.h>

struct move {
    int nold;
    double microseconds[ORR_ARCHS];
    struct orr_account *account; /* which the task's blocks keep alive */
    double started;
    size_t ends[]; /* of the old blocks, then of the new */
};

static void shield_new_blocks(void *argument)
{
    struct starpu_task *task = argument;
    for (int i = ((const struct move *)task->cl_arg)->nold; i < task->nbuffers; i++)
        orr_block_shield_home(STARPU_TASK_GET_HANDLE(task, i), true);
}

static void hand_over_home(const struct move *move)
{
    struct starpu_task *task = starpu_task_get_current();
    for (int i = 0; i < task->nbuffers; i++)
        orr_block_shield_home(STARPU_TASK_GET_HANDLE(task, i), i < move->nold);
}

static void copy_pieces(void *interfaces[], struct move *move,
                        int (*copy)(void *, const void *, size_t))
{
    move->started = orr_seconds();
    hand_over_home(move);
    size_t at = 0, old_begin = 0, new_begin = 0;
    for (int old = 0, new = move->nold; old < move->nold;) {
        const size_t end = move->ends[old] < move->ends[new] ? move->ends[old] : move->ends[new];
        const char *from = orr_block_pointer(interfaces[old]) + (at - old_begin);
        char *to = orr_block_pointer(interfaces[new]) + (at - new_begin);
        if (to != from)
            orr_account_lose(move->account, copy(to, from, end - at));
        at = end;
        if (move->ends[old] == end)
            old_begin = move->ends[old++];
        if (move->ends[new] == end)
            new_begin = move->ends[new ++];
    }
}

static int copy_on_host(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
    return 0;
}

static void reblock_on_cpu(void *interfaces[], void *move)
{
    copy_pieces(interfaces, move, copy_on_host);
}

#ifdef ORR_HAVE_CUDA
static int copy_on_gpu(void *to, const void *from, size_t bytes)
{
    return (int)cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice,
                                starpu_cuda_get_local_stream());
}

static void reblock_on_cuda(void *interfaces[], void *move)
{
    copy_pieces(interfaces, move, copy_on_gpu);
}
#endif

static double expected_microseconds(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                                    unsigned implementation)
{
    (void)implementation;
    return ((const struct move *)task->cl_arg)->microseconds[orr_arch_of(arch)];
}

static struct starpu_perfmodel model = {.type = STARPU_PER_ARCH,
                                        .arch_cost_function = expected_microseconds};

static struct starpu_codelet codelet = {.name = "reblock",
                                        .where = STARPU_CPU | STARPU_CUDA,
                                        .cpu_funcs = {reblock_on_cpu},
                                        .cuda_funcs = {ORR_IF_CUDA(reblock_on_cuda)},
                                        .cuda_flags = {STARPU_CUDA_ASYNC},
                                        .nbuffers = STARPU_VARIABLE_NBUFFERS,
                                        .model = &model};

static void estimate(const struct orr_buffer *buffer, struct move *move)
{
    const struct orr_cost copy = {.bytes = 2 * (double)buffer->bytes}, none = {0};
    const bool in_place = buffer->home_node == STARPU_MAIN_RAM;
    const struct orr_machine *machine = &buffer->context->machine;
    move->microseconds[ORR_CPU] = 1e6 * orr_cost_seconds(machine, in_place ? none : copy, ORR_CPU);
    move->microseconds[ORR_CUDA] = 1e6 * orr_cost_seconds(machine, copy, ORR_CUDA);
}

static void add_blocks(struct starpu_task *task, struct move *move, int first,
                       struct orr_layout *layout, bool reads)
{
    for (int i = 0; i < layout->nblocks; i++) {
        struct orr_block *block = &layout->blocks[i];
        move->ends[first + i] = block->offset + block->bytes;
        orr_task_set_handle(task, (size_t)first + (size_t)i, block->handle,
                            orr_block_mode(block, reads, true));
    }
}

/* On a GPU it needs room for both sets of blocks. */
static unsigned places_for(const struct orr_buffer *buffer)
{
    const orr_context *context = buffer->context;
    const bool tight =
        context->account->paging || buffer->bytes > (size_t)context->machine.memory_limit / 2;
    return tight ? ORR_ON_CPU : ORR_ON_CPU | ORR_ON_CUDA;
}

static void log_move(void *argument)
{
    const struct move *move = argument;
    orr_moves_add(&move->account->moves, (struct orr_move){.worker = starpu_worker_get_id(),
                                                           .start = move->started,
                                                           .end = orr_seconds()});
}

static orr_status submit_move(struct orr_layout *old, struct orr_layout *new)
{
    struct orr_buffer *buffer = new->buffer;
    const size_t count = (size_t)old->nblocks + (size_t) new->nblocks;
    struct move *move = orr_malloc(sizeof *move + count * sizeof *move->ends, 1);
    struct starpu_task *task =
        move ? orr_task_create(buffer->context, &codelet, places_for(buffer), count) : NULL;
    if (!task) {
        free(move);
        return orr_fail(ORR_ENOMEM, "no memory to cut an array into blocks");
    }
    buffer->away |= task->where & STARPU_CPU && buffer->home_node != STARPU_MAIN_RAM;
    move->nold = old->nblocks;
    estimate(buffer, move);
    add_blocks(task, move, 0, old, true);
    add_blocks(task, move, old->nblocks, new, false);
    move->account = buffer->context->account;
    task->epilogue_callback_func = move->account->moves.wanted ? log_move : NULL;
    task->cl_arg = task->epilogue_callback_arg = move;
    task->cl_arg_free = 1;
    task->prologue_callback_func = shield_new_blocks;
    task->prologue_callback_arg = task;
    const orr_status status = orr_task_submit(task);
    for (int i = 0; status == ORR_OK && i < old->nblocks; i++) {
        starpu_data_invalidate_submit(old->blocks[i].handle);
        old->blocks[i].written = false;
    }
    return status;
}

static bool holds_data(const struct orr_layout *layout)
{
    for (int i = 0; layout && i < layout->nblocks; i++)
        if (layout->blocks[i].written)
            return true;
    return false;
}

orr_status orr_reblock(struct orr_layout *layout, orr_graph *counted)
{
    struct orr_layout *current = layout->buffer->current;
    if (current == layout)
        return ORR_OK;
    if (holds_data(current)) {
        const orr_status status = submit_move(current, layout);
        if (status != ORR_OK)
            return status;
        if (counted)
            orr_count(counted, ORR_COUNT_REBLOCKS);
    }
    orr_layout_make_current(layout);
    return ORR_OK;
}
