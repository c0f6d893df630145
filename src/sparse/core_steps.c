#include "sparse/core_steps.h"

#include <stdlib.h>

orr_status orr_steps_start(struct orr_steps *steps, struct orr_lowering *lowering,
                           const struct orr_core *core)
{
    const size_t forests = (size_t)core->plan.nforests;
    *steps = (struct orr_steps){lowering,
                                core,
                                &core->plan,
                                orr_calloc(forests + 1, sizeof *steps->passed),
                                orr_calloc(forests + ORR_SWEEP_SOURCES, sizeof *steps->spans),
                                core->placement};
    return steps->passed && steps->spans ? ORR_OK
                                         : orr_fail(ORR_ENOMEM, "no memory for a solver's steps");
}

void orr_steps_finish(struct orr_steps *steps)
{
    free(steps->passed);
    free(steps->spans);
}

void orr_steps_emit(const struct orr_steps *steps, int32_t forest, const struct orr_op *op,
                    const void *params, size_t params_bytes, size_t nspans)
{
    const int before =
        orr_emit_on(steps->lowering,
                    forest == ORR_NO_FOREST ? ORR_ALL_RANKS : steps->plan->forests[forest].rank);
    orr_emit(steps->lowering, &(struct orr_work){op, params, params_bytes, steps->spans,
                                                 (int)nspans, steps->placement});
    (void)orr_emit_on(steps->lowering, before);
    memset(steps->spans, 0, nspans * sizeof *steps->spans);
}

struct orr_buffer *orr_steps_temporary(const struct orr_steps *steps, int64_t size)
{
    const size_t bytes = (size_t)size * orr_type_size(steps->core->type);
    return size > 0 ? orr_temporary(steps->lowering, bytes) : NULL;
}

size_t orr_steps_add_sources(const struct orr_steps *steps, int32_t forest, size_t fixed)
{
    const struct orr_items *sources = &steps->plan->forests[forest].sources;
    for (size_t s = 0; s < sources->count; s++)
        steps->spans[fixed + s] =
            orr_span_or_none(steps->passed[((int32_t *)sources->items)[s]].exports, ORR_READ);
    return fixed + sources->count;
}

struct orr_tile_shape orr_steps_tile_shape(const struct orr_steps *steps,
                                           const struct orr_part *part, int32_t i, int32_t j,
                                           int32_t p)
{
    const orr_type type = steps->core->type;
    const int32_t rows = orr_tile_order(part, i), columns = orr_tile_order(part, j);
    return (struct orr_tile_shape){.type = type,
                                   .method = steps->core->method,
                                   .rows = rows,
                                   .columns = columns,
                                   .depth = orr_tile_order(part, p),
                                   .lda = orr_panel_ld(type, rows),
                                   .ldb = orr_panel_ld(type, columns),
                                   .a_plane = orr_tile_size(type, part, i, p),
                                   .b_plane = orr_tile_size(type, part, j, p),
                                   .c_plane = (int64_t)rows * columns,
                                   .diagonal = i == j};
}
