/* The inside of orr_recording, field for field as in doc/traces.md. It needs no StarPU.
 *
 * In one that was read, every index is in range, every access lies within its buffer, every number
 * is finite and not negative, and steps and segments follow only earlier ones. */
#ifndef ORR_TRACE_RECORDING_H
#define ORR_TRACE_RECORDING_H

#include "runtime/machine.h"
#include "trace/names.h"

#include <orrery/trace.h>

#define ORR_RECORDING_FORMAT "orrery-recording"
enum { ORR_RECORDING_VERSION = 1 };

/* Where a buffer's content is before the first run. */
enum orr_home { ORR_HOME_NONE, ORR_HOME_HOST, ORR_HOME_GPU };

struct orr_recorded_buffer {
    size_t bytes;
    enum orr_home home;
    bool wrapped;   /* the caller's memory, which goes home at each wait */
    bool temporary; /* its content never outlives a run */
    bool arena;     /* temporaries of one hot segment, which nothing else sees */
    bool divisible; /* worth cutting into blocks */
};

struct orr_recorded_access {
    uint32_t buffer;
    orr_access access;
    size_t offset, bytes;
};

struct orr_recorded_step {
    const char *op, *name;
    int64_t node; /* as the caller counts them; -1 for none */
    bool runs_on[ORR_ARCHS];
    int gpu;     /* the index of the GPU that it must have, or -1 */
    int station; /* likewise, of the one that it keeps to unless a policy is named */
    bool apart, capturable, gated, fallible;
    double flops, bytes, depth;
    double modelled[ORR_ARCHS], measured[ORR_ARCHS]; /* seconds for one pass; 0 if unknown */
    double passes;                                   /* in a run, on average */
    int priority;
    uint32_t segment;
    size_t first_access, first_predecessor; /* places in the graph's pools */
    uint32_t naccesses, npredecessors;      /* the latter ascend, and include those by data */
};

struct orr_recorded_segment {
    const char *reason;  /* why it is not part of an earlier one */
    const char *capture; /* what became of its capture */
    bool captured;
    double measured[ORR_ARCHS];
    int priority;
};

struct orr_recorded_graph {
    const char *name;
    int64_t runs;
    struct orr_machine machine; /* that it was lowered for */
    const char *description;    /* of that machine */
    struct orr_recorded_buffer *buffers;
    struct orr_recorded_step *steps;
    struct orr_recorded_segment *segments;
    struct orr_recorded_access *accesses;
    uint32_t *predecessors;
    size_t nbuffers, nsteps, nsegments, naccesses, npredecessors;
};

struct orr_recording {
    struct orr_recorded_graph *graphs;
    size_t ngraphs, graph_capacity;
    struct orr_names names; /* owns all the texts */
};

/* The format's words, each list ending with NULL: for a home, an access less 1, and where a step
 * can run (anywhere, or 1 + its only kind of worker). */
extern const char *const orr_home_words[], *const orr_access_words[], *const orr_where_words[];

/* Graph `index`, which may be ORR_MAIN_GRAPH. */
orr_status orr_recording_graph(const orr_recording *recording, int64_t index,
                               const struct orr_recorded_graph **graph);

/* A step's time in one run on a kind of worker: measured, or else modelled; 0 if neither is known.
 */
static inline double orr_recorded_seconds(const struct orr_recorded_step *step, enum orr_arch arch)
{
    return step->passes * (step->measured[arch] > 0 ? step->measured[arch] : step->modelled[arch]);
}

/* The same on the kind that it was planned for: a GPU, if it can run on one that was there. */
double orr_planned_seconds(const struct orr_recorded_graph *graph,
                           const struct orr_recorded_step *step);

/* Append an empty graph; NULL for no memory. A recording begins as zeros from orr_calloc. */
struct orr_recorded_graph *orr_recording_add_graph(orr_recording *recording);

/* Make `to`, which is empty or another graph of `recording`, a copy of `from`. Returns false for no
 * memory, and then leaves it as it was. */
bool orr_recording_copy_graph(orr_recording *recording, const struct orr_recorded_graph *from,
                              struct orr_recorded_graph *to);

#endif
