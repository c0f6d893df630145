/* Dense solves: the check of the pivots, small systems, and packing for cuBLAS. */
#include "kernels/cuda/dense_system.cuh"
#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/launch.cuh"

namespace orr::dense {
namespace {

constexpr int THREADS = 256;

__global__ void check_pivots(orr_gate gate, orr_substitution s, const int32_t *pivots, int *marks)
{
    if (closed(gate))
        return;
    for (int64_t e = first_index(); e < s.batch * s.n; e += grid_size()) {
        const int64_t i = e % s.n, member = e / s.n, row = pivots[member * s.pivots_member + i];
        if (row < 0 || row >= s.n)
            fail(gate, ORR_DENSE_FAULT(s.n, s.first_member + member, i, ORR_PIVOTS_OUT_OF_RANGE));
        else if (atomicExch(marks + member * s.n + row, 1) != 0)
            fail(gate, ORR_DENSE_FAULT(s.n, s.first_member + member, row, ORR_PIVOTS_REPEAT));
    }
}

/* `marks` must be zero. */
void launch_check(orr_launch *to, const orr_substitution *s, const int32_t *pivots, void *marks)
{
    if (s->permuted != ORR_PERMUTE_NONE)
        launch(to, check_pivots, blocks_for(to, s->batch * s->n, THREADS), THREADS, 0, to->gate, *s,
               pivots, static_cast<int *>(marks));
}

/* The step's gate, closed by its own check too. */
orr_gate after_check(const orr_launch *to, const orr_substitution *s)
{
    orr_gate gate = to->gate;
    if (s->permuted != ORR_PERMUTE_NONE)
        gate.mask |= uint64_t{1} << gate.bit;
    return gate;
}

/* This lane holds row i of the right-hand side, and lane `origin` + `step` j holds row j. */
template <typename T>
__device__ T substitute(const Triangle<T> &t, int n, int i, int origin, int step, T value)
{
    const bool holds_row = i >= 0 && i < n;
    const T scale = holds_row ? t.inverse_diagonal(i) : T(0);
#pragma unroll 4
    for (int j = 0; j < n - 1; j++) {
        const bool below = holds_row && i > j;
        const T entry = below ? t(i, j) : T(0);
        const T solved = shuffle(times(value, scale), origin + step * j);
        value = below ? value - times(entry, solved) : value;
    }
    return times(value, scale);
}

/* `lanes`, a power of two from n to 32, work on each system. */
template <typename T>
__global__ void solve_in_warps(orr_gate gate, orr_substitution s, orr_dense_operands data,
                               int lanes)
{
    if (closed(gate))
        return;
    const int n = static_cast<int>(s.n), lane = static_cast<int>(threadIdx.x % 32);
    const int i = lane % lanes, origin = lane - i;
    const int64_t systems = s.batch * s.nrhs;
    for (int64_t e = first_index(); e - lane < systems * lanes; e += grid_size()) {
        const bool present = e / lanes < systems && i < n;
        const System<T> system(s, data, present ? e / lanes : 0);
        T value = present ? system.gather(i) : T(0);
        __syncwarp(); /* x may be b */
        value = substitute(system.triangle(false), n, i, origin, 1, value);
        value = substitute(system.triangle(true), n, n - 1 - i, origin + n - 1, -1, value);
        if (present)
            system.scatter(i, value);
    }
}

/* cuBLAS goes on even if the pivots were refused, and then gets zeros. */
template <typename T>
__global__ void gather(orr_gate gate, orr_substitution s, orr_dense_operands data, T *packed)
{
    const bool refused = closed(gate);
    for (int64_t e = first_index(); e < s.batch * s.nrhs * s.n; e += grid_size())
        packed[e] = refused ? T(0) : System<T>(s, data, e / s.n).gather(e % s.n);
}

template <typename T>
__global__ void scatter(orr_gate gate, orr_substitution s, orr_dense_operands data, const T *packed)
{
    if (closed(gate))
        return;
    for (int64_t e = first_index(); e < s.batch * s.nrhs * s.n; e += grid_size())
        System<T>(s, data, e / s.n).scatter(e % s.n, packed[e]);
}

/* The marks follow this much of the workspace. */
size_t bytes_for_sweeps(const orr_substitution *s)
{
    return s->n > ORR_DENSE_WARP_ORDER ? sweeps_workspace(s) : 0;
}

} // namespace
} // namespace orr::dense

using namespace orr;
using namespace orr::dense;

void orr_cuda_dense_gather(orr_launch *to, const orr_substitution *s, orr_dense_operands data,
                           void *packed, void *marks)
{
    orr_launch_zero(to, marks, orr_dense_marks_bytes(s));
    launch_check(to, s, data.pivots, marks);
    with_scalar_type(s->type, [&](auto zero) {
        using T = decltype(zero);
        launch(to, gather<T>, blocks_for(to, s->batch * s->nrhs * s->n, THREADS), THREADS, 0,
               after_check(to, s), *s, data, static_cast<T *>(packed));
    });
}

void orr_cuda_dense_scatter(orr_launch *to, const orr_substitution *s, orr_dense_operands data,
                            const void *packed)
{
    with_scalar_type(s->type, [&](auto zero) {
        using T = decltype(zero);
        launch(to, scatter<T>, blocks_for(to, s->batch * s->nrhs * s->n, THREADS), THREADS, 0,
               after_check(to, s), *s, data, static_cast<const T *>(packed));
    });
}

size_t orr_cuda_dense_solve_workspace(const orr_substitution *s)
{
    return bytes_for_sweeps(s) + orr_dense_marks_bytes(s);
}

void orr_cuda_dense_solve(orr_launch *to, const orr_substitution *s, orr_dense_operands data,
                          void *workspace)
{
    orr_launch_zero(to, workspace, orr_cuda_dense_solve_workspace(s));
    launch_check(to, s, data.pivots, static_cast<char *>(workspace) + bytes_for_sweeps(s));
    if (s->n > ORR_DENSE_WARP_ORDER) {
        launch_sweeps(to, after_check(to, s), s, data, workspace);
        return;
    }
    int lanes = 1;
    while (lanes < s->n)
        lanes *= 2;
    with_scalar_type(s->type, [&](auto zero) {
        launch(to, solve_in_warps<decltype(zero)>,
               blocks_for(to, s->batch * s->nrhs * lanes, THREADS), THREADS, 0, after_check(to, s),
               *s, data, lanes);
    });
}
