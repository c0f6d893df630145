/* The solver gives the right answer, whatever the shape of the tree and wherever it runs. */
#include "systems.h"

#include <float.h>
#include <glob.h>
#include <math.h>
#include <orrery/io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double TOLERANCE = 1e-14;

/* A copy in `type` where the target likes its data. */
static void *stage(const struct target *target, orr_type type, const double *from, int64_t count)
{
    if (type == ORR_F64)
        return copy_to(target->cuda, from, (size_t)count * sizeof *from);
    float *narrow = must_allocate((size_t)count, sizeof *narrow);
    for (int64_t i = 0; i < count; i++)
        narrow[i] = (float)from[i];
    void *copy = copy_to(target->cuda, narrow, (size_t)count * sizeof *narrow);
    free(narrow);
    return copy;
}

/* Undo stage(), into `to`. */
static void unstage(const struct target *target, orr_type type, void *copy, double *to,
                    int64_t count)
{
    float *narrow = must_allocate((size_t)count, sizeof *narrow);
    copy_from(target->cuda, type == ORR_F64 ? (void *)to : narrow, copy,
              (size_t)count * orr_type_size(type));
    for (int64_t i = 0; type == ORR_F32 && i < count; i++)
        to[i] = narrow[i];
    free(narrow);
    free_copy(target->cuda, copy);
}

struct trial {
    orr_type type;
    int64_t nrhs;
    double tolerance;
    const char *settings; /* beyond the target's */
};

/* Within the range of a matrix that may be singular to working precision. */
static double *right_hand_sides(const struct system *a, int64_t nrhs, uint64_t seed)
{
    double *random = random_values(a->n * nrhs, seed), *b = product(a, random, nrhs);
    free(random);
    return b;
}

/* Factor and solve, on a GPU until replayed, with a new b each time. Frees the system. */
static void check_system(const struct target *target, struct system a, struct trial trial)
{
    char settings[128];
    snprintf(settings, sizeof settings, "%s %s", target->settings, trial.settings);
    orr_solver *solver = solver_for(target->context, &a, trial.type, settings);
    const int64_t count = a.n * trial.nrhs;
    void *values = stage(target, trial.type, a.values, a.entries);
    double *x = must_allocate((size_t)count, sizeof *x);
    for (int run = 0; run < (target->cuda ? HOT_RUNS : 1); run++) {
        CHECK(orr_factor(solver, values) == ORR_OK, "%s, n = %d, run %d: %s", settings, a.n, run,
              orr_last_message());
        double *b = right_hand_sides(&a, trial.nrhs, (uint64_t)run);
        void *staged = stage(target, trial.type, b, count);
        CHECK(orr_solve(solver, trial.nrhs, staged, a.n, staged, a.n) == ORR_OK,
              "%s, n = %d, run %d: %s", settings, a.n, run, orr_last_message());
        unstage(target, trial.type, staged, x, count);
        for (int64_t r = 0; r < trial.nrhs; r++) {
            const double error = backward_error(&a, b + r * a.n, x + r * a.n);
            CHECK(error <= trial.tolerance, "%s, %s, n = %d, run %d, column %d of %d: error %g",
                  settings, orr_type_name(trial.type), a.n, run, (int)r, (int)trial.nrhs, error);
        }
        free(b);
    }
    if (target->cuda && !target->split && a.n > 0)
        CHECK(count_of(solver, ORR_COUNT_REPLAYS) >= 2, "n = %d was not replayed", a.n);
    free(x);
    free_copy(target->cuda, values);
    orr_solver_destroy(solver);
    free_system(&a);
}

static const struct trial NATURAL = {ORR_F64, 1, TOLERANCE, "ordering=natural"};

TARGETED(dense_orders)
{
    const int32_t orders[] = {0, 1, 2, 7, 8, 9, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 257};
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
        check_system(target, random_system(orders[i], orders[i], i), NATURAL);
}

TARGETED(front_shapes)
{
    const int32_t shapes[][2] = {{5, 1},   {7, 25},  {8, 25},    {9, 54},   {31, 33}, {32, 32},
                                 {33, 32}, {5, 130}, {63, 1},    {63, 66},  {64, 1},  {64, 64},
                                 {65, 63}, {70, 95}, {128, 129}, {129, 127}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        check_system(target, two_front_system(shapes[i][0], shapes[i][1]), NATURAL);
}

TARGETED(tree_shapes)
{
    const struct trial trial = {ORR_F64, 2, TOLERANCE, ""};
    check_system(target, random_system(300, 0, 1), trial);   /* a diagonal */
    check_system(target, random_system(900, 1.2, 2), trial); /* many trees */
    check_system(target, random_system(700, 8, 3), trial);
    check_system(target, grid_system(1, 5000), NATURAL); /* a chain */
    check_system(target, grid_system(2, 40), NATURAL);   /* a band */
    check_system(target, grid_system(2, 200), trial);    /* enough tiles for memory to be reused */
    check_system(target, grid_system(3, 16), trial);
    /* The hub's sum of 6,000 terms rounds by about TOLERANCE, more or less with their order. */
    check_system(target, star_system(6000, 1), (struct trial){ORR_F64, 2, 4 * TOLERANCE, ""});
    check_system(target, star_system(6000, 1),
                 (struct trial){ORR_F64, 2, TOLERANCE, "refinement=iterative"});
    check_system(target, star_system(500, 140), trial);
}

TARGETED(every_front_a_part)
{
    const struct trial trial = {ORR_F64, 1, TOLERANCE, "parts=1000000"};
    if (target->split) {
        check_system(target, star_system(400, 2), trial);
        check_system(target, grid_system(3, 8), trial);
    }
}

TARGETED(many_right_hand_sides)
{
    const int64_t counts[] = {7, 8, 9, 32, 33, 70};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        check_system(target, grid_system(3, 11), (struct trial){ORR_F64, counts[i], TOLERANCE, ""});
}

TARGETED(single_precision)
{
    const double tolerance = TOLERANCE * FLT_EPSILON / DBL_EPSILON;
    check_system(target, grid_system(3, 14), (struct trial){ORR_F32, 1, tolerance, ""});
    check_system(target, two_front_system(67, 131),
                 (struct trial){ORR_F32, 9, tolerance, "ordering=natural"});
}

TARGETED(agrees_with_dense_cholesky)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        uint64_t state = seed;
        const int32_t n = 1 + (int32_t)random_below(&state, 200);
        struct system a = random_system(n, (double)random_below(&state, 12), seed);
        orr_solver *solver = solver_for(target->context, &a, ORR_F64, target->settings);
        double *x = random_values(n, seed), *wanted = random_values(n, seed);
        OK(orr_factor(solver, a.values));
        OK(orr_solve(solver, 1, x, n, x, n));
        CHECK(dense_solve(&a, wanted) < 0, "seed %d is not positive definite", (int)seed);
        for (int32_t i = 0; i < n; i++)
            CHECK(fabs(x[i] - wanted[i]) <= TOLERANCE, "%s, seed %d: x[%d] is %.17g, not %.17g",
                  target->settings, (int)seed, i, x[i], wanted[i]);
        free(x);
        free(wanted);
        orr_solver_destroy(solver);
        free_system(&a);
    }
}

TARGETED(repeats_bit_for_bit)
{
    if (strstr(target->settings, "auto"))
        return; /* rounding follows placement there */
    struct system a = grid_system(3, 20);
    const size_t bytes = (size_t)a.n * sizeof(double);
    double *b = random_values(a.n, 1), *first = must_allocate(bytes, 1),
           *x = must_allocate(bytes, 1);
    for (int analysis = 0; analysis < 2; analysis++) {
        orr_solver *solver = solver_for(target->context, &a, ORR_F64, target->settings);
        for (int run = 0; run < HOT_RUNS; run++) {
            OK(orr_factor(solver, a.values));
            OK(orr_solve(solver, 1, b, a.n, x, a.n));
            if (analysis + run == 0)
                memcpy(first, x, bytes);
            CHECK(memcmp(first, x, bytes) == 0, "%s: run %d differs", target->settings, run);
        }
        orr_solver_destroy(solver);
    }
    CHECK(backward_error(&a, b, x) <= TOLERANCE, "%s repeats a wrong answer", target->settings);
    free(b);
    free(first);
    free(x);
    free_system(&a);
}

static void forced_parts_on_all_workers(void)
{
    orr_context *context = context_from("device=auto");
    struct system a = grid_system(3, 40);
    orr_solver *solver = solver_for(context, &a, ORR_F64, "parts=16");
    CHECK(fact_of(solver, ORR_SOLVER_PARTS) >= 16, "too few parts");
    CHECK(fact_of(solver, ORR_SOLVER_TILED_FRONTS) >= 3, "the large fronts are not tiled");
    double *b = random_values(a.n, 1), *x = must_allocate((size_t)a.n, sizeof *x);
    for (int run = 0; run < (gpu_count() > 0 ? HOT_RUNS : 1); run++) {
        OK(orr_factor(solver, a.values));
        OK(orr_solve(solver, 1, b, a.n, x, a.n));
        const double error = backward_error(&a, b, x);
        CHECK(error <= TOLERANCE, "run %d: error %g", run, error);
    }
    CHECK(count_of(solver, ORR_COUNT_CPU_TASKS) > 0, "no task ran on a CPU worker");
    CHECK((count_of(solver, ORR_COUNT_CUDA_TASKS) > 0) == (gpu_count() > 0),
          "no task ran on a GPU");
    free(b);
    free(x);
    orr_solver_destroy(solver);
    free_system(&a);
    orr_context_destroy(context);
}

static struct system read_system(const char *path)
{
    orr_matrix_file *file;
    OK(orr_matrix_file_read(path, &file));
    CHECK(orr_matrix_file_symmetry(file) == ORR_SYMMETRY_SYMMETRIC, "%s is not symmetric", path);
    const size_t entries = (size_t)orr_matrix_file_entries(file);
    const struct system a = {
        (int32_t)orr_matrix_file_rows(file), (int32_t)entries,
        copy_to(false, orr_matrix_file_row_indices(file), entries * sizeof(int32_t)),
        copy_to(false, orr_matrix_file_column_indices(file), entries * sizeof(int32_t)),
        copy_to(false, orr_matrix_file_values(file), entries * sizeof(double))};
    for (size_t e = 0; e < entries; e++) {
        a.row[e]--;
        a.column[e]--;
    }
    orr_matrix_file_destroy(file);
    return a;
}

static void check_files(const struct target *target, const char *folder, const char *names)
{
    char wanted[4096];
    glob_t found;
    snprintf(wanted, sizeof wanted, "%s/%s", shared_path(folder), names);
    CHECK(glob(wanted, 0, NULL, &found) == 0, "nothing matches %s", wanted);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!strstr(found.gl_pathv[i], "_rhs."))
            check_system(target, read_system(found.gl_pathv[i]),
                         (struct trial){ORR_F64, 1, TOLERANCE, ""});
    globfree(&found);
}

static void collected_matrices_on(const struct target *target)
{
    check_files(target, "matrices/spd", "*.mtx.gz");
    check_files(target, "kkt/iterates", "*condensed*.mtx.gz");
}

static void collected_matrices(void)
{
    shared_path("matrices/spd");
    shared_path("kkt/iterates");
    on_each_target(collected_matrices_on);
}

int main(int argc, char **argv)
{
    return RUN_CASES(argc, argv, CASE(dense_orders), CASE(front_shapes), CASE(tree_shapes),
                     CASE(every_front_a_part), CASE(many_right_hand_sides), CASE(single_precision),
                     CASE(agrees_with_dense_cholesky), CASE(repeats_bit_for_bit),
                     CASE(forced_parts_on_all_workers), CASE(collected_matrices));
}
