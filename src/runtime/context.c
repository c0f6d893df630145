#include "runtime/context.h"

#include "runtime/alloc.h"
#include "runtime/bus.h"
#include "runtime/disk.h"
#include "runtime/fork.h"
#include "runtime/memory.h"
#include "runtime/ranks.h"
#include "runtime/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void describe(orr_context *context)
{
    const struct orr_runtime *runtime = orr_runtime();
    const int cpus = context->machine.workers[ORR_CPU], gpus = context->machine.workers[ORR_CUDA];
    char *text = context->description;
    const size_t size = sizeof context->description;
    for (int i = 0; i < gpus; i++) {
        const struct orr_device *gpu = &runtime->gpus[i];
        snprintf(text + strlen(text), size - strlen(text), "%sGPU %d (%s, NUMA node %d)",
                 i ? ", " : "", gpu->properties.device, gpu->identity.name, gpu->numa_node);
    }
    if (cpus > 0)
        snprintf(text + strlen(text), size - strlen(text), "%s%d CPU worker%s", gpus ? " and " : "",
                 cpus, cpus == 1 ? "" : "s");
    if (gpus == 0 && context->options.device == ORR_DEVICE_AUTO)
        snprintf(text + strlen(text), size - strlen(text), " (no GPU: %s)", runtime->why_no_gpu);
}

/* Or links like them, by what StarPU was told or has measured. */
static bool have_nvlinks(const struct orr_runtime *runtime)
{
    for (int i = 0; i < runtime->ngpus; i++)
        for (int j = 0; j < i; j++)
            if (starpu_transfer_bandwidth((unsigned)runtime->gpus[i].node,
                                          (unsigned)runtime->gpus[j].node) < 3 * ORR_PCIE_BANDWIDTH)
                return false;
    return true;
}

static orr_status choose_workers(orr_context *context)
{
    const struct orr_runtime *runtime = orr_runtime();
    const int64_t device = context->options.device;
    if (device == ORR_DEVICE_CUDA && runtime->ngpus == 0)
        return orr_fail(ORR_ENODEVICE, "device is cuda, but there is no GPU: %s",
                        runtime->why_no_gpu);
    struct orr_machine *machine = &context->machine;
    machine->workers[ORR_CPU] = device == ORR_DEVICE_CUDA ? 0 : runtime->cpu_workers;
    machine->workers[ORR_CUDA] = device == ORR_DEVICE_CPU ? 0 : runtime->ngpus;
    machine->cores = runtime->cores;
    machine->ranks = 1;
    if (machine->workers[ORR_CUDA] > 0) {
        machine->gpu_flops = runtime->gpus[0].properties.flops;
        machine->gpu_bandwidth = runtime->gpus[0].properties.bandwidth;
        machine->nvlink = have_nvlinks(runtime);
    }
    context->where = (machine->workers[ORR_CPU] ? STARPU_CPU : 0) |
                     (machine->workers[ORR_CUDA] ? STARPU_CUDA : 0);
    return ORR_OK;
}

int orr_context_devices(const orr_context *context)
{
    return context->machine.workers[ORR_CUDA] > 0 ? context->machine.workers[ORR_CUDA] : 1;
}

int orr_context_node(const orr_context *context, int device)
{
    return context->machine.workers[ORR_CUDA] > 0 ? orr_runtime()->gpus[device].node
                                                  : STARPU_MAIN_RAM;
}

void orr_context_reset_ceilings(orr_context *context)
{
    struct orr_account *account = context->account;
    account->nodes[STARPU_MAIN_RAM].ceiling = SIZE_MAX;
    for (int i = 0; i < orr_context_devices(context); i++) {
        const int node = orr_context_node(context, i);
        const bool bounded =
            context->options.memory_limit != ORR_AUTO && orr_account_spills(account, node);
        account->nodes[node].ceiling = bounded ? (size_t)context->options.memory_limit : SIZE_MAX;
    }
}

/* Plans are made for the limit, or for what is free now if that is less. */
static orr_status open_account(orr_context *context)
{
    const orr_status status = orr_account_create(context->options.scratch, &context->account);
    if (status != ORR_OK)
        return status;
    orr_context_reset_ceilings(context);
    size_t bytes = context->options.memory_limit == ORR_AUTO
                       ? INT64_MAX
                       : (size_t)context->options.memory_limit;
    for (int i = 0; i < orr_context_devices(context); i++) {
        const size_t unused = orr_memory_unused(orr_context_node(context, i));
        bytes = unused < bytes ? unused : bytes;
    }
    context->machine.memory_limit = (int64_t)bytes;
    context->machine.spills = orr_account_spills(context->account, orr_context_node(context, 0));
    return ORR_OK;
}

static orr_status acquire_scheduler(orr_context *context, const struct orr_policy *policy,
                                    unsigned where)
{
    const orr_status status =
        orr_scheduler_acquire(policy, where, &context->schedulers[context->nschedulers].id);
    if (status == ORR_OK)
        context->schedulers[context->nschedulers++].where = where;
    return status;
}

static orr_status acquire_schedulers(orr_context *context)
{
    const struct orr_policy *for_cores = context->policy;
    if (context->account->scratch && for_cores->prefetches)
        (void)orr_policy_find("prio", &for_cores);
    if (context->where == STARPU_CPU)
        context->policy = for_cores;
    const struct orr_policy *policy = context->policy;
    orr_status status = acquire_scheduler(context, policy, context->where);
    if (status != ORR_OK || context->where == STARPU_CPU)
        return status;
    /* For host callbacks, which a context of GPUs alone has too. */
    if (context->where == STARPU_CUDA) {
        (void)orr_policy_find("eager", &policy);
        return acquire_scheduler(context, policy, STARPU_CPU);
    }
    if (policy->steals || for_cores != policy)
        status = acquire_scheduler(context, for_cores, STARPU_CPU);
    if (status == ORR_OK && policy->steals)
        status = acquire_scheduler(context, policy, STARPU_CUDA);
    return status;
}

unsigned orr_context_scheduler(const orr_context *context, unsigned where)
{
    for (int i = 1; i < context->nschedulers; i++)
        if (context->schedulers[i].where == where)
            return context->schedulers[i].id;
    return context->schedulers[0].id;
}

orr_status orr_context_create(const orr_options *options, orr_context **out)
{
    if (!out)
        return orr_fail(ORR_EINVAL, "context is NULL");
    *out = NULL;
    orr_context *context = orr_calloc(1, sizeof *context);
    if (!context)
        return orr_fail(ORR_ENOMEM, "no memory for a context");
    context->options = orr_options_or_defaults(options);
    context->stationed = !orr_policy_is_named(context->options.policy);
    orr_status status = orr_policy_find(context->options.policy, &context->policy);
    if (status == ORR_OK)
        status = orr_runtime_acquire(&context->options);
    if (status != ORR_OK) {
        free(context);
        return status;
    }
    atomic_init(&context->references, 1);
    pthread_mutex_init(&context->lock, NULL);
    pthread_mutex_init(&context->live_lock, NULL);
    if ((status = choose_workers(context)) != ORR_OK ||
        (status = open_account(context)) != ORR_OK ||
        (status = acquire_schedulers(context)) != ORR_OK) {
        orr_context_destroy(context);
        return status;
    }
    describe(context);
    *out = context;
    return ORR_OK;
}

orr_context *orr_context_retain(orr_context *context)
{
    atomic_fetch_add(&context->references, 1);
    return context;
}

void orr_context_destroy(orr_context *context)
{
    if (!context || orr_forked() || atomic_fetch_sub(&context->references, 1) > 1)
        return;
    if (context->sequencer)
        context->stop_sequencer(context->sequencer);
    orr_ranks_leave(context->ranks);
    for (int i = 0; i < context->nschedulers; i++)
        orr_scheduler_release(context->schedulers[i].id);
    orr_account_release(context->account);
    pthread_mutex_destroy(&context->lock);
    pthread_mutex_destroy(&context->live_lock);
    free(context);
    orr_runtime_release();
}

const struct orr_machine *orr_context_machine(const orr_context *context)
{
    return &context->machine;
}

static int64_t peak_on_any_gpu(const struct orr_account *account)
{
    size_t most = 0;
    for (int i = 0; i < orr_runtime()->ngpus; i++) {
        const size_t peak = orr_account_peak(account, orr_runtime()->gpus[i].node);
        most = peak > most ? peak : most;
    }
    return (int64_t)most;
}

orr_status orr_context_get(const orr_context *context, orr_context_fact fact, int64_t *value)
{
    if (!context || !value)
        return orr_fail(ORR_EINVAL, "%s is NULL", context ? "value" : "context");
    const struct orr_account *account = context->account;
    const int64_t facts[] = {
        [ORR_CONTEXT_CPU_WORKERS] = context->machine.workers[ORR_CPU],
        [ORR_CONTEXT_CUDA_WORKERS] = context->machine.workers[ORR_CUDA],
        [ORR_CONTEXT_CORES] = context->machine.cores,
        [ORR_CONTEXT_NUMA_NODES] = orr_runtime()->numa_nodes,
        [ORR_CONTEXT_PEAK_HOST_BYTES] = (int64_t)orr_account_peak(account, STARPU_MAIN_RAM),
        [ORR_CONTEXT_PEAK_DEVICE_BYTES] = peak_on_any_gpu(account),
        [ORR_CONTEXT_PEAK_SCRATCH_BYTES] =
            account->scratch ? (int64_t)orr_account_peak(account, orr_disk_node()) : 0,
        [ORR_CONTEXT_BUS_BYTES] = account->moved[ORR_OVER_BUS],
        [ORR_CONTEXT_PEER_BYTES] = account->moved[ORR_BETWEEN_GPUS],
        [ORR_CONTEXT_DISK_BYTES] = account->moved[ORR_THROUGH_SCRATCH],
        [ORR_CONTEXT_SENT_BYTES] = account->moved[ORR_TO_RANKS],
        [ORR_CONTEXT_RANK] = context->machine.rank,
        [ORR_CONTEXT_RANKS] = context->machine.ranks,
    };
    if ((size_t)fact >= sizeof facts / sizeof *facts)
        return orr_fail(ORR_EINVAL, "fact is %d, which is no fact of a context", (int)fact);
    *value = facts[fact];
    return ORR_OK;
}

orr_status orr_context_get_gpu(const orr_context *context, int index, orr_gpu_fact fact,
                               int64_t *value)
{
    if (!context || !value)
        return orr_fail(ORR_EINVAL, "%s is NULL", context ? "value" : "context");
    if (index < 0 || index >= context->machine.workers[ORR_CUDA])
        return orr_fail(ORR_EINVAL, "index is %d, and the context has %d GPUs", index,
                        context->machine.workers[ORR_CUDA]);
    const struct orr_device *gpu = &orr_runtime()->gpus[index];
    const int64_t facts[] = {
        [ORR_GPU_DEVICE] = gpu->properties.device,
        [ORR_GPU_PEAK_BYTES] = (int64_t)orr_account_peak(context->account, gpu->node),
        [ORR_GPU_FLOPS] = (int64_t)(context->account->nodes[gpu->node].flops & INT64_MAX),
    };
    if ((size_t)fact >= sizeof facts / sizeof *facts)
        return orr_fail(ORR_EINVAL, "fact is %d, which is no fact of a GPU", (int)fact);
    *value = facts[fact];
    return ORR_OK;
}

const char *orr_context_policy(const orr_context *context)
{
    return context ? context->policy->name : "";
}

const char *orr_context_description(const orr_context *context)
{
    return context ? context->description : "";
}
