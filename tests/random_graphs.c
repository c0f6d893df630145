#include "random_graphs.h"

#include "mock.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

enum { ARRAYS = 6, LENGTH = 96, GRAPHS = 3, MOST_NODES = 24, FUSES = 3, ROUNDS = 6 };

struct range {
    int array, first, count;
};

struct node {
    struct mock mock;
    struct range x, y;
};

struct world {
    uint64_t seed;
    orr_context *context;
    bool homeless;
    orr_array *arrays[ARRAYS];
    uint32_t *wrapped[ARRAYS]; /* NULL for an owned array */
    bool on_gpu[ARRAYS];
    bool foreign[ARRAYS]; /* another rank's */
    uint32_t expected[ARRAYS][LENGTH];
    struct fuse fuses[FUSES];
    orr_graph *graphs[GRAPHS];
    struct node nodes[GRAPHS][2 * MOST_NODES];
    int nnodes[GRAPHS];
};

static int below(struct world *world, int bound)
{
    return (int)random_below(&world->seed, bound);
}

/* The whole, one of four equal blocks, or anything. */
static struct range random_range(struct world *world, int array)
{
    const int style = below(world, 4), first = below(world, LENGTH);
    if (style == 0)
        return (struct range){array, 0, LENGTH};
    if (style < 3)
        return (struct range){array, first / (LENGTH / 4) * (LENGTH / 4), LENGTH / 4};
    return (struct range){array, first, 1 + below(world, LENGTH - first)};
}

static bool overlap(struct range a, struct range b)
{
    return a.array == b.array && a.first < b.first + b.count && b.first < a.first + a.count;
}

static orr_array *view_of(const struct world *world, struct range range)
{
    orr_array *view;
    OK(orr_array_view(world->arrays[range.array], range.first, 1, (int64_t[]){range.count}, NULL,
                      &view));
    return view;
}

static unsigned random_placement(struct world *world)
{
    const struct orr_machine *machine = orr_context_machine(world->context);
    const int choice = below(world, 12);
    if (choice == 0 && machine->workers[ORR_CPU] > 0)
        return ORR_ONLY_CPU;
    if (choice == 1 && machine->workers[ORR_CUDA] > 0)
        return ORR_ONLY_CUDA;
    return choice == 2 ? ORR_APART : 0;
}

/* A tame graph is one segment, and so is launched directly on a GPU. */
static void add_random_node(struct world *world, int index, bool tame, bool fallible)
{
    struct node *node = &world->nodes[index][world->nnodes[index]++];
    do {
        node->x = random_range(world, below(world, ARRAYS));
        node->y = random_range(world, below(world, ARRAYS));
    } while (overlap(node->x, node->y));
    node->mock.kind = tame ? MOCK_STAGED * below(world, 2) : below(world, MOCK_KINDS);
    node->mock.accumulates = below(world, 2);
    node->mock.salt = (uint32_t)random_bits(&world->seed);
    node->mock.placement = tame ? 0 : random_placement(world);
    node->mock.flops = below(world, 3) ? 0 : 1e10;

    orr_array *x = view_of(world, node->x), *y = view_of(world, node->y);
    if (fallible && !node->mock.accumulates && below(world, 3) == 0)
        add_fuse(world->graphs[index], &world->fuses[below(world, FUSES)], node->mock, x, y);
    else
        add_mock(world->graphs[index], node->mock, x, y);
    DESTROY(x, y);
}

static void make_graph(struct world *world, int index)
{
    orr_graph *graph = world->graphs[index] = graph_in(world->context);
    const bool tame = below(world, 3) == 0, fallible = below(world, 2),
               edges = below(world, 4) == 0;
    const int count = 1 + below(world, MOST_NODES),
              nest_at = index == 1 ? below(world, 2 * count) : -1;
    for (int i = 0; i < count; i++) {
        if (i == nest_at) {
            OK(orr_graph_nest(graph, world->graphs[0]));
            memcpy(world->nodes[1] + i, world->nodes[0],
                   (size_t)world->nnodes[0] * sizeof(struct node));
            world->nnodes[1] += world->nnodes[0];
        }
        add_random_node(world, index, tame, fallible);
        const int last = (int)orr_graph_size(graph) - 1;
        if (edges && last > 0 && below(world, 3) == 0)
            OK(orr_graph_depend(graph, below(world, last), last));
    }
}

static void make_arrays(struct world *world)
{
    const struct orr_machine *machine = orr_context_machine(world->context);
    const int64_t length = LENGTH;
    for (int i = 0; i < ARRAYS; i++) {
        const int home = below(world, gpu_count() > 0 ? 3 : 2);
        const int owner = below(world, machine->ranks + 1) - 1;
        world->foreign[i] = owner != ORR_ALL_RANKS && owner != machine->rank;
        if (world->homeless && i > 0) {
            world->arrays[i] = homeless_words(world->context, LENGTH);
            OK(orr_array_write(world->arrays[i], world->expected[i]));
        } else if (home == 0) {
            OK(orr_array_create_on(world->context, owner, ORR_U32, 1, &length, &world->arrays[i]));
        } else {
            world->on_gpu[i] = home == 2;
            world->wrapped[i] = allocate_on(world->on_gpu[i], sizeof world->expected[i]);
            copy_bytes(world->wrapped[i], world->expected[i], sizeof world->expected[i]);
            OK(orr_array_wrap_on(world->context, owner, ORR_U32, 1, &length, NULL,
                                 world->wrapped[i], &world->arrays[i]));
        }
    }
}

static void rewrite_an_array(struct world *world)
{
    const int i = below(world, ARRAYS);
    for (int j = 0; j < LENGTH; j++)
        world->expected[i][j] = (uint32_t)random_bits(&world->seed);
    const bool moves = below(world, 2), crosses = gpu_count() > 0 && below(world, 4) == 0;
    if (world->foreign[i])
        return;
    if (!world->wrapped[i]) {
        OK(orr_array_write(world->arrays[i], world->expected[i]));
        return;
    }
    if (moves) {
        const bool on_gpu = world->on_gpu[i] != crosses;
        uint32_t *moved = allocate_on(on_gpu, sizeof world->expected[i]);
        OK(orr_array_rebind(world->arrays[i], moved));
        free_on(world->on_gpu[i], world->wrapped[i]);
        world->wrapped[i] = moved;
        world->on_gpu[i] = on_gpu;
    }
    copy_bytes(world->wrapped[i], world->expected[i], sizeof world->expected[i]);
}

static void queue_a_run(struct world *world)
{
    const int index = below(world, GRAPHS);
    OK(orr_graph_run(world->graphs[index]));
    for (int i = 0; i < world->nnodes[index]; i++) {
        const struct node *node = &world->nodes[index][i];
        apply_mock(node->mock, world->expected[node->x.array] + node->x.first, node->x.count,
                   world->expected[node->y.array] + node->y.first, node->y.count);
    }
}

static int first_wrong_array(const struct world *world)
{
    for (int i = 0; i < ARRAYS; i++) {
        uint32_t got[LENGTH];
        if (world->foreign[i])
            continue;
        if (world->wrapped[i])
            copy_bytes(got, world->wrapped[i], sizeof got);
        else
            OK(orr_array_read(world->arrays[i], got));
        if (memcmp(got, world->expected[i], sizeof got) != 0)
            return i;
    }
    return -1;
}

static void destroy_world(struct world *world, struct totals *totals)
{
    for (int i = 0; i < GRAPHS; i++) {
        for (orr_counter which = 0; which <= ORR_COUNT_LEFT_OUT; which++)
            totals->of[which] += counter(world->graphs[i], which);
        orr_graph_destroy(world->graphs[i]);
    }
    for (int i = 0; i < FUSES; i++)
        fuse_clear(&world->fuses[i]);
    for (int i = 0; i < ARRAYS; i++) {
        orr_array_destroy(world->arrays[i]);
        free_on(world->on_gpu[i], world->wrapped[i]);
    }
    free(world);
}

void try_random_graphs(orr_context *context, bool homeless, int seed, struct totals *totals)
{
    struct world *world = must_allocate(1, sizeof *world);
    const char *device = orr_context_description(context), *policy = orr_context_policy(context);
    world->seed = (uint64_t)seed;
    world->context = context;
    world->homeless = homeless;
    make_arrays(world);
    for (int i = 0; i < FUSES; i++)
        fuse_init(&world->fuses[i], world->context, true);
    for (int i = 0; i < GRAPHS; i++)
        make_graph(world, i);
    for (int round = 0; round < ROUNDS; round++) {
        rewrite_an_array(world);
        struct fuse *fuse = &world->fuses[below(world, FUSES)];
        if (below(world, 3) == 0)
            fuse_set_level(fuse, fuse->tolerated + 1 + (uint32_t)below(world, 2));
        for (int runs = 1 + below(world, 6); runs > 0; runs--)
            queue_a_run(world);
        for (int i = 0, first = below(world, GRAPHS); i < GRAPHS; i++)
            CHECK(orr_graph_wait(world->graphs[(first + i) % GRAPHS]) == ORR_OK,
                  "%s, %s, seed %d: %s", device, policy, seed, orr_last_message());
        const int wrong = first_wrong_array(world);
        CHECK(wrong < 0, "%s, %s, seed %d, round %d: array %d", device, policy, seed, round, wrong);
    }
    destroy_world(world, totals);
}

int seeds_to_try(int usually)
{
    const char *asked = getenv("ORRERY_SEEDS");
    return asked ? (int)strtol(asked, NULL, 10) : is_brief() ? 1 : usually;
}
