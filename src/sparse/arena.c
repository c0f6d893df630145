/* Segregated fit with coalescing: free blocks are binned by size, four bins to a power of two. */
#include "sparse/arena.h"

#include "runtime/alloc.h"

#include <stdlib.h>

enum { NONE = 0 }; /* block 0 is never free, and absorbs the links that lead nowhere */

struct orr_arena_block {
    int64_t offset, size;
    int32_t below, above;   /* by offset */
    int32_t previous, next; /* in its bin */
    bool free;
};

static int bin_of(int64_t size)
{
    const int power = 63 - __builtin_clzll((unsigned long long)size);
    return power < 2 ? (int)size : 4 * power + (int)(size >> (power - 2) & 3);
}

static void enter_bin(struct orr_arena *arena, int32_t name)
{
    struct orr_arena_block *block = &arena->blocks[name];
    int32_t *head = &arena->bins[bin_of(block->size)];
    block->free = true;
    block->previous = NONE;
    block->next = *head;
    arena->blocks[*head].previous = name;
    *head = name;
}

static void leave_bin(struct orr_arena *arena, int32_t name)
{
    struct orr_arena_block *block = &arena->blocks[name];
    block->free = false;
    arena->blocks[block->next].previous = block->previous;
    if (block->previous == NONE)
        arena->bins[bin_of(block->size)] = block->next;
    else
        arena->blocks[block->previous].next = block->next;
}

static void join(struct orr_arena *arena, int32_t below, int32_t above)
{
    arena->blocks[below].above = above;
    arena->blocks[above].below = below;
    if (above == NONE)
        arena->last = below;
}

static int32_t insert_above(struct orr_arena *arena, int32_t below, int64_t offset, int64_t size)
{
    const int32_t name = arena->count++;
    const int32_t above = below == NONE ? NONE : arena->blocks[below].above;
    arena->blocks[name] = (struct orr_arena_block){.offset = offset, .size = size};
    join(arena, below, name);
    join(arena, name, above);
    return name;
}

bool orr_arena_start(struct orr_arena *arena, int32_t takes)
{
    *arena = (struct orr_arena){.count = 1};
    arena->blocks = orr_calloc((size_t)takes + 1, sizeof *arena->blocks);
    return arena->blocks != NULL;
}

void orr_arena_finish(struct orr_arena *arena)
{
    free(arena->blocks);
    arena->blocks = NULL;
}

static int32_t find_free(const struct orr_arena *arena, int64_t size)
{
    for (int bin = bin_of(size); bin < ORR_ARENA_BINS; bin++) {
        const int32_t name = arena->bins[bin];
        if (name != NONE && arena->blocks[name].size >= size)
            return name;
    }
    return NONE;
}

bool orr_arena_has_room(const struct orr_arena *arena, int64_t size)
{
    return find_free(arena, size) != NONE;
}

/* A block of at least `size`, out of its bin, made at the end of the range if there is none. */
static int32_t find_room(struct orr_arena *arena, int64_t size)
{
    int32_t name = find_free(arena, size);
    if (name != NONE) {
        leave_bin(arena, name);
        return name;
    }
    name = arena->last;
    if (arena->blocks[name].free)
        leave_bin(arena, name);
    else
        name = insert_above(arena, name, arena->size, size);
    struct orr_arena_block *block = &arena->blocks[name];
    if (block->size < size)
        block->size = size;
    arena->size = block->offset + block->size;
    return name;
}

int64_t orr_arena_take(struct orr_arena *arena, int64_t size, int32_t *name)
{
    *name = find_room(arena, size);
    struct orr_arena_block *block = &arena->blocks[*name];
    if (block->size > size)
        enter_bin(arena, insert_above(arena, *name, block->offset + size, block->size - size));
    block->size = size;
    return block->offset;
}

static void absorb_above(struct orr_arena *arena, int32_t name)
{
    const struct orr_arena_block *above = &arena->blocks[arena->blocks[name].above];
    arena->blocks[name].size += above->size;
    join(arena, name, above->above);
}

void orr_arena_give(struct orr_arena *arena, int32_t name)
{
    const int32_t below = arena->blocks[name].below, above = arena->blocks[name].above;
    if (arena->blocks[above].free) {
        leave_bin(arena, above);
        absorb_above(arena, name);
    }
    if (arena->blocks[below].free) {
        leave_bin(arena, below);
        absorb_above(arena, below);
        name = below;
    }
    enter_bin(arena, name);
}
