/* Cutting an array anew while StarPU evicts its blocks. Both sets of blocks have one home, here the
 * caller's memory on a GPU. */
#include "values.h"

#include "graph/schedule.h"
#include "runtime/layout.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LENGTH = 512, BYTES = LENGTH * sizeof(int64_t) };

static atomic_int holding;
static atomic_bool let_go;

static void hold(void *interfaces[], void *argument)
{
    (void)interfaces, (void)argument;
    for (holding++; !let_go;)
        usleep(100);
}

static void hold_every_core(void)
{
    static struct starpu_codelet codelet = {.where = STARPU_CPU, .cpu_funcs = {hold}};
    const int cores = (int)starpu_cpu_worker_get_count();
    for (int i = 0; i < cores; i++) {
        struct starpu_task *task = starpu_task_create();
        task->cl = &codelet;
        task->execute_on_a_specific_worker = 1;
        task->workerid = (unsigned)starpu_worker_get_by_type(STARPU_CPU_WORKER, i);
        CHECK(starpu_task_submit(task) == 0, "StarPU refused a task");
    }
    while (holding < cores)
        usleep(100);
}

static void evict_once_there(const struct orr_layout *layout)
{
    for (int i = 0; i < layout->nblocks; i++) {
        int tries = 0;
        while (starpu_data_evict_from_node(layout->blocks[i].handle, STARPU_MAIN_RAM) != 0 &&
               ++tries < 10000)
            usleep(1000);
        CHECK(tries < 10000, "block %d was never prefetched", i);
    }
}

/* The policy gives the new blocks memory ahead of the task that fills them, and StarPU takes that
 * memory for their only copy. */
static void unfilled_blocks_are_not_written_home(void)
{
    need_gpu();
    orr_context *context = context_from("device=cpu policy=dmdas");
    int64_t wanted[LENGTH], got[LENGTH], *memory = allocate_on(true, BYTES);
    for (int i = 0; i < LENGTH; i++)
        wanted[i] = 1000 + i;
    copy_bytes(memory, wanted, BYTES);
    orr_array *array;
    OK(orr_array_wrap(context, ORR_I64, 1, (int64_t[]){LENGTH}, NULL, memory, &array));
    struct orr_layout *whole = orr_layout_get(array->buffer, (size_t[]){BYTES}, 1);
    struct orr_layout *halves = orr_layout_get(array->buffer, (size_t[]){BYTES / 2, BYTES}, 2);

    orr_runtime_enter();
    OK(orr_reblock(whole, NULL));
    hold_every_core();
    OK(orr_reblock(halves, NULL));
    evict_once_there(halves);
    copy_bytes(got, memory, BYTES);
    const bool kept = memcmp(got, wanted, BYTES) == 0;
    let_go = true;
    orr_runtime_leave();

    CHECK(kept, "the caller's memory was overwritten");
    OK(orr_array_read(array, got));
    CHECK(memcmp(got, wanted, BYTES) == 0, "the array has changed");
    orr_layout_release(whole);
    orr_layout_release(halves);
    DESTROY(array);
    free_on(true, memory);
    orr_context_destroy(context);
}

int main(int argc, char **argv)
{
    return RUN_CASES(argc, argv, CASE(unfilled_blocks_are_not_written_home));
}
