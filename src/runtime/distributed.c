/* Making a context span ranks. */
#include <orrery/distributed.h>

#include "runtime/context.h"
#include "runtime/ranks.h"
#include "runtime/status.h"

/* Every rank must plan alike, so all plan for the least of their machines. */
static orr_status share_machine(struct orr_ranks *ranks, struct orr_machine *machine)
{
    enum { CPUS, GPUS, MOST_GPUS, CORES, MEMORY, SPILLS, FLOPS, BANDWIDTH, FIGURES };
    uint64_t least[FIGURES] = {[CPUS] = (uint64_t)machine->workers[ORR_CPU],
                               [GPUS] = (uint64_t)machine->workers[ORR_CUDA],
                               [MOST_GPUS] = ~(uint64_t)machine->workers[ORR_CUDA],
                               [CORES] = (uint64_t)machine->cores,
                               [MEMORY] = (uint64_t)machine->memory_limit,
                               [SPILLS] = machine->spills,
                               [FLOPS] = (uint64_t)machine->gpu_flops,
                               [BANDWIDTH] = (uint64_t)machine->gpu_bandwidth};
    orr_ranks_least(ranks, least, FIGURES);
    if (least[GPUS] != ~least[MOST_GPUS])
        return orr_fail(ORR_EUNSUPPORTED,
                        "the ranks have from %d to %d GPUs each; set cuda_workers to the least",
                        (int)least[GPUS], (int)~least[MOST_GPUS]);
    machine->workers[ORR_CPU] = (int)least[CPUS];
    machine->cores = (int)least[CORES];
    machine->memory_limit = (int64_t)least[MEMORY];
    machine->spills = least[SPILLS];
    machine->gpu_flops = (double)least[FLOPS];
    machine->gpu_bandwidth = (double)least[BANDWIDTH];
    return ORR_OK;
}

orr_status orr_context_create_distributed(const orr_options *options, const void *communicator,
                                          orr_context **out)
{
    if (out)
        *out = NULL;
    if (!communicator || !out)
        return orr_fail(ORR_EINVAL, "%s is NULL", out ? "communicator" : "context");
    struct orr_ranks *ranks;
    int rank, count;
    orr_status status = orr_ranks_join(communicator, &ranks, &rank, &count);
    if (status != ORR_OK || !ranks)
        return status != ORR_OK ? status : orr_context_create(options, out);

    struct orr_options own = orr_options_or_defaults(options);
    own.across_ranks = true;
    orr_context *context;
    if ((status = orr_context_create(&own, &context)) == ORR_OK)
        status = orr_ranks_start(ranks);
    if ((status = orr_ranks_agree(ranks, ORR_AT_CALL, status, 0)) != ORR_OK ||
        (status = share_machine(ranks, &context->machine)) != ORR_OK) {
        orr_ranks_leave(ranks);
        orr_context_destroy(context);
        return status;
    }
    context->ranks = ranks;
    context->machine.rank = rank;
    context->machine.ranks = count;
    *out = context;
    return ORR_OK;
}
