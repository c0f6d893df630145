/* The steps of a factorization. A forest is one step; a tiled front is factored right-looking. */
#include "sparse/core_steps.h"

static void add_given(const struct orr_steps *steps, const struct orr_core_factoring *factoring)
{
    steps->spans[ORR_GIVEN_VALUES] = orr_span_for(factoring->values, ORR_READ);
    steps->spans[ORR_GIVEN_ROW_SCALE] = orr_span_for(factoring->row_scale, ORR_READ);
    steps->spans[ORR_GIVEN_COLUMN_SCALE] = orr_span_for(factoring->column_scale, ORR_READ);
}

static struct orr_buffer *pack_values(const struct orr_steps *steps,
                                      const struct orr_core_factoring *factoring,
                                      const struct orr_part *part)
{
    const int64_t planes = orr_planes(steps->core->method);
    struct orr_packing packing = steps->plan->packing.packing;
    packing.first = planes * part->first_value;
    packing.count = planes * (part->end_value - part->first_value);
    /* Never empty, so that the part's forests depend on the values whatever the pattern. */
    struct orr_buffer *packed = orr_steps_temporary(steps, packing.count + 1);
    add_given(steps, factoring);
    steps->spans[ORR_PACK_PLAN] = orr_span_or_none(steps->core->packing, ORR_READ);
    steps->spans[ORR_PACK_OUT] = orr_span_or_none(packed, ORR_WRITE);
    orr_steps_emit(steps, part->forest, &orr_op_pack_values, &packing, sizeof packing,
                   ORR_PACK_SPANS);
    return packed;
}

static void factor_forest(const struct orr_steps *steps, const struct orr_core_factoring *factoring,
                          int32_t f, struct orr_buffer *packed)
{
    const struct orr_forest_buffers *buffers = &steps->core->forests[f];
    struct orr_forest forest = steps->plan->forests[f].forest;
    forest.rule = factoring->rule;
    forest.shift = factoring->shift;
    steps->passed[f].exports =
        f == steps->plan->nforests - 1 && steps->core->complement
            ? steps->core->complement
            : orr_steps_temporary(steps, forest.export_size * orr_planes(forest.method));
    steps->spans[ORR_FACTOR_PLAN] = orr_span_or_none(buffers->plan, ORR_READ);
    steps->spans[ORR_FACTOR_PACKED] = orr_span_or_none(packed, ORR_READ);
    if (forest.columns > 0)
        steps->spans[ORR_FACTOR_PANELS] = orr_span_or_none(buffers->factor, ORR_WRITE);
    steps->spans[ORR_FACTOR_PIVOTS] = orr_span_or_none(buffers->pivots, ORR_WRITE);
    steps->spans[ORR_FACTOR_EXPORTS] = orr_span_or_none(steps->passed[f].exports, ORR_WRITE);
    orr_steps_emit(steps, f, &orr_op_factor_forest, &forest, sizeof forest,
                   orr_steps_add_sources(steps, f, ORR_FACTOR_SOURCES));
}

/* Solve for tile (i, j) if j is p, and otherwise update it with column p of the tiles. */
static void work_on_tile(const struct orr_steps *steps, const struct orr_part *part, int32_t i,
                         int32_t j, int32_t p)
{
    const struct orr_core *core = steps->core;
    const struct orr_tile_shape shape = orr_steps_tile_shape(steps, part, i, j, p);
    const int32_t f = orr_assembly_forest(part, i, j);
    const bool solve = j == p;
    steps->spans[0] =
        orr_span_or_none(orr_factor_tile(core, part, i, p), solve ? ORR_WRITE : ORR_READ);
    steps->spans[1] = orr_span_or_none(orr_factor_tile(core, part, j, p), ORR_READ);
    steps->spans[2] = orr_span_or_none(steps->passed[f].exports, solve ? ORR_READ : ORR_READ_WRITE);
    if (core->method != ORR_METHOD_CHOLESKY)
        steps->spans[3] =
            orr_span_or_none(core->forests[orr_pivot_forest(part, p)].pivots, ORR_READ);
    orr_steps_emit(steps, f, solve ? &orr_op_solve_tile : &orr_op_update_tile, &shape, sizeof shape,
                   4);
}

static void factor_part(const struct orr_steps *steps, const struct orr_core_factoring *factoring,
                        const struct orr_part *part)
{
    struct orr_buffer *packed = pack_values(steps, factoring, part);
    for (int32_t f = part->forest; f < orr_end_forest(part) - part->pivot_tiles; f++)
        factor_forest(steps, factoring, f, packed);
    for (int32_t p = 0; p < part->pivot_tiles; p++) {
        factor_forest(steps, factoring, orr_pivot_forest(part, p), packed);
        for (int32_t j = p; j < part->tiles; j++)
            for (int32_t i = j + (j == p); i < part->tiles; i++)
                work_on_tile(steps, part, i, j, p);
    }
}

/* Every other step comes before some pivot, so this one waits for them all. */
static void tally_pivots(const struct orr_steps *steps, const struct orr_core_factoring *factoring)
{
    const struct orr_tally_plan *plan = &steps->plan->tally;
    const int32_t *sources = plan->sources.items;
    struct orr_tallying tallying = plan->tallying;
    tallying.policy = factoring->policy;
    if (tallying.method == ORR_METHOD_CHOLESKY)
        add_given(steps, factoring);
    steps->spans[ORR_TALLY_PLAN] = orr_span_or_none(steps->core->tallying, ORR_READ);
    steps->spans[ORR_TALLY_OUT] = orr_span_for(factoring->tallies, ORR_WRITE);
    steps->spans[ORR_TALLY_FACTORED] = orr_span_for(factoring->factored, ORR_READ_WRITE);
    for (int32_t s = 0; s < tallying.sources; s++)
        steps->spans[ORR_TALLY_SOURCES + s] =
            orr_span_or_none(steps->core->forests[sources[s]].pivots, ORR_READ);
    orr_steps_emit(steps, ORR_NO_FOREST, &orr_op_tally_pivots, &tallying, sizeof tallying,
                   ORR_TALLY_SOURCES + plan->sources.count);
}

orr_status orr_core_emit_factor(struct orr_lowering *lowering, const struct orr_core *core,
                                const struct orr_core_factoring *factoring)
{
    struct orr_steps steps;
    const orr_status status = orr_steps_start(&steps, lowering, core);
    steps.placement |= core->placement & ORR_NEAR ? ORR_SPREAD : 0;
    if (status == ORR_OK) {
        for (int32_t p = 0; p < core->plan.nparts; p++)
            factor_part(&steps, factoring, &core->plan.parts[p]);
        tally_pivots(&steps, factoring);
    }
    orr_steps_finish(&steps);
    return status;
}
