/* Replaying a segment, whose arrays may have moved since it was captured. */
#include "graph/cuda/replay.h"

#include "runtime/runtime.h"

#include <stdio.h>
#include <string.h>

/* After each failed capture in a row, twice as many runs go by before the next, up to this. */
enum { LONGEST_WAIT_LOG2 = 10 };

static char *workspace_of(const struct orr_execution *execution)
{
    return execution->program->workspaces[execution->worker].memory;
}

/* The workspace may have been given up since the capture, and a smaller one put at its address. */
static bool has_room(const struct orr_execution *execution, const struct orr_executable *executable)
{
    return executable->workspace_bytes <= execution->program->workspaces[execution->worker].bytes;
}

static void note_addresses(const struct orr_execution *execution, struct orr_executable *executable)
{
    const uint32_t count = execution->segment->noperands;
    memcpy((void *)executable->addresses, (const void *)execution->blocks, count * sizeof(char *));
    executable->addresses[count] = workspace_of(execution);
}

static bool is_current(const struct orr_execution *execution,
                       const struct orr_executable *executable)
{
    const uint32_t count = execution->segment->noperands;
    return has_room(execution, executable) &&
           (executable->workspace_bytes == 0 ||
            executable->addresses[count] == workspace_of(execution)) &&
           memcmp((const void *)executable->addresses, (const void *)execution->blocks,
                  count * sizeof(char *)) == 0;
}

static bool has_moved(const struct orr_execution *execution,
                      const struct orr_executable *executable, uint32_t index)
{
    const struct orr_step *step = &execution->program->steps[index];
    const struct orr_binding *bindings = execution->segment->schedule->bindings + step->first_span;
    for (uint32_t i = 0; i < step->nspans; i++) {
        const uint32_t operand = bindings[i].operand;
        if (operand != ORR_NONE && executable->addresses[operand] != execution->blocks[operand])
            return true;
    }
    return orr_workspace_bytes(execution, index) > 0 &&
           executable->addresses[execution->segment->noperands] != workspace_of(execution);
}

static bool can_patch(const struct orr_execution *execution,
                      const struct orr_executable *executable)
{
    const struct orr_segment *segment = execution->segment;
    for (uint32_t i = 0; i < segment->nsteps; i++)
        if (!(execution->program->steps[segment->steps[i]].op->traits & ORR_PATCHABLE) &&
            has_moved(execution, executable, segment->steps[i]))
            return false;
    return !executable->log.incomplete;
}

/* Call the steps that moved again, with their launches turned into updates of their nodes. */
static bool patch(struct orr_execution *execution, struct orr_executable *executable)
{
    const struct orr_segment *segment = execution->segment;
    struct orr_launch *launch = execution->launch;
    bool patched = true;
    launch->log = &executable->log;
    launch->executable = executable->instance;
    for (uint32_t i = 0; patched && i < segment->nsteps; i++) {
        if (!has_moved(execution, executable, segment->steps[i]))
            continue;
        launch->cursor = i ? executable->log_ends[i - 1] : 0;
        patched = orr_call_step(execution, segment->steps[i], executable->workspace_offsets[i]) ==
                      ORR_OK &&
                  launch->cursor == executable->log_ends[i];
    }
    launch->log = NULL;
    launch->executable = NULL;
    note_addresses(execution, executable);
    return patched;
}

/* Put an executable first, in place of the one at `index`. */
static void promote(struct orr_replays *replays, int index, struct orr_executable *executable)
{
    for (; index > 0; index--)
        replays->recent[index] = replays->recent[index - 1];
    replays->recent[0] = executable;
}

struct orr_executable *orr_find_executable(struct orr_execution *execution)
{
    struct orr_replays *replays = &execution->segment->replays[execution->gpu];
    for (int i = 0; i < ORR_EXECUTABLES; i++) {
        if (replays->recent[i] && is_current(execution, replays->recent[i])) {
            promote(replays, i, replays->recent[i]);
            return replays->recent[0];
        }
    }
    struct orr_executable *latest = replays->recent[0];
    if (!latest || !can_patch(execution, latest) || !has_room(execution, latest))
        return NULL;
    if (patch(execution, latest)) {
        orr_count(execution->program->graph, ORR_COUNT_PATCHES);
        return latest;
    }
    orr_executable_destroy(latest);
    replays->recent[0] = NULL;
    return NULL;
}

/* Another thread may spoil a capture anywhere. The caller's own operator is blamed, and left out
 * from the next lowering on, if two in a row fail in it. */
static orr_status capture_or_find_culprit(struct orr_execution *execution,
                                          struct orr_executable **executable)
{
    const struct orr_program *program = execution->program;
    uint32_t suspect, culprit;
    orr_status status = orr_capture(execution, executable, &suspect);
    if (suspect == ORR_NONE || !(program->steps[suspect].op->traits & ORR_FOREIGN))
        return status;
    status = orr_capture(execution, executable, &culprit);
    if (culprit == suspect) {
        program->graph->nodes[program->steps[culprit].node]->defies_capture = true;
        atomic_fetch_add(&program->graph->defiances, 1);
    }
    return status;
}

static orr_status capture(struct orr_execution *execution, struct orr_executable **executable)
{
    struct orr_replays *replays = &execution->segment->replays[execution->gpu];
    orr_graph *graph = execution->program->graph;
    if (replays->runs_to_wait > 0) {
        replays->runs_to_wait--;
        return ORR_OK;
    }
    execution->segment->warm[ORR_CUDA] = false;
    const orr_status status = capture_or_find_culprit(execution, executable);
    if (*executable) {
        note_addresses(execution, *executable);
        orr_executable_destroy(replays->recent[ORR_EXECUTABLES - 1]);
        promote(replays, ORR_EXECUTABLES - 1, *executable);
        replays->failures = 0;
        orr_count(graph, ORR_COUNT_CAPTURES);
    } else if (status == ORR_OK) {
        snprintf(replays->why_not, sizeof replays->why_not, "its capture failed (%.130s)",
                 orr_last_message());
        replays->runs_to_wait = (1 << replays->failures) - 1;
        replays->failures += replays->failures < LONGEST_WAIT_LOG2;
        orr_count(graph, ORR_COUNT_FAILED_CAPTURES);
    }
    return status;
}

orr_status orr_replay(struct orr_execution *execution)
{
    struct orr_executable *executable = orr_find_executable(execution);
    const orr_status status = executable ? ORR_OK : capture(execution, &executable);
    if (status != ORR_OK)
        return status;
    if (!executable)
        return orr_call_steps(execution);
    orr_count(execution->program->graph, ORR_COUNT_REPLAYS);
    return orr_cuda_status(cudaGraphLaunch(executable->instance, execution->launch->stream),
                           "launching a CUDA graph");
}

const char *orr_cuda_capture_state(const struct orr_segment *segment)
{
    const char *state = "not captured: it has not run on a GPU";
    for (int gpu = 0; segment->replays && gpu < orr_runtime()->ngpus; gpu++) {
        if (segment->replays[gpu].failures > 0)
            return segment->replays[gpu].why_not;
        if (segment->replays[gpu].recent[0])
            state = "captured";
    }
    return state;
}
