#include "graph/observers/describe.h"

#include "graph/captions.h"
#include "graph/hazards.h"
#include "graph/priority.h"
#include "runtime/alloc.h"
#include "runtime/context.h"
#include "runtime/layout.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct describing {
    const struct orr_program *program;
    struct orr_recorded_graph *graph;
    struct orr_names *names;
    uint32_t *segments; /* by step */
    uint32_t *buffers;  /* by resident: 1 + its number, or 0 until a step uses it */
    struct orr_list scratch;
};

static uint32_t buffer_for(const struct describing *describing, uint32_t index)
{
    const struct orr_resident *resident = &describing->program->residents[index];
    const struct orr_buffer *buffer = resident->buffer;
    struct orr_recorded_graph *graph = describing->graph;
    if (!describing->buffers[index]) {
        graph->buffers[graph->nbuffers++] = (struct orr_recorded_buffer){
            .bytes = buffer->bytes,
            .home = buffer->home_node < 0                  ? ORR_HOME_NONE
                    : buffer->home_node == STARPU_MAIN_RAM ? ORR_HOME_HOST
                                                           : ORR_HOME_GPU,
            .wrapped = buffer->origin == ORR_WRAPPED,
            .temporary = resident->temporary,
            .arena = resident->arena,
            .divisible = resident->divisible};
        describing->buffers[index] = (uint32_t)graph->nbuffers;
    }
    return describing->buffers[index] - 1;
}

static void describe_accesses(const struct describing *describing, const struct orr_step *step,
                              struct orr_recorded_step *recorded)
{
    const struct orr_program *program = describing->program;
    struct orr_recorded_graph *graph = describing->graph;
    recorded->first_access = graph->naccesses;
    for (size_t i = step->first_span; i < step->first_span + step->nspans; i++) {
        const struct orr_span *span = &program->spans[i];
        if (program->span_residents[i] == ORR_NONE || span->bytes == 0)
            continue;
        graph->accesses[graph->naccesses++] =
            (struct orr_recorded_access){buffer_for(describing, program->span_residents[i]),
                                         span->access, span->offset, span->bytes};
        recorded->naccesses++;
    }
}

static bool describe_predecessors(struct describing *describing, const struct orr_step *step,
                                  struct orr_recorded_step *recorded)
{
    const struct orr_predecessor *before = orr_predecessors(describing->program, step);
    struct orr_recorded_graph *graph = describing->graph;
    struct orr_list *steps = &describing->scratch;
    steps->count = 0;
    for (uint32_t p = 0; p < step->npredecessors; p++)
        if (!orr_list_push(steps, before[p].step))
            return false;
    orr_list_make_set(steps);
    recorded->first_predecessor = graph->npredecessors;
    recorded->npredecessors = (uint32_t)steps->count;
    for (size_t p = 0; p < steps->count; p++)
        graph->predecessors[graph->npredecessors++] = steps->items[p];
    return true;
}

/* A kind of worker that the machine lacks is judged by the step's descriptor. A build without CUDA
 * has no kernels to point to, and there all but host work is taken to have one. */
static void describe_places(const struct orr_machine *machine, const struct orr_step *step,
                            struct orr_recorded_step *recorded)
{
#ifdef ORR_HAVE_CUDA
    const bool kernel = step->op->cuda;
#else
    const bool kernel = !(step->placement & ORR_HOST_WORK);
#endif
    const bool possible[] = {step->op->cpu && !(step->placement & ORR_ONLY_CUDA),
                             kernel && !(step->placement & ORR_ONLY_CPU)};
    for (int arch = 0; arch < ORR_ARCHS; arch++) {
        const bool runs =
            step->where & 1 << arch || (machine->workers[arch] == 0 && possible[arch]);
        recorded->runs_on[arch] = runs;
        if (runs)
            recorded->modelled[arch] =
                isfinite(step->seconds[arch]) ? step->seconds[arch] : step->cost.seconds[arch];
    }
    recorded->gpu = recorded->runs_on[ORR_CUDA] && !step->stationed ? step->pin - 1 : -1;
    recorded->station = step->stationed ? step->pin - 1 : -1;
}

static bool describe_step(struct describing *describing, uint32_t index)
{
    const struct orr_program *program = describing->program;
    const struct orr_step *step = &program->steps[index];
    struct orr_recorded_step *recorded = &describing->graph->steps[index];
    *recorded = (struct orr_recorded_step){
        .op = step->op->name,
        .name = orr_step_label(program, index),
        .node = step->node == ORR_NONE ? -1 : (int64_t)orr_entry_of(program->graph, step->node),
        .apart = step->apart,
        .capturable = step->capturable,
        .gated = step->op->traits & ORR_GATED,
        .fallible = step->op->traits & ORR_FALLIBLE,
        .flops = step->cost.flops,
        .bytes = step->cost.bytes,
        .depth = step->cost.depth,
        .passes = 1,
        .segment = describing->segments[index]};
    describe_places(&program->machine, step, recorded);
    describe_accesses(describing, step, recorded);
    return describe_predecessors(describing, step, recorded) &&
           orr_names_keep(describing->names, &recorded->op) &&
           orr_names_keep(describing->names, &recorded->name);
}

/* As in the eager schedule and the hot one, which a program that has not run lacks. */
static bool set_priorities(const struct orr_program *program, struct orr_recorded_graph *graph)
{
    const struct orr_cut *cut = &program->hot_cut;
    int *ahead = orr_calloc(program->nsteps, sizeof *ahead);
    if (!ahead)
        return false;
    for (uint32_t i = (uint32_t)graph->nsteps; i-- > 0;)
        graph->steps[i].priority = orr_next_priority(program, &i, 1, ahead);
    memset(ahead, 0, program->nsteps * sizeof *ahead);
    for (size_t i = graph->nsegments; i-- > 0;) {
        if (program->paged) {
            graph->segments[i].priority = graph->steps[i].priority;
            continue;
        }
        const uint32_t first = i ? cut->ends[i - 1] : 0;
        graph->segments[i].priority =
            orr_next_priority(program, cut->order + first, cut->ends[i] - first, ahead);
    }
    free(ahead);
    return true;
}

static bool allocate(const struct orr_program *program, struct orr_recorded_graph *graph)
{
    size_t edges = 0;
    for (size_t i = 0; i < program->nsteps; i++)
        edges += program->steps[i].npredecessors;
    graph->nsteps = program->nsteps;
    graph->nsegments = program->paged ? program->nsteps : program->hot_cut.nsegments;
    graph->buffers = orr_calloc(program->nresidents, sizeof *graph->buffers);
    graph->steps = orr_calloc(graph->nsteps, sizeof *graph->steps);
    graph->segments = orr_calloc(graph->nsegments, sizeof *graph->segments);
    graph->accesses = orr_calloc(program->nspans, sizeof *graph->accesses);
    graph->predecessors = orr_calloc(edges, sizeof *graph->predecessors);
    return graph->buffers && graph->steps && graph->segments && graph->accesses &&
           graph->predecessors;
}

static bool describe_whole(const struct describing *describing)
{
    const struct orr_program *program = describing->program;
    struct orr_recorded_graph *graph = describing->graph;
    char name[ORR_NAME_BYTES];
    snprintf(name, sizeof name, "%s%s", orr_program_title(program).text,
             program->wanted ? " (resumed)" : "");
    graph->machine = program->machine;
    graph->name = orr_names_add(describing->names, name);
    graph->description = orr_names_add(describing->names, program->graph->context->description);
    return graph->name && graph->description;
}

bool orr_describe_program(const struct orr_program *program, orr_recording *recording)
{
    struct orr_recorded_graph *graph = orr_recording_add_graph(recording);
    struct describing describing = {.program = program,
                                    .graph = graph,
                                    .names = &recording->names,
                                    .segments = orr_segments_of_steps(program),
                                    .buffers = orr_calloc(program->nresidents, sizeof(uint32_t))};
    bool fine = graph && describing.segments && describing.buffers && allocate(program, graph) &&
                describe_whole(&describing);
    for (uint32_t i = 0; fine && i < program->nsteps; i++)
        fine = describe_step(&describing, i);
    for (uint32_t i = 0; fine && i < graph->nsegments; i++)
        fine = (graph->segments[i].reason =
                    orr_names_add(describing.names, orr_segment_reason(program, i))) != NULL;
    fine = fine && set_priorities(program, graph);
    free(describing.segments);
    free(describing.buffers);
    free(describing.scratch.items);
    return fine;
}
