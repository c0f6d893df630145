/* What a GPU relies on in a plan, checked without one: no job waits for a later ticket, and memory
 * is reused only after its readers. */
#include "sparse/arena.h"
#include "sparse/plan.h"
#include "sparse/supernode.h"
#include "sparse/tenancy.h"
#include "systems.h"
#include "trees.h"

#include <stdlib.h>

static const struct orr_machine ONE_GPU = {.workers = {[ORR_CUDA] = 1}, .cores = 1};

static orr_pattern pattern_for(const struct system *a)
{
    return (orr_pattern){.rows = a->n,
                         .columns = a->n,
                         .entries = a->entries,
                         .row = a->row,
                         .column = a->column,
                         .triangle = ORR_LOWER};
}

static struct orr_core_request request_for(const orr_pattern *pattern,
                                           const struct orr_symbolic *symbolic, int64_t parts)
{
    return (struct orr_core_request){.type = ORR_F64,
                                     .value_type = ORR_F64,
                                     .symbolic = symbolic,
                                     .entries = pattern->entries,
                                     .row = pattern->row,
                                     .column = pattern->column,
                                     .parts = parts};
}

static struct orr_plan plan_for(struct system a, const struct orr_machine *machine, int64_t parts)
{
    const orr_pattern pattern = pattern_for(&a);
    struct orr_symbolic *symbolic;
    struct orr_plan plan;
    OK(tree_of(&pattern, ORR_ORDERING_AUTO, 2, &symbolic));
    const struct orr_core_request request = request_for(&pattern, symbolic, parts);
    OK(orr_plan_build(&request, machine, &plan));
    orr_symbolic_destroy(symbolic);
    free_system(&a);
    return plan;
}

static const void *array_of(const struct orr_plan *plan, enum orr_forest_array array)
{
    CHECK(plan->nforests == 1, "one GPU was given %d forests", plan->nforests);
    return orr_array_in(&plan->forests->forest, plan->forests->data, array);
}

static int32_t least(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

/* The job behind a ticket, or for n > 0 its nth companion; NULL past the last. */
static const struct orr_tile_job *job_of(const struct orr_plan *plan, int32_t ticket, int n)
{
    const struct orr_tile_job *jobs = array_of(plan, ORR_TILE_JOBS), *lead = &jobs[ticket];
    return n == 0 ? lead : n <= lead->companions ? &jobs[lead->first_companion + n - 1] : NULL;
}

#define EACH_JOB(plan, ticket, job) \
    for (int32_t ticket = 0; (ticket) < (plan)->forests->forest.tile_jobs; (ticket)++) \
        for (int n = 0; ((job) = job_of(plan, ticket, n)); n++)

/* Run the jobs one at a time: none may have to wait. */
static void check_tile_order(const struct orr_plan *plan)
{
    const struct orr_forest *forest = &plan->forests->forest;
    const struct orr_tile_piece *pieces = array_of(plan, ORR_TILE_PIECES);
    const struct orr_tile_job *job;
    int32_t *counters = must_allocate((size_t)forest->counters, sizeof *counters), fronts = 0;
    EACH_JOB(plan, t, job)
    {
        CHECK(job->epochs * ORR_EPOCH <= t, "ticket %d waits for its own epoch", t);
        CHECK(!job_of(plan, t, 1) || job->rows <= ORR_WINDOW, "ticket %d bundles a large front", t);
        for (int32_t p = job->first_piece; p < job->end_piece; p++)
            CHECK(counters[pieces[p].counter] == pieces[p].target, "ticket %d precedes a child", t);
        int32_t *progress = counters + job->counter + 1;
        const int32_t pivot_tiles = (job->pivots + ORR_TILE - 1) / ORR_TILE;
        const bool pivotal = job->j < pivot_tiles;
        const int32_t before = pivotal ? job->j : pivot_tiles;
        CHECK(progress[job->i] == before &&
                  progress[job->j] == before + (pivotal && job->i > job->j),
              "ticket %d precedes a tile of its panel", t);
        progress[job->i] += pivotal;
        fronts += counters[job->counter]++ == 0;
    }
    CHECK(fronts == forest->fronts, "%d of %d fronts have jobs", fronts, forest->fronts);
    free(counters);
}

/* Each entry of the stack and of the factor remembers the counter of the front whose contribution
 * it holds; each front, the last ticket that reads its contribution. */
struct tenants {
    int32_t *of_entry[2], *last_reader;
    int64_t size[2], contributed;
};

enum { PANEL = -1 };

static void write_tile(const struct orr_forest *forest, const struct orr_tile_job *job,
                       struct tenants *tenants)
{
    for (int32_t c = job->j * ORR_TILE; c < least((job->j + 1) * ORR_TILE, job->rows); c++) {
        const bool pivotal = c < job->pivots;
        const int32_t home = pivotal ? ORR_IN_FACTOR : job->home, k = pivotal ? 0 : job->pivots;
        const int32_t top = pivotal || job->i > job->j ? job->i * ORR_TILE : c;
        for (int32_t r = top; r < least((job->i + 1) * ORR_TILE, job->rows); r++) {
            const int64_t at =
                (pivotal ? job->panel : job->contribution) +
                orr_in_strips(forest->strip_bits, pivotal ? job->ld : job->rows - k, r - k, c - k);
            CHECK(at >= 0 && at < tenants->size[home], "a job writes outside its memory");
            int32_t *tenant = &tenants->of_entry[home][at];
            CHECK(*tenant != PANEL, "a job overwrites the factor");
            CHECK(!*tenant || tenants->last_reader[*tenant] < job->epochs * ORR_EPOCH,
                  "a job overwrites a block in use");
            *tenant = pivotal ? PANEL : job->counter;
            tenants->contributed += !pivotal;
        }
    }
}

static void check_reuse(const struct orr_plan *plan)
{
    const struct orr_forest *forest = &plan->forests->forest;
    const struct orr_tile_piece *pieces = array_of(plan, ORR_TILE_PIECES);
    const struct orr_tile_job *job;
    struct tenants tenants = {
        .last_reader = must_allocate((size_t)forest->counters, sizeof(int32_t)),
        .size = {[ORR_ON_STACK] = forest->gpu_stack_size, [ORR_IN_FACTOR] = forest->factor_size}};
    for (int home = 0; home < 2; home++)
        tenants.of_entry[home] = must_allocate((size_t)tenants.size[home], sizeof(int32_t));
    EACH_JOB(plan, t, job)
    {
        for (int32_t p = job->first_piece; p < job->end_piece; p++)
            tenants.last_reader[pieces[p].counter] = t;
    }
    EACH_JOB(plan, t, job)
    {
        write_tile(forest, job, &tenants);
    }
    CHECK(4 * forest->gpu_stack_size < 3 * tenants.contributed &&
              4 * forest->cpu_stack_size < tenants.contributed,
          "of %g entries, the stacks hold %g and %g", (double)tenants.contributed,
          (double)forest->gpu_stack_size, (double)forest->cpu_stack_size);
    free(tenants.last_reader);
    free(tenants.of_entry[0]);
    free(tenants.of_entry[1]);
}

static void tile_queue(void)
{
    for (int dimensions = 2; dimensions <= 3; dimensions++) {
        struct orr_plan plan =
            plan_for(grid_system(dimensions, dimensions == 2 ? 400 : 30), &ONE_GPU, ORR_AUTO);
        check_tile_order(&plan);
        check_reuse(&plan);
        orr_plan_free(&plan);
    }
}

/* Each block is written in one epoch and read in the next, so two are in use at a time. */
static int64_t stack_for_chain(int64_t size)
{
    enum { BLOCKS = 20 };
    struct orr_tenancy chain[BLOCKS];
    for (int32_t b = 0; b < BLOCKS; b++)
        chain[b] = (struct orr_tenancy){.size = size, .first = b, .last = b + 1};
    const int64_t stack = orr_place_tenancies(chain, BLOCKS, 0, BLOCKS + 1);
    for (const struct orr_tenancy *later = chain; later < chain + BLOCKS; later++) {
        CHECK(later->epochs <= later->first, "a block waits for its own epoch");
        for (const struct orr_tenancy *earlier = chain; earlier < later; earlier++)
            CHECK(llabs(earlier->offset - later->offset) >= size || earlier->last < later->epochs,
                  "block %d overwrites block %d", later->first, earlier->first);
    }
    return stack;
}

static void a_large_stack_keeps_less_memory_idle(void)
{
    const int64_t small = 1 << 12, large = 1 << 24;
    CHECK(stack_for_chain(small) == 4 * small, "two small blocks should lie idle");
    CHECK(stack_for_chain(large) == 3 * large, "one large block should lie idle");
}

struct mailboxes {
    bool *y, *x, *passed;
};

static void run_forward(const struct orr_sweep_job *job, const struct orr_sweep_piece *pieces,
                        struct mailboxes mail)
{
    const int32_t first = job->block * ORR_SWEEP_TILE;
    for (int32_t p = job->first_piece; p < job->end_piece; p++)
        for (int r = 0; r < __builtin_popcount(pieces[p].rows); r++)
            CHECK(mail.passed[pieces[p].vector + r], "a job precedes a child");
    for (int32_t c = 0; c < least(first, job->pivots); c++)
        CHECK(mail.y[job->column + c], "a job precedes a pivot");
    for (int32_t r = first; r < least(first + ORR_SWEEP_TILE, job->rows); r++)
        *(r < job->pivots ? &mail.y[job->column + r]
                          : &mail.passed[job->vector + r - job->pivots]) = true;
}

static void run_backward(const struct orr_sweep_job *job, const int32_t *rows,
                         struct mailboxes mail)
{
    const int32_t first = job->block * ORR_SWEEP_TILE,
                  end = least(first + ORR_SWEEP_TILE, job->pivots);
    for (int32_t r = end; r < job->rows; r++)
        CHECK(mail.x[r < job->pivots ? job->column + r : rows[job->first_row + r - job->pivots]],
              "a job precedes an unknown");
    for (int32_t r = first; r < end; r++)
        mail.x[job->column + r] = mail.y[job->column + r];
}

static void check_sweep_order(const struct orr_plan *plan)
{
    const struct orr_forest *forest = &plan->forests->forest;
    const struct orr_sweep_job *jobs = array_of(plan, ORR_SWEEP_JOBS);
    const struct mailboxes mail = {must_allocate((size_t)forest->columns, 1),
                                   must_allocate((size_t)forest->columns, 1),
                                   must_allocate((size_t)forest->inside_rows, 1)};
    for (int32_t t = 0; t < forest->forward_jobs; t++)
        run_forward(&jobs[t], array_of(plan, ORR_SWEEP_PIECES), mail);
    for (int32_t t = 0; t < forest->backward_jobs; t++)
        run_backward(&jobs[forest->forward_jobs + t], array_of(plan, ORR_ROWS), mail);
    for (int32_t c = 0; c < forest->columns; c++)
        CHECK(mail.x[c], "unknown %d is never found", c);
    free(mail.y);
    free(mail.x);
    free(mail.passed);
}

static void sweep_queue(void)
{
    struct orr_plan plan = plan_for(grid_system(3, 18), &ONE_GPU, ORR_AUTO);
    check_sweep_order(&plan);
    orr_plan_free(&plan);
}

static void dense_rows_are_collected(void)
{
    for (int32_t hubs = 1; hubs <= 100; hubs += 99) {
        struct orr_plan plan = plan_for(star_system(40000 / hubs + 2000, hubs), &ONE_GPU, ORR_AUTO);
        const struct orr_tile_job *job;
        EACH_JOB(&plan, t, job)
        {
            CHECK(job->end_piece - job->first_piece <= 40, "a tile adds %d pieces in turn",
                  job->end_piece - job->first_piece);
        }
        check_tile_order(&plan);
        check_sweep_order(&plan);
        orr_plan_free(&plan);
    }
}

/* A chain of fronts with few pivots, and beside it one leaf that has many. */
static void only_long_paths_are_shortened(void)
{
    enum { LINKS = 12, LEAF = LINKS, ROOT = LINKS + 1 };
    for (int held = 0; held < 2; held++) {
        struct orr_supernode nodes[ROOT + 1] = {[LEAF] = {.shape = {20, 28}, .parent = ROOT},
                                                [ROOT] = {.shape = {30, 30}, .parent = -1}};
        for (int32_t s = 0; s < LINKS; s++)
            nodes[s] =
                (struct orr_supernode){.shape = {2, 32}, .parent = s + 1 < LINKS ? s + 1 : ROOT};
        CHECK(orr_shorten_tree(nodes, ROOT + 1, held), "no memory");
        int32_t fronts = 0, pivots = 0;
        for (int32_t s = 0; s <= ROOT; s++) {
            fronts += !nodes[s].merged;
            pivots += nodes[s].merged ? 0 : nodes[s].shape.pivots;
        }
        CHECK(fronts <= 3 && pivots == 2 * LINKS + 50, "%d fronts have %d pivots", fronts, pivots);
        CHECK(!nodes[LEAF].merged, "a front was merged that delays its parent");
        CHECK(!held || nodes[ROOT].shape.pivots == 30, "the held front took a child");
    }
}

/* Planned only: the factor itself would take 37 GB. */
static void offsets_past_32_bits(void)
{
    enum { FRONTS = 4, ORDER = 48000, N = FRONTS * ORDER };
    int32_t *identity = must_allocate(N, sizeof *identity);
    for (int32_t i = 0; i < N; i++)
        identity[i] = i;
    const orr_pattern pattern = {.rows = N,
                                 .columns = N,
                                 .entries = N,
                                 .row = identity,
                                 .column = identity,
                                 .triangle = ORR_LOWER};
    const struct orr_symbolic symbolic = {.n = N,
                                          .nfronts = FRONTS,
                                          .perm = identity,
                                          .inverse = identity,
                                          .rows = identity,
                                          .first = (int32_t[]){0, ORDER, 2 * ORDER, 3 * ORDER, N},
                                          .row_start =
                                              (int64_t[]){0, ORDER, 2L * ORDER, 3L * ORDER, N},
                                          .parent = (int32_t[]){-1, -1, -1, -1}};
    struct orr_plan plan;
    const struct orr_core_request request = request_for(&pattern, &symbolic, ORR_AUTO);
    OK(orr_plan_build(&request, &ONE_GPU, &plan));
    const struct orr_tile_job *jobs = array_of(&plan, ORR_TILE_JOBS);
    const int64_t panel = orr_strips_size(plan.forests->forest.strip_bits, ORDER, ORDER);
    CHECK(FRONTS * panel > UINT32_MAX, "the factor is too small for this test");
    for (int32_t t = 0; t < plan.forests->forest.tile_jobs; t++)
        CHECK(jobs[t].panel == jobs[t].column / ORDER * panel, "ticket %d has a wrong panel", t);
    CHECK(plan.forests->forest.factor_size == FRONTS * panel, "the factor's size is wrong");
    orr_plan_free(&plan);
    free(identity);
}

static int32_t parts_for(struct system a, int cpus, int gpus, int64_t forced, int32_t *tiled)
{
    const struct orr_machine machine = {.workers = {cpus, gpus}, .cores = 1};
    struct orr_plan plan = plan_for(a, &machine, forced);
    const int32_t parts = plan.nparts;
    *tiled = 0;
    for (int32_t p = 0; p < parts; p++)
        *tiled += plan.parts[p].tile > 0;
    orr_plan_free(&plan);
    return parts;
}

static void cut_for_the_workers(void)
{
    int32_t tiled;
    CHECK(parts_for(grid_system(3, 24), 15, 1, ORR_AUTO, &tiled) == 1, "one GPU gets one part");
    CHECK(parts_for(grid_system(3, 24), 1, 0, ORR_AUTO, &tiled) == 1, "one core gets one part");
    CHECK(parts_for(grid_system(2, 20), 16, 0, ORR_AUTO, &tiled) == 1, "a small tree was cut");
    CHECK(parts_for(grid_system(3, 24), 8, 0, ORR_AUTO, &tiled) >= 16 && tiled >= 3,
          "8 cores get too few parts");
    CHECK(parts_for(grid_system(3, 44), 14, 2, ORR_AUTO, &tiled) >= 2, "2 GPUs get one part");
    CHECK(parts_for(grid_system(2, 30), 1, 1, 20, &tiled) >= 20, "parts=20 was not obeyed");
    CHECK(parts_for(grid_system(1, 200000), 4, 0, ORR_AUTO, &tiled) < 100, "a chain was shredded");
}

static void threads_change_nothing(void)
{
    struct system a = grid_system(2, 260);
    const orr_pattern pattern = pattern_for(&a);
    struct orr_symbolic *symbolic;
    OK(tree_of(&pattern, ORR_ORDERING_AMD, 1, &symbolic));
    struct orr_core_request request = request_for(&pattern, symbolic, 7);
    struct orr_plan plans[2];
    request.method = ORR_METHOD_LU;
    request.scaled = true;
    for (int i = 0; i < 2; i++) {
        request.threads = 1 + 2 * i;
        OK(orr_plan_build(&request, &ONE_GPU, &plans[i]));
    }
    CHECK(plans[0].packing.bytes == plans[1].packing.bytes &&
              memcmp(plans[0].packing.data, plans[1].packing.data, plans[0].packing.bytes) == 0,
          "the values are packed differently");
    for (int32_t f = 0; f < plans[0].nforests; f++) {
        const struct orr_forest_plan *one = &plans[0].forests[f], *other = &plans[1].forests[f];
        const size_t at = one->forest.at[ORR_ENTRIES], end = one->forest.at[ORR_ENTRIES + 1];
        CHECK(one->bytes == other->bytes &&
                  memcmp((char *)one->data + at, (char *)other->data + at, end - at) == 0,
              "the entries of forest %d are placed differently", f);
    }
    orr_plan_free(&plans[0]);
    orr_plan_free(&plans[1]);
    orr_symbolic_destroy(symbolic);
    free_system(&a);
}

static void arena_blocks_never_overlap(void)
{
    enum { TAKES = 5000, LIVE = 50, LARGEST = 200 };
    struct {
        int64_t offset, size;
        int32_t name;
    } live[LIVE] = {{0}};
    struct orr_arena arena;
    uint64_t seed = 1;
    CHECK(orr_arena_start(&arena, TAKES + 1), "no memory");
    for (int take = 0; take < TAKES; take++) {
        const int64_t i = random_below(&seed, LIVE);
        if (live[i].size)
            orr_arena_give(&arena, live[i].name);
        live[i].size = 1 + random_below(&seed, LARGEST);
        const int64_t before = arena.size;
        const bool has_room = orr_arena_has_room(&arena, live[i].size);
        live[i].offset = orr_arena_take(&arena, live[i].size, &live[i].name);
        CHECK(!has_room || arena.size == before, "block %d had room, and made the range grow",
              take);
        CHECK(live[i].offset + live[i].size <= arena.size, "block %d lies outside", take);
        for (int j = 0; j < LIVE; j++)
            CHECK(j == i || live[j].offset + live[j].size <= live[i].offset ||
                      live[i].offset + live[i].size <= live[j].offset,
                  "block %d overlaps another", take);
    }
    const int64_t size = arena.size;
    CHECK(size < (int64_t)LIVE * LARGEST, "%d is twice what is live on average", (int)size);
    for (int i = 0; i < LIVE; i++)
        orr_arena_give(&arena, live[i].name);
    CHECK(orr_arena_take(&arena, size, &live[0].name) == 0 && arena.size == size,
          "free blocks were not joined");
    orr_arena_finish(&arena);
}

/* The entries of the factor that each rank keeps, and the flops of its forests and tiles. */
static void weigh_ranks(const struct orr_plan *plan, double *entries, double *flops)
{
    for (int32_t f = 0; f < plan->nforests; f++) {
        entries[plan->forests[f].rank] += (double)plan->forests[f].forest.factor_size;
        flops[plan->forests[f].rank] += plan->forests[f].forest.flops;
    }
    for (const struct orr_part *part = plan->parts; part < plan->parts + plan->nparts; part++) {
        for (int32_t j = 0; j < part->tiles; j++) {
            for (int32_t i = j; i < part->tiles; i++) {
                const int rank = plan->forests[orr_assembly_forest(part, i, j)].rank;
                const double size = (double)orr_tile_size(ORR_F64, part, i, j);
                const bool in_panel = i > j && j < part->pivot_tiles;
                entries[rank] += in_panel ? size : 0;
                flops[rank] +=
                    size * ((i > j ? 2 : 1) * orr_least(orr_tile_start(part, j), part->pivots) +
                            (in_panel ? orr_tile_order(part, j) : 0));
            }
        }
    }
}

static void ranks_get_fair_shares(void)
{
    enum { MOST_RANKS = 7 };
    struct system a = grid_system(3, 60);
    const orr_pattern pattern = pattern_for(&a);
    struct orr_symbolic *symbolic;
    OK(tree_of(&pattern, ORR_ORDERING_ND, 2, &symbolic));
    const struct orr_core_request request = request_for(&pattern, symbolic, ORR_AUTO);
    for (int ranks = 4; ranks <= MOST_RANKS; ranks += 3) {
        const struct orr_machine machine = {.workers = {4}, .cores = 4, .ranks = ranks};
        double entries[MOST_RANKS] = {0}, flops[MOST_RANKS] = {0}, all_entries = 0, all_flops = 0;
        struct orr_plan plan;
        OK(orr_plan_build(&request, &machine, &plan));
        weigh_ranks(&plan, entries, flops);
        for (int rank = 0; rank < ranks; rank++) {
            all_entries += entries[rank];
            all_flops += flops[rank];
        }
        for (int rank = 0; rank < ranks; rank++)
            CHECK(ranks * entries[rank] <= 1.6 * all_entries &&
                      ranks * flops[rank] <= 1.25 * all_flops,
                  "rank %d of %d has %.3f of the factor and %.3f of the flops", rank, ranks,
                  entries[rank] / all_entries, flops[rank] / all_flops);
        orr_plan_free(&plan);
    }
    orr_symbolic_destroy(symbolic);
    free_system(&a);
}

int main(int argc, char **argv)
{
    return RUN_CASES(argc, argv, CASE(tile_queue), CASE(a_large_stack_keeps_less_memory_idle),
                     CASE(sweep_queue), CASE(dense_rows_are_collected),
                     CASE(only_long_paths_are_shortened), CASE(offsets_past_32_bits),
                     CASE(cut_for_the_workers), CASE(threads_change_nothing),
                     CASE(ranks_get_fair_shares), CASE(arena_blocks_never_overlap));
}
