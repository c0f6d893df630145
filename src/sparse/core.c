/* Making a core: its plan, and the buffers that hold the plan and the factor. */
#include "sparse/core.h"

#include <stdlib.h>

/* Hand `*data` over to a buffer, unless there is nothing in it. */
static orr_status adopt(orr_context *context, void **data, size_t bytes, struct orr_buffer **buffer)
{
    if (bytes == 0)
        return ORR_OK;
    void *host = *data;
    *data = NULL;
    return orr_buffer_adopt(context, host, bytes, buffer);
}

/* `size` is that of one plane. */
static orr_status hold_scalars(orr_context *context, struct orr_core *core, int64_t size,
                               struct orr_buffer **buffer)
{
    const size_t bytes = (size_t)(size * orr_planes(core->method)) * orr_type_size(core->type);
    core->factor_bytes += (int64_t)bytes;
    return size == 0 ? ORR_OK : orr_buffer_create(context, bytes, buffer);
}

static orr_status hold_forest(orr_context *context, struct orr_core *core, int32_t f)
{
    struct orr_forest_plan *plan = &core->plan.forests[f];
    struct orr_forest_buffers *buffers = &core->forests[f];
    struct orr_items *origins = &plan->imports.origins;
    orr_status status = adopt(context, &plan->data, plan->bytes, &buffers->plan);
    if (status == ORR_OK)
        status = adopt(context, &origins->items, origins->bytes, &buffers->origins);
    if (status == ORR_OK && plan->forest.columns > 0)
        status = orr_buffer_create(
            context, orr_pivots_bytes(orr_type_size(core->type), plan->forest.columns),
            &buffers->pivots);
    return status == ORR_OK
               ? hold_scalars(context, core, plan->forest.factor_size, &buffers->factor)
               : status;
}

static orr_status hold_tiles(orr_context *context, struct orr_core *core,
                             const struct orr_part *part)
{
    orr_status status = ORR_OK;
    for (int32_t j = 0; j < part->pivot_tiles; j++)
        for (int32_t i = j + 1; i < part->tiles && status == ORR_OK; i++)
            status = hold_scalars(context, core, orr_tile_size(core->type, part, i, j),
                                  &core->forests[orr_assembly_forest(part, i, j)].factor);
    core->tiled_fronts += part->tile != 0;
    return status;
}

static orr_status no_memory(void)
{
    return orr_fail(ORR_ENOMEM, "no memory for a solver");
}

static void assign(struct orr_buffer *buffer, int rank)
{
    if (buffer)
        orr_buffer_assign(buffer, rank);
}

static orr_status share_out(const orr_context *context, struct orr_core *core)
{
    int64_t *shares = orr_calloc((size_t)orr_context_machine(context)->ranks, sizeof *shares);
    if (!shares)
        return no_memory();
    for (int32_t f = 0; f < core->plan.nforests; f++) {
        const int rank = core->plan.forests[f].rank;
        assign(core->forests[f].factor, rank);
        assign(core->forests[f].pivots, rank);
        shares[rank] += (int64_t)orr_buffer_bytes(core->forests[f].factor);
        core->largest_share =
            shares[rank] > core->largest_share ? shares[rank] : core->largest_share;
    }
    if (core->complement)
        orr_buffer_assign(core->complement, core->plan.forests[core->plan.nforests - 1].rank);
    free(shares);
    return ORR_OK;
}

static orr_status hold_plan(orr_context *context, struct orr_core *core)
{
    struct orr_plan *plan = &core->plan;
    struct orr_items *origins = &plan->solution.origins;
    core->fronts = plan->fronts;
    core->members = plan->tally.tallying.members;
    core->forests = orr_calloc((size_t)plan->nforests, sizeof *core->forests);
    if (!core->forests)
        return no_memory();
    orr_status status = adopt(context, &plan->packing.data, plan->packing.bytes, &core->packing);
    if (status == ORR_OK)
        status = adopt(context, &plan->tally.data, plan->tally.bytes, &core->tallying);
    if (status == ORR_OK)
        status = adopt(context, &origins->items, origins->bytes, &core->origins);
    for (int32_t f = 0; f < plan->nforests && status == ORR_OK; f++)
        status = hold_forest(context, core, f);
    for (int32_t p = 0; p < plan->nparts && status == ORR_OK; p++)
        status = hold_tiles(context, core, &plan->parts[p]);
    if (status == ORR_OK && plan->held > 0)
        status = hold_scalars(context, core, plan->forests[plan->nforests - 1].forest.export_size,
                              &core->complement);
    return status;
}

orr_status orr_core_create(orr_context *context, const struct orr_core_request *request,
                           struct orr_core **core)
{
    struct orr_core *made = orr_calloc(1, sizeof *made);
    *core = NULL;
    if (!made)
        return no_memory();
    made->type = request->type;
    made->method = request->method;
    made->n = request->symbolic->n;
    orr_status status = orr_plan_build(request, orr_context_machine(context), &made->plan);
    made->placement = request->parts > 1 ? ORR_APART : made->plan.nparts > 1 ? ORR_NEAR : 0;
    if (status == ORR_OK)
        status = hold_plan(context, made);
    if (status == ORR_OK)
        status = share_out(context, made);
    if (status == ORR_OK)
        *core = made;
    else
        orr_core_destroy(made);
    return status;
}

void orr_core_destroy(struct orr_core *core)
{
    if (!core)
        return;
    for (int32_t f = 0; core->forests && f < core->plan.nforests; f++) {
        orr_buffer_release(core->forests[f].plan);
        orr_buffer_release(core->forests[f].origins);
        orr_buffer_release(core->forests[f].factor);
        orr_buffer_release(core->forests[f].pivots);
    }
    orr_buffer_release(core->packing);
    orr_buffer_release(core->tallying);
    orr_buffer_release(core->origins);
    orr_buffer_release(core->complement);
    orr_plan_free(&core->plan);
    free(core->forests);
    free(core);
}
