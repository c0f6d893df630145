/* Paging beside GPUs, when the host has little memory and must spill to disk in its turn. */
#include "mock.h"
#include "runtime/context.h"
#include "runtime/host_memory.h"
#include "values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { MEGABYTE = 1 << 20, WORDS = MEGABYTE / 4, BLOCKS = 48, RUNS = 6, SECONDS_TO_HANG = 300 };

static const orr_context *tenant;
static size_t host_bytes;

/* This takes the place of the library's own. */
size_t orr_host_free_bytes(void)
{
    const size_t held = tenant ? orr_account_held(tenant->account, STARPU_MAIN_RAM) : 0;
    return held < host_bytes ? host_bytes - held : 0;
}

static void copy_blocks(const char *policy, int gpu_megabytes, int host_megabytes)
{
    host_bytes = (size_t)host_megabytes * MEGABYTE;
    orr_context *context = context_from("device=cuda policy=%s memory_limit=%dM scratch=%s", policy,
                                        gpu_megabytes, scratch_folder());
    tenant = context;
    orr_graph *graph = graph_in(context);
    orr_array *zero = words(context, 1), *made[BLOCKS], *copied[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        made[i] = homeless_words(context, WORDS);
        add_mock(graph, (struct mock){.salt = (uint32_t)i}, zero, made[i]);
    }
    for (int i = 0; i < BLOCKS; i++) {
        copied[i] = homeless_words(context, WORDS);
        add_mock(graph, (struct mock){0}, made[i], copied[i]);
    }
    alarm(SECONDS_TO_HANG);
    for (int run = 0; run < RUNS; run++)
        OK(orr_graph_run(graph));
    OK(orr_graph_wait(graph));
    alarm(0);
    const int64_t peak = context_fact(context, ORR_CONTEXT_PEAK_HOST_BYTES);
    CHECK(peak <= (int64_t)host_bytes && context_fact(context, ORR_CONTEXT_DISK_BYTES) > 0,
          "%s: the host had %" PRId64 " bytes of %zu, or spilled none", policy, peak, host_bytes);
    for (int i = 0; i < BLOCKS; i++) {
        CHECK(!gpus_compute() || word_of(copied[i], WORDS - 1) == 5 * (uint32_t)i, "block %d", i);
        DESTROY(made[i], copied[i]);
    }
    orr_graph_destroy(graph);
    DESTROY(zero);
    tenant = NULL;
    orr_context_destroy(context);
}

/* The blocks that wait on the host for room on a GPU must leave some for those that make it. */
static void the_host_has_less_than_a_gpu(void)
{
    need_gpu();
    copy_blocks("dmdas", 16, 6);
    copy_blocks("prio", 16, 6);
}

/* One worker may have to evict from both at once. */
static void the_host_has_more_than_a_gpu(void)
{
    need_gpu();
    for (int host = 12; host <= 24; host += 4)
        copy_blocks("dmdas", 4, host);
}

int main(int argc, char **argv)
{
    host_bytes = SIZE_MAX;
    return RUN_CASES(argc, argv, CASE(the_host_has_less_than_a_gpu),
                     CASE(the_host_has_more_than_a_gpu));
}
