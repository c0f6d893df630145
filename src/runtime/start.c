#include "runtime/start.h"

#include "kernels/least.h"
#include "runtime/bus.h"
#include "runtime/environment.h"
#include "runtime/launcher.h"
#include "runtime/policy.h"
#include "runtime/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The option if it is set, else StarPU's variable, which starpu_conf_init has read, else -1. */
static int asked(int64_t option, int variable)
{
    return option != ORR_AUTO ? (int)option : variable;
}

static orr_status choose_gpus(const struct orr_options *options, struct starpu_conf *conf,
                              struct orr_runtime *runtime, int devices[ORR_WORD_BYTES])
{
    const int listed = orr_listed_gpus(options, devices);
    const int wanted = listed ? listed : asked(options->cuda_workers, conf->ncuda);
    runtime->why_no_gpu = "the runtime was started with none";
    const int present =
        wanted == 0 ? 0 : orr_least(orr_gpu_count(&runtime->why_no_gpu), ORR_MAX_GPUS);
    const char *colon = present ? "" : ": ", *why = present ? "" : runtime->why_no_gpu;
    for (int i = 0; i < listed; i++)
        if (devices[i] >= present)
            return orr_fail(ORR_ENODEVICE, "gpus names GPU %d, but %d GPUs are usable%s%s",
                            devices[i], present, colon, why);
    if (options->cuda_workers > present)
        return orr_fail(ORR_ENODEVICE, "cuda_workers is %d, but %d GPUs are usable%s%s",
                        (int)options->cuda_workers, present, colon, why);
    conf->ncuda =
        listed ? listed : orr_share_of_gpus(orr_find_neighbours(), present, wanted, devices);
    return ORR_OK;
}

static orr_status open_gpus(const struct orr_options *options, struct starpu_conf *conf,
                            struct orr_runtime *runtime)
{
    int devices[ORR_WORD_BYTES];
    orr_status status = choose_gpus(options, conf, runtime, devices);
    conf->use_explicit_workers_cuda_gpuid = 1;
    for (int i = 0; status == ORR_OK && i < conf->ncuda; i++) {
        struct orr_device *gpu = &runtime->gpus[i];
        status = orr_gpu_open(devices[i], &gpu->properties, &gpu->identity);
        conf->workers_cuda_gpuid[i] = (unsigned)devices[i];
    }
    return status;
}

/* Each GPU is served by a core near it, and with a GPU one more core is left to the caller, whose
 * launches are on the critical path. Across ranks, one of four or more is left to StarPU-MPI's
 * thread, which would otherwise move messages only when a worker is idle. Returns whether to bind
 * the workers: a process that takes only some of its cores may have neighbours, which would choose
 * the same ones, and so may ranks that were all confined to the same few. */
static bool assign_cores(const struct orr_options *options, struct orr_topology *topology,
                         struct starpu_conf *conf, struct orr_runtime *runtime)
{
    const bool leaves_one = conf->ncuda > 0 || (options->across_ranks && runtime->cores >= 4);
    const int spare = runtime->cores - conf->ncuda - leaves_one;
    const int wanted = asked(options->cpu_workers, conf->ncpus);
    conf->ncpus = orr_least(wanted > 0 ? wanted : spare > 0 ? spare : 1, STARPU_MAXCPUS);
    conf->reserve_ncpus = 0;
    conf->use_explicit_workers_bindid = 1;
    for (int i = 0; i < conf->ncuda + conf->ncpus; i++) {
        struct orr_device *gpu = i < conf->ncuda ? &runtime->gpus[i] : NULL;
        const int thread = orr_topology_take_core(topology, gpu ? gpu->identity.bus : NULL);
        conf->workers_bindid[i] = (unsigned)thread;
        if (gpu)
            gpu->numa_node = orr_topology_numa_node(topology, thread);
    }
    return conf->ncpus == spare && runtime->cores == topology->cores &&
           orr_find_neighbours().count == 1;
}

/* The tasks in flight on a GPU. Under a limit, two do not cover the time that it takes to evict and
 * fetch blocks for the next. With several GPUs, more would keep tasks from those that are idle. */
static const char *pipeline_for(const struct orr_options *options, int gpus)
{
    return gpus == 1 && options->memory_limit != ORR_AUTO ? "STARPU_CUDA_PIPELINE=4"
                                                          : "STARPU_CUDA_PIPELINE=2";
}

static orr_status init_quietly(const struct orr_options *options, struct starpu_conf *conf,
                               const char *folder, bool bind)
{
    char models[PATH_MAX + 32], home[PATH_MAX + 32], components[PATH_MAX];
    snprintf(models, sizeof models, "STARPU_PERF_MODEL_DIR=%s", folder);
    snprintf(home, sizeof home, "STARPU_HOME=%s", folder);
    /* The plug-in of hwloc for GL would try to connect to ten X displays, also by TCP. That for
     * PCI leaks. */
    const char *given = getenv("HWLOC_COMPONENTS");
    snprintf(components, sizeof components, "HWLOC_COMPONENTS=-gl,-pci,%s", given ? given : "");
    /* One worker and one memory node for each GPU, and one node for the host, are assumed.
     * StarPU would copy some blocks out in case it has to evict them, even when all fit. */
    const char *const settings[] = {models,
                                    home,
                                    components,
                                    ("STARPU_HOSTNAME=" ORR_BUS_HOST),
                                    "STARPU_NWORKER_PER_CUDA=1",
                                    "STARPU_USE_NUMA=0",
                                    "STARPU_DISABLE_KERNELS=0",
                                    "STARPU_MIN_WORKERSIZE=1000000",
                                    ("STARPU_SCHED=" ORR_DEFAULT_POLICY),
                                    "STARPU_SILENT=1",
                                    "STARPU_MINIMUM_CLEAN_BUFFERS=0",
                                    pipeline_for(options, conf->ncuda),
                                    bind ? "STARPU_WORKERS_NOBIND=0" : "STARPU_WORKERS_NOBIND=1"};
    if (!orr_environment_overlay(settings, sizeof settings / sizeof *settings, 9))
        return orr_fail(ORR_ENOMEM, "no memory to start StarPU");
    const int error = starpu_init(conf);
    /* StarPU forms teams of cores once, for the whole process, when a policy first asks. Our tasks
     * use none, and a modular scheduler would use theirs after freeing them. So none are formed. */
    if (!error)
        starpu_sched_find_all_worker_combinations();
    orr_environment_restore();
    /* A thread that waited to submit could not serve the external operators ahead of it. */
    starpu_set_limit_max_submitted_tasks(-1);
    return error ? orr_fail(ORR_EDEVICE, "StarPU did not start: %s", strerror(-error)) : ORR_OK;
}

static orr_status start_own(const struct orr_options *options, struct orr_topology *topology,
                            struct orr_runtime *runtime)
{
    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.precedence_over_environment_variables = 1;
    conf.sched_policy_name = ORR_DEFAULT_POLICY;
    conf.single_combined_worker = 1;
    conf.catch_signals = conf.calibrate = conf.bus_calibrate = conf.enable_map = 0;
    conf.nopencl = conf.nhip = conf.nmax_fpga = conf.nmpi_ms = conf.ntcpip_ms = 0;
    /* Workers inherit this, where the creating thread may have been bound to a single core. */
    (void)hwloc_set_cpubind(topology->machine, topology->allowed, HWLOC_CPUBIND_THREAD);

    char folder[PATH_MAX];
    orr_status status = open_gpus(options, &conf, runtime);
    if (status == ORR_OK)
        status = orr_bus_describe(topology, folder);
    if (status != ORR_OK)
        return status;
    status = init_quietly(options, &conf, folder, assign_cores(options, topology, &conf, runtime));
    orr_bus_remove(folder);
    /* StarPU would divide each link's speed by the number of GPUs, and then keep most of them idle
     * rather than move their data. */
    for (int bus = 0; status == ORR_OK && conf.ncuda > 1 && bus < starpu_bus_get_count(); bus++)
        starpu_bus_set_ngpus(bus, 1);
    return status;
}

static orr_status list_workers(struct orr_topology *topology, struct orr_runtime *runtime)
{
    int workers[STARPU_NMAXWORKERS];
    const char *unused;
    int count = (int)starpu_worker_get_ids_by_type(STARPU_CUDA_WORKER, workers, STARPU_NMAXWORKERS);
    if (count > 0 && orr_gpu_count(&unused) == 0)
        count = 0;
    for (int i = 0; i < count && runtime->ngpus < ORR_MAX_GPUS; i++) {
        const int device = starpu_worker_get_devid(workers[i]);
        if (i > 0 && device == starpu_worker_get_devid(workers[i - 1]))
            continue;
        struct orr_device *gpu = &runtime->gpus[runtime->ngpus++];
        gpu->worker = workers[i];
        gpu->node = (int)starpu_worker_get_memory_node((unsigned)workers[i]);
        if (!runtime->borrowed)
            continue;
        const orr_status status = orr_gpu_open(device, &gpu->properties, &gpu->identity);
        if (status != ORR_OK)
            return status;
        gpu->numa_node =
            orr_topology_numa_node(topology, orr_topology_take_core(topology, gpu->identity.bus));
    }
    runtime->cpu_workers = (int)starpu_cpu_worker_get_count();
    if (runtime->cpu_workers == 0)
        return orr_fail(ORR_ENODEVICE, "the program started StarPU with no CPU worker");
    return ORR_OK;
}

orr_status orr_start_starpu(const struct orr_options *options, struct orr_runtime *runtime)
{
    struct orr_topology topology;
    orr_status status = orr_topology_load(&topology);
    if (status != ORR_OK)
        return status;
    *runtime = (struct orr_runtime){
        .cores = orr_share_of_cores(orr_find_neighbours(), topology.cores, topology.all_cores),
        .numa_nodes = topology.numa_nodes,
        .why_no_gpu = "the program started StarPU with none",
        .borrowed = starpu_is_initialized()};
    if (!runtime->borrowed)
        status = start_own(options, &topology, runtime);
    else if (starpu_init(NULL) != 0)
        status = orr_fail(ORR_EDEVICE, "cannot join the StarPU that the program started");
    if (status == ORR_OK && (status = list_workers(&topology, runtime)) != ORR_OK)
        starpu_shutdown();
    orr_topology_unload(&topology);
    return status;
}
