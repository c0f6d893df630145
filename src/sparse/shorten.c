/* A GPU takes as long over a small matrix as over its longest chain of fronts, and handing a front
 * on to the next costs as much as dozens of pivots. So from the root down, each front on a long
 * path takes in its latest descendants, while the time saved is worth the zeros stored. */
#include "kernels/forest.h"
#include "runtime/alloc.h"
#include "sparse/supernode.h"

#include <stdlib.h>

/* Times are in units of one pivot's elimination. */
enum {
    HANDOVER = 20,     /* from one job to another that waits for it */
    MOST_TAKEN = 16,   /* by one front */
    LONG_PERCENT = 50, /* of the longest path: shorter ones will not come to be the longest */
    MEMORY_WEIGHT = 2, /* a share of the factor's size is worth this many times that of the time */
};

struct timing {
    int64_t finish; /* before any merging here */
    int64_t after;  /* the time of its ancestors */
};

struct shortener {
    struct orr_supernode *nodes;
    struct timing *timings;
    int32_t count;
    int64_t longest;
    int32_t *crowd; /* how many fronts on long paths are under way, for each HANDOVER of time */
    double price;   /* of a stored entry, in time */
};

/* Below each tile of pivots, a front of several tiles has a solve and then an update. */
static int64_t time_of(struct orr_front_shape front)
{
    const int64_t tiles = ((int64_t)front.pivots + ORR_TILE - 1) / ORR_TILE;
    const int64_t solves = front.rows > tiles * ORR_TILE ? tiles : tiles - 1;
    const int64_t slower = front.rows > ORR_WINDOW ? front.pivots / 4 + HANDOVER / 4 : 0;
    return front.pivots + slower + HANDOVER * (1 + 2 * solves);
}

static double entries_of(struct orr_front_shape front)
{
    return (double)front.rows * front.pivots;
}

/* Make each front a child of the front that holds its parent, and find its times. */
static void time_fronts(struct shortener *shortener)
{
    struct orr_supernode *nodes = shortener->nodes;
    struct timing *timings = shortener->timings;
    double entries = 0;
    for (int32_t s = shortener->count - 1; s >= 0; s--) {
        const int32_t above = nodes[s].parent < 0 ? -1 : nodes[nodes[s].parent].front;
        nodes[s].front = nodes[s].merged ? above : s;
        nodes[s].child = -1;
        if (nodes[s].merged || above < 0)
            continue;
        nodes[s].sibling = nodes[above].child;
        nodes[above].child = s;
        timings[s].after = timings[above].after + time_of(nodes[above].shape);
    }
    for (int32_t s = 0; s < shortener->count; s++) {
        if (nodes[s].merged)
            continue;
        for (int32_t c = nodes[s].child; c >= 0; c = nodes[c].sibling)
            if (timings[s].finish < timings[c].finish)
                timings[s].finish = timings[c].finish;
        timings[s].finish += time_of(nodes[s].shape);
        if (shortener->longest < timings[s].finish)
            shortener->longest = timings[s].finish;
        entries += entries_of(nodes[s].shape);
    }
    shortener->price = MEMORY_WEIGHT * (double)shortener->longest /
                       (entries > ORR_CACHED_ENTRIES ? entries : ORR_CACHED_ENTRIES);
}

static bool is_on_long_path(const struct shortener *shortener, int32_t s)
{
    const struct timing timing = shortener->timings[s];
    return !shortener->nodes[s].merged &&
           100 * (timing.finish + timing.after) >= LONG_PERCENT * shortener->longest;
}

static void count_crowds(struct shortener *shortener)
{
    for (int32_t s = 0; s < shortener->count; s++) {
        const int64_t after = shortener->timings[s].after;
        if (is_on_long_path(shortener, s))
            for (int64_t step = after / HANDOVER;
                 step < (after + time_of(shortener->nodes[s].shape)) / HANDOVER; step++)
                shortener->crowd[step]++;
    }
}

/* The latest of the fronts that one waits for, latest first. */
struct awaited {
    int32_t fronts[MOST_TAKEN + 1];
    int count;
};

/* Add the children of s. The first `taken` stay where they are. */
static void await_children(const struct shortener *shortener, struct awaited *awaited, int taken,
                           int32_t s)
{
    const struct timing *timings = shortener->timings;
    for (int32_t c = shortener->nodes[s].child; c >= 0; c = shortener->nodes[c].sibling) {
        int at = awaited->count;
        awaited->count += awaited->count <= MOST_TAKEN;
        for (; at > taken && timings[awaited->fronts[at - 1]].finish < timings[c].finish; at--)
            if (at < awaited->count)
                awaited->fronts[at] = awaited->fronts[at - 1];
        if (at < awaited->count)
            awaited->fronts[at] = c;
    }
}

/* Time is saved only if the fronts beside this one save it too, so the zeros count for them all. */
static void take_descendants(const struct shortener *shortener, int32_t s)
{
    struct orr_supernode *nodes = shortener->nodes;
    const struct timing *timings = shortener->timings;
    const int32_t crowd = shortener->crowd[timings[s].after / HANDOVER];
    const double price = shortener->price * crowd;
    struct awaited awaited = {0};
    struct orr_front_shape shape = nodes[s].shape;
    double apart = entries_of(shape), least = (double)timings[s].finish;
    int best = 0;
    await_children(shortener, &awaited, 0, s);
    for (int taken = 1; taken <= awaited.count && taken <= MOST_TAKEN; taken++) {
        const int32_t c = awaited.fronts[taken - 1];
        shape = orr_merged_shape(nodes[c].shape, shape);
        apart += entries_of(nodes[c].shape);
        await_children(shortener, &awaited, taken, c);
        const int64_t start = taken < awaited.count ? timings[awaited.fronts[taken]].finish : 0;
        const double cost = (double)(start + time_of(shape)) + price * (entries_of(shape) - apart);
        if (cost < least) {
            least = cost;
            best = taken;
        }
    }
    for (int i = 0; i < best; i++) {
        nodes[awaited.fronts[i]].merged = true;
        nodes[s].shape = orr_merged_shape(nodes[awaited.fronts[i]].shape, nodes[s].shape);
    }
}

bool orr_shorten_tree(struct orr_supernode *nodes, int32_t count, bool held)
{
    struct shortener shortener = {.nodes = nodes,
                                  .timings = orr_calloc((size_t)count, sizeof(struct timing)),
                                  .count = count};
    if (shortener.timings) {
        time_fronts(&shortener);
        shortener.crowd = orr_calloc((size_t)(shortener.longest / HANDOVER) + 1, sizeof(int32_t));
    }
    const bool ok = shortener.crowd != NULL;
    if (ok)
        count_crowds(&shortener);
    for (int32_t s = count - 1 - held; ok && s >= 0; s--)
        if (is_on_long_path(&shortener, s))
            take_descendants(&shortener, s);
    free(shortener.timings);
    free(shortener.crowd);
    return ok;
}
