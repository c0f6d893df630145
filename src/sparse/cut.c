/* A front is heavy if its subtree is more than one part should hold, in work or in memory. Light
 * subtrees are packed into forests, chains of heavy fronts likewise, and a front that is large by
 * itself is tiled. */
#include "sparse/cut.h"

#include "kernels/forest.h"
#include "runtime/alloc.h"
#include "runtime/array.h"
#include "sparse/room.h"

#include <math.h>
#include <stdlib.h>

/* Work is counted in flops, with these for moving one entry and for handling one front. */
static const double ENTRY_WORK = 40, FRONT_WORK = 10000;

static const struct grain {
    double overhead; /* of one more part: its tasks in a factorization and in a solve or two */
    int32_t tile;
    int parts; /* for each worker, to even out the load; each leaves a GPU part idle at its end */
} GRAINS[ORR_ARCHS] = {[ORR_CPU] = {1e6, 3 * ORR_TILE, 4}, [ORR_CUDA] = {1e9, 16 * ORR_TILE, 2}};

/* A tile whose steps fill a GPU. A front that is many of them across loses little by being cut
 * finer, and several GPUs would otherwise wait for its few long steps. */
enum { AMPLE_TILE = 32 * ORR_TILE, VAST_FRONT = 8 * AMPLE_TILE };

struct cutter {
    const struct orr_symbolic *symbolic;
    double *subtree;        /* the work in each */
    struct orr_bulk *bulks; /* likewise */
    struct orr_room room;
    int32_t *heavy_children;
    double weight;      /* of the method and type, against real Cholesky */
    double total, most; /* work in all, and for one part */
    double width;       /* the workers to keep busy */
    bool forced, several_gpus;
    int32_t least_tile;
    struct orr_part *parts;
    int32_t count;
    /* Of the last part, while fronts may join it. */
    enum { CLOSED, LIGHT, HEAVY } state;
    double work;
    struct orr_bulk bulk;
};

double orr_front_work(const struct orr_symbolic *symbolic, int32_t f, double weight)
{
    const double m = orr_front_rows(symbolic, f);
    const double flops = orr_front_flops(m, orr_front_pivots(symbolic, f));
    return weight * (flops + ENTRY_WORK * m * m / 2) + FRONT_WORK;
}

static bool is_heavy(const struct cutter *cutter, int32_t f)
{
    return cutter->subtree[f] > cutter->most || !orr_bulk_fits(cutter->bulks[f], cutter->room);
}

/* Extend the last part, or else a new one, to end after front `last`, whose contribution may
 * leave it. */
static struct orr_part *take(struct cutter *cutter, bool join, int32_t last, double work,
                             struct orr_bulk bulk)
{
    const double order =
        orr_front_rows(cutter->symbolic, last) - orr_front_pivots(cutter->symbolic, last);
    bulk.kept += order * order;
    if (!join || cutter->state == CLOSED || cutter->work + work > cutter->most ||
        !orr_bulk_fits(orr_bulks_together(cutter->bulk, bulk), cutter->room)) {
        const int32_t first = cutter->count ? cutter->parts[cutter->count - 1].end_front : 0;
        cutter->parts[cutter->count++] = (struct orr_part){.first_front = first};
        cutter->state = LIGHT;
        cutter->work = 0;
        cutter->bulk = (struct orr_bulk){0};
    }
    cutter->work += work;
    cutter->bulk = orr_bulks_together(cutter->bulk, bulk);
    cutter->parts[cutter->count - 1].end_front = last + 1;
    return &cutter->parts[cutter->count - 1];
}

/* Work so small that it may wait for what it does not depend on, if that saves a task. */
static bool is_slight(const struct cutter *cutter, double work)
{
    return work < cutter->most / 16;
}

static void take_light_subtree(struct cutter *cutter, int32_t root)
{
    const int32_t *parent = cutter->symbolic->parent;
    const double work = cutter->subtree[root];
    bool join = true;
    if (cutter->state == HEAVY) {
        const int32_t last = cutter->parts[cutter->count - 1].end_front - 1;
        join = is_slight(cutter, work) && parent[last] == parent[root];
    }
    take(cutter, join, root, work, cutter->bulks[root]);
}

static void take_heavy_front(struct cutter *cutter, int32_t f)
{
    const int32_t m = orr_front_rows(cutter->symbolic, f);
    const int32_t k = orr_front_pivots(cutter->symbolic, f);
    const double work = orr_front_work(cutter->symbolic, f, cutter->weight);
    const struct orr_bulk bulk = orr_front_bulk(cutter->symbolic, f);
    /* Its share of the workers, while the others are busy in other subtrees. */
    const double workers =
        cutter->width * (cutter->forced ? 1 : cutter->subtree[f] / cutter->total);
    const bool vast = cutter->several_gpus && m >= VAST_FRONT;
    const bool shared = !is_slight(cutter, work) && m >= 2 * cutter->least_tile &&
                        (cutter->forced || workers >= (vast ? 1 : 1.5));
    if (k == 0 || (!shared && (orr_bulk_fits(bulk, cutter->room) || m <= cutter->room.tile))) {
        const bool chain = cutter->state == HEAVY && cutter->heavy_children[f] == 1;
        take(cutter, chain || is_slight(cutter, cutter->work), f, work, bulk);
        cutter->state = HEAVY;
        return;
    }
    struct orr_part *part = take(cutter, false, f, work, bulk);
    /* A tiled Cholesky of t by t tiles keeps about t^2 / 7 workers busy. */
    const int32_t divisions = (int32_t)ceil((vast ? 5 : 3) * sqrt(fmax(workers, 1)));
    const int32_t tile = orr_ceil_div(orr_ceil_div(m, divisions), ORR_TILE) * ORR_TILE;
    const int32_t least = vast ? AMPLE_TILE : cutter->least_tile;
    part->rows = m;
    part->pivots = k;
    part->tile = orr_least(tile > least ? tile : least, cutter->room.tile);
    part->pivot_tiles = orr_ceil_div(k, part->tile);
    part->tiles = part->pivot_tiles + orr_ceil_div(m - k, part->tile);
    cutter->state = CLOSED;
}

static void cut(struct cutter *cutter)
{
    const struct orr_symbolic *symbolic = cutter->symbolic;
    cutter->count = 0;
    cutter->state = CLOSED;
    for (int32_t f = 0; f < symbolic->nfronts; f++)
        cutter->heavy_children[f] = 0;
    for (int32_t f = 0; f < symbolic->nfronts; f++) {
        const int32_t parent = symbolic->parent[f];
        if (is_heavy(cutter, f)) {
            take_heavy_front(cutter, f);
            if (parent >= 0)
                cutter->heavy_children[parent]++;
        } else if (parent < 0 || is_heavy(cutter, parent)) {
            take_light_subtree(cutter, f);
        }
    }
}

static void weigh(struct cutter *cutter)
{
    const int32_t *parent = cutter->symbolic->parent;
    for (int32_t f = 0; f < cutter->symbolic->nfronts; f++) {
        cutter->subtree[f] += orr_front_work(cutter->symbolic, f, cutter->weight);
        *(parent[f] < 0 ? &cutter->total : &cutter->subtree[parent[f]]) += cutter->subtree[f];
        struct orr_bulk *bulks = cutter->bulks;
        bulks[f] = orr_bulks_together(bulks[f], orr_front_bulk(cutter->symbolic, f));
        if (parent[f] >= 0)
            bulks[parent[f]] = orr_bulks_together(bulks[parent[f]], bulks[f]);
    }
}

/* One thread submits all tasks, so p parts take about total / p + p overhead. That is least for
 * parts of the geometric mean of the two, and gains nothing unless there are several. */
static void choose_grain(struct cutter *cutter, const struct orr_machine *machine, int64_t least)
{
    const struct grain grain = GRAINS[machine->workers[ORR_CUDA] > 0 ? ORR_CUDA : ORR_CPU];
    const double total = cutter->total, best = sqrt(total * grain.overhead);
    cutter->width = orr_machine_width(machine) * fmax(machine->ranks, 1);
    cutter->most = cutter->width > 1 && total > grain.parts * best
                       ? fmax(total / (grain.parts * cutter->width), best)
                       : INFINITY;
    cutter->least_tile = grain.tile;
    cutter->forced = least > 1;
    cutter->several_gpus = machine->workers[ORR_CUDA] > 1 && !cutter->forced;
    if (cutter->forced) {
        const double parts = fmin((double)least, cutter->symbolic->nfronts);
        cutter->most = fmin(cutter->most, total / fmax(parts, 2));
        cutter->least_tile = ORR_TILE;
        cutter->width = fmax(fmax(cutter->width, 1), parts / GRAINS[ORR_CPU].parts);
    }
}

struct orr_part *orr_cut_tree(const struct orr_core_request *request,
                              const struct orr_machine *machine, int32_t *count)
{
    const struct orr_symbolic *symbolic = request->symbolic;
    const int64_t least = request->parts;
    const size_t fronts = (size_t)symbolic->nfronts;
    struct cutter cutter = {.symbolic = symbolic,
                            .weight = orr_planes(request->method) *
                                      (orr_type_is_complex(request->type) ? 3 : 1),
                            .subtree = orr_calloc(fronts, sizeof(double)),
                            .bulks = orr_calloc(fronts, sizeof(struct orr_bulk)),
                            .room = orr_find_room(request, machine),
                            .heavy_children = orr_malloc(fronts, sizeof(int32_t)),
                            .parts = orr_malloc(fronts, sizeof(struct orr_part))};
    if (cutter.subtree && cutter.bulks && cutter.heavy_children && cutter.parts) {
        weigh(&cutter);
        choose_grain(&cutter, machine, least);
        for (cut(&cutter); cutter.count < least && cutter.count < symbolic->nfronts; cut(&cutter))
            cutter.most /= 2;
        *count = cutter.count;
    } else {
        free(cutter.parts);
        cutter.parts = NULL;
    }
    free(cutter.subtree);
    free(cutter.bulks);
    free(cutter.heavy_children);
    return cutter.parts;
}
