/* A memory keeps every buffer that a task has brought to it, but for the spent temporaries of a
 * paged run, so its peak follows from where the tasks go. Those that are not pinned are dealt here
 * as dmdas deals them, by modelled times: each to the worker that would end it first, with the time
 * to fetch its data counted against it.
 *
 * On several GPUs the least change in those times sends some such tasks elsewhere, and their
 * buffers with them. So the times are made to vary from run to run, and the peaks are means over
 * trials. */
#include "graph/footprint.h"

#include "graph/address_map.h"
#include "graph/cost.h"
#include "graph/execute.h"
#include "graph/frontier.h"
#include "graph/lanes.h"
#include "kernels/least.h"
#include "runtime/alloc.h"
#include "runtime/bus.h"
#include "runtime/context.h"
#include "runtime/layout.h"

#include <math.h>
#include <stdlib.h>

/* The runs of one trial: as many as `orrery solve --repeat 1` makes, unless hot_after is large. */
enum { HOT_RUNS = 3, MOST_EAGER_RUNS = 3, TRIALS = 16 };

/* A task takes its modelled time, give or take this share. The peaks depend little on how much. */
static const double JITTER = 0.2;

/* From the end of a task until its spent temporaries have been freed, by another thread. Meanwhile
 * later tasks fetch theirs. Fitted to the paged runs of laplace3d:60 in bench/peaks.py. */
static const double FREEING_SECONDS = 0.5e-3;

/* Memory 0 is the host's, and the GPUs have the next. */
enum { HOST = 1 };
_Static_assert((int)ORR_MAX_GPUS <= ORR_FORESEEN_GPUS, "a bit and a peak for each GPU");

/* Of a buffer, by memory as bits. */
struct copies {
    const struct orr_buffer *buffer;
    uint64_t valid, allocated;
    uint32_t uses, uses_left; /* of a paged run's temporary */
    double spent_at;          /* likewise: when it will have been freed */
    struct copies *next_spent;
};

struct player { /* a graph */
    struct orr_program *program;
    struct orr_frontier frontier;
    uint32_t *copies_of; /* by resident */
    size_t *workspaces;  /* by worker */
};

struct dealer {
    const struct orr_machine *machine;
    int gpus, workers; /* the GPUs come first */
    struct player *players;
    struct orr_address_map index_of;
    struct copies *copies;
    size_t ncopies, copy_capacity;
    struct copies *spent;          /* temporaries that are yet to be freed */
    double *free_at;               /* by worker, in the run being dealt */
    struct orr_lane_share *shares; /* by position in a task */
    unsigned short seed[3];
    size_t held[1 + ORR_FORESEEN_GPUS], peaks[1 + ORR_FORESEEN_GPUS]; /* by memory */
};

struct task {
    struct player *player;
    const uint32_t *steps;
    uint32_t nsteps;
    double ready;
};

static int memory_of(const struct dealer *dealer, int worker)
{
    return worker < dealer->gpus ? 1 + worker : 0;
}

static uint64_t bit_of(int memory)
{
    return UINT64_C(1) << memory;
}

static double copy_seconds(const struct dealer *dealer, const struct copies *copies)
{
    const bool nvlink = copies->valid != HOST && dealer->machine->nvlink;
    return 1e-6 * ORR_LINK_LATENCY + (double)copies->buffer->bytes / orr_link_bandwidth(nvlink);
}

static struct copies *copies_for(const struct dealer *dealer, struct task task, size_t span)
{
    const uint32_t resident = task.player->program->span_residents[span];
    return resident == ORR_NONE ? NULL : &dealer->copies[task.player->copies_of[resident]];
}

/* So that a buffer is counted once, a first pass marks it and a second clears the mark. */
static double fetch_seconds(const struct dealer *dealer, struct task task, uint64_t memory)
{
    static const uint64_t SEEN = UINT64_C(1) << 63;
    const struct orr_program *program = task.player->program;
    double seconds = 0;
    for (int counts = 1; counts >= 0; counts--) {
        for (uint32_t i = 0; i < task.nsteps; i++) {
            const struct orr_step *step = &program->steps[task.steps[i]];
            for (size_t at = step->first_span; at < step->first_span + step->nspans; at++) {
                struct copies *copies = copies_for(dealer, task, at);
                if (!copies)
                    continue;
                if (counts && program->spans[at].access & ORR_READ && copies->valid &&
                    !(copies->valid & (memory | SEEN)))
                    seconds += copy_seconds(dealer, copies);
                copies->valid = counts ? copies->valid | SEEN : copies->valid & ~SEEN;
            }
        }
    }
    return seconds;
}

/* Among those of the kind that the task is planned for. Sets when it could start there. */
static int choose_worker(const struct dealer *dealer, struct task task, enum orr_arch arch,
                         double *start)
{
    double least = INFINITY;
    int pin = 0;
    for (uint32_t i = 0; !pin && i < task.nsteps; i++)
        pin = task.player->program->steps[task.steps[i]].pin;
    const int end = pin ? pin : arch == ORR_CUDA ? dealer->gpus : dealer->workers;
    int chosen = pin ? pin - 1 : arch == ORR_CUDA ? 0 : dealer->gpus;
    for (int worker = chosen; worker < end; worker++) {
        const double fetching =
            arch == ORR_CUDA ? fetch_seconds(dealer, task, bit_of(memory_of(dealer, worker))) : 0;
        const double there = fmax(dealer->free_at[worker], task.ready + fetching);
        if (there + fetching < least) {
            least = there + fetching;
            *start = there;
            chosen = worker;
        }
    }
    return chosen;
}

static size_t workspace_of(const struct dealer *dealer, struct task task, enum orr_arch arch)
{
    const struct orr_program *program = task.player->program;
    size_t largest = 0;
    for (uint32_t i = 0; i < task.nsteps; i++) {
        const size_t bytes = orr_foreseen_workspace(program, &program->steps[task.steps[i]]);
        dealer->shares[i].bytes = bytes;
        largest = bytes > largest ? bytes : largest;
    }
    return arch == ORR_CUDA ? orr_assign_lanes(program, task.steps, task.nsteps, dealer->shares)
                            : largest;
}

/* What the host holds already is counted from the start. */
static size_t bytes_in(int memory, const struct orr_buffer *buffer)
{
    return memory == 0 ? orr_buffer_absent_bytes(buffer, STARPU_MAIN_RAM) : buffer->bytes;
}

static void bring_buffers(struct dealer *dealer, struct task task, const struct orr_step *step,
                          int memory)
{
    for (size_t at = step->first_span; at < step->first_span + step->nspans; at++) {
        struct copies *copies = copies_for(dealer, task, at);
        if (!copies)
            continue;
        if (task.player->program->spans[at].access & ORR_WRITE)
            copies->valid = 0;
        if (!(copies->allocated & bit_of(memory)))
            dealer->held[memory] += bytes_in(memory, copies->buffer);
        copies->valid |= bit_of(memory);
        copies->allocated |= bit_of(memory);
    }
}

static void note_spent_buffers(struct dealer *dealer, struct task task, double end)
{
    const struct orr_step *step = &task.player->program->steps[task.steps[0]];
    for (size_t at = step->first_span; at < step->first_span + step->nspans; at++) {
        struct copies *copies = copies_for(dealer, task, at);
        if (!copies || copies->uses == 0)
            continue;
        copies->spent_at = fmax(copies->spent_at, end);
        if (--copies->uses_left > 0)
            continue;
        copies->next_spent = dealer->spent;
        dealer->spent = copies;
    }
}

static void free_spent_buffers(struct dealer *dealer, double now)
{
    for (struct copies **link = &dealer->spent, *copies; (copies = *link);) {
        if (copies->spent_at > now) {
            link = &copies->next_spent;
            continue;
        }
        *link = copies->next_spent;
        copies->spent_at = 0;
        for (int memory = 0; memory <= dealer->gpus; memory++)
            dealer->held[memory] -= copies->allocated & bit_of(memory) ? copies->buffer->bytes : 0;
        copies->valid = copies->allocated = 0;
        copies->uses_left = copies->uses;
    }
}

/* Returns when it ends. A worker keeps its largest workspace for each resident graph. */
static double deal_task(struct dealer *dealer, struct task task)
{
    const struct orr_program *program = task.player->program;
    const enum orr_arch arch = orr_step_arch(&program->steps[task.steps[0]]);
    /* One device is fed a task at a time. Several get the blocks of each as soon as it is ready. */
    free_spent_buffers(dealer, dealer->gpus > 1 ? task.ready : INFINITY);
    double end = 0;
    const int worker = choose_worker(dealer, task, arch, &end), memory = memory_of(dealer, worker);
    const double pace = 1 + JITTER * (2 * erand48(dealer->seed) - 1);
    end += orr_task_seconds(arch);
    for (uint32_t i = 0; i < task.nsteps; i++) {
        end += pace * orr_step_seconds(&program->steps[task.steps[i]]);
        bring_buffers(dealer, task, &program->steps[task.steps[i]], memory);
    }
    size_t *kept = &task.player->workspaces[worker];
    const size_t workspace = workspace_of(dealer, task, arch);
    const size_t growth = workspace > *kept ? workspace - *kept : 0;
    if (dealer->peaks[memory] < dealer->held[memory] + growth)
        dealer->peaks[memory] = dealer->held[memory] + growth;
    if (program->paged) {
        note_spent_buffers(dealer, task, end + FREEING_SECONDS);
    } else {
        *kept += growth;
        dealer->held[memory] += growth;
    }
    return dealer->free_at[worker] = end;
}

static void deal_run(struct dealer *dealer, struct player *player, bool hot)
{
    const struct orr_program *program = player->program;
    struct orr_frontier *frontier = &player->frontier;
    memset(dealer->free_at, 0, (size_t)dealer->workers * sizeof *dealer->free_at);
    orr_frontier_begin_run(frontier, hot && !program->paged ? &program->hot_cut : NULL);
    for (const struct orr_ready_task *next; (next = orr_frontier_take(frontier));)
        orr_frontier_end(
            frontier, next,
            deal_task(dealer, (struct task){player, next->steps, next->nsteps, next->ready}));
    free_spent_buffers(dealer, INFINITY);
    /* A helper keeps as much workspace as the task that it helps. */
    for (int i = 0; hot && i < program->hot_cut.helpers; i++)
        (void)deal_task(dealer, (struct task){player, frontier->singles, program->nsteps, 0});
}

static void deal_trial(struct dealer *dealer, const orr_graph *graph)
{
    const struct orr_options *options = &graph->context->options;
    for (struct copies *copies = dealer->copies; copies < dealer->copies + dealer->ncopies;
         copies++) {
        copies->valid = copies->buffer->home_node == STARPU_MAIN_RAM ? HOST : 0;
        copies->allocated = 0;
    }
    for (int memory = 0; memory <= dealer->gpus; memory++)
        dealer->held[memory] = dealer->peaks[memory] =
            memory == 0 ? orr_account_held(graph->context->account, STARPU_MAIN_RAM) : 0;
    for (size_t node = 0; node < graph->nnodes; node++)
        memset(dealer->players[node].workspaces, 0, (size_t)dealer->workers * sizeof(size_t));
    const int64_t eager = orr_least(options->hot_after, MOST_EAGER_RUNS);
    for (int64_t run = 0; run < eager + HOT_RUNS; run++)
        for (size_t node = 0; node < graph->nnodes; node++)
            deal_run(dealer, &dealer->players[node], options->replay && run >= eager);
}

static bool list_buffers(struct dealer *dealer, struct player *player)
{
    const struct orr_program *program = player->program;
    for (size_t i = 0; i < program->nresidents; i++) {
        const struct orr_buffer *buffer = program->residents[i].buffer;
        if (!buffer)
            continue;
        uint32_t *index = orr_address_map_at(&dealer->index_of, buffer);
        if (!index || !orr_reserve(&dealer->copies, &dealer->copy_capacity, dealer->ncopies + 1,
                                   sizeof *dealer->copies))
            return false;
        if (*index == ORR_NONE) {
            *index = (uint32_t)dealer->ncopies++;
            dealer->copies[*index] = (struct copies){.buffer = buffer};
        }
        player->copies_of[i] = *index;
    }
    for (size_t at = 0; program->paged && at < program->nspans; at++) {
        struct copies *copies = copies_for(dealer, (struct task){.player = player}, at);
        if (copies && copies->buffer->temporary)
            copies->uses_left = ++copies->uses;
    }
    return true;
}

static orr_status no_memory(void)
{
    return orr_fail(ORR_ENOMEM, "no memory to foresee where the steps will run");
}

static orr_status seat_player(struct dealer *dealer, orr_graph *graph, size_t node, bool paged)
{
    struct player *player = &dealer->players[node];
    bool *wanted = orr_calloc(graph->nnodes, sizeof *wanted);
    if (!wanted)
        return no_memory();
    wanted[node] = true;
    orr_status status = orr_lower(graph, dealer->machine, wanted, paged, &player->program);
    free(wanted);
    if (status != ORR_OK || (status = orr_rehearse(player->program)) != ORR_OK)
        return status;
    player->copies_of = orr_calloc(player->program->nresidents, sizeof *player->copies_of);
    player->workspaces = orr_calloc((size_t)dealer->workers, sizeof *player->workspaces);
    const bool seated = player->copies_of && player->workspaces && list_buffers(dealer, player) &&
                        orr_frontier_start(&player->frontier, player->program);
    return seated ? ORR_OK : no_memory();
}

static int by_size_descending(const void *left, const void *right)
{
    const size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a < b) - (a > b);
}

/* Each of the cores has a workspace, and any GPU may come to have the largest. */
static size_t whole_bytes(const struct dealer *dealer, const orr_graph *graph)
{
    size_t bytes = 0;
    for (size_t i = 0; i < dealer->ncopies; i++)
        bytes += dealer->copies[i].buffer->bytes;
    for (size_t node = 0; node < graph->nnodes; node++) {
        const size_t *workspaces = dealer->players[node].workspaces;
        size_t largest = 0;
        for (int worker = 0; worker < dealer->gpus; worker++)
            largest = workspaces[worker] > largest ? workspaces[worker] : largest;
        for (int worker = 0; dealer->gpus == 0 && worker < dealer->workers; worker++)
            bytes += workspaces[worker];
        bytes += largest;
    }
    return bytes;
}

/* What is evicted from a GPU goes to the host and stays there. Each run goes through all that
 * lasts on that GPU, so in the end all of that does. */
static void hold_to_limit(struct dealer *dealer)
{
    const size_t limit = (size_t)dealer->machine->memory_limit;
    uint64_t overflowing = 0;
    if (dealer->gpus == 0 && dealer->machine->spills)
        dealer->peaks[0] = orr_least(dealer->peaks[0], limit);
    for (int memory = 1; memory <= dealer->gpus; memory++) {
        overflowing |= dealer->peaks[memory] > limit ? bit_of(memory) : 0;
        dealer->peaks[memory] = orr_least(dealer->peaks[memory], limit);
    }
    for (const struct copies *copies = dealer->copies; copies < dealer->copies + dealer->ncopies;
         copies++)
        if (!copies->buffer->temporary && copies->valid && !(copies->valid & ~overflowing))
            dealer->peaks[0] += bytes_in(0, copies->buffer);
}

static orr_status average_trials(struct dealer *dealer, const orr_graph *graph,
                                 struct orr_footprint *footprint)
{
    size_t steps = 0, sums[1 + ORR_FORESEEN_GPUS] = {0};
    for (size_t node = 0; node < graph->nnodes; node++)
        steps += dealer->players[node].program->nsteps;
    dealer->free_at = orr_calloc((size_t)dealer->workers, sizeof *dealer->free_at);
    dealer->shares = orr_calloc(steps, sizeof *dealer->shares);
    if (!dealer->free_at || !dealer->shares)
        return no_memory();
    const size_t trials = dealer->gpus > 1 ? TRIALS : 1;
    for (size_t trial = 0; trial < trials; trial++) {
        deal_trial(dealer, graph);
        if (footprint->paged)
            hold_to_limit(dealer);
        qsort(dealer->peaks + 1, (size_t)dealer->gpus, sizeof *dealer->peaks, by_size_descending);
        for (int memory = 0; memory <= dealer->gpus; memory++)
            sums[memory] += dealer->peaks[memory];
    }
    for (int gpu = 0; gpu < dealer->gpus; gpu++)
        footprint->gpus[gpu] = sums[1 + gpu] / trials;
    footprint->host = sums[0] / trials;
    if (!footprint->paged)
        footprint->whole = whole_bytes(dealer, graph);
    return ORR_OK;
}

/* Of the kind of run that `footprint->paged` says. */
static orr_status foresee(orr_graph *graph, struct orr_footprint *footprint)
{
    const struct orr_machine *machine = &graph->context->machine;
    const int cores = machine->workers[ORR_CPU] > 0 ? machine->workers[ORR_CPU] : 1;
    struct dealer dealer = {.machine = machine,
                            .gpus = machine->workers[ORR_CUDA],
                            .workers = machine->workers[ORR_CUDA] + cores,
                            .players = orr_calloc(graph->nnodes, sizeof *dealer.players)};
    orr_status status = dealer.players ? ORR_OK : no_memory();
    for (size_t node = 0; status == ORR_OK && node < graph->nnodes; node++)
        status = seat_player(&dealer, graph, node, footprint->paged);
    if (status == ORR_OK)
        status = average_trials(&dealer, graph, footprint);
    for (size_t node = 0; dealer.players && node < graph->nnodes; node++) {
        orr_frontier_finish(&dealer.players[node].frontier);
        orr_program_destroy(dealer.players[node].program);
        free(dealer.players[node].copies_of);
        free(dealer.players[node].workspaces);
    }
    free(dealer.players);
    free(dealer.index_of.slots);
    free(dealer.copies);
    free(dealer.free_at);
    free(dealer.shares);
    return status;
}

orr_status orr_foresee_footprint(orr_graph *graph, struct orr_footprint *footprint)
{
    const struct orr_machine *machine = &graph->context->machine;
    *footprint = (struct orr_footprint){0};
    const orr_status status = foresee(graph, footprint);
    const size_t needed = machine->workers[ORR_CUDA] > 0 ? footprint->whole : footprint->host;
    footprint->paged = machine->memory_limit > 0 && needed > (size_t)machine->memory_limit;
    return status == ORR_OK && footprint->paged ? foresee(graph, footprint) : status;
}
