/* A program's tasks in the order in which they become ready, for one who says when each ends. */
#ifndef ORR_GRAPH_FRONTIER_H
#define ORR_GRAPH_FRONTIER_H

#include "graph/program.h"

struct orr_ready_task {
    const uint32_t *steps;
    uint32_t nsteps;
    uint32_t waiting; /* edges from tasks that have not ended */
    double ready;
};

struct orr_frontier {
    const struct orr_program *program;
    struct orr_successors successors;
    uint32_t *singles, *task_of; /* by step: itself, and its task */
    struct orr_ready_task *tasks;
    uint32_t *open, nopen; /* the tasks that wait for nothing */
};

/* False for no memory. Either way it is to be finished, as may one that is all zero. */
bool orr_frontier_start(struct orr_frontier *frontier, const struct orr_program *program);
void orr_frontier_finish(struct orr_frontier *frontier);

/* Begin a run of the segments of `cut`, or with NULL, of a task for each step. */
void orr_frontier_begin_run(struct orr_frontier *frontier, const struct orr_cut *cut);

/* The task that is ready first, or NULL at the end of the run. End it before taking the next. */
const struct orr_ready_task *orr_frontier_take(struct orr_frontier *frontier);
void orr_frontier_end(struct orr_frontier *frontier, const struct orr_ready_task *task, double at);

#endif
