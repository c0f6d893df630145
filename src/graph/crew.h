/* A hot segment that several cores share, since its steps are parallel but too short for a task
 * each. Its task holds the data and leads; the policy places the tasks of its helpers. */
#ifndef ORR_GRAPH_CREW_H
#define ORR_GRAPH_CREW_H

#include "graph/execute.h"

/* For a segment of all its program's steps. NULL for no memory. */
struct orr_crew *orr_crew_create(struct orr_segment *segment, int helpers);

/* NULL is allowed. */
void orr_crew_destroy(struct orr_crew *crew);

/* Like orr_call_steps, from the segment's task. It needs none of the helpers to turn up. */
orr_status orr_crew_lead(struct orr_execution *execution);

#endif
