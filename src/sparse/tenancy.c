/* Blocks are placed with time running backward. The factor then starts full and is freed piece by
 * piece, so that a plain allocator finds the room in it. */
#include "sparse/tenancy.h"

#include "runtime/alloc.h"
#include "sparse/arena.h"
#include "sparse/supernode.h"

#include <stdlib.h>

enum {
    /* Memory lies idle this many epochs after its last reader's, so that writers seldom wait. But
     * a stack too large for a GPU's cache grows only for a block that has the least lag. */
    LAG = 2,
    LEAST_LAG = 1,
    PAGE = 256, /* scalars whose last readers are tracked together */
};

/* Lists of the tenancies whose memory is first needed, and last needed, in each epoch. */
struct calendar {
    int32_t *starting, *ending;
    int32_t *next_starting, *next_ending;
    int32_t epochs;
};

static void enter(int32_t *head, int32_t *next, int32_t t)
{
    next[t] = *head;
    *head = t;
}

static void fill(struct calendar *calendar, const struct orr_tenancy *tenancies, int32_t count,
                 int32_t panels)
{
    for (int32_t epoch = 0; epoch < calendar->epochs; epoch++)
        calendar->starting[epoch] = calendar->ending[epoch] = -1;
    for (int32_t t = 0; t < count; t++) {
        enter(&calendar->starting[tenancies[t].first], calendar->next_starting, t);
        if (t >= panels)
            enter(&calendar->ending[tenancies[t].last + LAG], calendar->next_ending, t);
    }
}

/* Place the blocks that end in this epoch, or move them to the one before. The arena may grow
 * freely up to `small`. */
static void place_ending(const struct calendar *calendar, struct orr_tenancy *tenancies,
                         int32_t epoch, struct orr_arena *arena, int64_t small, int32_t *names)
{
    for (int32_t *link = &calendar->ending[epoch]; *link >= 0;) {
        const int32_t t = *link;
        if (epoch > tenancies[t].last + LEAST_LAG && arena->size > small &&
            !orr_arena_has_room(arena, tenancies[t].size)) {
            *link = calendar->next_ending[t];
            enter(&calendar->ending[epoch - 1], calendar->next_ending, t);
        } else {
            tenancies[t].offset = orr_arena_take(arena, tenancies[t].size, &names[t]);
            link = &calendar->next_ending[t];
        }
    }
}

/* Offsets are left counting through the factor and on into the stack. Returns their end. */
static int64_t place(const struct calendar *calendar, struct orr_tenancy *tenancies, int32_t count,
                     int32_t panels, int64_t *stack_start)
{
    struct orr_arena arena;
    int32_t *names = orr_malloc((size_t)count, sizeof *names), fence;
    int64_t end = -1;
    if (orr_arena_start(&arena, count + 1) && names) {
        for (int32_t t = 0; t < panels; t++)
            tenancies[t].offset = orr_arena_take(&arena, tenancies[t].size, &names[t]);
        *stack_start = orr_arena_take(&arena, 1, &fence) + 1;
        for (int32_t epoch = calendar->epochs - 1; epoch >= 0; epoch--) {
            place_ending(calendar, tenancies, epoch, &arena, *stack_start + ORR_CACHED_ENTRIES,
                         names);
            for (int32_t t = calendar->starting[epoch]; t >= 0; t = calendar->next_starting[t])
                orr_arena_give(&arena, names[t]);
        }
        end = arena.size;
    }
    orr_arena_finish(&arena);
    free(names);
    return end;
}

static int64_t end_page(const struct orr_tenancy *tenancy)
{
    return (tenancy->offset + tenancy->size - 1) / PAGE + 1;
}

static bool find_waits(const struct calendar *calendar, struct orr_tenancy *tenancies, int64_t end)
{
    int32_t *waits = orr_calloc((size_t)(end / PAGE) + 1, sizeof *waits);
    if (!waits)
        return false;
    for (int32_t epoch = 0; epoch < calendar->epochs; epoch++) {
        for (int32_t t = calendar->starting[epoch]; t >= 0; t = calendar->next_starting[t]) {
            struct orr_tenancy *tenancy = &tenancies[t];
            tenancy->epochs = 0;
            for (int64_t page = tenancy->offset / PAGE; page < end_page(tenancy); page++)
                if (tenancy->epochs < waits[page])
                    tenancy->epochs = waits[page];
        }
        for (int32_t t = calendar->ending[epoch]; t >= 0; t = calendar->next_ending[t])
            for (int64_t page = tenancies[t].offset / PAGE; page < end_page(&tenancies[t]); page++)
                waits[page] = tenancies[t].last + 1;
    }
    free(waits);
    return true;
}

int64_t orr_place_tenancies(struct orr_tenancy *tenancies, int32_t count, int32_t panels,
                            int32_t epochs)
{
    const size_t days = (size_t)epochs + LAG;
    int32_t *lists = orr_malloc(2 * (days + (size_t)count), sizeof *lists);
    if (!lists)
        return -1;
    struct calendar calendar = {lists, lists + days, lists + 2 * days, lists + 2 * days + count,
                                epochs + LAG};
    fill(&calendar, tenancies, count, panels);
    int64_t stack_start = 0;
    const int64_t end = place(&calendar, tenancies, count, panels, &stack_start);
    const bool ok = end >= 0 && find_waits(&calendar, tenancies, end);
    for (int32_t t = 0; ok && t < count; t++) {
        tenancies[t].on_stack = tenancies[t].offset >= stack_start;
        tenancies[t].offset -= tenancies[t].on_stack ? stack_start : 0;
    }
    free(lists);
    return ok ? end - stack_start : -1;
}
