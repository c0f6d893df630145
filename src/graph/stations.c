/* A GPU keeps every block that a task has brought to it, and captures each segment anew. So unless
 * a policy is named, work that takes all the GPUs is pinned to stations that every run keeps to.
 *
 * A stretch of ORR_SPREAD steps gets them from a timetable of that stretch alone, with modelled
 * times. So they are the same in every graph that has it, and its memory can be foreseen. */
#include "graph/program.h"

#include "graph/cost.h"
#include "runtime/alloc.h"
#include "runtime/bus.h"
#include "runtime/context.h"
#include "runtime/layout.h"
#include "runtime/policies/survey.h"
#include "runtime/policies/timetable.h"

#include <math.h>
#include <stdlib.h>

/* Of NVLink's rate, what a timetable counts on. In simulation that moves about a quarter fewer
 * bytes, and is as quick. */
static const double NVLINK_SHARE = 0.6;

static struct orr_buffer *buffer_at(const struct orr_program *program, size_t span)
{
    return program->span_residents[span] == ORR_NONE ? NULL : program->spans[span].buffer;
}

/* A buffer has the station of its last writer. */
static void assign(const struct orr_program *program, struct orr_step *step, uint8_t station)
{
    if (step->pin || !(step->where & ORR_ON_CUDA))
        return;
    step->pin = station;
    step->stationed = true;
    for (size_t at = step->first_span; at < step->first_span + step->nspans; at++)
        if (buffer_at(program, at) && program->spans[at].access & ORR_WRITE)
            buffer_at(program, at)->station = station;
}

/* What it updates from run to run does not count, since that would depend on the graph before. */
static uint8_t station_of_largest_input(const struct orr_program *program,
                                        const struct orr_step *step)
{
    uint8_t station = 1;
    size_t most = 0;
    for (size_t at = step->first_span; at < step->first_span + step->nspans; at++) {
        const struct orr_span *span = &program->spans[at];
        if (!buffer_at(program, at) || span->bytes <= most || !span->buffer->station ||
            !(span->access == ORR_READ || (span->access & ORR_READ && span->buffer->temporary)))
            continue;
        most = span->bytes;
        station = span->buffer->station;
    }
    return station;
}

/* A block is a whole buffer here. Those from before the stretch are nowhere, and so cost nothing.
 */
static bool survey_step(struct orr_survey *survey, const struct orr_program *program,
                        uint32_t first, uint32_t index)
{
    const struct orr_step *step = &program->steps[index];
    if (!orr_survey_add_task(survey, step->op->name, 0))
        return false;
    orr_policy_task *task = &survey->tasks[index - first];
    task->pin = step->pin ? step->pin - 1 : ORR_ANY_WORKER;
    for (int arch = 0; arch < ORR_ARCHS; arch++)
        task->seconds[arch] =
            step->where & 1 << arch ? orr_task_seconds(arch) + step->seconds[arch] : INFINITY;
    bool fine = true;
    for (size_t at = step->first_span; fine && at < step->first_span + step->nspans; at++) {
        const struct orr_buffer *buffer = buffer_at(program, at);
        const orr_access access = program->spans[at].access;
        fine = !buffer || orr_survey_add_access(survey, buffer, buffer->bytes, access & ORR_READ,
                                                access & ORR_WRITE);
    }
    const struct orr_predecessor *before = orr_predecessors(program, step);
    for (uint32_t p = 0; fine && p < step->npredecessors; p++)
        fine = before[p].step < first || orr_survey_add_edge(survey, before[p].step - first);
    return fine;
}

static orr_policy_link link_between(const struct orr_machine *machine, int from, int to)
{
    if (from == to)
        return (orr_policy_link){0, INFINITY};
    const bool nvlink = from && to && machine->nvlink;
    return (orr_policy_link){1e-6 * ORR_LINK_LATENCY,
                             (nvlink ? NVLINK_SHARE : 1) * orr_link_bandwidth(nvlink)};
}

/* The cores count as one worker, the last, so that their number changes nothing. */
static bool make_timetable(const struct orr_machine *machine, const orr_policy_graph *graph,
                           struct orr_slot *slots)
{
    const int count = machine->workers[ORR_CUDA] + 1;
    orr_policy_worker *workers = orr_calloc((size_t)count, sizeof *workers);
    orr_policy_link *links = orr_calloc((size_t)count * count, sizeof *links);
    bool fine = workers && links;
    for (int from = 0; fine && from < count; from++) {
        if (from > 0)
            workers[from - 1] = (orr_policy_worker){.kind = ORR_WORKER_GPU, .memory = from};
        for (int to = 0; to < count; to++)
            links[from * count + to] = link_between(machine, from, to);
    }
    const orr_policy_machine view = {
        .nworkers = count, .nmemories = count, .workers = workers, .links = links};
    fine = fine && orr_timetable_make(&view, graph, slots, false);
    free(workers);
    free(links);
    return fine;
}

/* A step that would be better on a core is left to the policy. */
static bool spread(struct orr_program *program, uint32_t first, uint32_t end)
{
    struct orr_survey survey = {0};
    struct orr_slot *slots = orr_calloc(end - first, sizeof *slots);
    bool fine = slots != NULL;
    for (uint32_t i = first; fine && i < end; i++)
        fine = survey_step(&survey, program, first, i);
    fine =
        fine && orr_survey_seal(&survey) && make_timetable(&program->machine, &survey.graph, slots);
    for (uint32_t i = first; fine && i < end; i++)
        if (slots[i - first].worker < program->machine.workers[ORR_CUDA])
            assign(program, &program->steps[i], (uint8_t)(slots[i - first].worker + 1));
    orr_survey_finish(&survey);
    free(slots);
    return fine;
}

bool orr_choose_stations(struct orr_program *program)
{
    /* A timetable has a bit of a word for each memory. */
    enum { MOST_GPUS = 31 };
    const int gpus = program->machine.workers[ORR_CUDA];
    if (gpus < 2 || gpus > MOST_GPUS || program->machine.ranks > 1 ||
        !program->graph->context->stationed)
        return true;
    for (uint32_t first = 0, end; first < program->nsteps; first = end) {
        struct orr_step *step = &program->steps[first];
        end = first + 1;
        if (step->placement & ORR_SPREAD) {
            while (end < program->nsteps && program->steps[end].placement & ORR_SPREAD)
                end++;
            if (!spread(program, first, end))
                return false;
        } else if (step->placement & ORR_NEAR) {
            assign(program, step, station_of_largest_input(program, step));
        }
    }
    return true;
}
