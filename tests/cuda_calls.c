/* Each function here hides the library's own from this program, and passes the call on. None takes
 * a floating-point number by value, so on x86-64 and AArch64 all can be passed on as a row of
 * words. Calls that release something never fail, nor do queries that only a lost device would
 * fail. */
#include "cuda_calls.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

// clang-format off
#define WORDS(w) \
    w(a), w(b), w(c), w(d), w(e), w(f), w(g), w(h), w(i), w(j), w(k), w(l), \
    w(m), w(n), w(o), w(p), w(q), w(r), w(s), w(t), w(u), w(v), w(x), w(y)

#define RELEASES(each) \
    each(cudaFree) each(cudaFreeHost) each(cudaStreamDestroy) each(cudaEventDestroy) \
    each(cudaGraphDestroy) each(cudaGraphExecDestroy) each(cudaMemPoolDestroy) \
    each(cusparseDestroySpMat) each(cusparseDestroyDnVec) each(cusparseDestroyDnMat) \
    each(cufftDestroy) each(cudnnBackendDestroyDescriptor) \
    /* The handles come last. */ \
    each(cublasDestroy_v2) each(cusolverDnDestroy) each(cusolverDnDestroyParams) \
    each(cusparseDestroy) each(cudnnDestroy)
// clang-format on

#define PARAMETER(name) uintptr_t name
#define ARGUMENT(name) name
#define ENUMERATOR(name) BY_##name,
#define TEXT(name) #name,

typedef int (*function)(WORDS(PARAMETER));

enum { RELEASES(ENUMERATOR) KINDS };

static atomic_long held[KINDS];
static atomic_llong countdown = -1;
static const char *_Atomic chosen, *_Atomic failed;
static _Thread_local int last_error;

void fail_cuda_call(int64_t calls, const char *only)
{
    failed = NULL;
    chosen = only;
    countdown = calls;
}

const char *failed_cuda_call(void)
{
    countdown = -1;
    return failed;
}

void mark_cuda_objects(void)
{
    for (int kind = 0; kind < KINDS; kind++)
        held[kind] = 0;
}

const char *unbalanced_cuda_release(bool handles)
{
    static const char *const names[] = {RELEASES(TEXT)};
    for (int kind = 0; kind < (handles ? KINDS : BY_cublasDestroy_v2); kind++)
        if (held[kind] != 0)
            return names[kind];
    return NULL;
}

bool is_listed(const char *list, const char *name)
{
    char word[80];
    snprintf(word, sizeof word, " %s ", name);
    return list && strstr(list, word);
}

static bool must_fail(const char *name)
{
    if (countdown < 0 || (chosen && !is_listed(chosen, name)) || countdown-- != 0)
        return false;
    failed = name;
    return true;
}

/* Each library's status for a lack of memory, or else for a failed execution. The runtime also
 * keeps its own as the thread's last error, which is all that a launch with <<<>>> leaves. */
static int refusal_of(const char *name, bool allocates)
{
    static const struct {
        const char *prefix;
        int statuses[2];
    } libraries[] = {{"cuda", {999, 2}},   {"cublas", {13, 3}}, {"cusolver", {6, 2}},
                     {"cusparse", {6, 2}}, {"cufft", {6, 2}},   {"", {5000, 4000}}};
    int i = 0;
    name += strspn(name, "_");
    while (strncmp(name, libraries[i].prefix, strlen(libraries[i].prefix)) != 0)
        i++;
    if (i == 0)
        last_error = libraries[i].statuses[allocates];
    return libraries[i].statuses[allocates];
}

static function genuine(const char *name)
{
    function found;
    *(void **)&found = dlsym(RTLD_NEXT, name);
    return found;
}

#define PASS_ON(name) genuine(#name)(WORDS(ARGUMENT))

int cudaGetLastError(WORDS(PARAMETER))
{
    const int own = PASS_ON(cudaGetLastError), injected = last_error;
    last_error = 0;
    return own ? own : injected;
}

#define CALL(name) \
    int name(WORDS(PARAMETER)) \
    { \
        return must_fail(#name) ? refusal_of(#name, false) : PASS_ON(name); \
    }
#define TYPED(library, routine) \
    CALL(library##S##routine) \
    CALL(library##D##routine) CALL(library##C##routine) CALL(library##Z##routine)

/* It fails only once the work has ended, which a real failure also brings about. */
#define WAITS(name) \
    int name(WORDS(PARAMETER)) \
    { \
        const int status = PASS_ON(name); \
        return !status && must_fail(#name) ? refusal_of(#name, false) : status; \
    }

#define MAKES(name, release) \
    int name(WORDS(PARAMETER)) \
    { \
        const int status = must_fail(#name) ? refusal_of(#name, true) : PASS_ON(name); \
        held[BY_##release] += !status; \
        return status; \
    }

/* A plan of cuFFT is a number, which may be 0. */
#define FREES(name) \
    int name(WORDS(PARAMETER)) \
    { \
        held[BY_##name] -= a != 0 || BY_##name == BY_cufftDestroy; \
        return PASS_ON(name); \
    }

// clang-format off
RELEASES(FREES)

MAKES(cudaMalloc, cudaFree) MAKES(cudaHostAlloc, cudaFreeHost) MAKES(cudaMemPoolCreate, cudaMemPoolDestroy)
MAKES(cudaStreamCreateWithFlags, cudaStreamDestroy) MAKES(cudaEventCreateWithFlags, cudaEventDestroy)
MAKES(cudaStreamBeginCapture, cudaGraphDestroy) MAKES(cudaGraphInstantiateWithFlags, cudaGraphExecDestroy)
WAITS(cudaStreamSynchronize) WAITS(cudaStreamQuery) WAITS(cudaEventQuery)
CALL(cudaGetDeviceProperties) CALL(cudaMallocAsync) CALL(cudaMallocFromPoolAsync)
CALL(cudaMemPoolSetAttribute) CALL(cudaHostRegister) CALL(cudaMemcpy) CALL(cudaMemcpyAsync)
CALL(cudaMemsetAsync) CALL(cudaEventRecord) CALL(cudaStreamWaitEvent) CALL(cudaFuncSetAttribute)
CALL(cudaLaunchKernel) CALL(__cudaLaunchKernel) /* <<<>>> is the first in CUDA 12, the second in 13. */
CALL(cudaGraphLaunch) CALL(cudaStreamBeginCaptureToGraph)
CALL(cudaStreamGetCaptureInfo) CALL(cudaStreamUpdateCaptureDependencies) CALL(cudaGraphAddNode)
CALL(cudaGraphConditionalHandleCreate) CALL(cudaGraphExecKernelNodeSetParams)

MAKES(cublasCreate_v2, cublasDestroy_v2)
CALL(cublasSetStream_v2) CALL(cublasSetWorkspace_v2) CALL(cublasSetPointerMode_v2)
CALL(cublasSetMathMode) CALL(cublasGemmEx) CALL(cublasGemmBatchedEx) CALL(cublasGemmStridedBatchedEx)
TYPED(cublas, gemv_v2) TYPED(cublas, gemvStridedBatched) TYPED(cublas, getrfBatched)
TYPED(cublas, trsm_v2) TYPED(cublas, trsmBatched) TYPED(cublas, syrk_v2)
CALL(cublasCherk_v2) CALL(cublasZherk_v2) CALL(cublasLtMatmulAlgoGetHeuristic) CALL(cublasLtMatmul)

MAKES(cusolverDnCreate, cusolverDnDestroy) MAKES(cusolverDnCreateParams, cusolverDnDestroyParams)
CALL(cusolverDnSetStream) CALL(cusolverDnXgetrf) CALL(cusolverDnXgetrf_bufferSize)
CALL(cusolverDnXpotrf) CALL(cusolverDnXpotrf_bufferSize) TYPED(cusolverDn, potrfBatched)

MAKES(cusparseCreate, cusparseDestroy) MAKES(cusparseCreateCsr, cusparseDestroySpMat)
MAKES(cusparseCreateDnVec, cusparseDestroyDnVec) MAKES(cusparseCreateDnMat, cusparseDestroyDnMat)
CALL(cusparseGetVersion) CALL(cusparseSetStream) CALL(cusparseSetPointerMode) CALL(cusparseSpMatSetValues)
CALL(cusparseDnVecSetValues) CALL(cusparseDnMatSetValues)
CALL(cusparseSpMV) CALL(cusparseSpMV_bufferSize) CALL(cusparseSpMV_preprocess)
CALL(cusparseSpMM) CALL(cusparseSpMM_bufferSize) CALL(cusparseSpMM_preprocess)

MAKES(cufftCreate, cufftDestroy)
CALL(cufftSetAutoAllocation) CALL(cufftMakePlanMany64) CALL(cufftSetStream) CALL(cufftSetWorkArea)
CALL(cufftExecC2C) CALL(cufftExecZ2Z) CALL(cufftExecR2C) CALL(cufftExecD2Z) CALL(cufftExecC2R)
CALL(cufftExecZ2D)

MAKES(cudnnCreate, cudnnDestroy) MAKES(cudnnBackendCreateDescriptor, cudnnBackendDestroyDescriptor)
CALL(cudnnSetStream) CALL(cudnnBackendSetAttribute) CALL(cudnnBackendGetAttribute)
CALL(cudnnBackendFinalize) CALL(cudnnBackendExecute)
    // clang-format on

    /* The capture is really spoiled, by a wait on its stream. Its graph then needs no release. */
    int cudaStreamEndCapture(WORDS(PARAMETER))
{
    if (must_fail("cudaStreamEndCapture"))
        (void)PASS_ON(cudaStreamSynchronize);
    const int status = PASS_ON(cudaStreamEndCapture);
    held[BY_cudaGraphDestroy] -= status != 0;
    return status;
}
