#include "graph/frontier.h"

#include "runtime/alloc.h"

#include <math.h>
#include <stdlib.h>

bool orr_frontier_start(struct orr_frontier *frontier, const struct orr_program *program)
{
    const size_t nsteps = program->nsteps;
    *frontier = (struct orr_frontier){.program = program,
                                      .singles = orr_calloc(nsteps, sizeof(uint32_t)),
                                      .task_of = orr_calloc(nsteps, sizeof(uint32_t)),
                                      .tasks = orr_calloc(nsteps, sizeof *frontier->tasks),
                                      .open = orr_calloc(nsteps, sizeof(uint32_t))};
    for (uint32_t i = 0; frontier->singles && i < nsteps; i++)
        frontier->singles[i] = i;
    return frontier->singles && frontier->task_of && frontier->tasks && frontier->open &&
           orr_list_successors(program, &frontier->successors);
}

void orr_frontier_finish(struct orr_frontier *frontier)
{
    free(frontier->successors.first);
    free(frontier->successors.all);
    free(frontier->singles);
    free(frontier->task_of);
    free(frontier->tasks);
    free(frontier->open);
}

/* A task comes after those that it follows, so theirs are known by the time that it is counted. */
void orr_frontier_begin_run(struct orr_frontier *frontier, const struct orr_cut *cut)
{
    const struct orr_program *program = frontier->program;
    const uint32_t ntasks = cut ? cut->nsegments : (uint32_t)program->nsteps;
    frontier->nopen = 0;
    for (uint32_t t = 0, first = 0; t < ntasks; first += frontier->tasks[t++].nsteps) {
        struct orr_ready_task *task = &frontier->tasks[t];
        *task = (struct orr_ready_task){.steps = (cut ? cut->order : frontier->singles) + first,
                                        .nsteps = cut ? cut->ends[t] - first : 1};
        for (uint32_t i = 0; i < task->nsteps; i++) {
            const struct orr_step *step = &program->steps[task->steps[i]];
            frontier->task_of[task->steps[i]] = t;
            for (uint32_t p = 0; p < step->npredecessors; p++)
                task->waiting += frontier->task_of[orr_predecessors(program, step)[p].step] != t;
        }
        if (task->waiting == 0)
            frontier->open[frontier->nopen++] = t;
    }
}

static bool is_sooner(const struct orr_frontier *frontier, uint32_t a, uint32_t b)
{
    const struct orr_ready_task *tasks = frontier->tasks;
    return tasks[a].ready != tasks[b].ready ? tasks[a].ready < tasks[b].ready : a < b;
}

const struct orr_ready_task *orr_frontier_take(struct orr_frontier *frontier)
{
    if (frontier->nopen == 0)
        return NULL;
    uint32_t *soonest = frontier->open;
    for (uint32_t *other = soonest + 1; other < frontier->open + frontier->nopen; other++)
        soonest = is_sooner(frontier, *other, *soonest) ? other : soonest;
    const struct orr_ready_task *task = &frontier->tasks[*soonest];
    *soonest = frontier->open[--frontier->nopen];
    return task;
}

void orr_frontier_end(struct orr_frontier *frontier, const struct orr_ready_task *task, double at)
{
    for (const uint32_t *step = task->steps; step < task->steps + task->nsteps; step++) {
        for (size_t s = frontier->successors.first[*step];
             s < frontier->successors.first[*step + 1]; s++) {
            const uint32_t t = frontier->task_of[frontier->successors.all[s]];
            struct orr_ready_task *later = &frontier->tasks[t];
            if (later == task)
                continue;
            later->ready = fmax(later->ready, at);
            if (--later->waiting == 0)
                frontier->open[frontier->nopen++] = t;
        }
    }
}
