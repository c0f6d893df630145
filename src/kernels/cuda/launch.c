#include "kernels/launch.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>

int orr_launch_frontier(const struct orr_launch *launch, void *const **nodes, size_t *count)
{
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    const cudaGraphNode_t *last = NULL;
#if CUDART_VERSION >= 13000
    const cudaGraphEdgeData *edges;
    const cudaError_t error =
        cudaStreamGetCaptureInfo(launch->stream, &status, NULL, NULL, &last, &edges, count);
#else
    const cudaError_t error =
        cudaStreamGetCaptureInfo(launch->stream, &status, NULL, NULL, &last, count);
#endif
    *nodes = (void *const *)last;
    if (!error && status != cudaStreamCaptureStatusActive)
        return cudaErrorStreamCaptureInvalidated;
    return error;
}

/* Under capture, note the node that the last launch became. */
static void log_node(struct orr_launch *launch)
{
    struct orr_launch_log *log = launch->log;
    void *const *nodes;
    size_t count;
    if (!log || launch->error || (launch->error = orr_launch_frontier(launch, &nodes, &count)))
        return;
    if (log->count == log->capacity) {
        void **grown = realloc((void *)log->nodes, (2 * log->capacity + 8) * sizeof *grown);
        if (grown) {
            log->nodes = grown;
            log->capacity = 2 * log->capacity + 8;
        }
    }
    if (count == 1 && log->count < log->capacity)
        log->nodes[log->count++] = nodes[0];
    else
        log->incomplete = true;
}

static cudaGraphNode_t next_node(struct orr_launch *launch)
{
    return launch->cursor < launch->log->count ? launch->log->nodes[launch->cursor++] : NULL;
}

void orr_launch_kernel(struct orr_launch *launch, const void *kernel, const unsigned grid[3],
                       const unsigned block[3], size_t shared_bytes, void **arguments)
{
    const struct cudaKernelNodeParams node = {.func = (void *)kernel,
                                              .gridDim = {grid[0], grid[1], grid[2]},
                                              .blockDim = {block[0], block[1], block[2]},
                                              .sharedMemBytes = (unsigned)shared_bytes,
                                              .kernelParams = arguments};
    if (launch->error)
        return;
    if (launch->executable) {
        launch->error =
            cudaGraphExecKernelNodeSetParams(launch->executable, next_node(launch), &node);
        return;
    }
    launch->error = cudaLaunchKernel(kernel, node.gridDim, node.blockDim, arguments, shared_bytes,
                                     launch->stream);
    log_node(launch);
}
