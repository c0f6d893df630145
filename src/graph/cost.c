#include "graph/cost.h"

#include <math.h>

/* One core of a current server, in BLAS 3 and streaming from memory. */
static const double CORE_FLOPS = 2.5e10, CORE_BANDWIDTH = 1.2e10, CALL_SECONDS = 3e-8;

/* The share of a GPU's peak that kernels reach; a node of a replayed graph; one wait within a
 * kernel for another block's result. */
static const double GPU_SHARE = 0.6, NODE_SECONDS = 1e-6, STAGE_SECONDS = 4e-6;

double orr_cost_seconds(const struct orr_machine *machine, struct orr_cost cost, enum orr_arch arch)
{
    if (arch == ORR_CUDA && machine->workers[ORR_CUDA] == 0)
        return INFINITY;
    if (cost.seconds[arch] > 0)
        return cost.seconds[arch];
    if (arch == ORR_CPU)
        return CALL_SECONDS + fmax(cost.flops / CORE_FLOPS, cost.bytes / CORE_BANDWIDTH);
    return NODE_SECONDS + cost.depth * STAGE_SECONDS +
           fmax(cost.flops / machine->gpu_flops, cost.bytes / machine->gpu_bandwidth) / GPU_SHARE;
}

double orr_task_seconds(enum orr_arch arch)
{
    return arch == ORR_CPU ? 1e-5 : 2e-5;
}

double orr_submit_seconds(void)
{
    return 4e-6;
}

double orr_round_trip_seconds(bool direct)
{
    return direct ? 8e-6 : 3e-5;
}

/* A policy weighs one task against the transfers that it needs. One that settles pays for those
 * once, so it is presented as many runs, unless the caller's data cross the bus at each. A policy
 * sees the bytes of such a crossing, but not the round trip that a worker takes to serve it. */
double orr_told_seconds(double work, enum orr_arch arch, struct orr_standing standing)
{
    enum { SETTLED_RUNS = 50 };
    if (!standing.settles)
        return work + orr_task_seconds(arch);
    const int crossings = arch == ORR_CUDA ? standing.on_host : standing.on_gpus;
    const double each = work + crossings * orr_round_trip_seconds(false);
    return standing.on_host > 0
               ? each + orr_task_seconds(arch)
               : SETTLED_RUNS *
                     (each + orr_round_trip_seconds(arch == ORR_CUDA && standing.direct));
}

double orr_hand_over_seconds(void)
{
    return 4e-7;
}

/* About a third of a hand-over is spent on the queue, which serves one core at a time. */
double orr_crew_seconds(int hands, size_t steps, double work, double path)
{
    const double handing = (double)steps * orr_hand_over_seconds();
    return 2 * orr_task_seconds(ORR_CPU) + (hands - 1) * orr_submit_seconds() +
           fmax(path, fmax((work + handing) / hands, handing / 3));
}

double orr_grain_seconds(enum orr_arch arch)
{
    return 5 * orr_task_seconds(arch);
}
