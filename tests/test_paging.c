/* Graphs that do not fit in memory_limit at once. */
#include "mock.h"
#include "random_graphs.h"
#include "runtime/alloc.h"
#include "runtime/pinned.h"
#include "values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { WORDS = 1 << 16, BYTES = 4 * WORDS, LINKS = 12, TASKS = 4 * LINKS, SECONDS_TO_HANG = 120 };

static int64_t peak_of(const orr_context *context)
{
    return context_fact(context, context_fact(context, ORR_CONTEXT_CUDA_WORKERS) > 0
                                     ? ORR_CONTEXT_PEAK_DEVICE_BYTES
                                     : ORR_CONTEXT_PEAK_HOST_BYTES);
}

static bool is_paged(orr_graph *graph)
{
    const char *text;
    OK(orr_graph_explain(graph, &text));
    return strstr(text, "does not fit") != NULL;
}

/* Like a factorization and its solve: one graph fills the links, each from the one before, through
 * temporaries and workspace; the other adds them up from the last. */
struct chain {
    orr_context *context;
    uint32_t *input, *output;
    orr_array *x, *y, *links[LINKS];
    orr_graph *fill, *sum;
};

static struct mock link_mock(int i)
{
    return (struct mock){.kind = MOCK_STAGED, .salt = (uint32_t)i};
}

static const struct mock adding = {.accumulates = true};

static struct chain make_chain(orr_context *context)
{
    struct chain chain = {context, must_allocate(WORDS, 4), must_allocate(WORDS, 4),
                          .fill = graph_in(context), .sum = graph_in(context)};
    OK(orr_array_wrap(context, ORR_U32, 1, (int64_t[]){WORDS}, NULL, chain.input, &chain.x));
    OK(orr_array_wrap(context, ORR_U32, 1, (int64_t[]){WORDS}, NULL, chain.output, &chain.y));
    for (int i = 0; i < LINKS; i++) {
        chain.links[i] = homeless_words(context, WORDS);
        add_mock(chain.fill, link_mock(i), i ? chain.links[i - 1] : chain.x, chain.links[i]);
    }
    for (int i = LINKS; i-- > 0;)
        add_mock(chain.sum, adding, chain.links[i], chain.y);
    return chain;
}

static void check_output(const struct chain *chain)
{
    for (int j = 0; j < WORDS; j++) {
        uint32_t links[LINKS], wanted = 0;
        for (int i = 0; i < LINKS; i++)
            apply_mock(link_mock(i), i ? &links[i - 1] : &chain->input[j], 1, &links[i], 1);
        for (int i = LINKS; i-- > 0;)
            apply_mock(adding, &links[i], 1, &wanted, 1);
        CHECK(chain->output[j] == wanted, "entry %d is %u, not %u", j, chain->output[j], wanted);
    }
}

static void renew_input(const struct chain *chain, uint64_t seed)
{
    for (int j = 0; j < WORDS; j++)
        chain->input[j] = (uint32_t)random_bits(&seed);
    memset(chain->output, 0, BYTES);
}

static void run_chain(const struct chain *chain, int times)
{
    for (int i = 0; i < times; i++) {
        renew_input(chain, (uint64_t)i);
        OK(orr_graph_run(chain->fill));
        OK(orr_graph_run(chain->sum));
        OK(orr_graph_wait(chain->fill));
        OK(orr_graph_wait(chain->sum));
        check_output(chain);
    }
}

static void destroy_chain(const struct chain *chain)
{
    orr_graph_destroy(chain->fill);
    orr_graph_destroy(chain->sum);
    for (int i = 0; i < LINKS; i++)
        orr_array_destroy(chain->links[i]);
    DESTROY(chain->x, chain->y);
    free(chain->input);
    free(chain->output);
    orr_context_destroy(chain->context);
}

/* A step has its input, its output and its workspace. */
enum { LEAST = 3 * BYTES };

static void blocks_spill_and_the_limit_holds(void)
{
    for (const char *const *device = devices(); *device; device++) {
        for (int limit = LEAST; limit < LINKS * BYTES; limit += 7 * BYTES / 2) {
            const struct chain chain = make_chain(context_from(
                "device=%s memory_limit=%d scratch=%s", *device, limit, scratch_folder()));
            run_chain(&chain, 3);
            const bool cpu = strcmp(*device, "cpu") == 0;
            CHECK(peak_of(chain.context) <= limit && peak_of(chain.context) >= LEAST,
                  "%s: %" PRId64 " bytes under a limit of %d", *device, peak_of(chain.context),
                  limit);
            CHECK(is_paged(chain.fill) &&
                      context_fact(chain.context,
                                   cpu ? ORR_CONTEXT_DISK_BYTES : ORR_CONTEXT_BUS_BYTES) >=
                          INT64_C(3) * (LINKS * BYTES - gpu_count() * limit - cpu * limit),
                  "%s: too little was moved", *device);
            CHECK((context_fact(chain.context, ORR_CONTEXT_PEAK_SCRATCH_BYTES) > 0) == cpu, "%s",
                  *device);
            destroy_chain(&chain);
        }
    }
}

static void a_limit_below_the_least_is_refused_with_the_figure(void)
{
    for (const char *const *device = devices(); *device; device++) {
        const struct chain chain = make_chain(context_from("device=%s memory_limit=%d scratch=%s",
                                                           *device, LEAST - 1, scratch_folder()));
        for (int attempt = 0; attempt < 2; attempt++)
            REFUSED(orr_graph_run(chain.fill), ORR_ENOMEM, "at least 786432 bytes");
        OK(orr_graph_wait(chain.fill));
        CHECK(counter(chain.fill, ORR_COUNT_TASKS) == 0 && peak_of(chain.context) == 0,
              "%s: work was done", *device);
        destroy_chain(&chain);
    }
}

/* The links, and a temporary and a workspace, or two temporaries. */
static void without_scratch_the_host_frees_temporaries_early(void)
{
    enum { ENOUGH = (LINKS + 2) * BYTES };
    struct chain chain = make_chain(context_from("device=cpu memory_limit=%d", ENOUGH - 1));
    REFUSED(orr_graph_run(chain.fill), ORR_ENOMEM, "at least 3670016 bytes of host memory");
    CHECK(strstr(orr_last_message(), "scratch"), "%s", orr_last_message());
    destroy_chain(&chain);

    chain = make_chain(context_from("device=cpu memory_limit=%d", ENOUGH));
    run_chain(&chain, 3);
    CHECK(peak_of(chain.context) == ENOUGH && is_paged(chain.fill) && !is_paged(chain.sum),
          "%" PRId64 " bytes", peak_of(chain.context));
    destroy_chain(&chain);
}

static void a_graph_that_fits_stays_hot_and_moves_nothing(void)
{
    for (const char *const *device = devices(); *device; device++) {
        const struct chain chain = make_chain(
            context_from("device=%s memory_limit=64M scratch=%s", *device, scratch_folder()));
        run_chain(&chain, 4);
        CHECK(counter(chain.fill, ORR_COUNT_SEGMENTS) == 1 &&
                  counter(chain.fill, ORR_COUNT_LOWERINGS) == 1 &&
                  context_fact(chain.context, ORR_CONTEXT_DISK_BYTES) == 0,
              "%s", *device);
        destroy_chain(&chain);
    }
}

static void a_graph_is_paged_only_while_there_is_no_room(void)
{
    orr_context *context = context_from("device=cpu memory_limit=64M");
    const struct chain chain = make_chain(context);
    run_chain(&chain, 1);
    orr_array *ballast = words(context, ((64 << 20) - (LINKS + 2) * BYTES) / 4);
    run_chain(&chain, 2);
    CHECK(is_paged(chain.fill), "it is resident beside the ballast");
    orr_array_destroy(ballast);
    run_chain(&chain, 2);
    CHECK(!is_paged(chain.fill) && counter(chain.fill, ORR_COUNT_SEGMENTS) == 1, "it stays paged");
    destroy_chain(&chain);
}

static void a_new_array_pushes_blocks_out(void)
{
    enum { LIMIT = 6 * BYTES };
    const struct chain chain =
        make_chain(context_from("device=cpu memory_limit=%d scratch=%s", LIMIT, scratch_folder()));
    run_chain(&chain, 1);
    orr_array *ballast = words(chain.context, INT64_C(3) * WORDS);
    run_chain(&chain, 1);
    CHECK(peak_of(chain.context) <= LIMIT, "%" PRId64 " bytes", peak_of(chain.context));
    orr_array_destroy(ballast);
    destroy_chain(&chain);
}

static void a_paged_run_goes_on_with_no_one_waiting(void)
{
    const struct chain chain =
        make_chain(context_from("memory_limit=%d scratch=%s", LEAST, scratch_folder()));
    OK(orr_graph_run(chain.fill));
    for (int i = 0; i < 20000 && counter(chain.fill, ORR_COUNT_TASKS) < TASKS; i++)
        usleep(1000);
    CHECK(counter(chain.fill, ORR_COUNT_TASKS) == TASKS, "it stalled");
    destroy_chain(&chain);
}

static void slices_of_an_array_larger_than_a_gpu_pass_through_it(void)
{
    need_gpu();
    orr_context *context = context_from("device=cuda memory_limit=%d", 2 * BYTES);
    orr_array *x = words(context, 1), *y = words(context, (int64_t)LINKS * WORDS), *slice;
    orr_graph *graph = graph_in(context);
    for (int i = 0; i < LINKS; i++) {
        OK(orr_array_slice(y, 0, (int64_t)i * WORDS, WORDS, &slice));
        add_mock(graph, (struct mock){.accumulates = true, .salt = (uint32_t)i}, x, slice);
        orr_array_destroy(slice);
    }
    run_times(graph, 2);
    void *data;
    REFUSED(orr_array_acquire(y, ORR_READ, 0, &data), ORR_ENOMEM, "GPU 0 has no room");
    for (int i = 0; i < LINKS; i++)
        CHECK(word_of(y, i * WORDS + i) == 4 * (uint32_t)i, "slice %d", i);
    CHECK(peak_of(context) <= INT64_C(2) * BYTES, "%" PRId64 " bytes", peak_of(context));
    orr_graph_destroy(graph);
    DESTROY(x, y);
    orr_context_destroy(context);
}

static void a_full_disk_fails_the_run_and_the_next_succeeds(void)
{
    const struct chain chain =
        make_chain(context_from("device=cpu memory_limit=%d scratch=%s", LEAST, scratch_folder()));
    struct rlimit usual;
    CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0 &&
              setrlimit(RLIMIT_FSIZE, &(struct rlimit){BYTES, usual.rlim_max}) == 0,
          "no limit on files");
    const orr_status started = orr_graph_run(chain.fill), ended = orr_graph_wait(chain.fill);
    CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0, "the limit stays");
    OK(started);
    REFUSED(ended, ORR_ENOMEM, "cannot write the scratch file");
    run_chain(&chain, 1);
    destroy_chain(&chain);
}

static void a_bad_scratch_folder_is_refused(void)
{
    orr_options *options = options_from("scratch=/dev/null/folder");
    orr_context *context;
    (void)gpu_count();
    REFUSED(orr_context_create(options, &context), ORR_EIO, "/dev/null/folder");
    orr_options_destroy(options);
}

static void every_allocation_may_fail(void)
{
    for (int64_t successes = 0;; successes += 1 + successes / 32) {
        const struct chain chain =
            make_chain(context_from("memory_limit=%d scratch=%s", 6 * BYTES, scratch_folder()));
        orr_alloc_fail_after(successes);
        orr_status status = orr_graph_run(chain.fill);
        status = status == ORR_OK ? orr_graph_wait(chain.fill) : status;
        const bool reached = orr_alloc_fail_after(-1);
        CHECK(status == ORR_OK || (status == ORR_ENOMEM && reached), "%s", orr_last_message());
        if (status == ORR_OK || successes % 8 == 0)
            run_chain(&chain, 1);
        destroy_chain(&chain);
        if (!reached)
            return;
    }
}

/* Each GPU fills most of its room with a block that the other then wants. */
static void two_full_gpus_exchange_blocks(void)
{
    if (gpu_count() < 2)
        skip("it needs two GPUs");
    orr_context *context = context_from("device=cuda memory_limit=%d", 3 * BYTES + 64);
    orr_graph *graph = graph_in(context);
    orr_array *zero = words(context, 1), *made[2], *copied[2];
    for (int gpu = 0; gpu < 2; gpu++) {
        made[gpu] = homeless_words(context, INT64_C(2) * WORDS);
        add_mock(graph, (struct mock){.salt = 1 + gpu, .placement = ORR_ON_DEVICE(gpu)}, zero,
                 made[gpu]);
    }
    for (int gpu = 0; gpu < 2; gpu++) {
        copied[gpu] = homeless_words(context, WORDS);
        add_mock(graph, (struct mock){.placement = ORR_ON_DEVICE(gpu)}, made[1 - gpu], copied[gpu]);
        OK(orr_graph_depend(graph, gpu, 2 + gpu));
    }
    alarm(SECONDS_TO_HANG);
    for (int run = 0; run < 50; run++)
        OK(orr_graph_run(graph));
    OK(orr_graph_wait(graph));
    alarm(0);
    CHECK(is_paged(graph) && peak_of(context) <= 3 * BYTES + 64 &&
              context_fact(context, ORR_CONTEXT_PEER_BYTES) > 0,
          "it was resident, went over its limit, or copied nothing between the GPUs");
    CHECK(!gpus_compute() || (word_of(copied[0], 0) == 10 && word_of(copied[1], WORDS - 1) == 5),
          "the blocks were not exchanged");
    orr_graph_destroy(graph);
    DESTROY(zero, made[0], made[1], copied[0], copied[1]);
    orr_context_destroy(context);
}

/* Room for two arrays and workspace, and on the host for cutting both anew. */
static void random_graphs(void)
{
    for (const char *const *device = devices(); *device; device++) {
        const bool cpu = strcmp(*device, "cpu") == 0;
        const int limit = cpu ? 7 * 384 + 16 : 3 * 384 + 16;
        struct totals totals = {0};
        int64_t spilled = 0;
        for (int i = 0; orr_policy_name(i / seeds_to_try(2)); i++) {
            orr_context *context =
                context_from("device=%s policy=%s memory_limit=%d scratch=%s", *device,
                             orr_policy_name(i / seeds_to_try(2)), limit, scratch_folder());
            try_random_graphs(context, true, i, &totals);
            CHECK(peak_of(context) <= limit, "%s, seed %d: %" PRId64, *device, i, peak_of(context));
            spilled += context_fact(context, cpu ? ORR_CONTEXT_DISK_BYTES : ORR_CONTEXT_BUS_BYTES);
            orr_context_destroy(context);
        }
        CHECK(spilled > 0 && totals.of[ORR_COUNT_RESUMES] > 0 && totals.of[ORR_COUNT_REBLOCKS] > 0,
              "%s: nothing spilled, was resumed or was cut into blocks", *device);
    }
}

static void pinned_memory_is_used_again_but_never_shared(void)
{
    need_gpu();
    struct orr_shelf shelf = {.lock = PTHREAD_MUTEX_INITIALIZER};
    char *first = orr_shelf_take(&shelf, BYTES + 1), *second = orr_shelf_take(&shelf, BYTES + 1);
    CHECK(first && second && first != second, "two blocks have one slab");
    orr_shelf_put_back(&shelf, first);
    char *larger = orr_shelf_take(&shelf, (size_t)2 * BYTES),
         *smaller = orr_shelf_take(&shelf, BYTES / 4);
    CHECK(larger != first && smaller != first, "a slab went to a block far from its size");
    CHECK(orr_shelf_take(&shelf, BYTES + 100) == first, "a block of nearly its size was refused");
    memset(second, 7, BYTES + 1);
    orr_shelf_put_back(&shelf, first);
    orr_shelf_put_back(&shelf, larger);
    orr_shelf_put_back(&shelf, smaller);
    orr_shelf_clear(&shelf);
    CHECK(shelf.count == 1 && second[BYTES] == 7, "%zu slabs are left", shelf.count);
    orr_shelf_put_back(&shelf, second);
    orr_shelf_clear(&shelf);
    free(shelf.slabs);
}

int main(int argc, char **argv)
{
    return RUN_CASES(
        argc, argv, CASE(blocks_spill_and_the_limit_holds),
        CASE(a_limit_below_the_least_is_refused_with_the_figure),
        CASE(without_scratch_the_host_frees_temporaries_early),
        CASE(a_graph_that_fits_stays_hot_and_moves_nothing),
        CASE(a_graph_is_paged_only_while_there_is_no_room), CASE(a_new_array_pushes_blocks_out),
        CASE(a_paged_run_goes_on_with_no_one_waiting),
        CASE(slices_of_an_array_larger_than_a_gpu_pass_through_it),
        CASE(two_full_gpus_exchange_blocks), CASE(a_full_disk_fails_the_run_and_the_next_succeeds),
        CASE(a_bad_scratch_folder_is_refused), CASE(every_allocation_may_fail),
        CASE(pinned_memory_is_used_again_but_never_shared), CASE(random_graphs));
}
