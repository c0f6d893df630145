/* Lowering and cutting for machines that are not here: neither needs a device. */
#include "graph/cost.h"
#include "graph/program.h"
#include "mock.h"
#include "runtime/layout.h"
#include "runtime/options.h"
#include "values.h"

#include <math.h>
#include <stdlib.h>

static const struct orr_machine one_core = {{1, 0}, .cores = 1};
static const struct orr_machine many_cores = {{16, 0}, .cores = 16};
static const struct orr_machine one_gpu = {{14, 1}, 16, .gpu_flops = 3e13, .gpu_bandwidth = 3e12};
static const struct orr_machine four_gpus = {{11, 4}, 16, .gpu_flops = 3e13, .gpu_bandwidth = 3e12};

static const struct mock tiny = {.accumulates = true}, large = {.accumulates = true, .flops = 1e11};

struct desk {
    orr_context *context;
    orr_graph *graph;
    orr_array *arrays[16];
};

static struct desk open_desk(void)
{
    struct desk desk = {.context = context_from("device=auto")};
    desk.graph = graph_in(desk.context);
    for (int i = 0; i < 16; i++)
        desk.arrays[i] = words(desk.context, 1024);
    return desk;
}

static void close_desk(struct desk *desk)
{
    orr_graph_destroy(desk->graph);
    for (int i = 0; i < 16; i++)
        orr_array_destroy(desk->arrays[i]);
    orr_context_destroy(desk->context);
}

static void add(struct desk *desk, struct mock mock, int x, int y)
{
    add_mock(desk->graph, mock, desk->arrays[x], desk->arrays[y]);
}

/* Lowers the graph, and checks that no step comes before one that it follows. */
static struct orr_program *lower(const struct desk *desk, const struct orr_machine *machine)
{
    struct orr_program *program;
    OK(orr_lower(desk->graph, machine, NULL, false, &program));
    bool *done = must_allocate(program->nsteps, sizeof *done);
    for (size_t i = 0; i < program->nsteps; i++) {
        const struct orr_step *step = &program->steps[program->hot_cut.order[i]];
        for (uint32_t p = 0; p < step->npredecessors; p++)
            CHECK(done[orr_predecessors(program, step)[p].step], "the cut is not convex");
        done[program->hot_cut.order[i]] = true;
    }
    free(done);
    return program;
}

static void expect_segments(const struct desk *desk, const struct orr_machine *machine,
                            uint32_t count)
{
    struct orr_program *program = lower(desk, machine);
    const uint32_t found = program->hot_cut.nsegments;
    orr_program_destroy(program);
    CHECK(found == count, "%u segments, not %u, for %d cores and %d GPUs", found, count,
          machine->workers[ORR_CPU], machine->workers[ORR_CUDA]);
}

/* Without CUDA the mocks have no implementation that a GPU could be planned for. */
static void need_cuda_build(void)
{
    if (!orr_operator_has(0, ORR_OPERATOR_CUDA))
        skip("built without CUDA");
}

static void a_chain_is_one_segment(void)
{
    struct desk desk = open_desk();
    for (int i = 0; i < 1000; i++)
        add(&desk, tiny, i % 2, 1 - i % 2);
    expect_segments(&desk, &one_core, 1);
    expect_segments(&desk, &many_cores, 1);
    expect_segments(&desk, &one_gpu, 1);
    expect_segments(&desk, &four_gpus, 1);
    close_desk(&desk);
}

/* A source, eight chains of three, and a sink. */
static void add_branches(struct desk *desk, struct mock mock)
{
    add(desk, tiny, 0, 1);
    for (int i = 0; i < 24; i++)
        add(desk, mock, 1, 2 + i % 8);
    for (int i = 0; i < 8; i++)
        add(desk, tiny, 2 + i, 0);
}

static void large_branches_stay_apart_for_several_workers(void)
{
    struct desk desk = open_desk();
    add_branches(&desk, large);
    expect_segments(&desk, &one_core, 1);
    expect_segments(&desk, &many_cores, 10);
    if (orr_operator_has(0, ORR_OPERATOR_CUDA)) {
        expect_segments(&desk, &one_gpu, 1);
        expect_segments(&desk, &four_gpus, 10);
    }
    close_desk(&desk);
}

static void small_branches_merge(void)
{
    struct desk desk = open_desk();
    add_branches(&desk, tiny);
    expect_segments(&desk, &many_cores, 1);
    expect_segments(&desk, &four_gpus, 1);
    close_desk(&desk);
}

enum { STENCIL_ROWS = 40, WIDEST_STENCIL = 16 };

static orr_status do_nothing(orr_invocation *call)
{
    (void)call;
    return ORR_OK;
}

/* Each step reads its neighbours in the row before, and claims so many microseconds of a core. */
static void add_stencil(struct desk *desk, int width, double microseconds)
{
    orr_custom *custom;
    orr_array *cells[2][WIDEST_STENCIL];
    OK(orr_custom_create("cell", do_nothing, NULL, &custom));
    OK(orr_custom_set_seconds(custom, 1e-6 * microseconds, 0));
    for (int i = 0; i < 2 * width; i++)
        cells[i % 2][i / 2] = words(desk->context, 1);
    for (int row = 0; row < STENCIL_ROWS; row++)
        for (int column = 0; column < width; column++) {
            orr_array *arrays[4] = {cells[row % 2][column]};
            int count = 1;
            for (int other = column - 1; other <= column + 1; other++)
                if (other >= 0 && other < width)
                    arrays[count++] = cells[1 - row % 2][other];
            OK(orr_apply(desk->graph, custom, count, arrays,
                         (orr_access[]){ORR_WRITE, ORR_READ, ORR_READ, ORR_READ}, NULL, 0));
        }
    for (int i = 0; i < 2 * width; i++)
        orr_array_destroy(cells[i % 2][i / 2]);
    orr_custom_destroy(custom);
}

/* Plays the tasks of a cut, or with NULL a task for each step: one is submitted every 4 us, and
 * takes 10 us more than its steps on the core that is free first. */
static double play_on_cores(const struct orr_program *program, const struct orr_cut *cut)
{
    double *ends = must_allocate(program->nsteps, sizeof *ends);
    double cores[WIDEST_STENCIL] = {0}, last = 0;
    for (uint32_t task = 0, first = 0; first < program->nsteps; task++) {
        const uint32_t end = cut ? cut->ends[task] : task + 1;
        double *core = cores, start = 4e-6 * task, seconds = 10e-6;
        for (int i = 1; i < program->machine.workers[ORR_CPU]; i++)
            core = cores[i] < *core ? &cores[i] : core;
        for (uint32_t i = first; i < end; i++) {
            const struct orr_step *step = &program->steps[cut ? cut->order[i] : i];
            for (uint32_t p = 0; p < step->npredecessors; p++)
                start = fmax(start, ends[orr_predecessors(program, step)[p].step]);
            seconds += step->seconds[ORR_CPU];
        }
        *core = fmax(*core, start) + seconds;
        last = fmax(last, *core);
        for (; first < end; first++)
            ends[cut ? cut->order[first] : first] = *core;
    }
    free(ends);
    return last;
}

/* Plays a crew, whose helpers arrive every 4 us. Each step takes 0.5 us more, on the hand that is
 * free first. */
static double play_crew(const struct orr_program *program)
{
    double *ends = must_allocate(program->nsteps, sizeof *ends);
    double hands[WIDEST_STENCIL], last = 0;
    for (int i = 0; i < WIDEST_STENCIL; i++)
        hands[i] = i <= program->hot_cut.helpers ? 20e-6 + 4e-6 * i : INFINITY;
    for (size_t i = 0; i < program->nsteps; i++) {
        const struct orr_step *step = &program->steps[i];
        double *hand = hands;
        for (int other = 1; other < WIDEST_STENCIL; other++)
            hand = hands[other] < *hand ? &hands[other] : hand;
        for (uint32_t p = 0; p < step->npredecessors; p++)
            *hand = fmax(*hand, ends[orr_predecessors(program, step)[p].step]);
        ends[i] = *hand += step->seconds[ORR_CPU] + 0.5e-6;
        last = fmax(last, *hand);
    }
    free(ends);
    return last;
}

static void a_hot_stencil_keeps_up_with_a_cold_one(void)
{
    static const double grains[] = {0.5, 2, 4, 6, 8, 9.9, 12, 16, 24, 32, 48, 64, 200};
    for (int width = 2; width <= WIDEST_STENCIL; width *= 2)
        for (size_t i = 0; i < sizeof grains / sizeof *grains; i++) {
            struct desk desk = open_desk();
            add_stencil(&desk, width, grains[i]);
            for (int cores = 2; cores <= width; cores *= 2) {
                struct orr_program *program =
                    lower(&desk, &(struct orr_machine){{cores, 0}, .cores = cores});
                const double hot = program->hot_cut.helpers > 0
                                       ? play_crew(program)
                                       : play_on_cores(program, &program->hot_cut);
                const double ratio = hot / play_on_cores(program, NULL);
                orr_program_destroy(program);
                CHECK(ratio < 1.3, "%d columns of %g us on %d cores: %.2f times as long", width,
                      grains[i], cores, ratio);
            }
            close_desk(&desk);
        }
}

/* Steps of 32 us keep their width on cores alone: in a crew, or as tasks if a step that must be
 * alone rules one out. Those of 0.5 us are not worth a task. */
static void only_cores_get_a_finer_cut_and_only_if_it_pays(void)
{
    static const struct orr_machine two_cores = {{2, 0}, .cores = 2};
    static const struct orr_machine beside_a_gpu = {
        {2, 1}, 3, .gpu_flops = 3e13, .gpu_bandwidth = 3e12};
    struct desk desk = open_desk();
    add_stencil(&desk, 2, 32);
    struct orr_program *program = lower(&desk, &two_cores);
    CHECK(program->hot_cut.nsegments == 1 && program->hot_cut.helpers == 1, "there is no crew");
    orr_program_destroy(program);
    expect_segments(&desk, &beside_a_gpu, STENCIL_ROWS);
    expect_segments(&desk, &one_core, 1);
    add(&desk, (struct mock){.placement = ORR_APART}, 0, 1);
    expect_segments(&desk, &two_cores, 2 * STENCIL_ROWS + 1);
    close_desk(&desk);
    desk = open_desk();
    add_stencil(&desk, 2, 0.5);
    expect_segments(&desk, &two_cores, 1);
    close_desk(&desk);
}

static void what_cannot_be_captured_runs_between_segments(void)
{
    need_cuda_build();
    struct desk desk = open_desk();
    for (int i = 0; i < 21; i++)
        add(&desk, i == 10 ? (struct mock){.kind = MOCK_WAITING, .accumulates = true} : tiny, 0, 1);
    expect_segments(&desk, &one_gpu, 3);
    expect_segments(&desk, &one_core, 1);
    close_desk(&desk);
}

static void a_fault_cuts_only_before_what_cannot_see_it(void)
{
    need_cuda_build();
    struct desk desk = open_desk();
    struct fuse fuse;
    fuse_init(&fuse, desk.context, false);
    add_fuse(desk.graph, &fuse, (struct mock){0}, desk.arrays[0], desk.arrays[1]);
    add(&desk, tiny, 1, 2);
    add(&desk, (struct mock){.kind = MOCK_LIBRARY}, 0, 3);
    expect_segments(&desk, &one_gpu, 1);
    add(&desk, (struct mock){.kind = MOCK_LIBRARY}, 2, 4);
    expect_segments(&desk, &one_gpu, 2);
    fuse_clear(&fuse);
    close_desk(&desk);
}

static void large_operators_are_sliced_for_the_workers(void)
{
    struct desk desk = open_desk();
    orr_array *x = doubles(desk.context, 1 << 22), *y = doubles(desk.context, 1 << 22);
    OK(orr_fill(desk.graph, orr_real(1), x));
    OK(orr_axpy(desk.graph, orr_real(1), x, y));
    DESTROY(x, y);
    struct orr_program *program = lower(&desk, &many_cores);
    CHECK(program->nsteps == 32, "%zu steps", program->nsteps);
    orr_program_destroy(program);
    expect_segments(&desk, &many_cores, 16);
    program = lower(&desk, &one_gpu);
    CHECK(program->nsteps == 2, "%zu steps", program->nsteps);
    orr_program_destroy(program);
    close_desk(&desk);
}

static void expect_temporaries(const struct desk *desk, const struct orr_machine *machine,
                               size_t buffers, size_t bytes)
{
    struct orr_program *program = lower(desk, machine);
    size_t found = 0, total = 0;
    for (size_t i = 0; i < program->nresidents; i++) {
        const bool counts = program->residents[i].temporary && program->residents[i].buffer;
        found += counts;
        total += counts ? program->residents[i].buffer->bytes : 0;
    }
    orr_program_destroy(program);
    CHECK(found == buffers && total == bytes, "%zu buffers of %zu bytes", found, total);
}

/* Each staged node has three temporaries of 4096 bytes, two of them alive at once. */
static void temporaries_share_memory_and_one_handle(void)
{
    const struct mock staged = {.kind = MOCK_STAGED, .flops = 1e11};
    struct desk desk = open_desk();
    for (int i = 0; i < 50; i++)
        add(&desk, staged, i % 2, 1 - i % 2);
    expect_temporaries(&desk, &one_core, 1, (size_t)2 * 4096);
    add(&desk, staged, 2, 3);
    expect_temporaries(&desk, &one_core, 1, (size_t)4 * 4096);
    close_desk(&desk);
}

static bool looks_quicker_on_a_gpu(double on_cores, struct orr_standing standing)
{
    return orr_told_seconds(on_cores / 3, ORR_CUDA, standing) <
           orr_told_seconds(on_cores, ORR_CPU, standing);
}

static void short_work_is_drawn_to_the_callers_arrays(void)
{
    const struct orr_standing on_host = {.settles = true, .direct = true, .on_host = 2};
    const struct orr_standing on_gpu = {.settles = true, .direct = true, .on_gpus = 2};
    CHECK(!looks_quicker_on_a_gpu(60e-6, on_host), "40 us saved do not pay for two crossings");
    CHECK(looks_quicker_on_a_gpu(60e-6, on_gpu), "short work leaves its arrays on a GPU");
    CHECK(looks_quicker_on_a_gpu(1e-3, on_host), "long work stays on the cores");
}

int main(int argc, char **argv)
{
    return RUN_CASES(argc, argv, CASE(a_chain_is_one_segment),
                     CASE(large_branches_stay_apart_for_several_workers),
                     CASE(small_branches_merge), CASE(short_work_is_drawn_to_the_callers_arrays),
                     CASE(a_hot_stencil_keeps_up_with_a_cold_one),
                     CASE(only_cores_get_a_finer_cut_and_only_if_it_pays),
                     CASE(what_cannot_be_captured_runs_between_segments),
                     CASE(a_fault_cuts_only_before_what_cannot_see_it),
                     CASE(large_operators_are_sliced_for_the_workers),
                     CASE(temporaries_share_memory_and_one_handle));
}
