#include "graph/announce.h"

#include "graph/execute.h"
#include "runtime/context.h"
#include "runtime/layout.h"
#include "runtime/policies/outlook.h"

/* To capture a node of a CUDA graph and to instantiate it, on an H100. */
static const double CAPTURE_SECONDS = 15e-6;

static unsigned scheduler_of(const struct orr_schedule *schedule)
{
    return schedule->program->graph->context->schedulers[0].id;
}

bool orr_policy_looks_ahead(const struct orr_schedule *schedule)
{
    return orr_outlook_is_wanted(scheduler_of(schedule));
}

static bool add_segment(struct orr_survey *survey, const struct orr_segment *segment)
{
    const struct orr_schedule *schedule = segment->schedule;
    const struct orr_program *program = schedule->program;
    const bool captured = segment->replayable && segment->where & ORR_ON_CUDA;
    bool fine = orr_survey_add_task(
        survey, segment->nsteps == 1 ? orr_step_label(program, segment->steps[0]) : "segment",
        captured ? CAPTURE_SECONDS * segment->nsteps : 0);
    for (uint32_t i = 0; fine && i < segment->noperands; i++) {
        const struct orr_task_operand *operand = &segment->operands[i];
        const struct orr_block *block = &operand->layout->blocks[operand->block];
        fine = orr_survey_add_access(survey, &block->handle, block->bytes, operand->reads,
                                     operand->writes);
        if (fine && operand->layout->buffer->origin == ORR_WRAPPED)
            orr_survey_note_wrapped(survey);
    }
    /* Handles do not show an edge that is explicit, or that passes through a change of blocks. */
    for (uint32_t i = 0; i < segment->nsteps; i++) {
        const struct orr_step *step = &program->steps[segment->steps[i]];
        const struct orr_predecessor *before = orr_predecessors(program, step);
        for (uint32_t p = 0; fine && p < step->npredecessors; p++)
            fine = orr_survey_add_edge(survey, schedule->seats[before[p].step].segment);
    }
    return fine;
}

static void halt(void *program, orr_status status)
{
    orr_halt(program, status);
}

static struct orr_outlook *outlook_of(const struct orr_schedule *schedule)
{
    struct orr_outlook *outlook = orr_outlook_create(
        scheduler_of(schedule), schedule->program->paged, halt, schedule->program);
    bool fine = outlook != NULL;
    for (uint32_t i = 0; fine && i < schedule->nsegments; i++)
        fine = add_segment(orr_outlook_survey(outlook), &schedule->segments[i]);
    if (fine && orr_survey_seal(orr_outlook_survey(outlook)))
        return outlook;
    orr_outlook_destroy(outlook);
    return NULL;
}

orr_status orr_announce_run(struct orr_schedule *schedule, struct starpu_task *const *tasks)
{
    if (!schedule->outlook && !(schedule->outlook = outlook_of(schedule)))
        return orr_fail(ORR_ENOMEM, "no memory to show %u tasks to the policy",
                        schedule->nsegments);
    return orr_outlook_begin_run(schedule->outlook, tasks);
}
