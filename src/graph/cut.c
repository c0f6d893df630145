/* Cutting a hot graph into segments.
 *
 * Steps are taken in the order in which they would start on unlimited workers. Each joins a
 * segment no earlier than those of its predecessors, or begins a new one; so segments are convex,
 * and numbered in an order in which they can run. A step joins unless that would hold back work
 * that another worker could be doing by more than a few task overheads. Only modelled times are
 * used, so that every process cuts alike. An external operator may take any time, or wait for
 * other work, so only steps that follow the same ones share a segment.
 *
 * Those delays add up along a path, so that many short steps side by side may all end on one
 * worker. For cores alone a finer cut is therefore tried too, and kept if it is clearly quicker. So
 * is one segment that a crew shares. */
#include "graph/program.h"

#include "graph/cost.h"
#include "runtime/alloc.h"

#include <math.h>
#include <stdlib.h>

/* The share of a run that a finer cut must save, since a task's overhead varies with the machine.
 */
static const double WORTH_MORE_TASKS = 0.2;

/* The external steps that a step follows: the last of them by its count from 1, and a bit for that
 * and for each of the 63 before it. */
struct externals {
    uint32_t last;
    uint64_t recent;
};

struct piece { /* a step */
    double start;
    struct externals externals;
    double needed; /* when the first successor that cannot share its segment could start */
    uint32_t successors, segment;
    bool after_fault; /* it is, or follows, a fallible step of its segment */
};

struct draft { /* a segment */
    double start, finish;
    double needed; /* when another segment first wants one of its results */
    struct externals externals;
    size_t open_edges;
    uint32_t size, fallible;
    enum orr_arch arch;
    uint8_t pin;
    bool alone;
};

struct cutter {
    const struct orr_program *program;
    struct piece *pieces;
    struct draft *drafts;
    uint32_t latest[ORR_ARCHS]; /* segment that others may join */
    double grains[ORR_ARCHS];   /* by how much a step may hold back others */
};

const char *orr_why_alone(const struct orr_step *step)
{
    if (step->where & ORR_ON_CUDA && !step->capturable)
        return "its operator cannot be captured";
    return step->apart ? "it is placed on its own" : NULL;
}

static struct externals unite(struct externals a, struct externals b)
{
    const struct externals newer = a.last > b.last ? a : b, older = a.last > b.last ? b : a;
    const uint32_t gap = newer.last - older.last;
    return (struct externals){newer.last, newer.recent | (gap < 64 ? older.recent << gap : 0)};
}

/* `delay` is what it takes to begin each step. */
static void find_start_times(struct cutter *cutter, double delay)
{
    const struct orr_program *program = cutter->program;
    uint32_t externals = 0;
    for (size_t i = 0; i < program->nsteps; i++) {
        const struct orr_step *step = &program->steps[i];
        const struct orr_predecessor *before = orr_predecessors(program, step);
        struct piece *piece = &cutter->pieces[i];
        *piece = (struct piece){.needed = INFINITY, .segment = ORR_NONE};
        if (step->op->traits & ORR_EXTERNAL)
            piece->externals = (struct externals){++externals, 1};
        for (uint32_t p = 0; p < step->npredecessors; p++)
            piece->start =
                fmax(piece->start, cutter->pieces[before[p].step].start +
                                       orr_step_seconds(&program->steps[before[p].step]));
        piece->start += delay;
        for (uint32_t p = 0; p < step->npredecessors; p++) {
            struct piece *earlier = &cutter->pieces[before[p].step];
            earlier->successors++;
            piece->externals = unite(piece->externals, earlier->externals);
            if (orr_why_alone(step) ||
                orr_step_arch(step) != orr_step_arch(&program->steps[before[p].step]))
                earlier->needed = fmin(earlier->needed, piece->start);
        }
    }
}

/* What a step's predecessors look like from one segment. */
struct inputs {
    size_t inside;
    bool after_fault;
    double others_finish;
};

static struct inputs inputs_of(const struct cutter *cutter, const struct orr_step *step,
                               uint32_t segment)
{
    const struct orr_predecessor *before = orr_predecessors(cutter->program, step);
    struct inputs inputs = {0};
    for (uint32_t p = 0; p < step->npredecessors; p++) {
        const struct piece *earlier = &cutter->pieces[before[p].step];
        if (earlier->segment == segment) {
            inputs.inside++;
            inputs.after_fault |= earlier->after_fault;
        } else {
            inputs.others_finish =
                fmax(inputs.others_finish, cutter->drafts[earlier->segment].finish);
        }
    }
    return inputs;
}

/* Why step `index` may not join a segment, or NULL if it may. */
static const char *why_not(const struct cutter *cutter, uint32_t index, uint32_t segment)
{
    const struct orr_step *step = &cutter->program->steps[index];
    const struct piece *piece = &cutter->pieces[index];
    const struct draft *draft = &cutter->drafts[segment];
    const enum orr_arch arch = orr_step_arch(step);
    if (draft->alone || draft->arch != arch || !orr_pins_agree(draft->pin, step->pin))
        return "it follows a task of another kind";
    if (draft->externals.last != piece->externals.last ||
        draft->externals.recent != piece->externals.recent)
        return "it follows other external operators than the segment before";

    const struct inputs inputs = inputs_of(cutter, step, segment);
    if (arch == ORR_CUDA && inputs.after_fault && !(step->op->traits & ORR_GATED))
        return "its first operator cannot see a failure on the GPU";
    if (arch == ORR_CUDA && draft->fallible + step->status_bits > ORR_GATE_BITS)
        return "the status word of the segment before is full";

    const double grain = cutter->grains[arch], seconds = orr_step_seconds(step);
    const double finish = fmax(draft->finish, piece->start) + seconds;
    if (finish > fmin(draft->needed, piece->needed) + grain)
        return "another task waits for the segment before";
    if (cutter->program->machine.workers[arch] > 1 &&
        (draft->finish > piece->start + grain || inputs.others_finish > draft->start + grain ||
         (seconds > grain && draft->open_edges > inputs.inside)))
        return "it is worth running in parallel";
    return NULL;
}

/* The segment that a step joins; or ORR_NONE, and the reason. */
static uint32_t choose_segment(const struct cutter *cutter, uint32_t index, const char **reason)
{
    const struct orr_step *step = &cutter->program->steps[index];
    if ((*reason = orr_why_alone(step)))
        return ORR_NONE;
    const struct orr_predecessor *before = orr_predecessors(cutter->program, step);
    int64_t follows = -1;
    for (uint32_t p = 0; p < step->npredecessors; p++)
        if (cutter->pieces[before[p].step].segment > follows)
            follows = cutter->pieces[before[p].step].segment;

    *reason = "it begins the run";
    if (follows >= 0 && !(*reason = why_not(cutter, index, (uint32_t)follows)))
        return (uint32_t)follows;
    const uint32_t latest = cutter->latest[orr_step_arch(step)];
    if (latest != ORR_NONE && latest > follows && !(*reason = why_not(cutter, index, latest)))
        return latest;
    return ORR_NONE;
}

static void join(struct cutter *cutter, uint32_t index, uint32_t segment)
{
    const struct orr_program *program = cutter->program;
    const struct orr_step *step = &program->steps[index];
    struct piece *piece = &cutter->pieces[index];
    struct draft *draft = &cutter->drafts[segment];
    const struct inputs inputs = inputs_of(cutter, step, segment);
    piece->segment = segment;
    piece->after_fault = inputs.after_fault || orr_step_can_fault(program, index);
    draft->size++;
    draft->fallible += (step->op->traits & ORR_FALLIBLE) != 0;
    draft->pin = step->pin ? step->pin : draft->pin;
    draft->finish = fmax(draft->finish, piece->start) + orr_step_seconds(step);
    draft->needed = fmin(draft->needed, piece->needed);
    draft->open_edges = draft->open_edges - inputs.inside + piece->successors;

    const struct orr_predecessor *before = orr_predecessors(program, step);
    for (uint32_t p = 0; program->machine.workers[draft->arch] > 1 && p < step->npredecessors;
         p++) {
        struct draft *source = &cutter->drafts[cutter->pieces[before[p].step].segment];
        if (source != draft)
            source->needed = fmin(source->needed, piece->start);
    }
}

/* Earliest first; then those that a task waits for; then as recorded. */
static int by_start(const void *left, const void *right, void *pieces)
{
    const uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
    const struct piece *a = (const struct piece *)pieces + i, *b = (const struct piece *)pieces + j;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->needed != b->needed)
        return a->needed < b->needed ? -1 : 1;
    return (i > j) - (i < j);
}

static void assign_segments(struct cutter *cutter, struct orr_cut *cut)
{
    const struct orr_program *program = cutter->program;
    for (uint32_t i = 0; i < program->nsteps; i++)
        cut->order[i] = i;
    qsort_r(cut->order, program->nsteps, sizeof *cut->order, by_start, cutter->pieces);
    for (size_t i = 0; i < program->nsteps; i++) {
        const uint32_t index = cut->order[i];
        const struct orr_step *step = &program->steps[index];
        if (cutter->pieces[index].segment != ORR_NONE)
            continue;
        const char *reason;
        uint32_t segment = choose_segment(cutter, index, &reason);
        if (segment == ORR_NONE) {
            segment = cut->nsegments++;
            cut->reasons[segment] = reason;
            cutter->drafts[segment] = (struct draft){.start = cutter->pieces[index].start,
                                                     .needed = INFINITY,
                                                     .externals = cutter->pieces[index].externals,
                                                     .arch = orr_step_arch(step),
                                                     .alone = orr_why_alone(step) != NULL};
            if (!orr_why_alone(step))
                cutter->latest[orr_step_arch(step)] = segment;
        }
        /* A fused range goes where its first step does. */
        for (uint32_t j = index; j <= (step->partner == ORR_NONE ? index : step->partner); j++)
            join(cutter, j, segment);
    }
}

static void make_cut(struct cutter *cutter, double cpu_grain, struct orr_cut *cut)
{
    cutter->grains[ORR_CPU] = cpu_grain;
    cutter->grains[ORR_CUDA] = orr_grain_seconds(ORR_CUDA);
    cutter->latest[ORR_CPU] = cutter->latest[ORR_CUDA] = ORR_NONE;
    cut->nsegments = 0;
    find_start_times(cutter, 0);
    assign_segments(cutter, cut);
    /* Within a segment the steps keep the order in which they were recorded. */
    for (uint32_t segment = 0, first = 0; segment < cut->nsegments; segment++) {
        cut->ends[segment] = first;
        first += cutter->drafts[segment].size;
    }
    for (uint32_t i = 0; i < cutter->program->nsteps; i++)
        cut->order[cut->ends[cutter->pieces[i].segment]++] = i;
}

/* A run of the last cut on the cores: its longest path of tasks, which are submitted one by one, or
 * their work shared equally. */
static double seconds_on_cores(struct cutter *cutter, const struct orr_cut *cut)
{
    const struct orr_program *program = cutter->program;
    double path = 0, work = 0;
    for (uint32_t segment = 0, at = 0; segment < cut->nsegments; segment++) {
        double ready = segment * orr_submit_seconds(), seconds = orr_task_seconds(ORR_CPU);
        for (; at < cut->ends[segment]; at++) {
            const struct orr_step *step = &program->steps[cut->order[at]];
            ready = fmax(ready, inputs_of(cutter, step, segment).others_finish);
            seconds += orr_step_seconds(step);
        }
        cutter->drafts[segment].finish = ready + seconds;
        path = fmax(path, ready + seconds);
        work += seconds;
    }
    return fmax(path, work / program->machine.workers[ORR_CPU]);
}

static double to_beat(double seconds)
{
    return (1 - WORTH_MORE_TASKS) * seconds - orr_grain_seconds(ORR_CPU);
}

/* Steps that are worth a task each are left to the policy. A crew need not be clearly quicker than
 * tasks, since those cost more than modelled where there are many cores. */
static void try_crew(struct cutter *cutter, double seconds_as_tasks, struct orr_cut *cut)
{
    const struct orr_program *program = cutter->program;
    const uint32_t nsteps = (uint32_t)program->nsteps;
    double work = 0, path = 0;
    find_start_times(cutter, orr_hand_over_seconds());
    for (uint32_t i = 0; i < nsteps; i++) {
        const struct orr_step *step = &program->steps[i];
        if (orr_why_alone(step) || step->partner != ORR_NONE)
            return;
        path = fmax(path, cutter->pieces[i].start + orr_step_seconds(step));
        work += orr_step_seconds(step);
    }
    if (program->loops || work >= nsteps * orr_grain_seconds(ORR_CPU))
        return;
    /* The width of a graph varies, so twice its mean may be of use. */
    const int hands = (int)fmin(program->machine.workers[ORR_CPU], 1 + 2 * work / path);
    const double seconds = orr_crew_seconds(hands, nsteps, work, path);
    if (hands < 2 || seconds >= fmin(seconds_as_tasks, to_beat(work)))
        return;
    for (uint32_t i = 0; i < nsteps; i++)
        cut->order[i] = i;
    cut->nsegments = 1;
    cut->ends[0] = nsteps;
    cut->reasons[0] = "its steps are too short for tasks, so several cores share it";
    cut->helpers = hands - 1;
    cut->speed_up = work / seconds;
}

/* It goes no finer than one overhead, since shorter steps get no blocks of their own. */
static void make_best_cut(struct cutter *cutter, struct orr_cut *cut)
{
    const int *workers = cutter->program->machine.workers;
    const double grain = orr_grain_seconds(ORR_CPU);
    make_cut(cutter, grain, cut);
    if (workers[ORR_CUDA] > 0 || workers[ORR_CPU] < 2)
        return;
    const double coarse = seconds_on_cores(cutter, cut);
    if (to_beat(coarse) <= 0)
        return;
    make_cut(cutter, orr_task_seconds(ORR_CPU), cut);
    const double fine = seconds_on_cores(cutter, cut);
    if (fine >= to_beat(coarse))
        make_cut(cutter, grain, cut);
    try_crew(cutter, fmin(coarse, fine), cut);
}

bool orr_cut_segments(struct orr_program *program)
{
    const size_t nsteps = program->nsteps;
    struct orr_cut *cut = &program->hot_cut;
    struct cutter cutter = {.program = program,
                            .pieces = orr_calloc(nsteps, sizeof *cutter.pieces),
                            .drafts = orr_calloc(nsteps, sizeof *cutter.drafts)};
    cut->order = orr_malloc(nsteps, sizeof *cut->order);
    cut->ends = orr_calloc(nsteps, sizeof *cut->ends);
    cut->reasons = orr_malloc(nsteps, sizeof *cut->reasons);
    const bool fine = cutter.pieces && cutter.drafts && cut->order && cut->ends && cut->reasons;
    if (fine)
        make_best_cut(&cutter, cut);
    free(cutter.pieces);
    free(cutter.drafts);
    return fine;
}
