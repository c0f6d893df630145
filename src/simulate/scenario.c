/* A recording's steps become a program again, so that the library's own code cuts them. */
#include "simulate/scenario.h"

#include "graph/cost.h"
#include "graph/priority.h"
#include "graph/program.h"
#include "runtime/alloc.h"
#include "simulate/model.h"

#include <math.h>
#include <stdlib.h>

/* For the cut. The library's knows of loops, which a recording does not show. */
bool orr_step_can_fault(const struct orr_program *program, uint32_t index)
{
    return program->steps[index].op->traits & ORR_FALLIBLE;
}

static orr_status no_memory(void)
{
    return orr_fail(ORR_ENOMEM, "no memory for the tasks of the recording");
}

/* Work for the host alone gets a core even where only GPUs compute. */
static uint8_t places_for(const struct scenario *scenario, const struct orr_recorded_step *step)
{
    const int *workers = scenario->request->machine.workers;
    const bool cuda = step->runs_on[ORR_CUDA] && workers[ORR_CUDA] > 0;
    const bool cpu = step->runs_on[ORR_CPU] && !(cuda && (!workers[ORR_CPU] || scenario->paged));
    return (cpu ? ORR_ON_CPU : 0) | (cuda ? ORR_ON_CUDA : 0);
}

static orr_status restore_step(const struct scenario *scenario, size_t index, struct orr_step *step)
{
    static const struct orr_op ops[2][2] = {
        {{.traits = 0}, {.traits = ORR_FALLIBLE}},
        {{.traits = ORR_GATED}, {.traits = ORR_GATED | ORR_FALLIBLE}}};
    const struct request *request = scenario->request;
    const struct orr_recorded_step *recorded = &request->graph->steps[index];
    if (!places_for(scenario, recorded))
        return orr_fail(ORR_ENODEVICE, "step %zu, %.64s, needs a GPU, and none is simulated", index,
                        recorded->name);
    if (recorded->gpu >= request->machine.workers[ORR_CUDA])
        return orr_fail(ORR_ENODEVICE, "step %zu, %.64s, is pinned to GPU %d, which %s lacks",
                        index, recorded->name, recorded->gpu, request->platform.name);
    *step = (struct orr_step){.op = &ops[recorded->gated][recorded->fallible],
                              .first_predecessor = recorded->first_predecessor,
                              .npredecessors = recorded->npredecessors,
                              .partner = ORR_NONE,
                              .status_bits = recorded->fallible,
                              .pin = (uint8_t)(recorded->gpu + 1),
                              .where = places_for(scenario, recorded),
                              .apart = recorded->apart,
                              .capturable = recorded->capturable};
    for (int arch = 0; arch < ORR_ARCHS; arch++)
        step->seconds[arch] =
            orr_cost_seconds(&request->machine, model_cost(request->graph, recorded), arch);
    return ORR_OK;
}

static orr_status restore_program(const struct scenario *scenario, struct orr_program *program)
{
    const struct orr_recorded_graph *graph = scenario->request->graph;
    program->machine = scenario->request->machine;
    program->nsteps = graph->nsteps;
    program->steps = orr_calloc(graph->nsteps, sizeof *program->steps);
    program->predecessors = orr_calloc(graph->npredecessors, sizeof *program->predecessors);
    orr_status status = program->steps && program->predecessors ? ORR_OK : no_memory();
    for (size_t i = 0; status == ORR_OK && i < graph->npredecessors; i++)
        program->predecessors[i].step = graph->predecessors[i];
    for (size_t i = 0; status == ORR_OK && i < graph->nsteps; i++) {
        status = restore_step(scenario, i, &program->steps[i]);
        program->loops |= graph->steps[i].passes != 1;
    }
    return status;
}

/* Number each step's task, and count the tasks. */
static bool cut(struct scenario *scenario, struct orr_program *program, uint32_t *task_of)
{
    const struct orr_recorded_graph *graph = scenario->request->graph;
    const struct orr_cut *anew = &program->hot_cut;
    for (uint32_t i = 0; i < graph->nsteps; i++)
        task_of[i] = scenario->hot ? graph->steps[i].segment : i;
    scenario->ntasks = (uint32_t)(scenario->hot ? graph->nsegments : graph->nsteps);
    /* A recording does not say whether a crew shares its one segment. */
    if ((scenario->recut || (scenario->hot && scenario->ntasks == 1)) && !orr_cut_segments(program))
        return false;
    if (!scenario->recut)
        return true;
    scenario->ntasks = anew->nsegments;
    for (uint32_t segment = 0, at = 0; segment < anew->nsegments; segment++)
        while (at < anew->ends[segment])
            task_of[anew->order[at++]] = segment;
    return true;
}

static bool seat_step(const struct scenario *scenario, const struct orr_step *step, uint32_t index,
                      const uint32_t *task_of)
{
    const struct orr_recorded_graph *graph = scenario->request->graph;
    const struct orr_recorded_step *recorded = &graph->steps[index];
    struct task *task = &scenario->tasks[task_of[index]];
    task->name = task->steps.count == 0 ? recorded->name : "segment";
    task->captured &= step->capturable;
    const int gpu = recorded->gpu < 0 && scenario->stationed ? recorded->station : recorded->gpu;
    task->gpu = gpu >= 0 ? gpu : task->gpu;
    for (int arch = 0; arch < ORR_ARCHS; arch++) {
        task->runs_on[arch] &= (step->where & 1 << arch) != 0;
        task->seconds[arch] += model_seconds(scenario->request, recorded, arch);
    }
    for (uint32_t p = 0; p < recorded->npredecessors; p++) {
        const uint32_t earlier = task_of[graph->predecessors[recorded->first_predecessor + p]];
        if (earlier != task_of[index] && !orr_list_push(&task->after, earlier))
            return false;
    }
    return orr_list_push(&task->steps, index);
}

/* By the library's model, whatever the tasks take here. */
static orr_status set_priorities(const struct scenario *scenario, const struct orr_program *program)
{
    int *ahead = orr_calloc(program->nsteps, sizeof *ahead);
    if (!ahead)
        return no_memory();
    for (uint32_t i = scenario->ntasks; i-- > 0;) {
        struct task *task = &scenario->tasks[i];
        task->priority = orr_next_priority(program, task->steps.items, task->steps.count, ahead);
    }
    free(ahead);
    return ORR_OK;
}

static double draw_normal(unsigned short state[3])
{
    const double radius = sqrt(-2 * log(1 - erand48(state)));
    return radius * cos(2 * M_PI * erand48(state));
}

static orr_status finish_tasks(struct scenario *scenario)
{
    const struct request *request = scenario->request;
    const uint64_t mixed = (request->seed + 1) * UINT64_C(0x9e3779b97f4a7c15);
    unsigned short state[3] = {mixed >> 16 & 0xffff, mixed >> 32 & 0xffff, mixed >> 48};
    for (uint32_t i = 0; i < scenario->ntasks; i++) {
        struct task *task = &scenario->tasks[i];
        orr_list_make_set(&task->after);
        task->runs_on[ORR_CPU] &= task->gpu < 0;
        if (task->steps.count == 0 || !(task->runs_on[ORR_CPU] || task->runs_on[ORR_CUDA]))
            return orr_fail(ORR_EFORMAT, "no worker can run segment %u of the recording", i);
        scenario->uses_cores |= task->runs_on[ORR_CPU];
        task->error = exp(request->error * draw_normal(state));
        if (!(task->seconds[ORR_CPU] + task->seconds[ORR_CUDA] < 1e9))
            return orr_fail(ORR_EFORMAT, "%.64s would take decades", task->name);
    }
    return ORR_OK;
}

static orr_status make_tasks(struct scenario *scenario, struct orr_program *program)
{
    uint32_t *task_of = orr_malloc(program->nsteps, sizeof *task_of);
    bool fine = task_of && cut(scenario, program, task_of) &&
                (scenario->tasks = orr_malloc(scenario->ntasks, sizeof *scenario->tasks));
    for (uint32_t i = 0; fine && i < scenario->ntasks; i++)
        scenario->tasks[i] =
            (struct task){.runs_on = {true, true}, .captured = scenario->hot, .gpu = -1};
    for (uint32_t i = 0; fine && i < program->nsteps; i++)
        fine = seat_step(scenario, &program->steps[i], i, task_of);
    free(task_of);
    if (fine && program->hot_cut.helpers > 0)
        scenario->tasks->seconds[ORR_CPU] /= program->hot_cut.speed_up;
    const orr_status status = fine ? finish_tasks(scenario) : no_memory();
    return status == ORR_OK ? set_priorities(scenario, program) : status;
}

static bool fits_each_device(const struct request *request)
{
    double bytes = 0;
    for (size_t i = 0; i < request->graph->nbuffers; i++)
        bytes += (double)request->graph->buffers[i].bytes;
    return bytes <= (double)request->machine.memory_limit;
}

/* Beside GPUs, the number of cores matters only to the cut of the host's own work. */
static bool cuts_alike(const struct orr_machine *a, const struct orr_machine *b)
{
    return a->workers[ORR_CUDA] == b->workers[ORR_CUDA] &&
           orr_machine_width(a) == orr_machine_width(b);
}

orr_status scenario_create(const struct request *request, struct scenario *scenario)
{
    *scenario = (struct scenario){.request = request, .paged = !fits_each_device(request)};
    scenario->uses_cores = request->machine.workers[ORR_CPU] > 0;
    scenario->hot = !request->eager && !scenario->paged;
    scenario->recut = scenario->hot && !cuts_alike(&request->machine, &request->graph->machine);
    scenario->stationed =
        request->stationed && cuts_alike(&request->machine, &request->graph->machine);
    if (request->graph->machine.ranks > 1)
        return orr_fail(ORR_EUNSUPPORTED,
                        "the recording is of one rank of %d, and ranks are not "
                        "simulated",
                        request->graph->machine.ranks);
    struct orr_program program = {0};
    orr_status status = restore_program(scenario, &program);
    if (status == ORR_OK)
        status = make_tasks(scenario, &program);
    free(program.steps);
    free(program.predecessors);
    free(program.hot_cut.order);
    free(program.hot_cut.ends);
    free((void *)program.hot_cut.reasons);
    return status == ORR_OK && !scenario_bind(scenario) ? no_memory() : status;
}
