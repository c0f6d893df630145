#include "graph/schedule.h"

#include "graph/crew.h"
#include "graph/priority.h"
#include "runtime/alloc.h"
#include "runtime/layout.h"
#include "runtime/policies/outlook.h"

#include <stdlib.h>
#include <string.h>

/* Seat a segment's steps, whose predecessors in other segments are already seated. */
static bool seat_steps(struct orr_schedule *schedule, uint32_t index)
{
    const struct orr_program *program = schedule->program;
    struct orr_segment *segment = &schedule->segments[index];
    int bits = 0;
    for (uint32_t i = 0; i < segment->nsteps; i++) {
        const struct orr_step *step = &program->steps[segment->steps[i]];
        const struct orr_predecessor *before = orr_predecessors(program, step);
        struct orr_seat *seat = &schedule->seats[segment->steps[i]];
        const bool gated = step->op->traits & ORR_FALLIBLE && step->where & ORR_ON_CUDA;
        *seat = (struct orr_seat){.segment = index, .bit = gated ? bits++ : -1};
        for (uint32_t p = 0; p < step->npredecessors; p++) {
            const struct orr_seat *earlier = &schedule->seats[before[p].step];
            if (earlier->segment == index)
                seat->mask |= earlier->mask | (earlier->bit < 0 ? 0 : UINT64_C(1) << earlier->bit);
            else if (!before[p].by_data && !orr_list_push(&segment->after, earlier->segment))
                return false;
        }
        segment->where &= step->where;
        segment->pin = step->pin ? step->pin : segment->pin;
        segment->replayable &= step->capturable;
        segment->flops += step->flops;
        for (int arch = 0; arch < ORR_ARCHS; arch++)
            segment->modelled[arch] += step->seconds[arch];
    }
    orr_list_make_set(&segment->after);
    segment->status_word = bits > 0 ? schedule->nstatus_words++ : ORR_NONE;
    return true;
}

static bool set_priorities(struct orr_schedule *schedule)
{
    int *ahead = orr_calloc(schedule->program->nsteps, sizeof *ahead);
    if (!ahead)
        return false;
    for (uint32_t i = schedule->nsegments; i-- > 0;) {
        struct orr_segment *segment = &schedule->segments[i];
        segment->priority =
            orr_next_priority(schedule->program, segment->steps, segment->nsteps, ahead);
    }
    free(ahead);
    return true;
}

static bool fill_schedule(struct orr_schedule *schedule, const struct orr_cut *cut)
{
    const size_t nsteps = schedule->program->nsteps;
    const uint32_t nsegments = cut ? cut->nsegments : (uint32_t)nsteps;
    schedule->segments = orr_calloc(nsegments, sizeof *schedule->segments);
    schedule->order = orr_malloc(nsteps, sizeof *schedule->order);
    schedule->seats = orr_calloc(nsteps, sizeof *schedule->seats);
    if (!schedule->segments || !schedule->order || !schedule->seats)
        return false;
    schedule->nsegments = nsegments;
    for (uint32_t i = 0; i < nsteps; i++)
        schedule->order[i] = cut ? cut->order[i] : i;
    for (uint32_t i = 0, first = 0; i < nsegments; i++) {
        const uint32_t end = cut ? cut->ends[i] : i + 1;
        schedule->segments[i] = (struct orr_segment){.schedule = schedule,
                                                     .steps = schedule->order + first,
                                                     .nsteps = end - first,
                                                     .where = ORR_ON_CPU | ORR_ON_CUDA,
                                                     .replayable = cut != NULL,
                                                     .last_gpu = -1};
        if (!seat_steps(schedule, i))
            return false;
        first = end;
    }
    if (cut && cut->helpers > 0) {
        schedule->segments->modelled[ORR_CPU] /= cut->speed_up;
        if (!(schedule->segments->crew = orr_crew_create(schedule->segments, cut->helpers)))
            return false;
    }
    /* On cores alone there is nowhere else, and its worker would seem busy long after. */
    if (nsegments == 1 && schedule->program->machine.workers[ORR_CUDA] > 0)
        schedule->segments->settles = cut != NULL;
    return set_priorities(schedule) && orr_bind_blocks(schedule, cut != NULL) &&
           orr_equip(schedule);
}

orr_status orr_schedule_create(struct orr_program *program, const struct orr_cut *cut,
                               struct orr_schedule **out)
{
    struct orr_schedule *schedule = *out = orr_calloc(1, sizeof *schedule);
    if (schedule) {
        schedule->program = program;
        if (fill_schedule(schedule, cut))
            return ORR_OK;
    }
    orr_schedule_destroy(schedule);
    *out = NULL;
    return orr_fail(ORR_ENOMEM, "no memory to schedule a graph of %zu steps", program->nsteps);
}

void orr_schedule_destroy(struct orr_schedule *schedule)
{
    if (!schedule)
        return;
    orr_cuda_release_schedule(schedule);
    orr_outlook_destroy(schedule->outlook);
    for (uint32_t i = 0; i < schedule->nsegments; i++) {
        orr_crew_destroy(schedule->segments[i].crew);
        free(schedule->segments[i].operands);
        free(schedule->segments[i].after.items);
    }
    for (size_t i = 0; i < schedule->nlayouts; i++)
        orr_layout_release(schedule->layouts[i]);
    free((void *)schedule->layouts);
    free(schedule->segments);
    free(schedule->order);
    free(schedule->seats);
    free(schedule->bindings);
    free(schedule->held);
    free(schedule);
}
