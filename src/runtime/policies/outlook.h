/* An outlook: a whole graph of tasks, as a plug-in is shown it ahead of each run. */
#ifndef ORR_RUNTIME_POLICIES_OUTLOOK_H
#define ORR_RUNTIME_POLICIES_OUTLOOK_H

#include "runtime/policies/survey.h"

#include <orrery/status.h>
#include <starpu.h>

struct orr_outlook;

/* Told, on a worker's thread and with that thread's message, that the policy broke its contract. */
typedef void orr_blame_function(void *owner, orr_status status);

/* Whether the policy of a scheduling context looks at outlooks. */
bool orr_outlook_is_wanted(unsigned scheduler);

/* A `paged` graph does not fit whole on each device. NULL for no memory. */
struct orr_outlook *orr_outlook_create(unsigned scheduler, bool paged, orr_blame_function *blame,
                                       void *owner);

/* No run may be in flight. NULL is allowed. */
void orr_outlook_destroy(struct orr_outlook *outlook);

/* To be filled and sealed before the first run. A block's key is the address of its handle. */
struct orr_survey *orr_outlook_survey(struct orr_outlook *outlook);

/* Show the policy a run's tasks, one for each of the outlook's, before any is submitted. Their
 * models, `where`, priorities and pins are read, and their handles are not. One may be NULL, or for
 * another scheduling context. One thread at a time may do this. */
orr_status orr_outlook_begin_run(struct orr_outlook *outlook, struct starpu_task *const *tasks);

/* For any task that will not run after all. */
void orr_outlook_withdraw(struct starpu_task *task);

#endif
