/* Graphs: operators recorded once and run many times. */
#ifndef ORRERY_GRAPH_H
#define ORRERY_GRAPH_H

#include <orrery/array.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Operators in program order. A run gives the result of running them one after another; those
 *  that share no written data may run at once. A graph keeps its arrays alive. Use a graph from
 *  one thread at a time. Adding to a graph first waits for its runs.
 *
 *  A refused operator is not added, and marks the graph: running it then returns that first
 *  refusal, so a caller may check once. orr_graph_forgive() removes the mark. */
typedef struct orr_graph orr_graph;

ORR_API orr_status orr_graph_create(orr_context *context, orr_graph **graph);

/** Make the context's live graph, whose operators run once each, as they are added, and which is
 *  only waited for. When the calls fall into a repeating sequence it is recorded and replayed:
 *  calls are then held back until the sequence is complete or departs from its course, or until
 *  anything else in the context is run or acquired. The result is the same either way.
 *  orr_graph_run() sends off what is held back. It takes no explicit edges and cannot be nested.
 *  While a refusal marks it, calls are dropped.
 *  \retval ORR_ESTATE  The context has a live graph already. */
ORR_API orr_status orr_graph_create_live(orr_context *context, orr_graph **graph);

/** Wait for the graph's runs, then give up the caller's hold. NULL is allowed. */
ORR_API void orr_graph_destroy(orr_graph *graph);

/** The number of nodes added. Nodes are numbered from 0, so read before an operator is added,
 *  this is the number that it will get. A nested graph is one node. */
ORR_API int64_t orr_graph_size(const orr_graph *graph);

/** Make node `after` wait for node `before`, beyond what their arrays imply.
 *  \retval ORR_EINVAL  No such node, or `before` was not added before `after`. */
ORR_API orr_status orr_graph_depend(orr_graph *graph, int64_t before, int64_t after);

/** Add all that `child` holds now as one node. Later changes to `child` do not reach `graph`.
 *  \retval ORR_EINVAL  Another context's graph, or one that is marked. */
ORR_API orr_status orr_graph_nest(orr_graph *graph, orr_graph *child);

/** Queue one run and return. Runs that share written data happen in the order queued, across
 *  graphs too. The first runs submit a StarPU task per operator; from then on the graph is hot,
 *  and runs as a few segments, each replayed as a CUDA graph on a GPU.
 *  \retval ORR_ESTATE  An array that the graph needs is acquired.
 *  \retval ORR_ENOMEM  The run would not fit; nothing was queued. */
ORR_API orr_status orr_graph_run(orr_graph *graph);

/** Queue one run after the work now on `stream`, a cudaStream_t of the current device, and before
 *  what is put there next. It returns at once if the graph is launched directly (see direct_launch)
 *  and holds no operator that can fail on its data; otherwise it returns when the run has ended.
 *  Failures are reported by orr_graph_wait(), as ever. */
ORR_API orr_status orr_graph_run_on(orr_graph *graph, void *stream);

/** Move the graph's runs along without waiting, and say whether all have ended. */
ORR_API orr_status orr_graph_test(orr_graph *graph, int *ended);

/** Wait for all of the graph's runs. Returns the first failure among them, and clears it.
 *
 *  When an operator fails, those that depend on it change nothing, and all others complete.
 *  Until the failure is cleared, later runs of this graph, and runs of other graphs that conflict
 *  with it, are dropped; the other graphs' waits return ORR_ECANCELED. After ORR_ENOMEM or
 *  ORR_EDEVICE, all that the run writes is undefined. */
ORR_API orr_status orr_graph_wait(orr_graph *graph);

/** Give up the graph's runs that are queued or in flight, and return at once. Any thread may call
 *  this, even while another waits, but no signal handler. Steps that have begun still end, and on
 *  a GPU so does a CUDA graph that was launched, with its loops. The runs fail with ORR_ECANCELED:
 *  all that they write is undefined, and a solver that they factor has no factor. With no such
 *  runs it does nothing. Across ranks, one rank's call cancels the run on all. */
ORR_API orr_status orr_graph_cancel(orr_graph *graph);

/** orr_graph_run() and then orr_graph_wait(). Knowing that you wait, a hot graph that is short work
 *  for one core runs on this thread, which saves a task's round trip; see direct_launch. */
ORR_API orr_status orr_graph_run_and_wait(orr_graph *graph);

/** The cause of the graph's refusal mark, else of the failure that the last wait returned, else
 *  empty. Valid until the next call on this graph. */
ORR_API const char *orr_graph_message(const orr_graph *graph);

/** Remove the mark of a refused operator, so that the graph runs without it. */
ORR_API void orr_graph_forgive(orr_graph *graph);

/** Totals since the graph was made, unless said otherwise. Read them after a wait. */
typedef enum orr_counter {
    ORR_COUNT_RUNS = 0,            /**< Runs that were started. */
    ORR_COUNT_TASKS = 1,           /**< StarPU tasks that ran operators. */
    ORR_COUNT_CPU_TASKS = 2,       /**< Of those, on CPU workers. */
    ORR_COUNT_CUDA_TASKS = 3,      /**< Of those, on CUDA workers. */
    ORR_COUNT_DIRECT = 4,          /**< Segments run without a task; see direct_launch. */
    ORR_COUNT_CAPTURES = 5,        /**< CUDA graphs captured. */
    ORR_COUNT_REPLAYS = 6,         /**< CUDA graphs launched, direct ones included. */
    ORR_COUNT_PATCHES = 7,         /**< CUDA graphs pointed at moved arrays without a capture. */
    ORR_COUNT_FAILED_CAPTURES = 8, /**< Captures that failed; those passes ran uncaptured. */
    ORR_COUNT_RESUMES = 9,         /**< Runs that stopped and were resumed. */
    ORR_COUNT_REBLOCKS = 10,       /**< Tasks that cut an array into other blocks. */
    ORR_COUNT_LOWERINGS = 11,      /**< Times the operators were expanded into steps. */
    ORR_COUNT_STEPS = 12,          /**< Now: the steps that the operators expand into. */
    ORR_COUNT_SEGMENTS = 13,       /**< Now: the tasks that one run takes, but for helpers. */
    ORR_COUNT_LEFT_OUT = 14        /**< Now: steps of a hot graph that cannot be captured. */
} orr_counter;

ORR_API orr_status orr_graph_count(const orr_graph *graph, orr_counter counter, int64_t *value);

/** An account, a line for each segment, of what it holds, why it ends where it does, and whether
 *  it was captured or why not. Read it after a wait. Valid until the next call on this graph. */
ORR_API orr_status orr_graph_explain(orr_graph *graph, const char **text);

/** Name `index`, counted from 0, among the distinct operators of the graph's nodes, nested ones
 *  included, and then of the steps that its last run expanded them into; NULL past the last. A live
 *  graph holds none. Read it after a wait. Valid until the graph is next changed or run. */
ORR_API const char *orr_graph_operator_name(const orr_graph *graph, int index);

#ifdef __cplusplus
}
#endif
#endif
