/* The forward and backward sweeps of a forest in one persistent kernel, a warp to each job and
 * group of right-hand sides. */
#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/sweep_many.cuh"
#include "kernels/cuda/sweep_one.cuh"

#include <algorithm>
#include <utility>

namespace orr::sweeps {
namespace {

constexpr int WARPS = 2, THREADS = WARPS * WARP;
constexpr int64_t RHS_BLOCK = 2 * ORR_RHS_BLOCK; /* of one launch, which bounds the workspace */

/* Blocks on a multiprocessor, as registers allow. */
template <typename T, int WIDTH> constexpr int RESIDENT = sizeof(T) > 8 ? 4 : WIDTH > 1 ? 6 : 8;

/* The warp's next ticket, in lane 0, which need not wait for it until it is used. It would for an
 * atomicAdd, which the compiler shares out among the lanes. */
__device__ int draw(unsigned *next)
{
    return lane_index() == 0 ? static_cast<int>(atomicInc(next, INT_MAX)) : 0;
}

/* Returns the next ticket, as draw() does. It is drawn once the job has nothing more to wait
 * for, since the job that it stands for could be more urgent. */
template <template <typename, bool> class Rows, typename T, bool BACKWARD>
__device__ int run(const Job<T, BACKWARD> &job, Triangle<T> &triangle)
{
    int coming = job.patches > 0 ? job.unknown(0) : -1;
    const T diagonal = job.own > 0 ? job.fetch(triangle) : T{};
    Rows<T, BACKWARD> rows(job);
    const Real<T> scale = job.settle(triangle, diagonal);
    rows.start();
    int planned[OUTPUTS];
#pragma unroll
    for (int a = 0; a < OUTPUTS; a++)
        planned[a] = BACKWARD ? output_of(a) : shuffle(job.planned, output_of(a));
    Patch<T> patch;
    for (int t = 0; t < job.patches; t++) {
        const int unknown = coming;
        patch.template load<BACKWARD>(job.view(job.inputs(t)), planned);
        if (t + 1 < job.patches)
            coming = job.unknown(t + 1);
        rows.subtract(patch, unknown, job.patches - 1 - t);
    }
    const int ticket = draw(job.queue.next);
    rows.substitute(triangle, scale);
    rows.finish();
    __syncwarp();
    return ticket;
}

/* Whether there is nothing to do. One thread of the grid says so, if that is a fault. */
template <typename T> __device__ bool is_idle(const Queue<T> &queue)
{
    const bool factored = !queue.factored || *queue.factored;
    if (closed(queue.gate))
        return true;
    if (!factored && !queue.quiet && first_index() == 0)
        fail(queue.gate, ORR_FAULT(ORR_FAULT_NO_FACTOR, 0));
    return !factored;
}

/* The groups of one job have neighbouring tickets, so all but one find the factor in the cache. */
template <template <typename, bool> class Rows, typename T>
__global__ void __launch_bounds__(THREADS, RESIDENT<T, Rows<T, false>::WIDTH>)
    sweep_forest(const __grid_constant__ Queue<T> queue)
{
    __shared__ __align__(16) char memory[WARPS][sizeof(Triangle<T>)];
    auto &triangle = *reinterpret_cast<Triangle<T> *>(memory[warp_index()]);
    const int groups = ceil_div(queue.width, Rows<T, false>::WIDTH);
    int drawn = draw(queue.next);
    if (is_idle(queue))
        return;
    for (;;) {
        const int ticket = shuffle(drawn, 0);
        const int step = groups == 1 ? ticket : ticket / groups;
        const int job = queue.first_job + step, group = ticket - step * groups;
        if (job >= queue.end_job)
            return;
        if (job < queue.forward_jobs)
            drawn = run<Rows>(Job<T, false>(queue, job, group), triangle);
        else
            drawn = run<Rows>(Job<T, true>(queue, job, group), triangle);
    }
}

/* y = inverse(D) y. The backward sweep's jobs are the windows. */
template <typename T> __global__ void divide_by_pivots(const __grid_constant__ Queue<T> queue)
{
    const int64_t number = queue.forward_jobs + first_index() / WARP;
    if (is_idle(queue) || number >= queue.end_job)
        return;
    const Job<T, true> job(queue, static_cast<int>(number), 0);
    const Divider<T> divider = job.divider();
    const int lane = lane_index();
    T *row = queue.y + job.column_of(lane) * queue.nrhs;
    for (int64_t r = 0; r < queue.nrhs; r++) {
        const T y = load_if(lane < job.own, row + r);
        store_if(lane < job.own, row + r, divider.apply(y, shuffle(y, lane + divider.partner)));
    }
}

/* A pass of refinement that is not needed only draws a ticket, from the first word. */
__global__ void clear(uint4 *words, int64_t count, const int32_t *active)
{
    if (active && !*active)
        count = 1;
    for (int64_t i = first_index(); i < count; i += grid_size())
        words[i] = {};
}

struct Workspace {
    int64_t boxes;
    unsigned *next;
    void *mail;
    size_t cleared;
    void *passed, *x, *table;
    size_t bytes;
};

template <typename Rows> Workspace divide(const orr_sweep &sweep, void *memory)
{
    const orr_forest &forest = sweep.forest;
    const int64_t boxes = 2 * int64_t{forest.columns} + forest.inside_rows;
    const int64_t groups = ceil_div(std::min(sweep.nrhs, RHS_BLOCK), Rows::WIDTH);
    const int64_t x_rows = sweep.delivers ? forest.columns : 0;
    Sections sections(memory);
    return {boxes,
            sections.take<unsigned>(1),
            sections.take<typename Rows::Box>(groups * boxes),
            sections.bytes(),
            sections.take<char>(groups * Rows::WIDTH * forest.inside_rows * Rows::STORED_BYTES),
            sections.take<char>(x_rows * sweep.nrhs * Rows::STORED_BYTES),
            sections.take<void *>(forest.sources),
            sections.bytes()};
}

template <typename T> void describe_factor(Queue<T> &queue, const orr_sweep_args &args)
{
    const orr_sweep &sweep = *args.sweep;
    const orr_forest &forest = sweep.forest;
    const T *lower = static_cast<const T *>(args.factor);
    queue.planes[0] = queue.planes[1] = lower;
    queue.strip_bits = forest.strip_bits;
    queue.hermitian = orr_conjugates(forest.method);
    queue.unit = forest.method != ORR_METHOD_CHOLESKY;
    if (!queue.unit || forest.columns == 0)
        return;
    queue.dividing = sweep.directions & ORR_DIAGONAL_SWEEP;
    queue.pivots = Pivots<T>(args.pivots, forest.columns);
    queue.from[0] = queue.from[1] = queue.pivots.from;
    if (forest.method == ORR_METHOD_LU) {
        const int upper = sweep.transposed ? 0 : 1;
        queue.planes[upper] = lower + forest.factor_size;
        queue.from[upper] = nullptr;
    }
}

template <typename T> Queue<T> queue_of(const orr_sweep_args &args, const orr_gate &gate)
{
    const orr_sweep &sweep = *args.sweep;
    const orr_forest &forest = sweep.forest;
    Queue<T> queue = {};
    describe_factor(queue, args);
    queue.jobs = array_of<orr_sweep_job>(forest, args.plan, ORR_SWEEP_JOBS);
    queue.pieces = array_of<orr_sweep_piece>(forest, args.plan, ORR_SWEEP_PIECES);
    queue.rows = array_of<int32_t>(forest, args.plan, ORR_ROWS);
    queue.caller = array_of<int32_t>(forest, args.plan, ORR_CALLER);
    queue.factored = args.factored;
    queue.b = static_cast<const T *>(args.b);
    queue.imports = static_cast<const T *>(args.imports);
    queue.y = static_cast<T *>(args.y);
    queue.exports = static_cast<T *>(args.exports);
    queue.x = static_cast<T *>(args.x);
    queue.nrhs = sweep.nrhs;
    queue.b_strides[0] = sweep.b_strides[0];
    queue.b_strides[1] = sweep.b_strides[1];
    queue.first_job = sweep.directions & ORR_FORWARD_SWEEP ? 0 : forest.forward_jobs;
    queue.forward_jobs = forest.forward_jobs;
    queue.end_job =
        forest.forward_jobs + (sweep.directions & ORR_BACKWARD_SWEEP ? forest.backward_jobs : 0);
    queue.first_column = forest.first_column;
    queue.columns = forest.columns;
    queue.has_sources = forest.sources > 0;
    queue.quiet = sweep.quiet;
    queue.gate = gate;
    return queue;
}

template <template <typename, bool> class Rows, typename T>
void launch_sweeps(orr_launch *to, const orr_sweep_args &args, Queue<T> queue)
{
    constexpr int WIDTH = Rows<T, false>::WIDTH, CLEARING_THREADS = 256;
    const orr_sweep &sweep = *args.sweep;
    const Workspace workspace = divide<Rows<T, false>>(sweep, args.workspace);
    const auto words = static_cast<int64_t>(workspace.cleared / sizeof(uint4));
    queue.next = workspace.next;
    queue.mail = workspace.mail;
    queue.passed = static_cast<T *>(workspace.passed);
    queue.boxes = workspace.boxes;
    if (sweep.delivers)
        queue.delivered = std::exchange(queue.x, static_cast<T *>(workspace.x));
    if (sweep.directions & ORR_FORWARD_SWEEP)
        queue.sources = list_sources(to, args.sources, sweep.forest.sources, workspace.table);
    for (; queue.first_rhs < sweep.nrhs; queue.first_rhs += RHS_BLOCK) {
        queue.width = static_cast<int>(std::min(sweep.nrhs - queue.first_rhs, RHS_BLOCK));
        const int tickets = (queue.end_job - queue.first_job) * ceil_div(queue.width, WIDTH);
        const int blocks =
            std::clamp(ceil_div(tickets, WARPS), 1, RESIDENT<T, WIDTH> * to->gpu->multiprocessors);
        launch(to, clear, blocks_for(to, words, 4 * CLEARING_THREADS), CLEARING_THREADS, 0,
               static_cast<uint4 *>(args.workspace), words, sweep.quiet ? args.factored : nullptr);
        launch(to, sweep_forest<Rows, T>, blocks, THREADS, 0, queue);
    }
}

/* A group on the tensor cores costs about as much as three single right-hand sides, and each of its
 * steps takes three times as long. So more than three go singly too while the card has a warp for
 * each job and patch of an average step. */
template <typename T> bool goes_singly(const orr_sweep &sweep, const orr_gpu &gpu)
{
    const orr_forest &forest = sweep.forest;
    const int64_t work =
        forest.forward_jobs + forest.backward_jobs + forest.factor_size / (WARP * WARP);
    const int64_t warps = int64_t{WARPS} * RESIDENT<T, 1> * gpu.multiprocessors;
    return sweep.nrhs <= 3 ||
           (sweep.nrhs <= RHS_BLOCK && work * sweep.nrhs <= warps * forest.depth);
}

template <typename T> void launch_steps(orr_launch *to, const orr_sweep_args &args)
{
    const orr_sweep &sweep = *args.sweep;
    Queue<T> queue = queue_of<T>(args, to->gate);
    if (sweep.directions & (ORR_FORWARD_SWEEP | ORR_BACKWARD_SWEEP))
        (goes_singly<T>(sweep, *to->gpu) ? launch_sweeps<OneColumn, T>
                                         : launch_sweeps<ManyColumns, T>)(to, args, queue);
    /* For Cholesky too, which changes nothing but finds out whether there is a factor. */
    if ((sweep.directions & ORR_DIAGONAL_SWEEP) && !(sweep.directions & ORR_BACKWARD_SWEEP)) {
        queue.end_job += sweep.forest.backward_jobs;
        launch(to, divide_by_pivots<T>, sweep.forest.backward_jobs / WARPS + 1, THREADS, 0, queue);
    }
}

template <typename T> size_t workspace_bytes(const orr_sweep &sweep, const orr_gpu &gpu)
{
    return goes_singly<T>(sweep, gpu) ? divide<OneColumn<T, false>>(sweep, nullptr).bytes
                                      : divide<ManyColumns<T, false>>(sweep, nullptr).bytes;
}

} // namespace
} // namespace orr::sweeps

using namespace orr;

size_t orr_cuda_sweep_workspace(const orr_sweep *sweep, const orr_gpu *gpu)
{
    size_t bytes = 0;
    with_scalar_type(sweep->forest.type, [&](auto zero) {
        bytes = sweeps::workspace_bytes<decltype(zero)>(*sweep, *gpu);
    });
    return bytes;
}

void orr_cuda_sweep_forest(orr_launch *to, const orr_sweep_args *args)
{
    with_scalar_type(args->sweep->forest.type,
                     [&](auto zero) { sweeps::launch_steps<decltype(zero)>(to, *args); });
}
