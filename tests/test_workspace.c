/* The workspace of captured segments, in memory whose addresses come round again. */
#include "graph/execute.h"
#include "mock.h"
#include "runtime/context.h"
#include "values.h"

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <string.h>

enum { SLOTS = 64, SLOT_BYTES = 1 << 16, UNTOUCHED = 0x5a };

/* Each allocation is the start of the first free slot. Nothing may write to the rest of it. */
static struct {
    pthread_mutex_t lock;
    char *memory;
    size_t bytes[SLOTS];
    int overruns;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static char untouched[SLOT_BYTES];

/* copy_bytes would make a context of its own. */
static void copy_now(void *to, const void *from, size_t bytes)
{
    CHECK(!cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamPerThread) &&
              !cudaStreamSynchronize(cudaStreamPerThread),
          "a copy failed");
}

static void *take(void *user, int device, size_t bytes)
{
    (void)user, (void)device;
    char *memory = NULL;
    pthread_mutex_lock(&pool.lock);
    for (size_t i = 0; !memory && i < SLOTS && bytes <= SLOT_BYTES; i++) {
        if (pool.bytes[i] > 0)
            continue;
        pool.bytes[i] = bytes;
        memory = pool.memory + i * SLOT_BYTES;
        copy_now(memory, untouched, SLOT_BYTES);
    }
    pthread_mutex_unlock(&pool.lock);
    return memory;
}

static void give(void *user, int device, void *memory, size_t bytes)
{
    (void)user, (void)device;
    static char rest[SLOT_BYTES];
    pthread_mutex_lock(&pool.lock);
    copy_now(rest, (char *)memory + bytes, SLOT_BYTES - bytes);
    pool.overruns += memcmp(rest, untouched, SLOT_BYTES - bytes) != 0;
    pool.bytes[((char *)memory - pool.memory) / SLOT_BYTES] = 0;
    pthread_mutex_unlock(&pool.lock);
}

static orr_context *context_in_the_pool(void)
{
    orr_context *context;
    orr_options *options = options_from("device=cuda cuda_workers=1");
    orr_status status = orr_context_create(options, &context);
    if (status == ORR_OK) {
        orr_context_destroy(context);
        memset(untouched, UNTOUCHED, sizeof untouched);
        pool.memory = allocate_on(true, (size_t)SLOTS * SLOT_BYTES);
        OK(orr_set_device_allocator(take, give, NULL));
        OK(orr_context_create(options, &context));
    }
    orr_options_destroy(options);
    if (status != ORR_OK)
        skip("no GPU");
    return context;
}

/* The first segment needs little workspace, and the last needs much. */
static void a_smaller_workspace_at_the_old_address_is_not_overrun(void)
{
    enum { FEW = 4, MANY = 2048 };
    orr_context *context = context_in_the_pool();
    orr_graph *graph = graph_in(context);
    orr_array *a = words(context, FEW), *b = words(context, FEW), *c = words(context, MANY),
              *d = words(context, MANY);
    add_mock(graph, (struct mock){.kind = MOCK_STAGED, .salt = 1}, a, b);
    add_mock(graph, (struct mock){.kind = MOCK_WAITING, .salt = 2}, b, c);
    add_mock(graph, (struct mock){.kind = MOCK_STAGED, .salt = 3}, c, d);
    run_times(graph, 4);
    CHECK(counter(graph, ORR_COUNT_CAPTURES) == 2, "two segments were to be captured");

    /* As when another graph needs the room. */
    struct orr_program *program = context->programs;
    orr_free_workspaces(program);
    run_times(graph, 2);
    const size_t held = orr_workspace_held(program, orr_context_node(context, 0));
    CHECK(held >= MANY * sizeof(uint32_t), "it ran in a workspace of %zu bytes", held);
    CHECK(!gpus_compute() || word_of(d, MANY - 1) == 5 * (5 * 1 + 2) + 3, "another value");

    orr_graph_destroy(graph);
    DESTROY(a, b, c, d);
    orr_context_destroy(context);
    CHECK(pool.overruns == 0, "%d allocations were overrun", pool.overruns);
    OK(orr_set_device_allocator(NULL, NULL, NULL));
    free_on(true, pool.memory);
}

int main(int argc, char **argv)
{
    return RUN_CASES(argc, argv, CASE(a_smaller_workspace_at_the_old_address_is_not_overrun));
}
