/* The memory of a paged run.
 *
 * Each step is a task, and tasks are admitted in order, as long as the load of those in flight
 * fits on each device. Whatever else a device holds can then be evicted, so no task waits for ever.
 * A temporary, or a step's workspace, exists only from its first task to its last. All of these
 * need the context's lock. */
#ifndef ORR_GRAPH_PAGER_H
#define ORR_GRAPH_PAGER_H

#include "graph/schedule.h"

struct orr_pager;

/* ORR_ENOMEM, with the bytes needed, if even one task at a time would not fit. */
orr_status orr_pager_create(struct orr_schedule *schedule, struct orr_pager **out);
void orr_pager_destroy(struct orr_pager *pager); /* NULL is allowed */

/* Whether the next segment may be submitted now. If so, its workspace is a block. */
bool orr_pager_admit(struct orr_pager *pager, uint32_t segment);

/* A segment has ended. */
void orr_pager_retire(struct orr_pager *pager, uint32_t segment);

#endif
