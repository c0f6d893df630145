#include "graph/program.h"

#include "graph/budget.h"
#include "graph/execute.h"
#include "graph/observe.h"
#include "graph/schedule.h"
#include "runtime/alloc.h"
#include "runtime/layout.h"

#include <stdlib.h>
#include <string.h>

long orr_graph_epoch(const orr_graph *graph)
{
    long sum = atomic_load_explicit(&graph->defiances, memory_order_relaxed);
    for (size_t i = 0; i < graph->nuses; i++)
        sum += atomic_load_explicit(&graph->uses[i].buffer->epoch, memory_order_relaxed);
    return sum;
}

bool orr_program_add_step(struct orr_program *program, struct orr_pools *pools,
                          const struct orr_step *step, const void *params, size_t params_bytes)
{
    const size_t params_end = pools->params_bytes + orr_params_aligned(params_bytes);
    if (program->nsteps == ORR_NONE - 1 ||
        !orr_reserve(&program->steps, &pools->step_capacity, program->nsteps + 1,
                     sizeof *program->steps) ||
        !orr_reserve(&program->params, &pools->params_capacity, params_end + 1, 1) ||
        !orr_reserve(&program->predecessors, &pools->predecessor_capacity, 1,
                     sizeof *program->predecessors))
        return false;
    struct orr_step *added = &program->steps[program->nsteps++];
    *added = *step;
    added->params = pools->params_bytes;
    added->params_bytes = params_bytes;
    added->first_span = program->nspans;
    added->first_predecessor = pools->npredecessors;
    added->nspans = added->npredecessors = 0;
    if (params_bytes)
        memcpy(program->params + added->params, params, params_bytes);
    pools->params_bytes = params_end;
    return true;
}

bool orr_program_add_span(struct orr_program *program, struct orr_pools *pools,
                          struct orr_span span, uint32_t resident)
{
    if (!orr_reserve(&program->spans, &pools->span_capacity, program->nspans + 1,
                     sizeof *program->spans) ||
        !orr_reserve(&program->span_residents, &pools->span_resident_capacity, program->nspans + 1,
                     sizeof *program->span_residents))
        return false;
    program->spans[program->nspans] = span;
    program->span_residents[program->nspans++] = resident;
    program->steps[program->nsteps - 1].nspans++;
    return true;
}

bool orr_program_add_predecessor(struct orr_program *program, struct orr_pools *pools,
                                 struct orr_predecessor predecessor)
{
    if (!orr_reserve(&program->predecessors, &pools->predecessor_capacity, pools->npredecessors + 1,
                     sizeof *program->predecessors))
        return false;
    program->predecessors[pools->npredecessors++] = predecessor;
    program->steps[program->nsteps - 1].npredecessors++;
    return true;
}

uint32_t orr_program_add_resident(struct orr_program *program, struct orr_buffer *buffer,
                                  bool temporary)
{
    if (!orr_reserve(&program->residents, &program->resident_capacity, program->nresidents + 1,
                     sizeof *program->residents)) {
        orr_buffer_release(buffer);
        return ORR_NONE;
    }
    program->residents[program->nresidents] =
        (struct orr_resident){.buffer = buffer, .temporary = temporary};
    return (uint32_t)program->nresidents++;
}

void orr_program_hollow(struct orr_program *program)
{
    orr_observe_retire(program);
    orr_schedule_destroy(program->eager);
    orr_schedule_destroy(program->hot);
    program->eager = program->hot = NULL;
    while (program->nresidents > 0)
        orr_buffer_release(program->residents[--program->nresidents].buffer);
    orr_program_destroy(program->whole);
    program->whole = NULL;
}

void orr_program_destroy(struct orr_program *program)
{
    if (!program)
        return;
    orr_budget_withdraw(program);
    orr_program_destroy(program->next_remainder);
    free(program->wanted);
    orr_release_devices(program);
    orr_program_hollow(program);
    free(program->faults);
    free(program->steps);
    free(program->params);
    free(program->spans);
    free(program->span_residents);
    free(program->predecessors);
    free(program->residents);
    free(program->hot_cut.order);
    free(program->hot_cut.ends);
    free((void *)program->hot_cut.reasons);
    free(program);
}

bool orr_list_successors(const struct orr_program *program, struct orr_successors *successors)
{
    size_t *first = orr_calloc(program->nsteps + 1, sizeof *first);
    *successors = (struct orr_successors){first, NULL};
    if (!first)
        return false;
    for (const struct orr_step *step = program->steps; step < program->steps + program->nsteps;
         step++)
        for (uint32_t p = 0; p < step->npredecessors; p++)
            first[orr_predecessors(program, step)[p].step]++;
    for (size_t i = 0; i < program->nsteps; i++)
        first[i + 1] += first[i];
    if (!(successors->all = orr_malloc(first[program->nsteps], sizeof *successors->all)))
        return false;
    for (uint32_t i = 0; i < program->nsteps; i++)
        for (uint32_t p = 0; p < program->steps[i].npredecessors; p++)
            successors->all[--first[orr_predecessors(program, &program->steps[i])[p].step]] = i;
    return true;
}
