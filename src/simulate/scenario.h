/* A recorded graph as the library would submit it on a platform: tasks, and the blocks of data that
 * they use. Making one needs no StarPU. */
#ifndef ORR_SIMULATE_SCENARIO_H
#define ORR_SIMULATE_SCENARIO_H

#include "graph/hazards.h"
#include "simulate/request.h"

struct block {
    const struct orr_recorded_buffer *buffer;
    size_t offset, bytes;
};

struct operand {
    uint32_t block;
    bool reads, writes;
    bool spends; /* nothing needs the content of this temporary afterwards */
};

struct task {
    const char *name;
    struct orr_list steps, after; /* ascending */
    struct operand *operands;
    uint32_t noperands, narrays;
    bool runs_on[ORR_ARCHS];
    bool captured; /* if it runs on a GPU */
    int gpu;       /* that it must have, or -1 */
    int priority;
    double seconds[ORR_ARCHS]; /* of its steps */
    double error;              /* the factor by which the policy is misled about those */
};

struct scenario {
    const struct request *request;
    bool hot;        /* its tasks are segments */
    bool recut;      /* and not the recorded ones, which were for other workers */
    bool stationed;  /* tasks keep to the recorded stations */
    bool paged;      /* it does not fit on each device */
    bool uses_cores; /* they compute, or there is work for the host alone */
    struct task *tasks;
    struct block *blocks;
    uint32_t ntasks, nblocks;
};

/* It lasts as long as the process. */
orr_status scenario_create(const struct request *request, struct scenario *scenario);

/* The part of that which finds the blocks and the operands. False for no memory. */
bool scenario_bind(struct scenario *scenario);

/* No run is shorter than the longest chain of tasks, or than their work shared out at best. */
struct bounds {
    double critical_path, area;
};
orr_status scenario_bounds(const struct scenario *scenario, struct bounds *bounds);

#endif
