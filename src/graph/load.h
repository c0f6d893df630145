/* The bytes that the tasks in flight of a paged run may hold down on each device.
 *
 * A block counts where such a task may run, and also where it already has a copy: StarPU cannot
 * evict that copy until the task has its blocks. Two full GPUs would otherwise wait for each other
 * for ever. A set of devices has a bit for each. */
#ifndef ORR_GRAPH_LOAD_H
#define ORR_GRAPH_LOAD_H

#include <stddef.h>
#include <stdint.h>

enum { ORR_LOAD_DEVICES = 32 };

struct orr_load {
    size_t bytes[ORR_LOAD_DEVICES];
};

/* Where a task may run: on device `only`, or with -1 on any of `count`. */
static inline uint32_t orr_devices_for(int only, int count)
{
    return only >= 0 ? UINT32_C(1) << only : (uint32_t)((UINT64_C(1) << count) - 1);
}

static inline void orr_load_add(struct orr_load *load, uint32_t devices, size_t bytes)
{
    for (; devices; devices &= devices - 1)
        load->bytes[__builtin_ctz(devices)] += bytes;
}

static inline void orr_load_remove(struct orr_load *load, uint32_t devices, size_t bytes)
{
    for (; devices; devices &= devices - 1)
        load->bytes[__builtin_ctz(devices)] -= bytes;
}

static inline size_t orr_load_greatest(const struct orr_load *load)
{
    size_t most = 0;
    for (int i = 0; i < ORR_LOAD_DEVICES; i++)
        most = load->bytes[i] > most ? load->bytes[i] : most;
    return most;
}

#endif
