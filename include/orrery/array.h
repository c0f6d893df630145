/* Arrays: typed, strided data that StarPU moves to wherever it is needed. */
#ifndef ORRERY_ARRAY_H
#define ORRERY_ARRAY_H

#include <orrery/context.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ORR_MAX_RANK 6

/** Complex entries are pairs (real, imaginary). */
typedef enum orr_type {
    ORR_F32 = 0,
    ORR_F64 = 1,
    ORR_C64 = 2,
    ORR_C128 = 3,
    ORR_I32 = 4,
    ORR_I64 = 5,
    ORR_U32 = 6,
    ORR_U8 = 7,
    ORR_F16 = 8,
    ORR_BF16 = 9
} orr_type;

typedef enum orr_access { ORR_READ = 1, ORR_WRITE = 2, ORR_READ_WRITE = 3 } orr_access;

/** Entry (i0, i1, ...) lies i0 strides[0] + i1 strides[1] + ... entries after the first.
 *  Rank 0 is a scalar. Any thread may use an array. */
typedef struct orr_array orr_array;

/** The bytes in one entry, or 0 if `type` is no type. */
ORR_API size_t orr_type_size(orr_type type);

/** A short fixed name, such as "f64". Never NULL. */
ORR_API const char *orr_type_name(orr_type type);

/** Make an array of zeros that the runtime owns, contiguous with the last index fastest.
 *  It stays on the device that last used it. */
ORR_API orr_status orr_array_create(orr_context *context, orr_type type, int rank,
                                    const int64_t *shape, orr_array **array);

/** Make an array over the caller's host or device memory, without a copy.
 *  `strides` are in entries and not negative; NULL means contiguous with the last index fastest.
 *
 *  From orr_graph_run() until orr_graph_wait(), the memory from the first entry to the last
 *  belongs to the run, gaps included. At all other times it is the caller's: results are at
 *  `data`, and the next run sees what the caller wrote there. So host memory that a GPU works on
 *  crosses the bus at every wait; keep hot data in device memory or in an owned array.
 *  Writes to device memory must be complete, or see orr_array_release_after().
 *  To use one piece of memory under two names, wrap it once and take views.
 *  \retval ORR_ENODEVICE  `data` is on a GPU that the runtime does not drive. */
ORR_API orr_status orr_array_wrap(orr_context *context, orr_type type, int rank,
                                  const int64_t *shape, const int64_t *strides, void *data,
                                  orr_array **array);

/** Make another array over entries of `parent`: its first lies `offset` entries after the
 *  parent's first. Operators on views whose spans do not overlap may run in parallel. */
ORR_API orr_status orr_array_view(orr_array *parent, int64_t offset, int rank, const int64_t *shape,
                                  const int64_t *strides, orr_array **view);

/** The view of `count` positions along one axis, from `first`. Slices along the axis of the largest
 *  stride, such as rows of a pitched matrix, have spans that do not overlap. */
ORR_API orr_status orr_array_slice(orr_array *parent, int axis, int64_t first, int64_t count,
                                   orr_array **view);

/** Exchange the contents of two arrays without a copy, once the runs that use them have ended.
 *  Both are owned or both wrapped, with one type and equal spans, and neither is a view; wrapped
 *  ones exchange their memory. Graphs and views follow, and stay hot. */
ORR_API orr_status orr_array_swap(orr_array *a, orr_array *b);

/** Point an array from orr_array_wrap(), and its views, at other memory of the same extent, on
 *  the host or a GPU. Waits for the runs that use it. Graphs follow, and stay hot. */
ORR_API orr_status orr_array_rebind(orr_array *array, void *data);

/** Give up the caller's hold; graphs and views keep the data alive. Wrapped memory may be freed
 *  once the runs that use it have been waited for. NULL is allowed. */
ORR_API void orr_array_destroy(orr_array *array);

ORR_API orr_type orr_array_type(const orr_array *array);
ORR_API int orr_array_rank(const orr_array *array);
/** The extent along `axis`, or -1 if there is no such axis. */
ORR_API int64_t orr_array_extent(const orr_array *array, int axis);
/** The stride along `axis` in entries, or -1 if there is no such axis. */
ORR_API int64_t orr_array_stride(const orr_array *array, int axis);
/** The number of entries. */
ORR_API int64_t orr_array_count(const orr_array *array);

/** Where orr_array_acquire() should put the data; a CUDA device's number is also allowed. */
enum {
    ORR_HOST = -1,
    ORR_HOME = -2 /**< The wrapped memory; for an owned array, the host. */
};

/** Wait for the runs that use the array, then lend its first entry's address to the caller until
 *  orr_array_release(). Meanwhile a run that uses the array is refused. A run's failure
 *  is not reported here, but by orr_graph_wait().
 *  \retval ORR_ESTATE  The array, or a view of the same data, is already acquired. */
ORR_API orr_status orr_array_acquire(orr_array *array, orr_access access, int place, void **data);

/** End the loan.
 *  \retval ORR_ESTATE  The array is not acquired. */
ORR_API orr_status orr_array_release(orr_array *array);

/** End the loan once the work now queued on `stream`, a cudaStream_t, is done. Returns at once;
 *  runs that use the array start after that work. */
ORR_API orr_status orr_array_release_after(orr_array *array, void *stream);

/** Copy all entries from contiguous host memory, last index fastest. Waits like an acquire. */
ORR_API orr_status orr_array_write(orr_array *array, const void *from);

/** Copy all entries to contiguous host memory, last index fastest. Waits like an acquire. */
ORR_API orr_status orr_array_read(orr_array *array, void *to);

#ifdef __cplusplus
}
#endif
#endif
