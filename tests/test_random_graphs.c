/* Seeded random graphs under every policy. */
#include "random_graphs.h"

static struct totals try_policies(const char *device)
{
    struct totals totals = {0};
    for (int policy = 0; orr_policy_name(policy); policy++) {
        for (int i = 0; i < seeds_to_try(6); i++) {
            orr_context *context = context_from("device=%s policy=%s hot_after=%d", device,
                                                orr_policy_name(policy), (policy + i) % 3);
            try_random_graphs(context, false, 1000 * policy + i, &totals);
            orr_context_destroy(context);
        }
    }
    CHECK(totals.of[ORR_COUNT_RESUMES] > 0 && totals.of[ORR_COUNT_REBLOCKS] > 0,
          "no run was resumed, or no array cut into blocks");
    return totals;
}

static void on_the_cores(void)
{
    CHECK(try_policies("cpu").of[ORR_COUNT_CUDA_TASKS] == 0, "a task ran on a GPU");
}

static void on_gpus(void)
{
    need_gpu();
    const struct totals totals = try_policies("cuda");
    CHECK(totals.of[ORR_COUNT_CPU_TASKS] == 0, "a task ran on a core");
    CHECK(totals.of[ORR_COUNT_REPLAYS] > 0 && totals.of[ORR_COUNT_PATCHES] > 0,
          "nothing was replayed or patched");
    CHECK(totals.of[ORR_COUNT_FAILED_CAPTURES] == 0, "a capture failed");
}

static void on_both(void)
{
    need_gpu();
    const struct totals totals = try_policies("auto");
    CHECK(totals.of[ORR_COUNT_CPU_TASKS] > 0 && totals.of[ORR_COUNT_CUDA_TASKS] > 0,
          "one kind of worker was idle");
}

int main(int argc, char **argv)
{
    return RUN_CASES(argc, argv, CASE(on_the_cores), CASE(on_gpus), CASE(on_both));
}
