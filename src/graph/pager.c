#include "graph/pager.h"

#include "graph/address_map.h"
#include "graph/budget.h"
#include "graph/execute.h"
#include "graph/load.h"
#include "runtime/alloc.h"
#include "runtime/context.h"
#include "runtime/layout.h"

#include <stdlib.h>

_Static_assert((int)ORR_MAX_GPUS <= ORR_LOAD_DEVICES, "a bit and a load for each GPU");

/* A block that the run uses. */
struct page {
    struct orr_layout *layout;
    struct orr_block *block;
    size_t bytes; /* that it takes of a device's room */
    bool temporary;
    uint32_t uses, writes;
    /* As the run goes. */
    uint32_t holders, uses_ended, writes_ended;
    uint32_t charged_on; /* a set of devices */
};

/* A segment. */
struct lodger {
    size_t first_use;
    size_t extra;     /* for its workspace, and for cutting its buffers into other blocks */
    uint32_t devices; /* where it may run: none, if on a core beside the GPUs */
};

struct orr_pager {
    struct orr_schedule *schedule;
    struct page *pages;
    size_t npages, page_capacity;
    uint32_t *page_of; /* by use: each segment's operands in turn */
    struct lodger *lodgers;
    bool spills;        /* a block that no task in flight uses can be evicted */
    bool writes_behind; /* much will be, so copies are made before they are needed */
    bool open;
    struct orr_allowance allowance;
    struct orr_load load;
    size_t staged; /* what the tasks in flight may hold down on the host */
    uint32_t in_flight;
};

static struct page *page_at(const struct orr_pager *pager, uint32_t segment, uint32_t operand)
{
    return &pager->pages[pager->page_of[pager->lodgers[segment].first_use + operand]];
}

static uint32_t operands_of(const struct orr_pager *pager, uint32_t segment)
{
    return pager->schedule->segments[segment].noperands;
}

/* The devices that a page is yet to be charged on, if a task is to use it. A page that is charged
 * can have gained copies only on the devices that it is charged on. */
static uint32_t devices_to_charge(const struct orr_pager *pager, const struct lodger *lodger,
                                  const struct page *page)
{
    const orr_context *context = pager->schedule->program->graph->context;
    uint32_t devices = lodger->devices;
    for (int i = 0; lodger->devices && !page->charged_on && i < orr_context_devices(context); i++)
        if (!(devices >> i & 1) &&
            orr_block_has_memory_on(page->block, orr_context_node(context, i)))
            devices |= UINT32_C(1) << i;
    return devices & ~page->charged_on;
}

static size_t bytes_to_stage(const struct page *page)
{
    const bool at_home = page->layout->buffer->home_node == STARPU_MAIN_RAM;
    return at_home || page->holders > 0 ? 0 : page->block->bytes;
}

static bool has_room_for(const struct orr_pager *pager, uint32_t segment)
{
    const struct lodger *lodger = &pager->lodgers[segment];
    struct orr_load load = pager->load;
    size_t staged = pager->staged + lodger->extra;
    orr_load_add(&load, lodger->devices, lodger->extra);
    for (uint32_t i = 0; i < operands_of(pager, segment); i++) {
        const struct page *page = page_at(pager, segment, i);
        orr_load_add(&load, devices_to_charge(pager, lodger, page), page->bytes);
        staged += bytes_to_stage(page);
    }
    return orr_load_greatest(&load) <= pager->allowance.device && staged <= pager->allowance.staged;
}

/* Two operands that are only read may be one page. */
static void charge(struct orr_pager *pager, uint32_t segment)
{
    const struct lodger *lodger = &pager->lodgers[segment];
    pager->in_flight++;
    pager->staged += lodger->extra;
    orr_load_add(&pager->load, lodger->devices, lodger->extra);
    for (uint32_t i = 0; i < operands_of(pager, segment); i++) {
        struct page *page = page_at(pager, segment, i);
        const uint32_t devices = devices_to_charge(pager, lodger, page);
        pager->staged += bytes_to_stage(page);
        page->holders++;
        page->charged_on |= devices;
        orr_load_add(&pager->load, devices, page->bytes);
    }
}

static bool is_spent(const struct page *page)
{
    return page->temporary && page->uses_ended == page->uses;
}

static void refund(struct orr_pager *pager, uint32_t segment)
{
    const struct lodger *lodger = &pager->lodgers[segment];
    pager->in_flight--;
    pager->staged -= lodger->extra;
    orr_load_remove(&pager->load, lodger->devices, lodger->extra);
    for (uint32_t i = 0; i < operands_of(pager, segment); i++) {
        struct page *page = page_at(pager, segment, i);
        page->holders--;
        pager->staged -= bytes_to_stage(page);
        page->uses_ended++;
        page->writes_ended += pager->schedule->segments[segment].operands[i].writes;
        if (page->holders == 0 && (pager->spills || is_spent(page))) {
            orr_load_remove(&pager->load, page->charged_on, page->bytes);
            page->charged_on = 0;
        }
    }
}

static bool is_only_layout(const struct orr_layout *layout)
{
    return layout->buffer->layouts == layout && !layout->next;
}

/* The copy of another rank's buffer is a temporary, unless it may be cut anew after its last use.
 * Where nothing spills, a lasting block is never freed, and is counted before the run. */
static struct page new_page(const struct orr_pager *pager, const struct orr_task_operand *operand)
{
    const struct orr_buffer *buffer = operand->layout->buffer;
    const orr_context *context = buffer->context;
    struct orr_block *block = &operand->layout->blocks[operand->block];
    const bool at_home =
        orr_context_devices(context) == 1 && buffer->home_node == orr_context_node(context, 0);
    const bool counted = !at_home && (pager->spills || buffer->temporary || buffer->foreign);
    return (struct page){.layout = operand->layout,
                         .block = block,
                         .bytes = counted ? block->bytes : 0,
                         .temporary = buffer->temporary ||
                                      (buffer->foreign && is_only_layout(operand->layout))};
}

/* The task that cuts a buffer anew has both sets of blocks. Beside GPUs it runs on a core. */
static size_t bytes_to_recut(const struct orr_pager *pager, const struct orr_buffer *buffer)
{
    if (buffer->home_node == STARPU_MAIN_RAM || buffer->context->machine.workers[ORR_CUDA] > 0)
        return 0;
    return pager->spills ? 2 * buffer->bytes : buffer->bytes;
}

struct maps {
    struct orr_address_map page_of_block, last_page_of_buffer;
};

static bool note_use(struct orr_pager *pager, struct maps *maps, uint32_t segment, uint32_t index)
{
    const struct orr_task_operand *operand = &pager->schedule->segments[segment].operands[index];
    const struct orr_buffer *buffer = operand->layout->buffer;
    uint32_t *page =
        orr_address_map_at(&maps->page_of_block, &operand->layout->blocks[operand->block]);
    uint32_t *last = orr_address_map_at(&maps->last_page_of_buffer, buffer);
    if (!page || !last ||
        !orr_reserve(&pager->pages, &pager->page_capacity, pager->npages + 1, sizeof *pager->pages))
        return false;
    if (*page == ORR_NONE) {
        *page = (uint32_t)pager->npages++;
        pager->pages[*page] = new_page(pager, operand);
    }
    const struct orr_layout *before =
        *last == ORR_NONE ? buffer->current : pager->pages[*last].layout;
    if (before && before != operand->layout)
        pager->lodgers[segment].extra += bytes_to_recut(pager, buffer);
    pager->page_of[pager->lodgers[segment].first_use + index] = *last = *page;
    pager->pages[*page].uses++;
    pager->pages[*page].writes += operand->writes;
    return true;
}

static const struct orr_step *step_of(const struct orr_schedule *schedule, uint32_t segment)
{
    return &schedule->program->steps[schedule->segments[segment].steps[0]];
}

static bool list_pages(struct orr_pager *pager)
{
    const struct orr_schedule *schedule = pager->schedule;
    const bool gpus = schedule->program->machine.workers[ORR_CUDA] > 0;
    const int devices = orr_context_devices(schedule->program->graph->context);
    if (!(pager->lodgers = orr_calloc(schedule->nsegments, sizeof *pager->lodgers)))
        return false;
    size_t uses = 0;
    for (uint32_t i = 0; i < schedule->nsegments; uses += operands_of(pager, i++)) {
        const struct orr_step *step = step_of(schedule, i);
        const bool on_device = !gpus || step->where & ORR_ON_CUDA || step->pin;
        pager->lodgers[i] =
            (struct lodger){uses, orr_planned_workspace(step),
                            on_device ? orr_devices_for(step->pin - 1, devices) : 0};
    }
    struct maps maps = {0};
    bool fine = (pager->page_of = orr_malloc(uses, sizeof *pager->page_of)) != NULL;
    for (uint32_t i = 0; fine && i < schedule->nsegments; i++)
        for (uint32_t j = 0; fine && j < operands_of(pager, i); j++)
            fine = note_use(pager, &maps, i, j);
    free(maps.page_of_block.slots);
    free(maps.last_page_of_buffer.slots);
    return fine;
}

/* Go through the run one task at a time. */
static struct orr_needs find_needs(struct orr_pager *pager)
{
    const struct orr_program *program = pager->schedule->program;
    struct orr_needs needs = {0};
    size_t passing = 0;
    for (uint32_t i = 0; i < pager->schedule->nsegments; i++) {
        for (uint32_t j = 0; j < operands_of(pager, i); j++) {
            const struct page *page = page_at(pager, i, j);
            passing += page->temporary && page->uses_ended == 0 ? page->block->bytes : 0;
        }
        charge(pager, i);
        const size_t load = orr_load_greatest(&pager->load);
        needs.least = load > needs.least ? load : needs.least;
        needs.staged = pager->staged > needs.staged ? pager->staged : needs.staged;
        needs.passing = passing > needs.passing ? passing : needs.passing;
        refund(pager, i);
        for (uint32_t j = 0; j < operands_of(pager, i); j++)
            passing -= is_spent(page_at(pager, i, j)) ? page_at(pager, i, j)->block->bytes : 0;
    }
    for (size_t i = 0; i < pager->npages; i++)
        pager->pages[i].uses_ended = pager->pages[i].writes_ended = 0;
    for (size_t i = 0; i < program->nresidents; i++) {
        const struct orr_buffer *buffer = program->residents[i].buffer;
        if (buffer->temporary || buffer->foreign || buffer->home_node == STARPU_MAIN_RAM)
            continue;
        needs.lasting += buffer->bytes;
        needs.absent += orr_buffer_absent_bytes(buffer, STARPU_MAIN_RAM);
    }
    return needs;
}

orr_status orr_pager_create(struct orr_schedule *schedule, struct orr_pager **out)
{
    const orr_context *context = schedule->program->graph->context;
    struct orr_pager *pager = *out = orr_calloc(1, sizeof *pager);
    if (pager) {
        pager->schedule = schedule;
        pager->spills = orr_account_spills(context->account, orr_context_node(context, 0));
    }
    if (!pager || !list_pages(pager))
        return orr_fail(ORR_ENOMEM, "no memory to page %u tasks", schedule->nsegments);
    const struct orr_needs needs = find_needs(pager);
    const orr_status status = orr_budget_open(schedule->program, &needs, &pager->allowance);
    pager->open = status == ORR_OK;
    /* A copy that waits for room on the host would hold down its source, unaccounted. */
    pager->writes_behind = context->machine.workers[ORR_CUDA] > 0 &&
                           pager->allowance.staged == SIZE_MAX &&
                           needs.lasting + needs.passing >
                               pager->allowance.device * (size_t)orr_context_devices(context);
    return status;
}

static void discard_foreign_copies(const struct orr_program *program)
{
    for (size_t i = 0; i < program->nresidents; i++) {
        const struct orr_buffer *buffer = program->residents[i].buffer;
        for (int j = 0; buffer->foreign && buffer->current && j < buffer->current->nblocks; j++)
            orr_block_discard(&buffer->current->blocks[j]);
    }
}

void orr_pager_destroy(struct orr_pager *pager)
{
    if (!pager)
        return;
    discard_foreign_copies(pager->schedule->program);
    if (pager->open)
        orr_budget_close(pager->schedule->program);
    free(pager->pages);
    free(pager->page_of);
    free(pager->lodgers);
    free(pager);
}

bool orr_pager_admit(struct orr_pager *pager, uint32_t segment)
{
    if (pager->in_flight > 0 && !has_room_for(pager, segment))
        return false;
    charge(pager, segment);
    struct orr_block *workspace = &pager->schedule->segments[segment].workspace;
    workspace->bytes = orr_planned_workspace(step_of(pager->schedule, segment));
    if (workspace->bytes > 0)
        orr_block_register(workspace, pager->schedule->program->graph->context->account, false, -1,
                           NULL);
    return true;
}

/* A copy that is asked for out of turn must not meet a block that has been emptied by a cut. The
 * caller's GPU memory is never evicted, and may be rewritten unseen. */
static bool is_final(const struct page *page)
{
    return !page->temporary && page->writes_ended == page->writes && page->block->written &&
           page->layout->buffer->home_node <= STARPU_MAIN_RAM && is_only_layout(page->layout);
}

void orr_pager_retire(struct orr_pager *pager, uint32_t segment)
{
    struct orr_segment *ended = &pager->schedule->segments[segment];
    refund(pager, segment);
    if (ended->workspace.bytes > 0)
        orr_block_unregister(&ended->workspace);
    for (uint32_t i = 0; i < ended->noperands; i++) {
        const struct page *page = page_at(pager, segment, i);
        if (is_spent(page))
            orr_block_discard(page->block);
        else if (pager->writes_behind && ended->operands[i].writes && is_final(page))
            orr_block_copy_to_host(page->block);
    }
}
