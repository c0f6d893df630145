/* Turning one run of a schedule into StarPU tasks. All but the last need the context's lock. */
#ifndef ORR_GRAPH_SUBMIT_H
#define ORR_GRAPH_SUBMIT_H

#include "graph/schedule.h"

/* All that can fail is done here, and nothing is submitted yet. */
orr_status orr_submission_create(struct orr_schedule *schedule, struct orr_submission **out);

/* Queue it, which takes it over. The tasks of a paged run are submitted as there is room, and
 * meanwhile it is the graph's `submission`. */
void orr_submission_start(struct orr_submission *submission);

/* Free what the tasks that have ended no longer need, and submit those that now fit. */
void orr_submission_advance(struct orr_submission *submission);

/* Before it has started, or once all have ended. NULL is allowed. */
void orr_submission_destroy(struct orr_submission *submission);

/* From a task of a graph's: submit one more, which the run then waits for too. */
orr_status orr_submit_within_run(orr_graph *graph, struct starpu_task *task);

#endif
