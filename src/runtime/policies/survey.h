/* A survey: the tasks of a graph, their blocks and their edges, in the form that a policy reads. */
#ifndef ORR_RUNTIME_POLICIES_SURVEY_H
#define ORR_RUNTIME_POLICIES_SURVEY_H

#include <orrery/policy.h>

/* All zero is an empty one. Its owner fills in the tasks' times and where the blocks are. */
struct orr_survey {
    orr_policy_graph graph;
    orr_policy_task *tasks;
    orr_policy_block *blocks;
    const void **keys; /* by block */

    orr_policy_access *accesses;
    orr_policy_edge *edges;
    struct orr_claim *claims;
    struct orr_arc *arcs;
    size_t naccesses, narcs, task_capacity, access_capacity, claim_capacity, arc_capacity;
};

/* Append a task, in the order of submission; and give the last task one more block, or an earlier
 * task to follow. Edges through blocks are found without being added. A block is known by the
 * address `key`. `name` must outlive the survey. False is for no memory. */
bool orr_survey_add_task(struct orr_survey *survey, const char *name, double capture_seconds);
bool orr_survey_add_access(struct orr_survey *survey, const void *key, size_t bytes, bool reads,
                           bool writes);
bool orr_survey_add_edge(struct orr_survey *survey, uint32_t earlier);

/* The block of the last access is the caller's memory. */
void orr_survey_note_wrapped(struct orr_survey *survey);

/* After the last of those. On failure the survey can only be finished. */
bool orr_survey_seal(struct orr_survey *survey);

void orr_survey_finish(struct orr_survey *survey);

#endif
