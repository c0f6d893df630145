/* What the expansions of a factorization and of a solve share. */
#ifndef ORR_SPARSE_CORE_STEPS_H
#define ORR_SPARSE_CORE_STEPS_H

#include "codelets/solver.h"
#include "sparse/core.h"

/* The temporaries of one forest. */
struct orr_passed {
    struct orr_buffer *exports, *y, *imports, *x;
};

struct orr_steps {
    struct orr_lowering *lowering;
    const struct orr_core *core;
    const struct orr_plan *plan;
    struct orr_passed *passed;
    struct orr_span *spans; /* room for any step's */
    unsigned placement;
};

/* Finish whether it succeeds or not. */
orr_status orr_steps_start(struct orr_steps *steps, struct orr_lowering *lowering,
                           const struct orr_core *core);
void orr_steps_finish(struct orr_steps *steps);

/* As the forest of a step that belongs to none. */
enum { ORR_NO_FOREST = -1 };

/* Emit a step with the first `nspans` spans, and clear those for the next. `forest` is the one
 * whose data it writes, or for a sweep, whose share of the factor it reads. */
void orr_steps_emit(const struct orr_steps *steps, int32_t forest, const struct orr_op *op,
                    const void *params, size_t params_bytes, size_t nspans);

/* Of that many scalars; NULL for none. */
struct orr_buffer *orr_steps_temporary(const struct orr_steps *steps, int64_t size);

/* Put the exports of a forest's sources after the first `fixed` spans. Returns the total. */
size_t orr_steps_add_sources(const struct orr_steps *steps, int32_t forest, size_t fixed);

/* The shape of a step whose A is tile (i, p) of the factor, and whose B is tile (j, p). */
struct orr_tile_shape orr_steps_tile_shape(const struct orr_steps *steps,
                                           const struct orr_part *part, int32_t i, int32_t j,
                                           int32_t p);

static inline struct orr_span orr_span_or_none(struct orr_buffer *buffer, orr_access access)
{
    return buffer ? orr_buffer_span(buffer, access) : (struct orr_span){0};
}

static inline struct orr_span orr_span_for(struct orr_span span, orr_access access)
{
    span.access = access;
    return span.buffer ? span : (struct orr_span){0};
}

/* Tile (i, j) of a tiled front's panel. */
static inline struct orr_buffer *orr_factor_tile(const struct orr_core *core,
                                                 const struct orr_part *part, int32_t i, int32_t j)
{
    return core->forests[i == j ? orr_pivot_forest(part, j) : orr_assembly_forest(part, i, j)]
        .factor;
}

#endif
