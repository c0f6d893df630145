/* A GPU keeps every block that a task has brought to it, and captures each segment anew. So work
 * that is spread over several GPUs is given its stations once, by a timetable of the hot cut, and
 * all runs keep to them. Only modelled times are used, so that its memory can be foreseen. */
#include "graph/program.h"

#include "graph/cost.h"
#include "runtime/alloc.h"
#include "runtime/bus.h"
#include "runtime/layout.h"
#include "runtime/policies/survey.h"
#include "runtime/policies/timetable.h"

#include <math.h>
#include <stdlib.h>

/* A timetable has a bit for each memory, and the host's is one. */
enum { MOST_GPUS = 31 };

struct use { /* of a resident, by the segment being surveyed */
    bool reads, writes;
};

struct stationer {
    struct orr_program *program;
    struct orr_survey survey;
    uint32_t *segment_of; /* by step */
    struct use *uses;     /* by resident */
    struct orr_slot *slots;
};

static void note_uses(struct stationer *stationer, const struct orr_step *step)
{
    const struct orr_program *program = stationer->program;
    for (size_t at = step->first_span; at < step->first_span + step->nspans; at++) {
        if (program->span_residents[at] == ORR_NONE)
            continue;
        struct use *use = &stationer->uses[program->span_residents[at]];
        use->reads |= program->spans[at].access & ORR_READ && !use->writes;
        use->writes |= (program->spans[at].access & ORR_WRITE) != 0;
    }
}

/* A block is a whole buffer here. Each is added once, which clears its note. */
static bool add_uses(struct stationer *stationer, const struct orr_step *step)
{
    const struct orr_program *program = stationer->program;
    for (size_t at = step->first_span; at < step->first_span + step->nspans; at++) {
        const uint32_t index = program->span_residents[at];
        if (index == ORR_NONE)
            continue;
        const struct use use = stationer->uses[index];
        const struct orr_resident *resident = &program->residents[index];
        stationer->uses[index] = (struct use){0};
        if ((use.reads || use.writes) &&
            !orr_survey_add_access(&stationer->survey, resident, resident->buffer->bytes, use.reads,
                                   use.writes))
            return false;
    }
    return true;
}

static bool add_segment(struct stationer *stationer, uint32_t segment)
{
    const struct orr_program *program = stationer->program;
    const struct orr_cut *cut = &program->hot_cut;
    const uint32_t *first = cut->order + (segment ? cut->ends[segment - 1] : 0),
                   *end = cut->order + cut->ends[segment];
    bool fine = orr_survey_add_task(&stationer->survey, "segment", 0);
    if (!fine)
        return false;
    orr_policy_task *task = &stationer->survey.tasks[segment];
    task->pin = ORR_ANY_WORKER;
    for (int arch = 0; arch < ORR_ARCHS; arch++)
        task->seconds[arch] = orr_task_seconds(arch);
    for (const uint32_t *index = first; fine && index < end; index++) {
        const struct orr_step *step = &program->steps[*index];
        stationer->segment_of[*index] = segment;
        task->pin = step->pin ? step->pin - 1 : task->pin;
        for (int arch = 0; arch < ORR_ARCHS; arch++)
            task->seconds[arch] += step->where & 1 << arch ? step->seconds[arch] : INFINITY;
        note_uses(stationer, step);
        for (uint32_t p = 0; fine && p < step->npredecessors; p++)
            fine = orr_survey_add_edge(
                &stationer->survey, stationer->segment_of[orr_predecessors(program, step)[p].step]);
    }
    for (const uint32_t *index = first; fine && index < end; index++)
        fine = add_uses(stationer, &program->steps[*index]);
    return fine;
}

/* What is only read is where another program's stations leave it. If there is no such program, it
 * has to be brought only once, and counts for nothing. */
static void locate_blocks(struct orr_survey *survey)
{
    for (uint32_t i = 0; i < survey->graph.nblocks; i++) {
        const unsigned station = ((const struct orr_resident *)survey->keys[i])->buffer->station;
        if (station && !survey->blocks[i].written)
            survey->blocks[i].memories = UINT32_C(1) << station;
    }
}

/* The cores count as one worker, the last, so that their number changes nothing. */
static bool make_timetable(struct stationer *stationer)
{
    const struct orr_machine *machine = &stationer->program->machine;
    const int count = machine->workers[ORR_CUDA] + 1;
    orr_policy_worker *workers = orr_calloc((size_t)count, sizeof *workers);
    orr_policy_link *links = orr_calloc((size_t)count * count, sizeof *links);
    bool fine = workers && links;
    for (int from = 0; fine && from < count; from++) {
        if (from > 0)
            workers[from - 1] = (orr_policy_worker){.kind = ORR_WORKER_GPU, .memory = from};
        for (int to = 0; to < count; to++)
            links[from * count + to] =
                from == to ? (orr_policy_link){0, INFINITY}
                           : (orr_policy_link){1e-6 * ORR_LINK_LATENCY,
                                               orr_link_bandwidth(from && to && machine->nvlink)};
    }
    const orr_policy_machine view = {
        .nworkers = count, .nmemories = count, .workers = workers, .links = links};
    fine = fine && orr_timetable_make(&view, &stationer->survey.graph, stationer->slots, false);
    free(workers);
    free(links);
    return fine;
}

/* A segment that would be better on a core, or has none of the spread work, is left to the policy.
 */
static void station_segment(const struct stationer *stationer, uint32_t segment)
{
    struct orr_program *program = stationer->program;
    const struct orr_cut *cut = &program->hot_cut;
    const uint32_t first = segment ? cut->ends[segment - 1] : 0;
    const int worker = stationer->slots[segment].worker;
    unsigned placements = 0;
    for (uint32_t at = first; at < cut->ends[segment]; at++)
        placements |= program->steps[cut->order[at]].placement;
    if (!(placements & ORR_SPREAD) || worker == program->machine.workers[ORR_CUDA])
        return;
    for (uint32_t at = first; at < cut->ends[segment]; at++)
        program->steps[cut->order[at]].station = (uint8_t)(worker + 1);
    const orr_policy_task *task = &stationer->survey.tasks[segment];
    for (uint32_t i = 0; i < task->naccesses; i++) {
        const struct orr_resident *resident = stationer->survey.keys[task->accesses[i].block];
        if (task->accesses[i].writes)
            resident->buffer->station = (uint8_t)(worker + 1);
    }
}

static bool has_spread_work(const struct orr_program *program)
{
    for (size_t i = 0; i < program->nsteps; i++)
        if (program->steps[i].placement & ORR_SPREAD)
            return true;
    return false;
}

bool orr_choose_stations(struct orr_program *program)
{
    const int gpus = program->machine.workers[ORR_CUDA];
    if (gpus < 2 || gpus > MOST_GPUS || !has_spread_work(program))
        return true;
    const uint32_t nsegments = program->hot_cut.nsegments;
    struct stationer stationer = {.program = program,
                                  .segment_of = orr_calloc(program->nsteps, sizeof(uint32_t)),
                                  .uses = orr_calloc(program->nresidents, sizeof(struct use)),
                                  .slots = orr_calloc(nsegments, sizeof(struct orr_slot))};
    bool fine = stationer.segment_of && stationer.uses && stationer.slots;
    for (uint32_t i = 0; fine && i < nsegments; i++)
        fine = add_segment(&stationer, i);
    if ((fine = fine && orr_survey_seal(&stationer.survey))) {
        locate_blocks(&stationer.survey);
        fine = make_timetable(&stationer);
    }
    for (uint32_t i = 0; fine && i < nsegments; i++)
        station_segment(&stationer, i);
    orr_survey_finish(&stationer.survey);
    free(stationer.segment_of);
    free(stationer.uses);
    free(stationer.slots);
    return fine;
}
