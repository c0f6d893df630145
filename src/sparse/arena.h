/* Places blocks in a range of offsets that grows when it must, at plan time. Each call takes
 * constant time. */
#ifndef ORR_SPARSE_ARENA_H
#define ORR_SPARSE_ARENA_H

#include <stdbool.h>
#include <stdint.h>

enum { ORR_ARENA_BINS = 64 * 4 };

struct orr_arena {
    struct orr_arena_block *blocks;
    int32_t count, last;
    int32_t bins[ORR_ARENA_BINS]; /* of free blocks, by size */
    int64_t size;                 /* of the range so far */
};

/* Prepare for at most `takes` calls of orr_arena_take. False for no memory. */
bool orr_arena_start(struct orr_arena *arena, int32_t takes);
void orr_arena_finish(struct orr_arena *arena);

/* If so, taking a block of `size` > 0 does not make the range grow. */
bool orr_arena_has_room(const struct orr_arena *arena, int64_t size);

/* The offset of a block of `size` > 0, and the name under which to give it back. */
int64_t orr_arena_take(struct orr_arena *arena, int64_t size, int32_t *name);
void orr_arena_give(struct orr_arena *arena, int32_t name);

#endif
