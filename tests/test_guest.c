/* The library inside someone else's program. Each case runs in a process of its own, which starts
 * with no runtime. */
#include "runtime/bus.h"
#include "systems.h"
#include "values.h"

#include <starpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECONDS_TO_HANG = 120, LEFT_RUNNING = 42 };

static void end_as_failed(void)
{
    fflush(stdout);
    _exit(1);
}

/* The child leaves by _exit, since what it inherited is not for it to clean up. */
static pid_t start(void (*body)(void))
{
    fflush(stdout);
    const pid_t child = fork();
    CHECK(child >= 0, "cannot fork");
    if (child > 0)
        return child;
    after_failure = end_as_failed;
    alarm(SECONDS_TO_HANG);
    body();
    _exit(0);
}

static void await(pid_t child, int expected)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) &&
              WEXITSTATUS(status) == expected,
          "the process ended with %s %d", WIFEXITED(status) ? "status" : "signal",
          WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

static orr_context *own_context(void)
{
    orr_context *context;
    OK(orr_context_create(NULL, &context));
    return context;
}

static void check_solve(orr_solver *solver, const struct system *a)
{
    double *b = random_values(a->n, 1), *x = random_values(a->n, 2);
    OK(orr_factor(solver, a->values));
    OK(orr_solve(solver, 1, b, a->n, x, a->n));
    CHECK(backward_error(a, b, x) <= 1e-14, "the error is %g", backward_error(a, b, x));
    free(b);
    free(x);
}

static void solve_once(void)
{
    struct system a = grid_system(2, 40);
    orr_context *context = own_context();
    const char *const orderings[] = {"ordering=nd", "ordering=metis"};
    for (int i = 0; i < 2; i++) {
        orr_solver *solver = solver_for(context, &a, ORR_F64, orderings[i]);
        check_solve(solver, &a);
        orr_solver_destroy(solver);
    }
    orr_context_destroy(context);
    free_system(&a);
}

// NOLINTBEGIN(cert-msc30-c, cert-msc32-c, cert-msc50-cpp, cert-msc51-cpp)
static void draw_around_a_solve(void)
{
    srand(7);
    const int first = rand(), second = rand();
    srand(7);
    CHECK(rand() == first, "rand does not repeat");
    solve_once();
    CHECK(rand() == second, "the sequence was disturbed");
}
// NOLINTEND(cert-msc30-c, cert-msc32-c, cert-msc50-cpp, cert-msc51-cpp)

static void the_sequence_of_rand_is_left_alone(void)
{
    await(start(draw_around_a_solve), 0);
}

static void solve_with_no_home(void)
{
    unsetenv("HOME");
    solve_once();
    /* Not even root can write there. */
    setenv("HOME", "/proc/self", 1);
    setenv("TMPDIR", "/proc/self", 1);
    solve_once();
}

static void home_may_be_missing_or_read_only(void)
{
    await(start(solve_with_no_home), 0);
}

static void many_processes_at_once(void)
{
    pid_t children[6];
    for (int i = 0; i < 6; i++)
        children[i] = start(solve_once);
    for (int i = 0; i < 6; i++)
        await(children[i], 0);
}

static long context_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

static double cpu_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

/* Workers linger after a run, for longer on a busy machine, so it looks until they have stopped. */
static void rest_after_a_solve(void)
{
    struct system a = grid_system(2, 20);
    check_solve(solver_for(own_context(), &a, ORR_F64, "parts=4"), &a);
    for (int look = 0; look < 50; look++) {
        const double seconds = cpu_seconds();
        const long switches = context_switches();
        usleep(200000);
        if (cpu_seconds() - seconds < 0.002 && context_switches() - switches < 20)
            return;
    }
    CHECK(false, "threads still spin or wake");
}

static void an_idle_context_uses_no_cpu(void)
{
    await(start(rest_after_a_solve), 0);
}

static void count_call(void *interfaces[], void *calls)
{
    (void)interfaces;
    ++*(int *)calls;
}

static void run_own_task(int *calls)
{
    static struct starpu_codelet codelet = {.cpu_funcs = {count_call}};
    struct starpu_task *task = starpu_task_create();
    task->cl = &codelet;
    task->cl_arg = calls;
    task->synchronous = 1;
    CHECK(starpu_task_submit(task) == 0, "the program's task was refused");
}

static char starpu_home[] = "/tmp/orrery-starpu-XXXXXX";

static void share_starpu(void)
{
    struct starpu_conf conf;
    int calls = 0;
    setenv("STARPU_HOME", starpu_home, 1);
    setenv("STARPU_SILENT", "1", 1);
    starpu_conf_init(&conf);
    conf.ncpus = 2;
    CHECK(starpu_init(&conf) == 0, "StarPU did not start");
    run_own_task(&calls);
    orr_context *context = own_context();
    CHECK(context_fact(context, ORR_CONTEXT_CPU_WORKERS) == starpu_cpu_worker_get_count(),
          "it has other workers than the program's");
    solve_once();
    orr_options *options = options_from("policy=pheft");
    orr_context *refused;
    REFUSED(orr_context_create(options, &refused), ORR_EUNSUPPORTED, "would form teams");
    OK(orr_options_set(options, "policy", "modular-heft"));
    CHECK(starpu_combined_worker_assign_workerid(
              2, (int[]){starpu_worker_get_by_type(STARPU_CPU_WORKER, 0),
                         starpu_worker_get_by_type(STARPU_CPU_WORKER, 1)}) >= 0,
          "no team");
    REFUSED(orr_context_create(options, &refused), ORR_EUNSUPPORTED, "beside the teams");
    orr_options_destroy(options);
    run_own_task(&calls);
    orr_context_destroy(context);
    run_own_task(&calls);
    starpu_shutdown();
    CHECK(calls == 3, "%d of the program's tasks ran", calls);
}

static void the_program_may_use_starpu_itself(void)
{
    CHECK(mkdtemp(starpu_home), "no temporary folder");
    await(start(share_starpu), 0);
    orr_bus_remove(starpu_home);
}

static struct {
    struct system a;
    orr_context *context;
    orr_solver *solver;
    orr_array *array;
    orr_graph *graph, *live;
} inherited;

static void use_what_was_inherited(void)
{
    orr_context *context;
    orr_graph *graph;
    orr_array *array;
    double value;
    int ended;
    REFUSED(orr_context_create(NULL, &context), ORR_ESTATE, "fork");
    REFUSED(orr_graph_create(inherited.context, &graph), ORR_ESTATE, "fork");
    REFUSED(orr_array_create(inherited.context, ORR_F64, 0, NULL, &array), ORR_ESTATE, "fork");
    REFUSED(orr_factor(inherited.solver, inherited.a.values), ORR_ESTATE, "fork");
    REFUSED(orr_estimate_condition(inherited.solver, &value), ORR_ESTATE, "fork");
    REFUSED(orr_array_read(inherited.array, &value), ORR_ESTATE, "fork");
    REFUSED(orr_graph_run(inherited.graph), ORR_ESTATE, "fork");
    REFUSED(orr_graph_test(inherited.graph, &ended), ORR_ESTATE, "fork");
    REFUSED(orr_graph_wait(inherited.graph), ORR_ESTATE, "fork");
    REFUSED(orr_graph_cancel(inherited.graph), ORR_ESTATE, "fork");
    REFUSED(orr_fill(inherited.graph, orr_real(1), inherited.array), ORR_ESTATE, "fork");
    REFUSED(orr_fill(inherited.live, orr_real(1), inherited.array), ORR_ESTATE, "fork");
    orr_graph_destroy(inherited.graph);
    orr_graph_destroy(inherited.live);
    orr_array_destroy(inherited.array);
    orr_solver_destroy(inherited.solver);
    orr_context_destroy(inherited.context);
}

static void fork_with_runs_in_flight(void)
{
    inherited.a = grid_system(2, 10);
    inherited.context = own_context();
    inherited.solver = solver_for(inherited.context, &inherited.a, ORR_F64, "");
    inherited.array = doubles(inherited.context, 1);
    inherited.graph = graph_in(inherited.context);
    OK(orr_graph_create_live(inherited.context, &inherited.live));
    check_solve(inherited.solver, &inherited.a);
    OK(orr_fill(inherited.graph, orr_real(3), inherited.array));
    for (int i = 0; i < 1000; i++)
        OK(orr_graph_run(inherited.graph));
    await(start(use_what_was_inherited), 0);
    OK(orr_graph_wait(inherited.graph));
    CHECK(entry_of(inherited.array, 0) == 3, "the parent's runs were lost");
    check_solve(inherited.solver, &inherited.a);
}

static void use_after_fork_is_refused(void)
{
    await(start(fork_with_runs_in_flight), 0);
}

/* CUDA itself does not outlive a fork. */
static void solve_without_the_gpus(void)
{
    orr_context *context;
    REFUSED(orr_context_create(NULL, &context), ORR_ESTATE, "fork");
    struct system a = grid_system(2, 40);
    orr_options *options = options_from("cuda_workers=0");
    OK(orr_context_create(options, &context));
    orr_solver *solver = solver_for(context, &a, ORR_F64, "");
    check_solve(solver, &a);
    orr_solver_destroy(solver);
    orr_context_destroy(context);
    orr_options_destroy(options);
    free_system(&a);
}

static void fork_after_the_last_context(void)
{
    orr_context *context = own_context();
    const bool gpus = context_fact(context, ORR_CONTEXT_CUDA_WORKERS) > 0;
    orr_context_destroy(context);
    solve_once();
    await(start(gpus ? solve_without_the_gpus : solve_once), 0);
}

static void a_child_of_a_parent_with_no_context_may_make_one(void)
{
    await(start(fork_after_the_last_context), 0);
}

/* OpenBLAS and CUDA free what they hold as the process exits. */
static void exit_among_products(void)
{
    orr_context *context = own_context();
    orr_graph *graph = graph_in(context);
    const int64_t shape[] = {512, 512};
    orr_array *a, *c;
    OK(orr_array_create(context, ORR_F64, 2, shape, &a));
    OK(orr_array_create(context, ORR_F64, 2, shape, &c));
    OK(orr_gemm(graph, ORR_NO_TRANS, ORR_NO_TRANS, orr_real(1), a, a, orr_real(0), c, 0));
    run_times(graph, 3);
    for (int i = 0; i < (is_brief() ? 300 : 1000000); i++)
        OK(orr_graph_run(graph));
    exit(LEFT_RUNNING);
}

static void the_program_may_exit_with_runs_in_flight(void)
{
    for (int attempt = 0; attempt < 4; attempt++)
        await(start(exit_among_products), LEFT_RUNNING);
}

int main(int argc, char **argv)
{
    return RUN_CASES(argc, argv, CASE(the_sequence_of_rand_is_left_alone),
                     CASE(home_may_be_missing_or_read_only), CASE(many_processes_at_once),
                     CASE(an_idle_context_uses_no_cpu), CASE(the_program_may_use_starpu_itself),
                     CASE(use_after_fork_is_refused),
                     CASE(a_child_of_a_parent_with_no_context_may_make_one),
                     CASE(the_program_may_exit_with_runs_in_flight));
}
