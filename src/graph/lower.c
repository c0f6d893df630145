/* Lowering: expanding nodes into steps, and finding what each step must follow.
 *
 * Steps depend on one another through their spans, finely. A node also follows another as a whole
 * where an edge or a token says so, and where the other may fault or be skipped: each node then
 * either runs entirely or not at all, which is what lets a stopped run be resumed. */
#include "graph/program.h"

#include "graph/address_map.h"
#include "graph/control.h"
#include "graph/cost.h"
#include "graph/hazards.h"
#include "graph/spread.h"
#include "runtime/alloc.h"
#include "runtime/layout.h"
#include "runtime/runtime.h"

#include <stdlib.h>

/* The most last steps that a node's followers depend on directly, rather than through a join. */
enum { DIRECT_SINKS = 4 };

struct lowered_node {
    uint32_t first_step, end_step;
    bool doubtful;          /* it may fault or be skipped */
    struct orr_list finish; /* steps that, once done, mean that it is; found on demand */
};

struct orr_lowering {
    struct orr_program *program;
    struct orr_failure failure;
    struct orr_pools pools;

    struct orr_address_map resident_of, history_of;
    struct orr_history *step_histories; /* by resident */
    struct orr_history *node_histories; /* by history_of */
    size_t nstep_histories, step_history_capacity, nnode_histories, node_history_capacity;

    struct lowered_node *nodes;
    uint32_t node; /* being expanded */
    int rank;      /* of its next step */
    bool skippable;
    struct orr_list entry;            /* steps that all of its steps follow */
    struct orr_list earlier, ordered; /* scratch */
};

static bool check_memory(struct orr_lowering *lowering, bool allocated)
{
    if (!allocated)
        orr_failure_keep(&lowering->failure, orr_fail(ORR_ENOMEM, "no memory to lower the graph"));
    return allocated;
}

orr_status orr_do_nothing(struct orr_call *call)
{
    (void)call;
    return ORR_OK;
}

const struct orr_op orr_op_join = {
    .name = "join", .traits = ORR_OWN_KERNELS, .cpu = orr_do_nothing, .cuda = orr_do_nothing};

static unsigned places_for(const struct orr_machine *machine, const struct orr_work *work)
{
    const struct orr_op *op = work->op;
    const bool cpu = (machine->workers[ORR_CPU] || work->placement & ORR_HOST_WORK) &&
                     !(work->placement & ORR_ONLY_CUDA);
    const bool cuda = machine->workers[ORR_CUDA] && !(work->placement & ORR_ONLY_CPU);
    /* A build without CUDA has no kernels to point to. Of the steps that are made for a machine
     * with GPUs, only host work lacks one. */
    const bool kernel = op->cuda || (machine->absent && !(work->placement & ORR_HOST_WORK));
    return (cpu && (op->cpu || op->expand) ? ORR_ON_CPU : 0) |
           (cuda && (kernel || op->expand) ? ORR_ON_CUDA : 0);
}

/* The CUDA device that work is pinned to, or -1. */
static int device_of(const struct orr_work *work)
{
    return (int)(work->placement / ORR_ON_DEVICE(0)) - 1;
}

static uint8_t pin_of(const struct orr_machine *machine, const struct orr_work *work)
{
    const int device = device_of(work);
    if (device < 0 || machine->absent)
        return device < machine->workers[ORR_CUDA] ? (uint8_t)(device + 1) : 0;
    return (uint8_t)(orr_runtime_find_gpu(device) + 1);
}

orr_status orr_check_placement(const struct orr_machine *machine, const struct orr_work *work)
{
    if (device_of(work) >= 0 && (pin_of(machine, work) == 0 || machine->workers[ORR_CUDA] == 0))
        return orr_fail(ORR_ENODEVICE, "it is pinned to GPU %d, which the context does not have",
                        device_of(work));
    if (places_for(machine, work))
        return ORR_OK;
    return orr_fail(ORR_ENODEVICE, "it needs a %s, and the context has none",
                    machine->workers[ORR_CPU] ? "GPU" : "CPU worker");
}

const struct orr_machine *orr_lowering_machine(const struct orr_lowering *lowering)
{
    return &lowering->program->machine;
}

int orr_slices(const struct orr_lowering *lowering, struct orr_cost cost, int64_t most)
{
    const struct orr_machine *machine = orr_lowering_machine(lowering);
    const enum orr_arch arch = machine->workers[ORR_CUDA] > 0 ? ORR_CUDA : ORR_CPU;
    const double grains = orr_cost_seconds(machine, cost, arch) / (2 * orr_grain_seconds(arch));
    int64_t slices = orr_machine_width(machine);
    slices = most < slices ? most : slices;
    slices = grains < (double)slices ? (int64_t)grains : slices;
    return slices > 1 ? (int)slices : 1;
}

/* Takes a new reference to a buffer that is new to the program. */
static uint32_t resident_for(struct orr_lowering *lowering, struct orr_buffer *buffer,
                             bool temporary)
{
    uint32_t *index = orr_address_map_at(&lowering->resident_of, buffer);
    if (!index || *index != ORR_NONE)
        return index ? *index : ORR_NONE;
    if (!orr_reserve(&lowering->step_histories, &lowering->step_history_capacity,
                     lowering->nstep_histories + 1, sizeof *lowering->step_histories))
        return ORR_NONE;
    *index = orr_program_add_resident(lowering->program, orr_buffer_retain(buffer), temporary);
    if (*index != ORR_NONE)
        lowering->step_histories[lowering->nstep_histories++] = (struct orr_history){0};
    return *index;
}

struct orr_buffer *orr_temporary(struct orr_lowering *lowering, size_t bytes)
{
    struct orr_buffer *buffer = NULL;
    if (!check_memory(lowering, orr_buffer_create(lowering->program->graph->context, bytes,
                                                  &buffer) == ORR_OK))
        return NULL;
    buffer->temporary = true;
    const bool kept = check_memory(lowering, resident_for(lowering, buffer, true) != ORR_NONE);
    orr_buffer_release(buffer);
    return kept ? buffer : NULL;
}

static bool is_token(const struct orr_span *span)
{
    return span->buffer && span->buffer->bytes == 0;
}

static bool note_access(struct orr_history *history, const struct orr_span *span, uint32_t who,
                        struct orr_list *earlier)
{
    const size_t end = is_token(span) ? 1 : span->offset + span->bytes;
    return orr_history_access(history, span->offset, end, span->access & ORR_WRITE, who, earlier);
}

/* Store a step's spans. What it follows goes to `earlier`, or where a token says so, `ordered`. */
static bool add_spans(struct orr_lowering *lowering, const struct orr_work *work, uint32_t step,
                      bool divides)
{
    struct orr_program *program = lowering->program;
    for (int i = 0; i < work->nspans; i++) {
        const struct orr_span *span = &work->spans[i];
        uint32_t resident = ORR_NONE;
        if (span->buffer && (span->bytes > 0 || is_token(span))) {
            resident = resident_for(lowering, span->buffer, false);
            if (resident == ORR_NONE)
                return false;
            const struct orr_span ordering = program->residents[resident].temporary
                                                 ? orr_buffer_span(span->buffer, span->access)
                                                 : *span;
            if (!note_access(&lowering->step_histories[resident], &ordering, step,
                             is_token(span) ? &lowering->ordered : &lowering->earlier))
                return false;
            program->residents[resident].divisible |= divides;
            program->residents[resident].partial |= span->bytes < span->buffer->bytes;
        }
        if (!orr_program_add_span(program, &lowering->pools, *span,
                                  is_token(span) ? ORR_NONE : resident))
            return false;
    }
    return true;
}

static bool add_predecessors(struct orr_lowering *lowering, uint32_t self, struct orr_list *steps,
                             bool by_data)
{
    orr_list_make_set(steps);
    for (size_t i = 0; i < steps->count && steps->items[i] != self; i++)
        if (!orr_program_add_predecessor(lowering->program, &lowering->pools,
                                         (struct orr_predecessor){steps->items[i], by_data}))
            return false;
    steps->count = 0;
    return true;
}

static bool append_all(struct orr_list *to, const struct orr_list *from)
{
    for (size_t i = 0; i < from->count; i++)
        if (!orr_list_push(to, from->items[i]))
            return false;
    return true;
}

/* Blocks cost handles and re-blocking tasks, which only work that others can run beside repays, or
 * work that must not bring a whole array to its device. */
static bool wants_own_blocks(const struct orr_program *program, const struct orr_step *step)
{
    return step->apart || program->paged ||
           (orr_machine_width(&program->machine) > 1 &&
            orr_step_seconds(step) > orr_task_seconds(orr_step_arch(step)));
}

static bool follows_sibling(const struct orr_lowering *lowering, uint32_t self)
{
    for (size_t i = 0; i < lowering->earlier.count; i++) {
        const uint32_t before = lowering->earlier.items[i];
        if (before != self && lowering->program->steps[before].node == lowering->node)
            return true;
    }
    return false;
}

/* Append a step that follows what its spans imply, and `entry`, unless it follows a step of its
 * node that already does. */
static bool add_step(struct orr_lowering *lowering, const struct orr_work *work,
                     const struct orr_list *entry)
{
    struct orr_program *program = lowering->program;
    const uint32_t self = (uint32_t)program->nsteps;
    const struct orr_cost cost = work->op->cost ? work->op->cost(work) : (struct orr_cost){0};
    struct orr_step step = {.op = work->op,
                            .node = lowering->node,
                            .rank = lowering->rank,
                            .partner = ORR_NONE,
                            .status_bits = (work->op->traits & ORR_FALLIBLE) != 0,
                            .pin = pin_of(&program->machine, work),
                            .where = (uint8_t)places_for(&program->machine, work),
                            .apart = work->placement & ORR_APART,
                            .capturable = work->op->traits & ORR_CAPTURABLE &&
                                          !(work->placement & ORR_NEVER_CAPTURED),
                            .skippable = lowering->skippable,
                            .placement = work->placement,
                            .cost = cost,
                            .flops = cost.flops,
                            .seconds = {orr_cost_seconds(&program->machine, cost, ORR_CPU),
                                        orr_cost_seconds(&program->machine, cost, ORR_CUDA)}};
    if (program->paged)
        step.where = 1 << orr_step_arch(&step);
    return orr_program_add_step(program, &lowering->pools, &step, work->params,
                                work->params_bytes) &&
           add_spans(lowering, work, self, wants_own_blocks(program, &step)) &&
           (follows_sibling(lowering, self) || append_all(&lowering->ordered, entry)) &&
           add_predecessors(lowering, self, &lowering->earlier, true) &&
           add_predecessors(lowering, self, &lowering->ordered, false);
}

int orr_emit_on(struct orr_lowering *lowering, int rank)
{
    const int before = lowering->rank;
    lowering->rank = rank;
    return before;
}

void orr_emit(struct orr_lowering *lowering, const struct orr_work *step)
{
    if (lowering->failure.status != ORR_OK)
        return;
    const struct orr_program *program = lowering->program;
    struct orr_work placed = *step;
    const struct orr_node *node = program->graph->nodes[lowering->node];
    placed.placement |= node->work.placement | (node->defies_capture ? ORR_NEVER_CAPTURED : 0);
    if (orr_failure_keep(&lowering->failure, orr_check_placement(&program->machine, &placed)) ==
        ORR_OK)
        check_memory(lowering, add_step(lowering, &placed, &lowering->entry));
}

/* Replace a long list of steps by one join that follows them all. */
static bool shorten(struct orr_lowering *lowering, struct orr_list *steps, uint32_t node)
{
    if (steps->count <= DIRECT_SINKS)
        return true;
    if (!add_step(lowering, &(struct orr_work){.op = &orr_op_join}, steps))
        return false;
    lowering->program->steps[lowering->program->nsteps - 1].node = node;
    steps->items[0] = (uint32_t)lowering->program->nsteps - 1;
    steps->count = 1;
    return true;
}

/* The steps of a node that no other step of it follows. */
static bool list_sinks(const struct orr_program *program, struct lowered_node *node)
{
    const uint32_t first = node->first_step, count = node->end_step - first;
    bool *followed = orr_calloc(count, sizeof *followed);
    bool listed = followed != NULL;
    for (uint32_t i = count; listed && i-- > 0;) {
        const struct orr_step *step = &program->steps[first + i];
        const struct orr_predecessor *before = orr_predecessors(program, step);
        for (uint32_t p = 0; p < step->npredecessors; p++)
            if (before[p].step >= first)
                followed[before[p].step - first] = true;
        listed = followed[i] || orr_list_push(&node->finish, first + i);
    }
    free(followed);
    return listed;
}

/* Add to `steps` those that complete node `index`, and note whether it is doubtful. */
static bool follow_node(struct orr_lowering *lowering, size_t index, struct orr_list *steps,
                        bool *doubtful)
{
    struct lowered_node *node = &lowering->nodes[index];
    *doubtful |= node->doubtful;
    if (node->finish.count == 0 &&
        !(list_sinks(lowering->program, node) && shorten(lowering, &node->finish, (uint32_t)index)))
        return false;
    return append_all(steps, &node->finish);
}

static struct orr_history *node_history(struct orr_lowering *lowering,
                                        const struct orr_buffer *buffer)
{
    uint32_t *index = orr_address_map_at(&lowering->history_of, buffer);
    if (index && *index == ORR_NONE) {
        if (!orr_reserve(&lowering->node_histories, &lowering->node_history_capacity,
                         lowering->nnode_histories + 1, sizeof *lowering->node_histories))
            return NULL;
        *index = (uint32_t)lowering->nnode_histories;
        lowering->node_histories[lowering->nnode_histories++] = (struct orr_history){0};
    }
    return index ? &lowering->node_histories[*index] : NULL;
}

/* Make the present node follow, whole, the doubtful nodes that it depends on and all that it
 * shares a token with. A loop or branch follows all of them whole, so that its body has no other
 * way in. */
static bool follow_by_spans(struct orr_lowering *lowering, const struct orr_work *node)
{
    struct orr_list nodes = {0};
    const bool opens_range = orr_control_begins(orr_control_of(node->op, node->params));
    bool fine = true;
    for (int i = 0; fine && i < node->nspans; i++) {
        const struct orr_span *span = &node->spans[i];
        if (!span->buffer || (span->bytes == 0 && !is_token(span)))
            continue;
        lowering->program->exclusive |= is_token(span);
        struct orr_history *history = node_history(lowering, span->buffer);
        nodes.count = 0;
        fine = history && note_access(history, span, lowering->node, &nodes);
        for (size_t j = 0; fine && j < nodes.count; j++) {
            const uint32_t before = nodes.items[j];
            if (before != lowering->node &&
                (opens_range || is_token(span) || lowering->nodes[before].doubtful))
                fine = follow_node(lowering, before, &lowering->entry, &lowering->skippable);
        }
    }
    free(nodes.items);
    return fine;
}

/* An explicit edge whose later range has been reached. */
struct open_edge {
    struct orr_edge edge;
    struct orr_list steps;
    bool doubtful;
};

static int by_later_range(const void *left, const void *right)
{
    const struct orr_edge *a = left, *b = right;
    return (a->after_first > b->after_first) - (a->after_first < b->after_first);
}

/* Sorted by the start of their later range. Those before `closed` have been passed. */
struct edges {
    struct open_edge *all;
    size_t count, closed, reached;
};

static bool follow_by_edges(struct orr_lowering *lowering, struct edges *edges)
{
    const size_t node = lowering->node;
    for (; edges->reached < edges->count && edges->all[edges->reached].edge.after_first <= node;
         edges->reached++) {
        struct open_edge *open = &edges->all[edges->reached];
        for (size_t i = open->edge.before_first; i < open->edge.before_end; i++)
            if (!follow_node(lowering, i, &open->steps, &open->doubtful))
                return false;
        if (!shorten(lowering, &open->steps, ORR_NONE))
            return false;
    }
    for (size_t i = edges->closed; i < edges->reached; i++) {
        const struct open_edge open = edges->all[i];
        if (open.edge.after_end <= node) {
            edges->all[i] = edges->all[edges->closed];
            edges->all[edges->closed++] = open;
            continue;
        }
        lowering->skippable |= open.doubtful;
        if (!append_all(&lowering->entry, &open.steps))
            return false;
    }
    return true;
}

/* Nothing in its spans would keep two runs of it apart. */
static bool has_unseen_effects(const struct orr_work *work)
{
    bool writes = false;
    for (int i = 0; i < work->nspans; i++)
        writes |= work->spans[i].access & ORR_WRITE && work->spans[i].bytes > 0;
    return work->op->traits & ORR_EXTERNAL || (work->op->traits & ORR_FOREIGN && !writes);
}

/* The owner of what it writes. An object behind a token is on every rank. */
static int rank_for(const struct orr_work *work)
{
    int rank = ORR_ALL_RANKS;
    for (int i = work->nspans; i-- > 0;) {
        const struct orr_span *span = &work->spans[i];
        if (!span->buffer || !(span->access & ORR_WRITE || is_token(span)))
            continue;
        if ((rank = span->buffer->owner_rank) == ORR_ALL_RANKS)
            break;
    }
    return rank;
}

static void expand_node(struct orr_lowering *lowering, const struct orr_work *work)
{
    struct orr_program *program = lowering->program;
    struct lowered_node *node = &lowering->nodes[lowering->node];
    node->first_step = (uint32_t)program->nsteps;
    if (work->op->expand)
        orr_failure_keep(&lowering->failure, work->op->expand(lowering, work));
    else
        orr_emit(lowering, work);
    /* A node with nothing to do still passes on the order of those around it. */
    if (program->nsteps == node->first_step)
        orr_emit(lowering, &(struct orr_work){.op = &orr_op_join});
    node->end_step = (uint32_t)program->nsteps;

    node->doubtful = lowering->skippable;
    for (uint32_t i = node->first_step; i < node->end_step; i++)
        node->doubtful |= (program->steps[i].op->traits & ORR_FALLIBLE) != 0;
    for (uint32_t i = node->first_step; i < node->end_step; i++)
        program->steps[i].doubtful = node->doubtful;
    program->fallible |= node->doubtful;
    program->exclusive |= node->doubtful || has_unseen_effects(work);
}

static void expand_nodes(struct orr_lowering *lowering, const bool *wanted)
{
    const orr_graph *graph = lowering->program->graph;
    struct edges edges = {orr_calloc(graph->nedges, sizeof *edges.all), graph->nedges, 0, 0};
    if (!check_memory(lowering, edges.all))
        return;
    for (size_t i = 0; i < edges.count; i++)
        edges.all[i].edge = graph->edges[i];
    qsort(edges.all, edges.count, sizeof *edges.all, by_later_range);

    for (size_t i = 0; i < graph->nnodes && lowering->failure.status == ORR_OK; i++) {
        if (wanted && !wanted[i])
            continue;
        const struct orr_work *work = &graph->nodes[i]->work;
        lowering->node = (uint32_t)i;
        lowering->rank = rank_for(work);
        lowering->entry.count = 0;
        lowering->skippable = false;
        if (check_memory(lowering,
                         follow_by_spans(lowering, work) && follow_by_edges(lowering, &edges)))
            expand_node(lowering, work);
    }
    for (size_t i = 0; i < edges.count; i++)
        free(edges.all[i].steps.items);
    free(edges.all);
}

static void clear_lowering(struct orr_lowering *lowering, size_t nnodes)
{
    for (size_t i = 0; i < lowering->nstep_histories; i++)
        orr_history_clear(&lowering->step_histories[i]);
    for (size_t i = 0; i < lowering->nnode_histories; i++)
        orr_history_clear(&lowering->node_histories[i]);
    for (size_t i = 0; lowering->nodes && i < nnodes; i++)
        free(lowering->nodes[i].finish.items);
    free(lowering->step_histories);
    free(lowering->node_histories);
    free(lowering->resident_of.slots);
    free(lowering->history_of.slots);
    free(lowering->nodes);
    free(lowering->entry.items);
    free(lowering->earlier.items);
    free(lowering->ordered.items);
}

/* The passes that follow expansion. They may replace the program. */
static bool finish_program(struct orr_program **program)
{
    struct orr_program *own = (*program)->machine.ranks > 1 ? orr_take_share(*program) : *program;
    if (!own)
        return false;
    *program = own;
    return orr_choose_stations(own) && orr_share_temporaries(own) &&
           (own->paged ||
            (orr_fuse_ranges(own) && orr_cut_segments(own) && orr_gather_arenas(own)));
}

orr_status orr_lower(orr_graph *graph, const struct orr_machine *machine, const bool *wanted,
                     bool paged, struct orr_program **out)
{
    struct orr_program *program = orr_calloc(1, sizeof *program);
    struct orr_lowering lowering = {.program = program,
                                    .nodes = orr_calloc(graph->nnodes, sizeof *lowering.nodes)};
    if (check_memory(&lowering, program && lowering.nodes)) {
        program->graph = graph;
        program->machine = *machine;
        program->paged = paged || machine->ranks > 1;
        program->epoch = orr_graph_epoch(graph);
        program->exclusive = paged || graph->nedges > 0;
        expand_nodes(&lowering, wanted);
    }
    clear_lowering(&lowering, graph->nnodes);
    if (program && lowering.failure.status == ORR_OK)
        check_memory(&lowering, finish_program(&program));
    if (lowering.failure.status != ORR_OK) {
        orr_program_destroy(program);
        program = NULL;
    }
    *out = program;
    return orr_failure_raise(&lowering.failure);
}
