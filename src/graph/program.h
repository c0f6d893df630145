/* A lowered graph: its steps and their dependencies, and two ways to run them as tasks. */
#ifndef ORR_GRAPH_PROGRAM_H
#define ORR_GRAPH_PROGRAM_H

#include "graph/graph.h"

#include <stdalign.h>

#define ORR_NONE UINT32_MAX

/* Masks of enum orr_arch. */
enum { ORR_ON_CPU = 1 << ORR_CPU, ORR_ON_CUDA = 1 << ORR_CUDA };

struct orr_predecessor {
    uint32_t step;
    bool by_data; /* StarPU infers it from the handles */
};

struct orr_prepared {
    void *state;
    size_t workspace_bytes;
    bool ready;
};

/* A step is lost when it is, or follows, one whose fault was reported. */
enum orr_outcome { ORR_DONE, ORR_FAULTED, ORR_SKIPPED, ORR_LOST };

struct orr_step {
    const struct orr_op *op;
    size_t params, first_span, first_predecessor; /* places in the program's pools */
    size_t params_bytes;
    uint32_t nspans, npredecessors;
    uint32_t node;
    int rank;         /* or ORR_ALL_RANKS */
    uint32_t origin;  /* in a rank's share: its index in the whole, or ORR_NONE */
    uint32_t partner; /* of either test of a fused range, the other; else ORR_NONE */
    /* The first step of a fused range has these three for the whole of it. */
    uint32_t status_bits; /* how many of the status word's it needs */
    uint8_t pin;          /* 1 + the runtime's index of the GPU that it must have, or 0 */
    uint8_t where;

    bool stationed; /* its pin is the library's choice */
    bool apart, capturable;
    bool guarded;   /* it cannot test the gate, and follows a fallible step of a fused body */
    bool skippable; /* a fault in an earlier node may keep it from running */
    bool doubtful;  /* so may one in its own */
    unsigned placement;
    struct orr_cost cost;
    double flops, seconds[ORR_ARCHS];
    struct orr_prepared *prepared; /* for the CPU and then each GPU; NULL without prepare */

    /* Of the run that has stopped, if one has. */
    enum orr_outcome outcome;
    uint64_t fault;
};

/* A buffer that the steps use. */
struct orr_resident {
    struct orr_buffer *buffer;
    bool temporary;
    bool arena;     /* temporaries of one hot segment, which nothing else sees */
    bool divisible; /* worth cutting into blocks */
    bool partial;   /* some step uses only part of it */
};

/* The order in which steps run, and where each segment ends in it. */
struct orr_cut {
    uint32_t *order, *ends;
    const char **reasons; /* why each segment is not part of an earlier one */
    uint32_t nsegments;
    int helpers;     /* that share its one segment, by which that gains `speed_up`; see crew.h */
    double speed_up; /* by the model */
};

struct orr_program {
    orr_graph *graph;
    struct orr_machine machine;
    long epoch;     /* the graph's at lowering */
    bool exclusive; /* StarPU's handles are not enough to order its runs among others */
    bool fallible, loops;
    bool paged; /* see budget.h */

    struct orr_step *steps;
    size_t nsteps;
    char *params;
    struct orr_span *spans;
    size_t nspans;
    uint32_t *span_residents; /* ORR_NONE for an empty span */
    struct orr_predecessor *predecessors;
    struct orr_resident *residents;
    size_t nresidents, resident_capacity;
    struct orr_cut hot_cut;

    /* Of a rank's share; see spread.h. */
    struct orr_program *whole;
    uint64_t signature; /* of the whole, which must be the same on every rank */
    uint64_t *faults;   /* room for one for each step of the whole */

    /* Only a program that runs has these. */
    struct orr_schedule *eager, *hot;
    struct orr_allocation *workspaces;  /* by StarPU worker */
    struct orr_program *next_remainder; /* what is left of its runs where they stop, latest first */
    bool *wanted;                       /* of a remainder: its nodes */
    atomic_bool stopped;                /* a step has faulted */
    atomic_bool halted;                 /* the machine has failed, as `error` says */
    struct orr_failure error;
    struct orr_observed *observed; /* its times, while it is recorded */

    /* The budget's. */
    struct orr_program *next_enrolled, **link;
    bool rehearsed;        /* its steps are prepared, so their workspace is known */
    size_t resident_bytes; /* of temporaries and workspace on a device, when it is not paged */
    long fitted_at;        /* 1 + the context's paged runs when it was last looked at */
};

/* Lower the graph's nodes, or those marked in `wanted`, for a machine. It needs no device. */
orr_status orr_lower(orr_graph *graph, const struct orr_machine *machine, const bool *wanted,
                     bool paged, struct orr_program **out);

/* Needs the context's lock. */
void orr_program_destroy(struct orr_program *program);

/* Give up the buffers of one that will never run again. Needs the context's lock. */
void orr_program_hollow(struct orr_program *program);

/* The sizes of a program's pools, while it is built. */
struct orr_pools {
    size_t step_capacity, params_bytes, params_capacity;
    size_t span_capacity, span_resident_capacity;
    size_t npredecessors, predecessor_capacity;
};

/* Append a step, whose places in the pools are set here; and give the last step one more span or
 * predecessor. Each returns false for no memory. */
bool orr_program_add_step(struct orr_program *program, struct orr_pools *pools,
                          const struct orr_step *step, const void *params, size_t params_bytes);
bool orr_program_add_span(struct orr_program *program, struct orr_pools *pools,
                          struct orr_span span, uint32_t resident);
bool orr_program_add_predecessor(struct orr_program *program, struct orr_pools *pools,
                                 struct orr_predecessor predecessor);

/* Add a buffer to the residents, taking over a reference; ORR_NONE for no memory. */
uint32_t orr_program_add_resident(struct orr_program *program, struct orr_buffer *buffer,
                                  bool temporary);

/* A number that grows whenever the graph needs lowering again. */
long orr_graph_epoch(const orr_graph *graph);

/* Whether the machine has a worker for this work. */
orr_status orr_check_placement(const struct orr_machine *machine, const struct orr_work *work);

static inline size_t orr_params_aligned(size_t bytes)
{
    return (bytes + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
}

static inline const struct orr_predecessor *orr_predecessors(const struct orr_program *program,
                                                             const struct orr_step *step)
{
    return program->predecessors + step->first_predecessor;
}

/* What a step is planned for: a GPU if it can run on one. */
static inline enum orr_arch orr_step_arch(const struct orr_step *step)
{
    return step->where & ORR_ON_CUDA ? ORR_CUDA : ORR_CPU;
}

static inline double orr_step_seconds(const struct orr_step *step)
{
    return step->seconds[orr_step_arch(step)];
}

static inline const char *orr_step_label(const struct orr_program *program, uint32_t step)
{
    return orr_label(program->steps[step].op, program->params + program->steps[step].params);
}

static inline bool orr_pins_agree(uint8_t a, uint8_t b)
{
    return !a || !b || a == b;
}

/* The steps that follow step i are all[first[i]] to all[first[i + 1] - 1]. */
struct orr_successors {
    size_t *first;
    uint32_t *all;
};

/* False for no memory. Either way both arrays are to be freed. */
bool orr_list_successors(const struct orr_program *program, struct orr_successors *successors);

/* Why a step shares no segment, or NULL if it may. */
const char *orr_why_alone(const struct orr_step *step);

/* Whether it can in a hot run, where the tests of a fused branch do not. */
bool orr_step_can_fault(const struct orr_program *program, uint32_t index);

/* The passes that follow expansion, in this order. Each returns false for no memory. */
bool orr_choose_stations(struct orr_program *program);
bool orr_share_temporaries(struct orr_program *program);
bool orr_fuse_ranges(struct orr_program *program);
bool orr_cut_segments(struct orr_program *program);
bool orr_gather_arenas(struct orr_program *program);

#endif
