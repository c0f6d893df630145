/* Each call to CUDA and its libraries fails in turn. On the dummy GPU, results are not checked. */
#include "cuda_calls.h"
#include "equations.h"
#include "lab/workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Orrery can do without these: they make a run quicker, are tried again, or try one of cuDNN's
 * engines. */
static const char DISPENSABLE[] =
    " cudaStreamCreateWithFlags cudaHostRegister cudaMemPoolCreate cudaMemPoolSetAttribute"
    " cudaGraphExecKernelNodeSetParams cudaMallocAsync"
    " cudaMallocFromPoolAsync cudaStreamBeginCapture cudaStreamEndCapture"
    " cudnnBackendCreateDescriptor cudnnSetStream"
    " cudnnBackendSetAttribute cudnnBackendGetAttribute cudnnBackendFinalize cudnnBackendExecute ";

/* These are made once, and last until the runtime stops. */
static const char LASTING[] = " cudaGetDeviceProperties cublasCreate_v2 cusolverDnCreate"
                              " cusolverDnCreateParams cusparseCreate cudnnCreate ";

struct life {
    const char *settings, *subject;
    int64_t call;      /* the one to fail, or -1 */
    const char *only;  /* see fail_cuda_call */
    const char *spare; /* calls that are dispensable here too */
    const char *failed;
};

/* Ends the failures. One must be reported, unless it only spoiled a capture or was dispensable. */
static void judge(struct life *life, orr_status status, const char *message, int64_t spoiled)
{
    life->failed = failed_cuda_call();
    const char *name = life->failed ? life->failed : "nothing";
    CHECK(life->failed || spoiled == 0, "%s: a capture failed by itself", life->subject);
    const bool reported = (status == ORR_ENOMEM || status == ORR_EDEVICE) && *message;
    const bool excused = !life->failed || spoiled > 0 || is_listed(DISPENSABLE, name) ||
                         is_listed(life->spare, name);
    CHECK(status == ORR_OK ? excused : life->failed && reported,
          "%s, %s: call %d, %s failed: %s %s", life->subject, life->settings, (int)life->call, name,
          orr_status_name(status), status == ORR_OK ? "" : message);
}

/* Only a copy between blocks and the end of a loan belong to no run, and so ruin the context. */
static void check_usable(const struct life *life, orr_status again)
{
    const bool ruinous = is_listed(" cudaMemcpyAsync cudaEventQuery ", life->failed);
    CHECK(again == ORR_OK || (ruinous && strstr(orr_last_message(), "must be destroyed")),
          "%s: after call %d, %s, failed: %s", life->subject, (int)life->call, life->failed,
          orr_last_message());
}

static orr_status run_hot(orr_graph *graph)
{
    orr_status status = ORR_OK;
    for (int run = 0; status == ORR_OK && run < HOT_RUNS; run++)
        status = orr_graph_run_and_wait(graph);
    return status;
}

static void run_workload(struct life *life, orr_context *context)
{
    struct settings settings;
    struct workload workload;
    orr_graph *graph = graph_in(context);
    OK(settings_create(&settings));
    OK(workload_find(life->subject, &settings, &workload));
    workload_record(&workload, context, graph);
    const bool recorded = !has_failed() && !*orr_graph_message(graph);
    const orr_status status = run_hot(graph);
    if (recorded)
        judge(life, status, orr_last_message(), counter(graph, ORR_COUNT_FAILED_CAPTURES));
    if (recorded && status != ORR_OK)
        check_usable(life, run_hot(graph));
    else if (recorded && gpus_compute())
        workload_verify(&workload, HOT_RUNS);
    orr_graph_destroy(graph);
    settings_free(&settings);
    const struct verdict verdict = workload_end(&workload);
    if (recorded)
        CHECK(verdict.status == ORR_OK, "after %s failed: %s", life->failed, verdict.message);
    else
        judge(life, verdict.status ? verdict.status : status,
              verdict.status ? verdict.message : orr_last_message(), 0);
}

static orr_status factor_and_solve(orr_solver *solver, const struct equations *a)
{
    double *b = random_values(a->n, 3), *x = random_values(a->n, 4), worst = 0;
    orr_status status = ORR_OK;
    for (int run = 0; status == ORR_OK && run < HOT_RUNS; run++) {
        if ((status = factor_now(solver, a)) == ORR_OK)
            status = orr_solve(solver, 1, b, a->n, x, a->n);
        const double error =
            status == ORR_OK && gpus_compute() ? error_of(a, ORR_NO_TRANS, b, x) : 0;
        worst = error <= worst ? worst : error;
    }
    free(b);
    free(x);
    CHECK(worst <= tolerance_of(ORR_F64), "a success with a backward error of %g", worst);
    return status;
}

static void run_solver(struct life *life, orr_context *context)
{
    orr_kind kind;
    OK(parse_kind(life->subject, &kind));
    struct equations a = hollow(kind, ORR_F64, 40, 64, 1);
    orr_pattern *pattern = pattern_for(context, &a);
    orr_options *options = options_from("%s", life->settings);
    void *values = narrowed(ORR_F64, a.values, a.entries);
    orr_problem *problem;
    orr_solver *solver;
    OK(orr_problem_create(context, kind, ORR_F64, &problem));
    OK(orr_problem_add(problem, pattern, 1));
    OK(orr_problem_set_values(problem, values));
    orr_status status = orr_analyze(problem, options, &solver);
    if (status == ORR_OK)
        status = factor_and_solve(solver, &a);
    judge(life, status, orr_last_message(),
          solver ? count_of(solver, ORR_COUNT_FAILED_CAPTURES) : 0);
    if (solver && status != ORR_OK)
        check_usable(life, factor_and_solve(solver, &a));
    orr_solver_destroy(solver);
    orr_problem_destroy(problem);
    free(values);
    orr_options_destroy(options);
    orr_pattern_destroy(pattern);
    free_equations(&a);
}

/* Fills the caller's two arrays by turns, on the caller's stream, and then lends the last. */
static orr_status fill_by_turns(orr_graph *graph, orr_array *x, double *memory[2])
{
    void *lent;
    orr_status status = ORR_OK;
    for (int run = 0; status == ORR_OK && run < 2 * HOT_RUNS; run++) {
        if (run >= HOT_RUNS)
            status = orr_array_rebind(x, memory[run % 2]);
        if (status == ORR_OK && (status = orr_graph_run_on(graph, NULL)) == ORR_OK)
            status = orr_graph_wait(graph);
    }
    if (status != ORR_OK || (status = orr_array_acquire(x, ORR_READ, ORR_HOME, &lent)) != ORR_OK)
        return status;
    if ((status = orr_array_release_after(x, NULL)) != ORR_OK)
        OK(orr_array_release(x));
    return status == ORR_OK ? orr_graph_run_and_wait(graph) : status;
}

static void run_among_streams(struct life *life, orr_context *context)
{
    double values[2] = {0}, *memory[2];
    (void)failed_cuda_call();
    for (int i = 0; i < 2; i++)
        memory[i] = copy_to(true, &values[i], sizeof *values);
    orr_array *x = wrapped(context, ORR_F64, 1, memory[0]);
    orr_graph *graph = graph_in(context);
    OK(orr_fill(graph, orr_real(7), x));
    fail_cuda_call(life->call, life->only);
    const orr_status status = fill_by_turns(graph, x, memory);
    judge(life, status, orr_last_message(), counter(graph, ORR_COUNT_FAILED_CAPTURES));
    if (status != ORR_OK) {
        (void)orr_graph_wait(graph);
        check_usable(life, fill_by_turns(graph, x, memory));
    }
    orr_graph_destroy(graph);
    orr_array_destroy(x);
    for (int i = 0; i < 2; i++) {
        copy_from(true, &values[i], memory[i], sizeof *values);
        free_copy(true, memory[i]);
        CHECK(values[i] == 7 || !gpus_compute(), "after %s failed, x is %g", life->failed,
              values[i]);
    }
}

/* Each half is filled by itself, and so is a block, and then both are copied at once. */
static void run_in_halves(struct life *life, orr_context *context)
{
    enum { HALF = 1 << 21 };
    orr_array *x, *y, *halves[2];
    orr_graph *graph = graph_in(context);
    OK(orr_array_create(context, ORR_F64, 1, (int64_t[]){(int64_t)2 * HALF}, &x));
    OK(orr_array_create(context, ORR_F64, 1, (int64_t[]){(int64_t)2 * HALF}, &y));
    for (int64_t i = 0; i < 2; i++) {
        OK(orr_array_slice(x, 0, i * HALF, HALF, &halves[i]));
        OK(orr_fill(graph, orr_real(1 + i), halves[i]));
    }
    OK(orr_copy(graph, x, y));
    const orr_status status = orr_graph_run_and_wait(graph);
    judge(life, status, orr_last_message(), 0);
    static int64_t all_tasks;
    const int64_t tasks = counter(graph, ORR_COUNT_TASKS);
    all_tasks = life->call < 0 ? tasks : all_tasks;
    CHECK(!life->failed || strcmp(life->failed, "cudaMemcpyAsync") != 0 || tasks < all_tasks,
          "call %d: every task ran, although x was not cut whole", (int)life->call);
    if (status != ORR_OK)
        check_usable(life, orr_graph_run_and_wait(graph));
    else if (gpus_compute())
        CHECK(entry_of(y, 0) == 1 && entry_of(y, HALF) == 2, "%s failed unseen", life->failed);
    CHECK(status != ORR_OK || counter(graph, ORR_COUNT_REBLOCKS) > 0, "x stayed one block");
    orr_graph_destroy(graph);
    DESTROY(halves[0], halves[1], x, y);
}

typedef void (*scenario)(struct life *life, orr_context *context);

static void live(scenario run, struct life *life)
{
    orr_options *options = options_from("%s", life->settings);
    orr_context *context;
    fail_cuda_call(life->call, life->only);
    const orr_status status = orr_context_create(options, &context);
    orr_options_destroy(options);
    if (status == ORR_ENODEVICE)
        skip("no GPU");
    if (status == ORR_OK)
        run(life, context);
    else
        judge(life, status, orr_last_message(), 0);
    orr_context_destroy(context);
}

/* A real GPU takes long to set up each life, so there `stride` calls count as one. */
static void fail_each(scenario run, struct life life, int stride, int least)
{
    stride += is_brief() ? least / 5 : 0;
    life.call = -1;
    live(run, &life);
    mark_cuda_objects();
    do {
        life.call += gpus_compute() && life.call >= 0 ? stride : 1;
        live(run, &life);
        const char *unbalanced = unbalanced_cuda_release(life.only == LASTING);
        CHECK(!unbalanced, "%s: after call %d, %s, failed, %s is out of balance", life.subject,
              (int)life.call, life.failed, unbalanced);
    } while (life.failed);
    CHECK(life.call >= least, "%s: only %d calls were seen", life.subject, (int)life.call);
    printf("# %s, %s: %d calls\n", life.subject, life.settings, (int)life.call);
}

/* First, since each life must start the runtime. */
static void starting_the_runtime_and_libraries(void)
{
    fail_each(run_workload, (struct life){"device=cuda", "pipeline", .only = LASTING}, 1, 4);
}

static void every_operator(void)
{
    need_gpu();
    fail_each(run_workload, (struct life){.settings = "device=cuda", .subject = "pipeline"}, 7,
              300);
}

static void a_device_loop(void)
{
    need_gpu();
    fail_each(run_workload, (struct life){.settings = "device=cuda", .subject = "cg"}, 31, 30);
}

/* An allocation from the pool ends with a wait. */
static void a_paged_graph(void)
{
    const struct life life = {.settings = "device=cuda memory_limit=1300000",
                              .subject = "chain:6:2:0:300000",
                              .spare = " cudaStreamSynchronize "};
    if (gpu_count() != 1)
        skip("it needs exactly one GPU");
    fail_each(run_workload, life, 3, 30);
}

static void an_array_cut_anew(void)
{
    if (gpu_count() < 2)
        skip("it needs two GPUs");
    fail_each(run_in_halves, (struct life){.settings = "device=cuda", .subject = "halves"}, 1, 4);
}

static void tiles(void)
{
    need_gpu();
    fail_each(run_workload, (struct life){.settings = "device=cuda", .subject = "lu:128:64"}, 11,
              30);
}

/* Under the default pivoting a kernel asks for the plan, which the dummy's never do. */
static void solvers(void)
{
    const struct life lives[] = {
        {.settings = "device=cuda", .subject = "spd"},
        {.settings = "device=cuda pivoting=static replay=off", .subject = "general"},
        {.settings = "device=cuda pivoting=static parts=3", .subject = "symmetric"},
        {.settings = "device=cuda", .subject = "general"}};
    need_gpu();
    for (int i = 0; i < (gpus_compute() ? 4 : 3); i++)
        fail_each(run_solver, lives[i], 1, 30);
}

static void the_callers_stream(void)
{
    need_gpu();
    fail_each(run_among_streams, (struct life){.settings = "device=cuda", .subject = "fill"}, 1,
              20);
}

static void stop_failing(void)
{
    (void)failed_cuda_call();
}

int main(int argc, char **argv)
{
    after_failure = stop_failing;
    return RUN_CASES(argc, argv, CASE(starting_the_runtime_and_libraries), CASE(every_operator),
                     CASE(a_device_loop), CASE(a_paged_graph), CASE(an_array_cut_anew), CASE(tiles),
                     CASE(solvers), CASE(the_callers_stream));
}
