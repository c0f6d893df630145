/* One large operator on the CPU workers, against a threaded peer on as many cores. Sizes grow with
 * the cores, so that each has the same work on any machine. Arguments name the operators. */
#include "measure.h"
#include "openmp_peers.h"

#include "kernels/cpu/blas_threads.h"

#include <cblas.h>
#include <fftw3.h>
#include <lapacke.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OPERANDS = 3, ALIGNMENT = 64, ROW_ENTRIES = 16, CHANNELS = 64, NAME_BYTES = 96 };

/* Through the whole table, so that a slow spell of the machine does not decide a row. */
enum { PASSES = 3 };

struct operand {
    void *data;
    orr_array *array;
    size_t reals;
    bool single;
};

/* One row of the table. Its last operand is the result, which both sides write in turn. */
struct trial {
    orr_context *context;
    int cores, count;
    orr_graph *graph;
    struct operand operands[OPERANDS];
    char name[NAME_BYTES];
    int m, n, k;
    struct csr csr;
    struct images images;
};

static void *allocate(size_t bytes)
{
    void *memory = aligned_alloc(ALIGNMENT, (bytes / ALIGNMENT + 1) * ALIGNMENT);
    must_vendor(!memory, "aligned_alloc");
    return memory;
}

static uint32_t draw(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

static orr_array *add_operand(struct trial *t, orr_type type, int rank, const int64_t *shape,
                              const int64_t *strides)
{
    struct operand *operand = &t->operands[t->count++];
    size_t bytes = orr_type_size(type);
    for (int axis = 0; axis < rank; axis++)
        bytes *= (size_t)shape[axis];
    operand->data = allocate(bytes);
    operand->single = type == ORR_F32;
    operand->reals = bytes / (operand->single ? sizeof(float) : sizeof(double));
    for (size_t i = 0; i < operand->reals; i++)
        if (operand->single)
            ((float *)operand->data)[i] = (float)(draw() * 0x1p-31 - 1);
        else
            ((double *)operand->data)[i] = draw() * 0x1p-31 - 1;
    must(orr_array_wrap(t->context, type, rank, shape, strides, operand->data, &operand->array));
    return operand->array;
}

static orr_array *add_matrix(struct trial *t, int rows, int columns, bool by_rows)
{
    return add_operand(t, ORR_F64, 2, (int64_t[]){rows, columns},
                       by_rows ? NULL : (int64_t[]){1, rows});
}

/* A length of `base` on one core, in a problem whose work is the length to the power `degree`. */
static int grown(const struct trial *t, int base, int degree, int unit)
{
    return (int)lrint(base * pow(t->cores, 1.0 / degree) / unit) * unit;
}

/* GEMM. */

static void record_gemm(struct trial *t, const int *thin)
{
    t->m = t->n = t->k = grown(t, 896, 3, 64);
    if (*thin) {
        t->m = grown(t, 8192, 1, 1);
        t->n = *thin;
        t->k = 128;
    }
    snprintf(t->name, sizeof t->name, "f64, %d x %d x %d", t->m, t->n, t->k);
    orr_array *a = add_matrix(t, t->m, t->k, false), *b = add_matrix(t, t->k, t->n, false);
    must(orr_gemm(t->graph, ORR_NO_TRANS, ORR_NO_TRANS, orr_real(1), a, b, orr_real(0),
                  add_matrix(t, t->m, t->n, false), 0));
}

static void call_gemm(void *argument)
{
    const struct trial *t = argument;
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, t->m, t->n, t->k, 1, t->operands[0].data,
                t->m, t->operands[1].data, t->k, 0, t->operands[2].data, t->m);
}

static double time_gemm(struct trial *t, const int *setting)
{
    (void)setting;
    return median_microseconds(call_gemm, t);
}

/* LU. */

static void record_lu(struct trial *t, const int *by_rows)
{
    t->n = grown(t, 1152, 3, 64);
    snprintf(t->name, sizeof t->name, "f64, %d, by %s", t->n, *by_rows ? "rows" : "columns");
    orr_array *a = add_matrix(t, t->n, t->n, *by_rows), *pivots;
    must(orr_array_create(t->context, ORR_I32, 1, (int64_t[]){t->n}, &pivots));
    must(orr_lu_factor(t->graph, a, add_matrix(t, t->n, t->n, *by_rows), pivots));
    orr_array_destroy(pivots);
}

static void copy_matrix(void *argument)
{
    const struct trial *t = argument;
    memcpy(t->operands[1].data, t->operands[0].data, t->operands[0].reals * sizeof(double));
}

static void call_lu(void *argument)
{
    const struct trial *t = argument;
    int *swaps = allocate((size_t)t->n * sizeof *swaps);
    copy_matrix(argument);
    MUST_VENDOR(
        LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, t->n, t->n, t->operands[1].data, t->n, swaps));
    free(swaps);
}

static void transpose(double *a, int64_t n)
{
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < i; j++) {
            const double entry = a[i * n + j];
            a[i * n + j] = a[j * n + i];
            a[j * n + i] = entry;
        }
    }
}

/* LAPACK works in place and by columns, and is not charged for the copies that this takes. */
static double time_lu(struct trial *t, const int *by_rows)
{
    if (*by_rows)
        transpose(t->operands[0].data, t->n);
    const double copying = median_microseconds(copy_matrix, t);
    const double time = median_microseconds(call_lu, t) - copying;
    if (*by_rows)
        transpose(t->operands[1].data, t->n);
    return time;
}

/* FFT. A setting is the rank (0 for a batch of lines), the length on one core, and its unit
 * (0 for a power of two). */

static void record_fft(struct trial *t, const int *setting)
{
    const int rank = setting[0] ? setting[0] : 1;
    const int length = grown(t, setting[1], rank, setting[2] ? setting[2] : 1);
    t->n = !setting[0] ? setting[1] : setting[2] ? length : 1 << lrint(log2(length));
    t->m = !setting[0] ? grown(t, 256, 1, 1) : 1;
    t->k = rank;
    snprintf(t->name, sizeof t->name, "c128, %d of %d^%d", t->m, t->n, rank);
    const int64_t shape[] = {t->m, t->n, t->n, t->n};
    orr_array *in = add_operand(t, ORR_C128, rank + 1, shape, NULL);
    must(orr_fft_axes(t->graph, ORR_FORWARD, rank, (int[]){1, 2, 3}, 0, in,
                      add_operand(t, ORR_C128, rank + 1, shape, NULL)));
}

static void call_fft(void *plan)
{
    fftw_execute(plan);
}

/* Orrery plans by estimate too. */
static double time_fft(struct trial *t, const int *setting)
{
    (void)setting;
    fftw_plan_with_nthreads(t->cores);
    fftw_plan plan =
        fftw_plan_many_dft(t->k, (int[]){t->n, t->n, t->n}, t->m, t->operands[0].data, NULL, 1,
                           t->n, t->operands[1].data, NULL, 1, t->n, FFTW_FORWARD, FFTW_ESTIMATE);
    const double time = median_microseconds(call_fft, plan);
    fftw_destroy_plan(plan);
    return time;
}

/* SpMV. Skewed rows follow Zipf's law, and the longest is nearly full; even ones lie in a band. */

static void draw_rows(struct csr *a, bool skewed)
{
    const int64_t n = a->rows, entries = n * ROW_ENTRIES, width = skewed ? n : 4096;
    a->start = allocate((size_t)(n + 1) * sizeof *a->start);
    a->column = allocate((size_t)entries * sizeof *a->column);
    a->start[0] = 0;
    for (int32_t i = 0; i < n; i++) {
        const double share = skewed ? log(i + 2.0) / log((double)n + 1) : (i + 1.0) / (double)n;
        const int64_t first = (n - width) * i / n;
        a->start[i + 1] = (int32_t)lrint(share * (double)entries);
        for (int64_t j = 0, length = a->start[i + 1] - a->start[i]; j < length; j++)
            a->column[a->start[i] + j] =
                (int32_t)(first + j * width / length + draw() % (width / length));
    }
}

static void record_spmv(struct trial *t, const int *skewed)
{
    const int64_t n = t->csr.rows = grown(t, 1 << 16, 1, 1), entries = n * ROW_ENTRIES;
    snprintf(t->name, sizeof t->name, "f64, %d %s rows", (int)n, *skewed ? "skewed" : "even");
    draw_rows(&t->csr, *skewed);
    orr_pattern *pattern;
    orr_matrix *a;
    must(orr_pattern_create(t->context, ORR_CSR, n, n, entries, t->csr.start, t->csr.column,
                            ORR_I32, 0, ORR_FULL, &pattern));
    must(orr_matrix_create(pattern, add_operand(t, ORR_F64, 1, &entries, NULL), 0, &a));
    t->csr.values = t->operands[0].data;
    orr_array *x = add_operand(t, ORR_F64, 1, &n, NULL);
    must(orr_spmv(t->graph, ORR_NO_TRANS, orr_real(1), a, x, orr_real(0),
                  add_operand(t, ORR_F64, 1, &n, NULL), 0));
    orr_matrix_destroy(a);
    orr_pattern_destroy(pattern);
}

static void call_spmv(void *argument)
{
    const struct trial *t = argument;
    openmp_spmv(t->cores, &t->csr, t->operands[1].data, t->operands[2].data);
}

static double time_spmv(struct trial *t, const int *setting)
{
    (void)setting;
    return median_microseconds(call_spmv, t);
}

/* Convolution. */

static void record_convolution(struct trial *t, const int *one_image)
{
    const int count = *one_image ? 1 : grown(t, 4, 1, 1);
    const int side = *one_image ? grown(t, 112, 2, 8) : 56;
    t->images = (struct images){count, CHANNELS, side};
    snprintf(t->name, sizeof t->name, "f32, %d x %d x %d x %d", count, CHANNELS, side, side);
    const int64_t shape[] = {count, CHANNELS, side, side};
    orr_convolution *convolution;
    must(orr_convolution_create(t->context, 2, NULL, (int64_t[]){1, 1}, NULL, 1, 0, &convolution));
    orr_array *x = add_operand(t, ORR_F32, 4, shape, NULL);
    orr_array *w =
        add_operand(t, ORR_F32, 4, (int64_t[]){CHANNELS, CHANNELS, FILTER, FILTER}, NULL);
    must(orr_convolution_forward(t->graph, convolution, x, w, NULL, ORR_NO_ACTIVATION,
                                 add_operand(t, ORR_F32, 4, shape, NULL)));
    orr_convolution_destroy(convolution);
}

static void call_convolution(void *argument)
{
    const struct trial *t = argument;
    openmp_convolution(t->cores, t->images, t->operands[0].data, t->operands[1].data,
                       t->operands[2].data);
}

static double time_convolution(struct trial *t, const int *setting)
{
    (void)setting;
    orr_blas_set_threads(1);
    return median_microseconds(call_convolution, t);
}

/* The table. */

static const struct row {
    const char *operator_name, *peer;
    void (*record)(struct trial *t, const int *setting);
    double (*time_peer)(struct trial *t, const int *setting);
    int setting[3];
} ROWS[] = {
    {"gemm", "OpenBLAS", record_gemm, time_gemm, {0}},
    {"gemm", "OpenBLAS", record_gemm, time_gemm, {16}},
    {"lu", "OpenBLAS", record_lu, time_lu, {false}},
    {"lu", "OpenBLAS", record_lu, time_lu, {true}},
    {"fft", "FFTW", record_fft, time_fft, {0, 1024}},
    {"fft", "FFTW", record_fft, time_fft, {1, 1 << 18}},
    {"fft", "FFTW", record_fft, time_fft, {2, 512}},
    {"fft", "FFTW", record_fft, time_fft, {2, 500, 100}},
    {"fft", "FFTW", record_fft, time_fft, {3, 64, 16}},
    {"spmv", "OpenMP", record_spmv, time_spmv, {false}},
    {"spmv", "OpenMP", record_spmv, time_spmv, {true}},
    {"convolution", "OpenMP, im2col", record_convolution, time_convolution, {false}},
    {"convolution", "OpenMP, im2col", record_convolution, time_convolution, {true}},
};

static double real_at(const struct operand *operand, const void *data, size_t i)
{
    return operand->single ? ((const float *)data)[i] : ((const double *)data)[i];
}

/* A time means nothing unless both sides did the same work. */
static bool agree(const struct operand *result, const void *ours)
{
    double difference = 0, size = 0;
    for (size_t i = 0; i < result->reals; i++) {
        difference += fabs(real_at(result, result->data, i) - real_at(result, ours, i));
        size += fabs(real_at(result, ours, i));
    }
    return difference <= (result->single ? 1e-4 : 1e-8) * size;
}

/* The least of each side's times so far. */
struct line {
    char name[NAME_BYTES];
    double ours, theirs;
};

static void compare(orr_context *context, int cores, const struct row *row, struct line *line)
{
    struct trial t = {.context = context, .cores = cores};
    must(orr_graph_create(context, &t.graph));
    row->record(&t, row->setting);
    const double ours = graph_microseconds(t.graph);
    orr_graph_destroy(t.graph);

    const struct operand *result = &t.operands[t.count - 1];
    const size_t bytes = result->reals * (result->single ? sizeof(float) : sizeof(double));
    void *kept = memcpy(allocate(bytes), result->data, bytes);
    memset(result->data, 0, bytes);
    orr_blas_set_threads(cores);
    const double theirs = row->time_peer(&t, row->setting);
    must_vendor(!agree(result, kept), "comparing the results");
    memcpy(line->name, t.name, sizeof t.name);
    line->ours = line->ours > 0 ? fmin(line->ours, ours) : ours;
    line->theirs = line->theirs > 0 ? fmin(line->theirs, theirs) : theirs;

    for (int i = 0; i < t.count; i++) {
        orr_array_destroy(t.operands[i].array);
        free(t.operands[i].data);
    }
    free(t.csr.start);
    free(t.csr.column);
    free(kept);
}

static bool is_wanted(const struct row *row, int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], row->operator_name) == 0)
            return true;
    return argc == 1;
}

int main(int argc, char **argv)
{
    orr_options *options;
    orr_context *context;
    int64_t cores;
    must_vendor(!fftw_init_threads(), "fftw_init_threads");
    must(orr_options_create(&options));
    must(orr_options_set(options, "device", "cpu"));
    must(orr_context_create(options, &context));
    must(orr_context_get(context, ORR_CONTEXT_CPU_WORKERS, &cores));
    enum { COUNT = sizeof ROWS / sizeof *ROWS };
    static struct line lines[COUNT];
    for (int i = 0; i < PASSES * COUNT; i++)
        if (is_wanted(&ROWS[i % COUNT], argc, argv))
            compare(context, (int)cores, &ROWS[i % COUNT], &lines[i % COUNT]);
    puts("operator\tcase\tcores\torrery_us\tpeer\tpeer_us\tratio");
    for (int i = 0; i < COUNT; i++)
        if (is_wanted(&ROWS[i], argc, argv))
            printf("%s\t%s\t%d\t%.0f\t%s\t%.0f\t%.3f\n", ROWS[i].operator_name, lines[i].name,
                   (int)cores, lines[i].ours, ROWS[i].peer, lines[i].theirs,
                   lines[i].ours / lines[i].theirs);
    orr_context_destroy(context);
    orr_options_destroy(options);
    return 0;
}
