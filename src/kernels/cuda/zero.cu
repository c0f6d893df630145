/* A kernel stands in for a memset, since initcheck reported what a captured graph's memset nodes
 * had zeroed as never written. */
#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/launch.cuh"

namespace orr {
namespace {

constexpr int THREADS = 256;
constexpr int64_t WORD = sizeof(uint4);

/* Whole words, and the bytes before and after them. */
__global__ void zero(char *memory, int64_t bytes)
{
    const int64_t head =
        min(bytes, static_cast<int64_t>(-reinterpret_cast<uintptr_t>(memory) % WORD));
    const int64_t words = (bytes - head) / WORD;
    for (int64_t i = first_index(); i < words; i += grid_size())
        reinterpret_cast<uint4 *>(memory + head)[i] = {};
    const int64_t odd = first_index();
    if (odd < bytes - words * WORD)
        memory[odd < head ? odd : odd + words * WORD] = 0;
}

} // namespace
} // namespace orr

using namespace orr;

void orr_launch_zero(orr_launch *to, void *memory, size_t bytes)
{
    const auto count = static_cast<int64_t>(bytes);
    if (count > 0)
        launch(to, zero, blocks_for(to, count / WORD, 4 * THREADS), THREADS, 0,
               static_cast<char *>(memory), count);
}
