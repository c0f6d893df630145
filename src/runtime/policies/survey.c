#include "runtime/policies/survey.h"

#include "runtime/alloc.h"

#include <stdlib.h>

#define NONE UINT32_MAX

/* An access as it was added, before its block has a number. */
struct orr_claim {
    const void *key;
    size_t bytes;
    uint32_t task, access;
    bool wrapped;
};

struct orr_arc {
    uint32_t from, to;
    size_t bytes;
};

bool orr_survey_add_task(struct orr_survey *survey, const char *name, double capture_seconds)
{
    if (!orr_reserve(&survey->tasks, &survey->task_capacity, survey->graph.ntasks + 1,
                     sizeof *survey->tasks))
        return false;
    survey->tasks[survey->graph.ntasks++] =
        (orr_policy_task){.name = name, .capture_seconds = capture_seconds};
    return true;
}

bool orr_survey_add_access(struct orr_survey *survey, const void *key, size_t bytes, bool reads,
                           bool writes)
{
    const size_t at = survey->naccesses;
    if (!orr_reserve(&survey->accesses, &survey->access_capacity, at + 1,
                     sizeof *survey->accesses) ||
        !orr_reserve(&survey->claims, &survey->claim_capacity, at + 1, sizeof *survey->claims))
        return false;
    const uint32_t task = survey->graph.ntasks - 1;
    survey->accesses[at] = (orr_policy_access){NONE, reads, writes};
    survey->claims[at] = (struct orr_claim){key, bytes, task, (uint32_t)at, false};
    survey->tasks[task].naccesses++;
    survey->naccesses++;
    return true;
}

void orr_survey_note_wrapped(struct orr_survey *survey)
{
    survey->claims[survey->naccesses - 1].wrapped = true;
}

static bool add_arc(struct orr_survey *survey, uint32_t from, uint32_t to, size_t bytes)
{
    if (from == NONE || from == to)
        return true;
    if (!orr_reserve(&survey->arcs, &survey->arc_capacity, survey->narcs + 1, sizeof *survey->arcs))
        return false;
    survey->arcs[survey->narcs++] = (struct orr_arc){from, to, bytes};
    return true;
}

bool orr_survey_add_edge(struct orr_survey *survey, uint32_t earlier)
{
    return add_arc(survey, earlier, survey->graph.ntasks - 1, 0);
}

static int compare(uintptr_t a, uintptr_t b)
{
    return (a > b) - (a < b);
}

static int by_key(const void *left, const void *right)
{
    const struct orr_claim *a = left, *b = right;
    const int order = compare((uintptr_t)a->key, (uintptr_t)b->key);
    return order ? order : compare(a->access, b->access);
}

static int by_ends(const void *left, const void *right)
{
    const struct orr_arc *a = left, *b = right;
    return a->to != b->to ? compare(a->to, b->to) : compare(a->from, b->from);
}

/* The edges that StarPU infers from the claims on one block, which are in order. */
static bool infer_arcs(struct orr_survey *survey, const struct orr_claim *claims, size_t count)
{
    uint32_t writer = NONE;
    for (size_t i = 0, first_reader = 0; i < count; i++) {
        const orr_policy_access *access = &survey->accesses[claims[i].access];
        if (!add_arc(survey, writer, claims[i].task, access->reads ? claims[i].bytes : 0))
            return false;
        if (!access->writes)
            continue;
        for (; first_reader < i; first_reader++)
            if (!add_arc(survey, claims[first_reader].task, claims[i].task, 0))
                return false;
        writer = claims[i].task;
        first_reader = i + 1;
    }
    return true;
}

/* Blocks are numbered by first use, so that no plan depends on an address. */
static bool number_blocks(struct orr_survey *survey)
{
    const size_t count = survey->naccesses;
    const struct orr_claim *claims = survey->claims;
    uint32_t *starts = orr_malloc(count, sizeof *starts); /* by access: its block's first claim */
    survey->blocks = orr_calloc(count, sizeof *survey->blocks);
    survey->keys = orr_calloc(count, sizeof *survey->keys);
    bool fine = starts && survey->blocks && survey->keys;
    if (count > 0)
        qsort(survey->claims, count, sizeof *claims, by_key);
    for (size_t first = 0, end = 0; fine && first < count; first = end) {
        for (; end < count && claims[end].key == claims[first].key; end++)
            starts[claims[end].access] = (uint32_t)first;
        fine = infer_arcs(survey, claims + first, end - first);
    }
    for (size_t i = 0; fine && i < count; i++) {
        const struct orr_claim *first = &claims[starts[i]];
        if (first->access == i) {
            survey->blocks[survey->graph.nblocks] =
                (orr_policy_block){.bytes = first->bytes, .wrapped = first->wrapped};
            survey->keys[survey->graph.nblocks] = first->key;
            survey->accesses[i].block = survey->graph.nblocks++;
        }
        survey->accesses[i].block = survey->accesses[first->access].block;
        survey->blocks[survey->accesses[i].block].written |= survey->accesses[i].writes;
    }
    free(starts);
    return fine;
}

static size_t merge_arcs(struct orr_arc *arcs, size_t count)
{
    size_t kept = 0;
    if (count > 0)
        qsort(arcs, count, sizeof *arcs, by_ends);
    for (size_t i = 0; i < count; i++) {
        if (kept > 0 && by_ends(&arcs[kept - 1], &arcs[i]) == 0)
            arcs[kept - 1].bytes += arcs[i].bytes;
        else
            arcs[kept++] = arcs[i];
    }
    return kept;
}

static bool link_tasks(struct orr_survey *survey)
{
    const struct orr_arc *arcs = survey->arcs;
    const size_t count = merge_arcs(survey->arcs, survey->narcs);
    orr_policy_edge *edges = survey->edges = orr_malloc(2 * count, sizeof *edges);
    if (!edges)
        return false;
    orr_policy_task *tasks = survey->tasks;
    for (size_t i = 0; i < count; i++) {
        edges[i] = (orr_policy_edge){arcs[i].from, arcs[i].bytes};
        tasks[arcs[i].to].npredecessors++;
        tasks[arcs[i].from].nsuccessors++;
    }
    size_t before = 0, after = count, accesses = 0;
    for (orr_policy_task *task = tasks; task < tasks + survey->graph.ntasks; task++) {
        task->predecessors = edges + before;
        task->successors = edges + after;
        task->accesses = task->naccesses ? survey->accesses + accesses : NULL;
        before += task->npredecessors;
        after += task->nsuccessors;
        accesses += task->naccesses;
        task->nsuccessors = 0;
    }
    for (size_t i = 0; i < count; i++) {
        orr_policy_task *from = &tasks[arcs[i].from];
        edges[from->successors - edges + from->nsuccessors++] =
            (orr_policy_edge){arcs[i].to, arcs[i].bytes};
    }
    return true;
}

bool orr_survey_seal(struct orr_survey *survey)
{
    const bool fine = number_blocks(survey) && link_tasks(survey);
    free(survey->claims);
    free(survey->arcs);
    survey->claims = NULL;
    survey->arcs = NULL;
    survey->graph.tasks = survey->tasks;
    survey->graph.blocks = survey->blocks;
    return fine;
}

void orr_survey_finish(struct orr_survey *survey)
{
    free(survey->tasks);
    free(survey->accesses);
    free(survey->blocks);
    free((void *)survey->keys);
    free(survey->edges);
    free(survey->claims);
    free(survey->arcs);
}
