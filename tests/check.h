/* The tests' assertions and runner. A test program is a table of cases:
 *
 *     int main(int argc, char **argv) { return RUN_CASES(argc, argv, CASE(a), CASE(b)); }
 *
 * It prints TAP, and runs only the cases named by its arguments if there are any. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <orrery.h>
#include <stdbool.h>

struct test_case {
    const char *name;
    void (*run)(void);
};

#define CASE(function) \
    { \
#function, function \
    }
#define RUN_CASES(argc, argv, ...) \
    run_cases(argc, argv, (const struct test_case[]){__VA_ARGS__, {NULL, NULL}})

int run_cases(int argc, char **argv, const struct test_case *cases);

/* Ends the program's present case as failed. From another thread it ends the program. */
_Noreturn void fail_at(const char *file, int line, const char *condition, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* If set, it is called first. */
extern void (*after_failure)(void);

/* Ends the present case as skipped, aloud. */
_Noreturn void skip(const char *reason);

#define CHECK(condition, ...) \
    ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition, __VA_ARGS__))

void check_status_at(const char *file, int line, const char *call, orr_status got,
                     orr_status wanted, const char *words);

/* The call succeeds. */
#define OK(call) check_status_at(__FILE__, __LINE__, #call, call, ORR_OK, "")

/* The call returns `status`, with a message that holds `words`. */
#define REFUSED(call, status, words) check_status_at(__FILE__, __LINE__, #call, call, status, words)

/* Options from "name=value name=value"; a printf format. */
orr_options *options_from(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A context from such settings. The runner keeps StarPU running between cases. */
orr_context *context_from(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The GPUs that the runtime drives. need_gpu() skips the case if there are none. */
int gpu_count(void);
void need_gpu(void);

/* False on tests/dummy_gpu, whose results are not to be checked. */
bool gpus_compute(void);

/* Whether $ORRERY_BRIEF asks the cases that repeat one thing very often to do so less. */
bool is_brief(void);

/* The device= settings that this machine offers: cpu, and with a GPU cuda and auto; then NULL. */
const char *const *devices(void);

orr_graph *graph_in(orr_context *context);

/* That many runs, each waited for. */
void run_times(orr_graph *graph, int times);

/* Destroy arrays. */
#define DESTROY(...) destroy_arrays((orr_array *[]){__VA_ARGS__, NULL})
void destroy_arrays(orr_array *const *arrays);

int64_t counter(const orr_graph *graph, orr_counter which);
int64_t context_fact(const orr_context *context, orr_context_fact which);

/* The path of `name` under $ORRERY_SHARED, valid until the next call. Skips if it is absent. */
const char *shared_path(const char *name);

/* A seeded generator that is the same everywhere: 64 bits, [0, bound) and (-1, 1). */
uint64_t random_bits(uint64_t *seed);
int64_t random_below(uint64_t *seed, int64_t bound);
double random_real(uint64_t *seed);

/* calloc that fails the case rather than return NULL. */
void *must_allocate(size_t count, size_t size);

/* Where a context may spill to. */
const char *scratch_folder(void);

#endif
