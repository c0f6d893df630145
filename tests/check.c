#include "check.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PASSED, FAILED, SKIPPED };

static jmp_buf end_of_case;
static pthread_t runner;
static const char *skip_reason;
static orr_context *keeper;
void (*after_failure)(void);

static bool selected(int argc, char **argv, const char *name)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], name) == 0)
            return true;
    return argc < 2;
}

static int outcome_of(const struct test_case *test)
{
    switch (setjmp(end_of_case)) {
    case 0:
        test->run();
        return PASSED;
    case SKIPPED:
        return SKIPPED;
    default:
        return FAILED;
    }
}

int run_cases(int argc, char **argv, const struct test_case *cases)
{
    int ran = 0, failed = 0;
    runner = pthread_self();
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (const struct test_case *test = cases; test->name; test++) {
        if (!selected(argc, argv, test->name))
            continue;
        const int outcome = outcome_of(test);
        failed += outcome == FAILED;
        printf("%s %d - %s%s%s\n", outcome == FAILED ? "not ok" : "ok", ++ran, test->name,
               outcome == SKIPPED ? " # SKIP " : "", outcome == SKIPPED ? skip_reason : "");
    }
    printf("1..%d\n", ran);
    orr_context_destroy(keeper);
    return failed > 0 || ran == 0;
}

void fail_at(const char *file, int line, const char *condition, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("# %s:%d: %s: ", file, line, condition);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    if (after_failure)
        after_failure();
    if (!pthread_equal(runner, pthread_self()))
        _exit(1);
    longjmp(end_of_case, FAILED);
}

void skip(const char *reason)
{
    skip_reason = reason;
    longjmp(end_of_case, SKIPPED);
}

void check_status_at(const char *file, int line, const char *call, orr_status got,
                     orr_status wanted, const char *words)
{
    if (got != wanted || !strstr(orr_last_message(), words))
        fail_at(file, line, call, "wanted %s \"%s\", got %s \"%s\"", orr_status_name(wanted), words,
                orr_status_name(got), got == ORR_OK ? "" : orr_last_message());
}

static orr_options *parse_settings(const char *format, va_list arguments)
{
    char text[512], *rest = NULL;
    orr_options *options;
    vsnprintf(text, sizeof text, format, arguments);
    OK(orr_options_create(&options));
    for (char *name = strtok_r(text, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        char *equals = strchr(name, '=');
        CHECK(equals, "%s is not name=value", name);
        *equals = 0;
        OK(orr_options_set(options, name, equals + 1));
    }
    return options;
}

orr_options *options_from(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    orr_options *options = parse_settings(format, arguments);
    va_end(arguments);
    return options;
}

static void keep_runtime(void)
{
    OK(orr_context_create(NULL, &keeper));
}

int gpu_count(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int64_t count;
    pthread_once(&once, keep_runtime);
    OK(orr_context_get(keeper, ORR_CONTEXT_CUDA_WORKERS, &count));
    return (int)count;
}

void need_gpu(void)
{
    if (gpu_count() == 0)
        skip("no GPU");
}

bool is_brief(void)
{
    const char *asked = getenv("ORRERY_BRIEF");
    return asked && *asked;
}

bool gpus_compute(void)
{
    return !getenv("ORRERY_DUMMY_GPUS");
}

orr_context *context_from(const char *format, ...)
{
    va_list arguments;
    orr_context *context;
    (void)gpu_count();
    va_start(arguments, format);
    orr_options *options = parse_settings(format, arguments);
    va_end(arguments);
    OK(orr_context_create(options, &context));
    orr_options_destroy(options);
    return context;
}

const char *const *devices(void)
{
    static const char *const names[] = {"auto", "cuda", "cpu", NULL};
    return names + (gpu_count() > 0 ? 0 : 2);
}

orr_graph *graph_in(orr_context *context)
{
    orr_graph *graph;
    OK(orr_graph_create(context, &graph));
    return graph;
}

void run_times(orr_graph *graph, int times)
{
    for (int i = 0; i < times; i++) {
        OK(orr_graph_run(graph));
        OK(orr_graph_wait(graph));
    }
}

void destroy_arrays(orr_array *const *arrays)
{
    for (; *arrays; arrays++)
        orr_array_destroy(*arrays);
}

int64_t context_fact(const orr_context *context, orr_context_fact which)
{
    int64_t value;
    OK(orr_context_get(context, which, &value));
    return value;
}

int64_t counter(const orr_graph *graph, orr_counter which)
{
    int64_t value;
    OK(orr_graph_count(graph, which, &value));
    return value;
}

const char *shared_path(const char *name)
{
    static char path[4096];
    const char *root = getenv("ORRERY_SHARED");
    snprintf(path, sizeof path, "%s/%s", root ? root : "", name);
    if (!root || access(path, R_OK) != 0)
        skip("the shared matrices are absent; set ORRERY_SHARED");
    return path;
}

/* SplitMix64. */
uint64_t random_bits(uint64_t *seed)
{
    uint64_t z = *seed += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
}

int64_t random_below(uint64_t *seed, int64_t bound)
{
    return (int64_t)(random_bits(seed) % (uint64_t)bound);
}

double random_real(uint64_t *seed)
{
    return ((double)(random_bits(seed) >> 12) + 0.5) * 0x1p-51 - 1;
}

const char *scratch_folder(void)
{
    return getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
}

void *must_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    CHECK(memory, "no memory for %zu items of %zu bytes", count, size);
    return memory;
}
