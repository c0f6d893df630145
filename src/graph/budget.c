#include "graph/budget.h"

#include "graph/execute.h"
#include "kernels/least.h"
#include "runtime/context.h"
#include "runtime/disk.h"
#include "runtime/layout.h"
#include "runtime/memory.h"

/* A paged run leaves this fraction of what is free to the allocator's rounding, and to libraries.
 */
enum { SPARED_FRACTION = 16 };

static size_t plus(size_t a, size_t b)
{
    return __builtin_add_overflow(a, b, &a) ? SIZE_MAX : a;
}

static size_t minus(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

static size_t limit_of(const orr_context *context)
{
    return context->options.memory_limit == ORR_AUTO ? SIZE_MAX
                                                     : (size_t)context->options.memory_limit;
}

void orr_budget_enrol(struct orr_program *program)
{
    struct orr_program **first = &program->graph->context->programs;
    program->next_enrolled = *first;
    program->link = first;
    if (*first)
        (*first)->link = &program->next_enrolled;
    *first = program;
}

void orr_budget_withdraw(struct orr_program *program)
{
    if (!program->link)
        return;
    *program->link = program->next_enrolled;
    if (program->next_enrolled)
        program->next_enrolled->link = program->link;
    if (program->paged)
        orr_shelf_clear(&program->graph->context->account->shelf);
}

/* Such a one never runs again, and may be all that keeps an earlier plan and its factor alive. */
void orr_budget_drop_outdated(const struct orr_program *but)
{
    for (struct orr_program *program = but->graph->context->programs; program;
         program = program->next_enrolled) {
        if (program == but || program->graph->flight != ORR_IDLE ||
            program->epoch == orr_graph_epoch(program->graph))
            continue;
        orr_free_workspaces(program);
        orr_program_hollow(program);
    }
}

void orr_budget_trim(const struct orr_program *but)
{
    orr_budget_drop_outdated(but);
    for (struct orr_program *program = but->graph->context->programs; program;
         program = program->next_enrolled) {
        if (program == but || program->graph->flight != ORR_IDLE)
            continue;
        orr_free_workspaces(program);
        for (size_t i = 0; i < program->nresidents; i++) {
            const struct orr_resident *resident = &program->residents[i];
            if (resident->temporary && resident->buffer && resident->buffer->current)
                orr_block_discard(resident->buffer->current->blocks);
        }
    }
}

/* While a buffer is cut into other blocks it is there twice. */
static size_t bytes_to_come(const struct orr_resident *resident, int node)
{
    const struct orr_buffer *buffer = resident->buffer;
    if (buffer->home_node == node)
        return 0;
    const bool recut = (resident->divisible && resident->partial && !resident->temporary) ||
                       (buffer->current && buffer->current->nblocks > 1);
    return plus(orr_buffer_absent_bytes(buffer, node), recut ? buffer->bytes : 0);
}

/* What a device would gain if the program's graph were resident, and all of it ran there. */
static size_t growth_on(const struct orr_program *program, int node)
{
    size_t bytes = minus(program->resident_bytes, orr_workspace_held(program, node));
    for (size_t i = 0; i < program->nresidents; i++) {
        const struct orr_resident *resident = &program->residents[i];
        if (!resident->buffer)
            continue;
        if (!resident->temporary)
            bytes = plus(bytes, bytes_to_come(resident, node));
        else if (!program->paged)
            bytes = minus(bytes, resident->buffer->bytes -
                                     orr_buffer_absent_bytes(resident->buffer, node));
    }
    return bytes;
}

static bool machine_may_have_changed(const struct orr_program *program)
{
    return program->paged || program->fitted_at != program->graph->context->paged_runs + 1;
}

/* Whether every device has room for `times` its growth. */
static bool has_room(const struct orr_program *program, size_t times)
{
    const orr_context *context = program->graph->context;
    for (int i = 0; i < orr_context_devices(context); i++) {
        const int node = orr_context_node(context, i);
        size_t wanted = growth_on(program, node);
        if (__builtin_mul_overflow(wanted, times, &wanted) ||
            plus(orr_account_held(context->account, node), wanted) > limit_of(context) ||
            (machine_may_have_changed(program) &&
             orr_memory_available(context->account, node, wanted) < wanted))
            return false;
    }
    return true;
}

bool orr_budget_is_due(const struct orr_program *program)
{
    return program->graph->context->options.memory_limit != ORR_AUTO ||
           machine_may_have_changed(program);
}

static void count_resident_bytes(struct orr_program *program)
{
    program->resident_bytes = program->rehearsed ? orr_most_workspace(program) : 0;
    for (size_t i = 0; i < program->nresidents; i++)
        if (program->residents[i].temporary && program->residents[i].buffer)
            program->resident_bytes =
                plus(program->resident_bytes, program->residents[i].buffer->bytes);
}

/* Whether so much is free that the workspace, which is not yet known, cannot matter. */
static bool has_ample_room(const struct orr_program *program)
{
    enum { AMPLE = 4 };
    return program->graph->context->options.memory_limit == ORR_AUTO &&
           orr_memory_can_ask_freely() && has_room(program, AMPLE);
}

/* Workspace is known only once the steps are prepared, which takes a round trip to a GPU's worker.
 * A program with ample room is spared that. */
orr_status orr_budget_fits(struct orr_program *program, bool *fits)
{
    const orr_context *context = program->graph->context;
    *fits = false;
    if (!program->rehearsed) {
        count_resident_bytes(program);
        *fits = has_ample_room(program);
        const orr_status status = *fits ? ORR_OK : orr_rehearse(program);
        if (status != ORR_OK)
            return status;
        count_resident_bytes(program);
    }
    if (!*fits && !(*fits = has_room(program, 1))) {
        orr_budget_trim(program);
        *fits = has_room(program, 1);
    }
    program->fitted_at = context->paged_runs + 1;
    return ORR_OK;
}

/* The most that the context could hold on a node, if it wanted `wanted` more bytes. */
static size_t capacity_of(const orr_context *context, int node, size_t wanted)
{
    const size_t asked = plus(wanted, wanted / (SPARED_FRACTION - 2));
    const size_t available = orr_memory_available(context->account, node, asked);
    return plus(orr_account_held(context->account, node), available - available / SPARED_FRACTION);
}

static orr_status refuse(const orr_context *context, int node, size_t needed, size_t capacity)
{
    const char *place = node == STARPU_MAIN_RAM ? "of host memory" : "on a GPU";
    const char *hint = orr_account_spills(context->account, node)
                           ? ""
                           : "; with a scratch folder, part of it could go to disk";
    if (node == orr_context_node(context, 0) && needed > limit_of(context))
        return orr_fail(ORR_ENOMEM,
                        "the run needs at least %zu bytes %s, and memory_limit is %zu%s", needed,
                        place, limit_of(context), hint);
    return orr_fail(ORR_ENOMEM, "the run needs at least %zu bytes %s, and %zu are to be had%s",
                    needed, place, capacity, hint);
}

static orr_status check_scratch(const orr_context *context, size_t spilled)
{
    const int node = orr_disk_node();
    const size_t wanted = minus(spilled, orr_account_held(context->account, node));
    const size_t available = orr_memory_available(context->account, node, wanted);
    if (available == wanted)
        return ORR_OK;
    return orr_fail(ORR_ENOMEM, "the run needs %zu more bytes of scratch, and %zu are free there",
                    wanted, available);
}

/* What leaves the GPUs goes to the host, and passes through it to and from the disk. Room is kept
 * for a block that is on its way out while others wait to come in. */
static orr_status open_host(const orr_context *context, const struct orr_needs *needs,
                            size_t spilled, size_t *staged)
{
    struct orr_account *account = context->account;
    const size_t fixed = account->nodes[STARPU_MAIN_RAM].fixed;
    if (plus(fixed, spilled) <= capacity_of(context, STARPU_MAIN_RAM, spilled))
        return ORR_OK;
    orr_shelf_clear(&account->shelf);
    const size_t capacity = capacity_of(context, STARPU_MAIN_RAM, spilled);
    if (plus(fixed, spilled) <= capacity)
        return ORR_OK;
    const size_t needed =
        plus(fixed, account->scratch ? plus(needs->staged, needs->staged) : spilled);
    if (needed > capacity)
        return refuse(context, STARPU_MAIN_RAM, needed, capacity);
    account->nodes[STARPU_MAIN_RAM].ceiling = capacity;
    *staged = capacity - fixed - needs->staged;
    return check_scratch(context, spilled);
}

static orr_status open_devices(const orr_context *context, const struct orr_needs *needs,
                               size_t wanted, size_t *room)
{
    struct orr_account *account = context->account;
    *room = SIZE_MAX;
    for (int i = 0; i < orr_context_devices(context); i++) {
        const int node = orr_context_node(context, i);
        const bool spills = orr_account_spills(account, node);
        const size_t capacity = orr_least(limit_of(context), capacity_of(context, node, wanted));
        const size_t fixed = plus(orr_account_fixed(account, node), spills ? 0 : needs->absent);
        if (plus(fixed, needs->least) > capacity)
            return refuse(context, node, plus(fixed, needs->least), capacity);
        if (spills)
            account->nodes[node].ceiling = capacity;
        *room = orr_least(*room, capacity - fixed);
    }
    return ORR_OK;
}

/* Clean copies stay where they were evicted to, so that place may come to hold everything. */
orr_status orr_budget_open(const struct orr_program *program, const struct orr_needs *needs,
                           struct orr_allowance *allowance)
{
    orr_context *context = program->graph->context;
    const bool gpus = context->machine.workers[ORR_CUDA] > 0;
    const size_t total = plus(needs->lasting, needs->passing);
    allowance->staged = SIZE_MAX;
    context->paged_runs++;
    orr_memory_begin_paging(context->account, gpus);
    orr_status status = open_devices(
        context, needs,
        plus(growth_on(program, orr_context_node(context, 0)), plus(total, needs->least)),
        &allowance->device);
    if (status == ORR_OK && total / (size_t)orr_context_devices(context) > allowance->device)
        status = gpus                        ? open_host(context, needs, total, &allowance->staged)
                 : context->account->scratch ? check_scratch(context, total)
                                             : ORR_OK;
    if (status != ORR_OK)
        orr_budget_close(program);
    return status;
}

void orr_budget_close(const struct orr_program *program)
{
    orr_context *context = program->graph->context;
    orr_memory_end_paging(context->account);
    if (!context->account->paging)
        orr_context_reset_ceilings(context);
}

orr_status orr_budget_check_loan(const struct orr_buffer *buffer, int node)
{
    const struct orr_account *account = buffer->context->account;
    const size_t absent = orr_buffer_absent_bytes(buffer, node);
    const size_t fixed = orr_account_fixed(account, node);
    const size_t wanted = minus(absent, minus(orr_account_held(account, node), fixed));
    if (plus(fixed, buffer->bytes) <= account->nodes[node].ceiling &&
        orr_memory_available(account, node, wanted) == wanted)
        return ORR_OK;
    if (node == STARPU_MAIN_RAM)
        return orr_fail(ORR_ENOMEM, "the host has no room for %zu bytes", buffer->bytes);
    return orr_fail(ORR_ENOMEM, "GPU %d has no room for %zu bytes",
                    starpu_memory_node_get_devid((unsigned)node), buffer->bytes);
}
