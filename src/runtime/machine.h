/* What lowering may know of the machine. It holds no handle, so it can describe an absent one. */
#ifndef ORR_RUNTIME_MACHINE_H
#define ORR_RUNTIME_MACHINE_H

#include <orrery/context.h>
#include <stdbool.h>

enum orr_arch { ORR_CPU, ORR_CUDA, ORR_ARCHS };

struct orr_machine {
    int workers[ORR_ARCHS];
    int cores;                       /* that the process is allowed */
    int64_t memory_limit;            /* bytes to plan for on each device, or ORR_AUTO for any */
    bool spills;                     /* what does not fit there can be moved out */
    double gpu_flops, gpu_bandwidth; /* peak rates of each GPU, per second */
    bool nvlink;                     /* between every two of them */
    int rank, ranks; /* all the above is of each rank; no plan may depend on `rank` */
    bool absent;     /* it is not this one: graphs are lowered for it, and never run */
};

const struct orr_machine *orr_context_machine(const orr_context *context);

/* The workers worth cutting an operator for: the GPUs, or with none, the CPU workers. */
static inline int orr_machine_width(const struct orr_machine *machine)
{
    return machine->workers[machine->workers[ORR_CUDA] > 0 ? ORR_CUDA : ORR_CPU];
}

#endif
