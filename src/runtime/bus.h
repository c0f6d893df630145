/* A description of the buses, for StarPU to read at its start.
 *
 * Without one StarPU measures them, which takes seconds, writes under $HOME, and ends in
 * cudaDeviceReset: that would destroy all that the calling program holds on the GPU. */
#ifndef ORR_RUNTIME_BUS_H
#define ORR_RUNTIME_BUS_H

#include "runtime/bus_folder.h"
#include "runtime/topology.h"

#include <stdbool.h>

/* What StarPU is told of a link, in microseconds and MB/s: PCIe 4 with 16 lanes, or between GPUs
 * that have it, NVLink 3. Placement needs the order of magnitude, no more. */
enum { ORR_LINK_LATENCY = 10, ORR_PCIE_BANDWIDTH = 25000, ORR_NVLINK_BANDWIDTH = 250000 };

/* In bytes a second. */
static inline double orr_link_bandwidth(bool nvlink)
{
    return 1e6 * (nvlink ? ORR_NVLINK_BANDWIDTH : ORR_PCIE_BANDWIDTH);
}

/* Describe this machine in a new folder, which is for orr_bus_remove. */
orr_status orr_bus_describe(const struct orr_topology *topology, char folder[PATH_MAX]);

#endif
