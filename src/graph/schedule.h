/* A schedule: a program's steps grouped into segments, each bound to the blocks that it needs.
 * Every segment is one StarPU task. In the eager schedule each step is a segment of its own. */
#ifndef ORR_GRAPH_SCHEDULE_H
#define ORR_GRAPH_SCHEDULE_H

#include "graph/hazards.h"
#include "graph/program.h"
#include "runtime/block.h"

/* One of a task's handles. */
struct orr_task_operand {
    struct orr_layout *layout;
    int block;
    bool reads, writes;
};

/* Where a span lies: in which of its segment's operands, and how far along. */
struct orr_binding {
    uint32_t operand; /* ORR_NONE for an empty span */
    size_t offset;
};

/* A step's place in a schedule. */
struct orr_seat {
    uint32_t segment;
    int bit;       /* in the segment's status word, if it is fallible */
    uint64_t mask; /* the bits of the steps that it depends on */
};

struct orr_segment {
    struct orr_schedule *schedule;
    const uint32_t *steps;
    uint32_t nsteps, noperands;
    struct orr_task_operand *operands;
    struct orr_list after; /* segments that it follows, other than through its operands */
    uint32_t status_word;  /* its index among the schedule's, or ORR_NONE if it cannot fault */
    uint8_t where, pin;
    bool replayable;
    bool settles; /* where it runs next it is likely to stay */
    int priority;
    struct orr_crew *crew;      /* or NULL */
    struct orr_block workspace; /* in a paged run, its task's last handle if it has bytes */
    double flops, modelled[ORR_ARCHS];
    double imposed[ORR_ARCHS]; /* what the policy is told, if not 0; see calibrate.h */

    /* Written by the worker that runs it. */
    _Atomic double measured[ORR_ARCHS]; /* the least time so far, or 0 */
    bool warm[ORR_ARCHS];               /* it has run there, so set-up is paid for */
    atomic_int last_gpu;                /* -1 for the CPU, or if it has not run */
    double started;
    /* For recordings: its warm tasks on GPUs, and their time less that spent behind others. */
    _Atomic int64_t gpu_tasks;
    _Atomic double gpu_seconds;
    _Atomic double launched;     /* the least time of a direct launch, or 0 */
    struct orr_replays *replays; /* for each GPU; NULL until the first */
};

struct orr_schedule {
    struct orr_program *program;
    struct orr_segment *segments;
    uint32_t nsegments, nstatus_words;
    uint32_t *order;
    struct orr_seat *seats;       /* by step */
    struct orr_binding *bindings; /* by span */
    struct orr_layout **layouts;  /* that it holds a reference to */
    size_t nlayouts;
    struct orr_status_words *status_words; /* for each GPU */
    struct orr_direct *direct;
    struct orr_held_blocks *held; /* by a run in place */
    struct orr_outlook *outlook;  /* for a policy that looks ahead, from the first run as tasks */
};

/* From `cut`, or with NULL, the eager one. These need the context's lock. */
orr_status orr_schedule_create(struct orr_program *program, const struct orr_cut *cut,
                               struct orr_schedule **out);
void orr_schedule_destroy(struct orr_schedule *schedule);

/* Choose the blocks, and fill in operands and bindings. Returns false for no memory. */
bool orr_bind_blocks(struct orr_schedule *schedule, bool hot);

/* Have a buffer's data moved into `layout`, by a task if it is in another. `counted` may be NULL.
 */
orr_status orr_reblock(struct orr_layout *layout, orr_graph *counted);

#endif
