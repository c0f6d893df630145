/* Looking at graphs and their runs: recordings, drawings and traces. doc/traces.md has the formats.
 *
 * Each file is written whole or not at all, and compressed if its name ends in ".gz". */
#ifndef ORRERY_TRACE_H
#define ORRERY_TRACE_H

#include <orrery/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Name a graph, for recordings, traces and drawings. Its first 255 bytes are used, from
 *  its next run on. Without a name it is called after its first operators. */
ORR_API orr_status orr_graph_set_name(orr_graph *graph, const char *name);

/** Say, in a line for each node, which segments its steps are in, and why each was or was not
 *  captured as a CUDA graph. Waits for its runs. The text is the graph's, until it is next
 *  explained.
 *  \retval ORR_EINVAL  The live graph, which keeps no nodes. */
ORR_API orr_status orr_graph_explain_nodes(orr_graph *graph, const char **text);

/** Draw the graph's steps and dependencies for Graphviz, with a box round each segment of its hot
 *  cut that says whether it was captured. Waits for its runs; it need not have run.
 *  \retval ORR_EINVAL  The live graph, which keeps no nodes: draw its recording instead. */
ORR_API orr_status orr_graph_write_dot(orr_graph *graph, const char *path);

/** Graphs as they were lowered, with sizes and costs but no data. It never changes, and needs no
 *  context. A program that is run with ORRERY_RECORD=FILE leaves one of all its graphs. */
typedef struct orr_recording orr_recording;

/** Record one graph, with the times measured so far. Waits for its runs; it need not have run.
 *  \retval ORR_EINVAL  The live graph: use orr_recording_start(). */
ORR_API orr_status orr_recording_create(orr_graph *graph, orr_recording **recording);

/** Record every graph that runs in the context from now on, solvers' own and the live graph's
 *  included, and time each step that runs on a core. Waits for the context's runs.
 *  \retval ORR_ESTATE  The context is being recorded already. */
ORR_API orr_status orr_recording_start(orr_context *context);

/** Wait for the context's runs, and end that. With a NULL `recording` it is thrown away.
 *  \retval ORR_ESTATE  The context is not being recorded. */
ORR_API orr_status orr_recording_stop(orr_context *context, orr_recording **recording);

/** \retval ORR_EFORMAT  Not a recording, a damaged one, or one of a later version. */
ORR_API orr_status orr_recording_read(const char *path, orr_recording **recording);
ORR_API orr_status orr_recording_write(const orr_recording *recording, const char *path);

/** NULL is allowed. */
ORR_API void orr_recording_destroy(orr_recording *recording);

/** The number of its graphs, which are counted from 0. */
ORR_API int64_t orr_recording_size(const orr_recording *recording);

/** The name of graph `index`, which lasts as long as the recording; NULL if there is no such graph.
 */
ORR_API const char *orr_recording_name(const orr_recording *recording, int64_t index);

/** In place of a graph's number: the one whose runs took the most time. */
#define ORR_MAIN_GRAPH (-1)

/** As orr_graph_write_dot(), for graph `index`. */
ORR_API orr_status orr_recording_write_dot(const orr_recording *recording, int64_t index,
                                           const char *path);

/** Make a stand-in for graph `index`: a node for each step, with the same dependencies, that uses
 *  the same bytes of new buffers and keeps its worker busy for the recorded time. The recording may
 *  be destroyed afterwards.
 *  \retval ORR_ENODEVICE  A step needs a kind of worker that the context lacks. */
ORR_API orr_status orr_stand_in_create(orr_context *context, const orr_recording *recording,
                                       int64_t index, orr_graph **graph);

/** After a wait: whether each step of a stand-in ran once in each run, after its predecessors.
 *  \retval ORR_ESTATE  One did not; the message names it. */
ORR_API orr_status orr_stand_in_verify(orr_graph *graph);

/** What ran where and when, and what was moved. It never changes, and needs no context. */
typedef struct orr_trace orr_trace;

/** Trace all that runs in the context from now on. Waits for the context's runs.
 *  \retval ORR_ESTATE  The context is being traced already. */
ORR_API orr_status orr_trace_start(orr_context *context);

/** Wait for the context's runs, and end that. With a NULL `trace` it is thrown away.
 *  \retval ORR_ESTATE  The context is not being traced.
 *  \retval ORR_ENOMEM  Events were lost for lack of memory; the runs were not affected. */
ORR_API orr_status orr_trace_stop(orr_context *context, orr_trace **trace);

/** In the trace-event JSON that Perfetto and chrome://tracing open. */
ORR_API orr_status orr_trace_write(const orr_trace *trace, const char *path);

/** \retval ORR_EFORMAT  Not a trace of Orrery's, a damaged one, or one of a later version. */
ORR_API orr_status orr_trace_read(const char *path, orr_trace **trace);

/** NULL is allowed. */
ORR_API void orr_trace_destroy(orr_trace *trace);

typedef enum orr_trace_fact {
    ORR_TRACE_RUNS = 0,
    ORR_TRACE_TASKS = 1,
    ORR_TRACE_TRANSFERS = 2,
    ORR_TRACE_TRANSFERRED_BYTES = 3,
    ORR_TRACE_MAKESPAN = 4,      /**< Seconds from the start of the first run to the last end. */
    ORR_TRACE_BUSY = 5,          /**< Seconds in tasks, summed over the workers. */
    ORR_TRACE_CRITICAL_PATH = 6, /**< Seconds in each run's longest chain of tasks, summed. */
    ORR_TRACE_SCHEDULING = 7,    /**< Seconds in the policy; 0 unless time_policy is on. */
    ORR_TRACE_SUBMISSION = 8     /**< Seconds that the callers spent in submitting tasks. */
} orr_trace_fact;

ORR_API orr_status orr_trace_get(const orr_trace *trace, orr_trace_fact fact, double *value);

#ifdef __cplusplus
}
#endif
#endif
