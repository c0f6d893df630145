/* The operator descriptor, and all that an operator needs of the graph layer.
 *
 * A graph stores nodes: logical operators. Lowering expands each into steps, for the workers
 * present. A step runs as a StarPU task of its own, or with others in a segment. */
#ifndef ORR_GRAPH_OP_H
#define ORR_GRAPH_OP_H

#include "kernels/launch.h"
#include "runtime/array.h"
#include "runtime/machine.h"
#include "runtime/status.h"

#include <orrery/graph.h>

struct orr_op;
struct orr_listener;
struct orr_lowering;

/* A node or a step. The graph layer copies `params` and `spans`, and keeps the buffers alive. */
struct orr_work {
    const struct orr_op *op;
    const void *params;
    size_t params_bytes;
    const struct orr_span *spans;
    int nspans;
    unsigned placement; /* ORR_APART and the like */
};

enum {
    ORR_APART = 1, /* always a task of its own, for the policy to place */
    ORR_ONLY_CPU = 2,
    ORR_ONLY_CUDA = 4,
    ORR_HOST_WORK = 8, /* it may have a CPU worker even in a context that computes on GPUs alone */
    ORR_NEVER_CAPTURED = 16,
    /* On several GPUs; see stations.c. */
    ORR_SPREAD = 32, /* with the steps around it that say so too, it is spread over them all */
    ORR_NEAR = 64,   /* otherwise, it goes where its largest input was made */
};

/* A placement: on the CUDA device of that number. */
#define ORR_ON_DEVICE(device) ((unsigned)((device) + 1) << 8)

enum orr_progress { ORR_NOT_STARTED, ORR_STARTED, ORR_COMPLETE };

/* A step takes about max(flops / rate, bytes / bandwidth), plus a latency for each of `depth`
 * dependent stages on a GPU. Measured times replace the estimate once there are some. */
struct orr_cost {
    double flops, bytes, depth;
    double seconds[ORR_ARCHS]; /* where it is not 0, a known time that stands in for all that */
};

/* What an implementation is given. */
struct orr_call {
    const void *params;
    void *const *data;           /* the first byte of each span, on this device; NULL in prepare */
    void *workspace;             /* as many bytes as asked for, of undefined content */
    void *state;                 /* from prepare, for this step on this device */
    struct orr_launch *launch;   /* CUDA only: the stream, the gate and the GPU */
    uint64_t fault;              /* CPU only: a fallible step sets it, with orr_call_fail */
    enum orr_progress *progress; /* of an external step, which sets it once it is complete */
    const struct orr_listener *listener; /* of the test of a loop or branch */
};

static inline void orr_call_fail(struct orr_call *call, uint64_t fault)
{
    if (!call->fault || fault < call->fault)
        call->fault = fault;
}

enum {
    /* cuda() only enqueues: no allocation and no wait on the host. */
    ORR_CAPTURABLE = 1,
    /* Its kernels test the gate. Otherwise a segment ends between a fallible step and this. */
    ORR_GATED = 2,
    /* cuda() enqueues through kernels/launch.h alone, and which launches it makes does not depend
     * on the addresses, so a captured graph follows moved arrays without a new capture. */
    ORR_PATCHABLE = 4,
    /* It may raise a fault. Its node must then be safe to run again from the start. */
    ORR_FALLIBLE = 8,
    /* It calls the caller's code, which may defeat a capture, or have effects beyond its spans. */
    ORR_FOREIGN = 16,
    /* cpu() is called on the caller's thread, again and again until it is complete. */
    ORR_EXTERNAL = 32,
    ORR_OWN_KERNELS = ORR_CAPTURABLE | ORR_GATED | ORR_PATCHABLE,
};

struct orr_op {
    const char *name;
    unsigned traits;

    /* Optional. A better name for work with these parameters. */
    const char *(*label)(const void *params);

    /* Of a node. Emits its steps; NULL makes the node its own single step. It touches no data and
     * no device. Among the steps' buffers, those that other nodes use must be named by the node,
     * or stood for by a token that it names. */
    orr_status (*expand)(struct orr_lowering *lowering, const struct orr_work *node);

    /* Of a node, one of whose steps raised `fault`. Runs while nothing else uses the node's
     * buffers, never on a worker, and must not run, wait for or acquire anything. Returns
     * orr_fail(...) to report it, or ORR_OK, perhaps after orr_buffer_replan, to have the node
     * lowered and run again and the run resumed. */
    orr_status (*recover)(const struct orr_work *node, uint64_t fault);

    /* Optional, of a node. A run was cut short at no step in particular, so any of the node's steps
     * may have been left out. `retrying` is whether some node had asked for a retry. It cannot
     * fail, and must not run, wait for or acquire anything. */
    void (*abandon)(const struct orr_work *node, bool retrying);

    /* The rest are of a step. */
    struct orr_cost (*cost)(const struct orr_work *step);

    /* Optional. Called once for each device before the step first runs there, outside any
     * capture. Sets call->state, and the bytes of workspace that the step needs there. */
    orr_status (*prepare)(struct orr_call *call, enum orr_arch arch, size_t *workspace_bytes);
    void (*release)(void *state, enum orr_arch arch);

    /* Optional. Roughly the workspace that `prepare` would ask for on a GPU that is not here. */
    size_t (*foresee)(const void *params);

    /* cpu() uses one thread, BLAS included. cuda() returns once its work is enqueued; errors in
     * call->launch are seen without being returned. Return orr_fail(...) for a failure of the
     * machine, and raise a fault for one of the data. */
    orr_status (*cpu)(struct orr_call *call);
    orr_status (*cuda)(struct orr_call *call);
};

static inline const char *orr_label(const struct orr_op *op, const void *params)
{
    return op->label ? op->label(params) : op->name;
}

/* For descriptors: a CUDA implementation, in a build that has CUDA. */
#ifdef ORR_HAVE_CUDA
#define ORR_IF_CUDA(function) function
#else
#define ORR_IF_CUDA(function) NULL
#endif

/* Recording. Both take a NULL graph, and on failure mark the graph and return the status. */

orr_status orr_graph_add(orr_graph *graph, const struct orr_work *node);

/* Refuse operator `name` for the cause in this thread's message. */
orr_status orr_graph_refuse(orr_graph *graph, const char *name, orr_status status);

/* NULL for a NULL graph. */
orr_context *orr_graph_context(const orr_graph *graph);

/* Lowering. The first failure sticks and is reported after expand, so these need no checks. */

const struct orr_machine *orr_lowering_machine(const struct orr_lowering *lowering);

/* Steps are emitted in an order in which they could run one after another; their dependencies
 * follow from their spans. Those that nothing orders may run at once. */
void orr_emit(struct orr_lowering *lowering, const struct orr_work *step);

/* Put the node's steps on one rank from now on, or on ORR_ALL_RANKS, and return where they went
 * before. They are sent what they read. Steps that every rank runs must get the same results. */
int orr_emit_on(struct orr_lowering *lowering, int rank);

/* A buffer for the steps of the present node alone, of undefined content at each run. Temporaries
 * share memory where dependencies already keep their lifetimes apart. Steps that use parts of one
 * are ordered as if they used it all. */
struct orr_buffer *orr_temporary(struct orr_lowering *lowering, size_t bytes);

/* How many steps to cut work of this cost into: at most one for each worker and `most` in all,
 * and none so small that a task's overhead would show. */
int orr_slices(const struct orr_lowering *lowering, struct orr_cost cost, int64_t most);

#endif
