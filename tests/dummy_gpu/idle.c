/* The calls that do nothing but hand out and take back handles. They read none of their further
 * arguments, and so are defined without their headers. Success is 0 in every library. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)

static int make(void **handle)
{
    return !(*handle = calloc(1, 8));
}

#define MAKES(name) \
    int name(void **handle) \
    { \
        return make(handle); \
    }
#define FREES(name) \
    int name(void *handle) \
    { \
        free(handle); \
        return 0; \
    }
#define IDLE(name) \
    int name(void) \
    { \
        return 0; \
    }
#define IDLE_TYPED(library, routine) \
    IDLE(library##S##routine) \
    IDLE(library##D##routine) IDLE(library##C##routine) IDLE(library##Z##routine)

// clang-format off
MAKES(cudaStreamCreateWithFlags) FREES(cudaStreamDestroy)
MAKES(cudaEventCreateWithFlags) FREES(cudaEventDestroy)
MAKES(cudaGraphInstantiate) MAKES(cudaGraphInstantiateWithFlags) FREES(cudaGraphExecDestroy)
MAKES(cudaMemPoolCreate) FREES(cudaMemPoolDestroy)
IDLE(cudaMemPoolSetAttribute) IDLE(cudaMemPoolTrimTo) IDLE(cudaHostRegister) IDLE(cudaHostUnregister)
IDLE(cudaEventRecord) IDLE(cudaEventQuery) IDLE(cudaEventSynchronize) IDLE(cudaStreamWaitEvent)
IDLE(cudaGraphLaunch) IDLE(cudaGraphConditionalHandleCreate) IDLE(__cudaGetKernel)

MAKES(cublasCreate_v2) FREES(cublasDestroy_v2)
IDLE(cublasSetStream_v2) IDLE(cublasSetWorkspace_v2) IDLE(cublasSetPointerMode_v2)
IDLE(cublasSetMathMode) IDLE(cublasGemmEx) IDLE(cublasGemmBatchedEx) IDLE(cublasGemmStridedBatchedEx)
IDLE_TYPED(cublas, gemv_v2) IDLE_TYPED(cublas, gemvStridedBatched) IDLE_TYPED(cublas, getrfBatched)
IDLE_TYPED(cublas, trsm_v2) IDLE_TYPED(cublas, trsmBatched) IDLE_TYPED(cublas, syrk_v2)
IDLE(cublasCherk_v2) IDLE(cublasZherk_v2) IDLE(cublasLtMatmulAlgoGetHeuristic)

MAKES(cusolverDnCreate) FREES(cusolverDnDestroy)
MAKES(cusolverDnCreateParams) FREES(cusolverDnDestroyParams)
MAKES(cusolverSpCreate) FREES(cusolverSpDestroy) MAKES(cusolverRfCreate) FREES(cusolverRfDestroy)
IDLE(cusolverDnSetStream) IDLE(cusolverSpSetStream) IDLE(cusolverDnXgetrf) IDLE(cusolverDnXpotrf)
IDLE(cusolverDnXgetrf_bufferSize) IDLE(cusolverDnXpotrf_bufferSize)
IDLE_TYPED(cusolverDn, potrfBatched)

MAKES(cusparseCreate) FREES(cusparseDestroy) MAKES(cusparseCreateCsr) FREES(cusparseDestroySpMat)
MAKES(cusparseCreateDnVec) FREES(cusparseDestroyDnVec)
MAKES(cusparseCreateDnMat) FREES(cusparseDestroyDnMat)
IDLE(cusparseGetVersion) IDLE(cusparseSetStream) IDLE(cusparseSetPointerMode)
IDLE(cusparseSpMatSetValues) IDLE(cusparseDnVecSetValues) IDLE(cusparseDnMatSetValues)
IDLE(cusparseSpMV) IDLE(cusparseSpMV_bufferSize) IDLE(cusparseSpMV_preprocess)
IDLE(cusparseSpMM) IDLE(cusparseSpMM_bufferSize) IDLE(cusparseSpMM_preprocess)

IDLE(cufftCreate) IDLE(cufftDestroy) IDLE(cufftSetAutoAllocation) IDLE(cufftMakePlanMany64)
IDLE(cufftSetStream) IDLE(cufftSetWorkArea) IDLE(cufftExecC2C) IDLE(cufftExecZ2Z)
IDLE(cufftExecR2C) IDLE(cufftExecD2Z) IDLE(cufftExecC2R) IDLE(cufftExecZ2D)

MAKES(cudnnCreate) FREES(cudnnDestroy) FREES(cudnnBackendDestroyDescriptor)
IDLE(cudnnSetStream) IDLE(cudnnBackendSetAttribute) IDLE(cudnnBackendFinalize)
IDLE(cudnnBackendExecute)
    // clang-format on

    int cudnnBackendCreateDescriptor(int type, void **descriptor)
{
    (void)type;
    return make(descriptor);
}

/* Every list has one entry, which is left as the caller made it. */
int cudnnBackendGetAttribute(void *descriptor, int name, int type, int64_t room, int64_t *count)
{
    (void)descriptor, (void)name, (void)type;
    *count = room <= 1;
    return 0;
}

#pragma GCC visibility pop
