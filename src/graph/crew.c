/* Whoever ends the last of a step's predecessors makes it ready. A hand goes on with the most
 * urgent step that it has made ready, and queues the others; so none ever waits while holding one.
 */
#include "graph/crew.h"

#include "graph/codelet.h"
#include "graph/submit.h"
#include "runtime/alloc.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>

/* Of the cache: what different cores write at once is kept this far apart. */
enum { LINE = 64 };

/* Polls between yields of the core. */
enum { PATIENCE = 256 };

/* `aboard` counts the helpers above these bits. */
enum { LED = 1, OPEN = 2, HELPER = 4 };

struct post { /* of a step */
    uint32_t npredecessors, nsuccessors;
    uint32_t *successors;
    double tail; /* the longest path from its start */
};

struct counter {
    char before[LINE - sizeof(atomic_uint)];
    atomic_uint value;
};

struct orr_crew {
    struct orr_segment *segment;
    int helpers;
    struct post *posts;
    struct orr_successors successors;
    uint32_t *roots, nroots, nleaves;
    struct counter *arrivals; /* by step: the predecessors that have ended, in all runs so far */
    unsigned runs;

    /* Of one run. A step is queued at most once, as its index plus one. */
    char *const *blocks;
    size_t workspace_bytes;
    atomic_uint *queue;
    struct counter queued, taken, leaves_left, aboard;
};

static void describe_posts(struct orr_crew *crew, const struct orr_program *program)
{
    const size_t *first = crew->successors.first;
    for (uint32_t i = (uint32_t)program->nsteps; i-- > 0;) {
        struct post *post = &crew->posts[i];
        *post = (struct post){program->steps[i].npredecessors, (uint32_t)(first[i + 1] - first[i]),
                              crew->successors.all + first[i], 0};
        for (uint32_t s = 0; s < post->nsuccessors; s++)
            post->tail = fmax(post->tail, crew->posts[post->successors[s]].tail);
        post->tail += program->steps[i].seconds[ORR_CPU];
        crew->nleaves += post->nsuccessors == 0;
        if (post->npredecessors == 0)
            crew->roots[crew->nroots++] = i;
    }
}

static int by_urgency(const void *left, const void *right, void *posts)
{
    const uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
    const double a = ((const struct post *)posts)[i].tail, b = ((const struct post *)posts)[j].tail;
    return a != b ? (a < b) - (a > b) : (i > j) - (i < j);
}

struct orr_crew *orr_crew_create(struct orr_segment *segment, int helpers)
{
    const struct orr_program *program = segment->schedule->program;
    const size_t nsteps = program->nsteps;
    struct orr_crew *crew = orr_calloc(1, sizeof *crew);
    if (!crew || !(crew->posts = orr_calloc(nsteps, sizeof *crew->posts)) ||
        !orr_list_successors(program, &crew->successors) ||
        !(crew->arrivals = orr_calloc(nsteps, sizeof *crew->arrivals)) ||
        !(crew->roots = orr_calloc(nsteps, sizeof *crew->roots)) ||
        !(crew->queue = orr_calloc(nsteps + 1, sizeof *crew->queue))) {
        orr_crew_destroy(crew);
        return NULL;
    }
    crew->segment = segment;
    crew->helpers = helpers;
    describe_posts(crew, program);
    qsort_r(crew->roots, crew->nroots, sizeof *crew->roots, by_urgency, crew->posts);
    for (struct post *post = crew->posts; post < crew->posts + nsteps; post++)
        qsort_r(post->successors, post->nsuccessors, sizeof *post->successors, by_urgency,
                crew->posts);
    return crew;
}

void orr_crew_destroy(struct orr_crew *crew)
{
    if (!crew)
        return;
    free(crew->posts);
    free(crew->successors.first);
    free(crew->successors.all);
    free(crew->arrivals);
    free(crew->roots);
    free((void *)crew->queue);
    free(crew);
}

/* Between polls, for the other thread of a core, and for the line that is polled. */
static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Atomic updates wait for their lines one after another, unless those were asked for together. */
static void ask_to_write(const atomic_uint *word)
{
#ifdef __x86_64__ /* where the built-in asks only to read, unless the target is a recent one */
    __asm__ volatile("prefetchw (%0)" : : "r"(word));
#else
    __builtin_prefetch(word, 1);
#endif
}

/* ORR_NONE once the run is over. */
static uint32_t take(struct orr_crew *crew)
{
    for (unsigned polls = 1; crew->leaves_left.value > 0; polls++) {
        unsigned at = crew->taken.value;
        const unsigned entry = crew->queue[at];
        if (entry > 0 && atomic_compare_exchange_weak(&crew->taken.value, &at, at + 1))
            return entry - 1;
        relax();
        if (polls % PATIENCE == 0)
            sched_yield();
    }
    return ORR_NONE;
}

/* Returns the step to go on with, or ORR_NONE. */
static uint32_t release_successors(struct orr_crew *crew, uint32_t step)
{
    const struct post *post = &crew->posts[step];
    uint32_t next = ORR_NONE;
    if (post->nsuccessors == 0)
        crew->leaves_left.value--;
    for (uint32_t i = 0; i < post->nsuccessors; i++)
        ask_to_write(&crew->arrivals[post->successors[i]].value);
    for (uint32_t i = 0; i < post->nsuccessors; i++) {
        const uint32_t later = post->successors[i], needed = crew->posts[later].npredecessors;
        if (needed > 1 && ++crew->arrivals[later].value != needed * crew->runs)
            continue;
        if (next == ORR_NONE)
            next = later;
        else
            atomic_store_explicit(&crew->queue[crew->queued.value++], later + 1,
                                  memory_order_release);
    }
    return next;
}

/* A run that has halted still goes through its steps, so that the counts come round. Returns
 * whether this hand had any. */
static bool work(struct orr_crew *crew, const struct orr_execution *execution)
{
    struct orr_program *program = execution->program;
    bool worked = false;
    orr_halt(program, orr_reserve_workspace(execution, crew->workspace_bytes));
    for (uint32_t step; (step = take(crew)) != ORR_NONE; worked = true)
        for (; step != ORR_NONE; step = release_successors(crew, step))
            if (!program->halted && !orr_skip_if_stopped(program, step))
                orr_halt(program, orr_call_step(execution, step, 0));
    return worked;
}

/* One that comes late finds the crew closed, or joins the next run. */
static void help(void *interfaces[], void *argument)
{
    (void)interfaces;
    struct orr_crew *crew = argument;
    unsigned aboard = crew->aboard.value;
    do {
        if (!(aboard & OPEN))
            return;
    } while (!atomic_compare_exchange_weak(&crew->aboard.value, &aboard, aboard + HELPER));
    const struct orr_execution execution = {.segment = crew->segment,
                                            .program = crew->segment->schedule->program,
                                            .gpu = -1,
                                            .worker = starpu_worker_get_id(),
                                            .blocks = crew->blocks};
    if (work(crew, &execution)) {
        orr_count(execution.program->graph, ORR_COUNT_TASKS);
        orr_count(execution.program->graph, ORR_COUNT_CPU_TASKS);
    }
    crew->aboard.value -= HELPER;
}

static double expected_microseconds(struct starpu_task *task, struct starpu_perfmodel_arch *where,
                                    unsigned implementation)
{
    (void)where;
    (void)implementation;
    return 1e6 * ((const struct orr_crew *)task->cl_arg)->segment->modelled[ORR_CPU];
}

static orr_status summon_helpers(struct orr_crew *crew)
{
    static struct starpu_perfmodel model = {.type = STARPU_PER_ARCH,
                                            .arch_cost_function = expected_microseconds};
    static struct starpu_codelet codelet = {
        .name = "helper", .where = STARPU_CPU, .cpu_funcs = {help}, .model = &model};
    orr_graph *graph = crew->segment->schedule->program->graph;
    orr_status status = ORR_OK;
    for (int i = 0; i < crew->helpers && status == ORR_OK; i++) {
        struct starpu_task *task = orr_task_create(graph->context, &codelet, ORR_ON_CPU, 0);
        task->cl_arg = crew;
        task->priority = crew->segment->priority;
        status = orr_submit_within_run(graph, task);
    }
    return status;
}

static void open_run(struct orr_crew *crew, char *const *blocks, size_t workspace_bytes)
{
    for (uint32_t i = 0, end = crew->queued.value; i < end || i < crew->nroots; i++)
        atomic_store_explicit(&crew->queue[i], i < crew->nroots ? crew->roots[i] + 1 : 0,
                              memory_order_relaxed);
    crew->runs++;
    crew->blocks = blocks;
    crew->workspace_bytes = workspace_bytes;
    crew->queued.value = crew->nroots;
    crew->taken.value = 0;
    crew->leaves_left.value = crew->nleaves;
    crew->aboard.value |= OPEN;
}

orr_status orr_crew_lead(struct orr_execution *execution)
{
    struct orr_crew *crew = execution->segment->crew;
    size_t workspace_bytes;
    const orr_status status = orr_prepare_segment(execution, &workspace_bytes);
    if (status != ORR_OK)
        return status;
    /* Runs of a graph that writes nothing may overlap. */
    if (atomic_fetch_or(&crew->aboard.value, LED) & LED)
        return orr_call_steps(execution);
    open_run(crew, execution->blocks, workspace_bytes);
    orr_halt(execution->program, summon_helpers(crew));
    (void)work(crew, execution);
    crew->aboard.value &= ~(unsigned)OPEN;
    while (crew->aboard.value != LED)
        sched_yield();
    crew->aboard.value = 0;
    return ORR_OK;
}
