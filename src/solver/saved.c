/* A solver's analysis in a file, whose layout is in doc/formats.md. Each `code_` function writes
 * its part or reads it, as the file is open for. */
#include "io/sealed.h"
#include "runtime/alloc.h"
#include "solver/planning.h"
#include "solver/rules.h"
#include "sparse/restore.h"

#include <inttypes.h>
#include <orrery/ordering.h>
#include <stdlib.h>

static const struct orr_sealed_format FORMAT = {"\211ORRANA\n", 1, "saved analysis"};

enum {
    HAS_VALUES = 1,
    SHIFTED = 2,
    CANCELLED = 4,
    LENIENT = 8,
    KRYLOV = 16,
    SCHUR_BY_SOLVES = 32,
    DRIFTS = 64,
    ALL_LESSONS = 127
};

struct head {
    int32_t type, kind, members, kind_in_use, gave_way, lessons, steps;
};

/* Whether all is well so far, but for this condition. */
static bool fails(const struct orr_sealed *file, bool condition)
{
    return file->status == ORR_OK && !condition;
}

static void code_head(struct orr_sealed *file, struct head *head)
{
    orr_sealed_items(file, head, sizeof *head / sizeof(int32_t), sizeof(int32_t));
}

/* It does not depend on the order of the entries, nor on the triangle that they are in. */
static uint64_t digest_of(const struct orr_entries *matrix, bool general)
{
    uint64_t sum = 0;
    for (int32_t e = 0; e < matrix->count; e++) {
        const uint64_t i = (uint64_t)matrix->row[e], j = (uint64_t)matrix->column[e];
        uint64_t bits = (general || i >= j ? i << 32 | j : j << 32 | i) + 1;
        for (int round = 0; round < 3; round++)
            bits = (bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
        sum += bits ^ bits >> 32;
    }
    return sum;
}

static void code_pattern(struct orr_sealed *file, const struct orr_entries *matrix, bool general,
                         int32_t member)
{
    const uint64_t expected = digest_of(matrix, general);
    uint64_t digest = expected;
    int32_t n = matrix->n;
    ORR_SEALED_ITEM(file, n);
    ORR_SEALED_ITEM(file, digest);
    if (fails(file, n == matrix->n))
        file->status =
            orr_fail(ORR_EINVAL, "its member %" PRId32 " has order %" PRId32 ", not %" PRId32,
                     member, n, matrix->n);
    if (fails(file, digest == expected))
        file->status = orr_fail(ORR_EINVAL, "its member %" PRId32 " has another pattern", member);
}

static void code_hints(struct orr_sealed *file, struct orr_symbolic *tree)
{
    uint8_t none = 0;
    for (int32_t j = 0; j < tree->n; j++)
        orr_sealed_items(file, tree->hints ? &tree->hints[j] : &none, 1, 1);
}

static void code_tree(struct orr_sealed *file, int32_t n, struct orr_symbolic **tree)
{
    int32_t fronts = *tree ? (*tree)->nfronts : 0, held = *tree ? (*tree)->held : 0;
    ORR_SEALED_ITEM(file, fronts);
    ORR_SEALED_ITEM(file, held);
    if (fails(file, fronts >= 0 && fronts <= n && held >= 0 && held <= n))
        file->status = orr_fail(ORR_EFORMAT, "its counts are out of range");
    if (file->status == ORR_OK && file->reading &&
        (file->status = orr_symbolic_allocate(n, fronts, true, tree)) == ORR_OK)
        (*tree)->held = held;
    if (file->status != ORR_OK || !*tree)
        return;
    orr_sealed_items(file, (*tree)->perm, (size_t)n, sizeof(int32_t));
    orr_sealed_items(file, (*tree)->first, (size_t)fronts + 1, sizeof(int32_t));
    orr_sealed_items(file, (*tree)->parent, (size_t)fronts, sizeof(int32_t));
    code_hints(file, *tree);
    ORR_SEALED_ITEM(file, (*tree)->factor_nnz);
    ORR_SEALED_ITEM(file, (*tree)->flops);
}

static void code_strategy(struct orr_sealed *file, int32_t n, struct orr_strategy *strategy)
{
    _Static_assert(sizeof strategy->rung == sizeof(int32_t), "the rung is stored as an i32");
    ORR_SEALED_ITEM(file, strategy->rung);
    ORR_SEALED_ITEM(file, strategy->stages);
    ORR_SEALED_ITEM(file, strategy->delayed);
    ORR_SEALED_ITEM(file, strategy->structural_rank);
    ORR_SEALED_ITEM(file, strategy->zero_pivots);
    ORR_SEALED_ITEM(file, strategy->null);
    ORR_SEALED_ITEM(file, strategy->undelayed_nnz);
    code_tree(file, n, &strategy->symbolic);
    orr_sealed_array(file, (void *)&strategy->order, (size_t)n, sizeof(int32_t));
    orr_sealed_array(file, (void *)&strategy->row_of, (size_t)n, sizeof(int32_t));
    orr_sealed_array(file, (void *)&strategy->stage, (size_t)n, sizeof(int32_t));
    orr_sealed_array(file, (void *)&strategy->row_scale, (size_t)n, sizeof(double));
    orr_sealed_array(file, (void *)&strategy->column_scale, (size_t)n, sizeof(double));
}

static orr_status check_choices(const struct orr_factorization *factorization, orr_kind kind,
                                const struct orr_choices *choices,
                                const struct orr_strategy *strategy)
{
    const struct orr_symbolic *tree = strategy->symbolic;
    const struct orr_options *options = &factorization->options;
    if (tree->held != choices->nheld ||
        (tree->held > 0 && memcmp(tree->perm + tree->n - tree->held, choices->held,
                                  (size_t)tree->held * sizeof *choices->held) != 0))
        return orr_fail(ORR_EINVAL, "it has other Schur indices");
    if (strategy->stages > 1 && options->btf == ORR_SWITCH_OFF)
        return orr_fail(ORR_EINVAL, "its plan is block triangular, but btf=off");
    if (strategy->row_scale && !orr_is_scaled(factorization, kind))
        return orr_fail(ORR_EINVAL, "its plan is scaled, but scaling=off");
    if (strategy->zero_pivots > 0 &&
        (options->pivoting != ORR_PIVOTING_DELAYED || orr_is_mixed(factorization)))
        return orr_fail(ORR_EINVAL, "its plan has zero pivots, which need pivoting=delayed and "
                                    "precision=working");
    return ORR_OK;
}

static void read_strategy(struct orr_sealed *file, const struct orr_factorization *factorization,
                          struct orr_solver_plan *draft, int32_t m,
                          const struct orr_entries *matrix)
{
    struct orr_strategy *strategy = orr_calloc(1, sizeof *strategy);
    file->status = strategy ? orr_plan_assign(draft, m, 1, strategy) : orr_solver_out_of_memory();
    if (file->status != ORR_OK)
        return;
    strategy->method = orr_method_of(draft->kind, factorization->problem.type);
    code_strategy(file, matrix->n, strategy);
    if (file->status == ORR_OK)
        file->status = orr_strategy_restore(matrix, orr_host_threads(factorization), strategy);
    if (file->status == ORR_OK)
        file->status =
            check_choices(factorization, draft->kind, &draft->members[m].group->choices, strategy);
}

/* `model` is the first member with this one's strategy, and only that one stores it. */
static void code_member(struct orr_sealed *file, const struct orr_factorization *factorization,
                        struct orr_solver_plan *plan, int32_t m, int32_t model)
{
    struct orr_member *member = &plan->members[m];
    ORR_SEALED_ITEM(file, member->replans);
    ORR_SEALED_ITEM(file, model);
    if (fails(file,
              member->replans >= 0 && member->replans < INT32_MAX / 2 && model >= 0 && model <= m))
        file->status = orr_fail(ORR_EFORMAT, "its counts are out of range");
    if (fails(file, model >= member->group->first_member))
        file->status =
            orr_fail(ORR_EINVAL, "its member %" PRId32 " is a copy of member %" PRId32, m, model);
    if (file->status == ORR_OK && file->reading && model < m)
        (member->shared = plan->members[model].shared)->references++;
    if (file->status != ORR_OK || model < m)
        return;
    struct orr_member_matrix matrix;
    file->status = orr_extract_member(plan, NULL, m, &matrix);
    if (file->status == ORR_OK)
        code_pattern(file, &matrix.entries, plan->kept->general, m);
    if (file->status == ORR_OK && file->reading)
        read_strategy(file, factorization, plan, m, &matrix.entries);
    else if (file->status == ORR_OK)
        code_strategy(file, matrix.entries.n, member->shared->strategy);
    orr_member_matrix_free(&matrix);
}

static orr_status name_file(const char *path, orr_status status)
{
    return status == ORR_OK ? ORR_OK : orr_fail(status, "%s: %s", path, orr_last_message());
}

static void write_solver(struct orr_sealed *file, struct orr_factorization *factorization)
{
    const orr_problem *problem = &factorization->problem;
    const struct orr_lessons *lessons = &factorization->lessons;
    struct orr_solver_plan *plan = &factorization->plan;
    const int32_t learnt = lessons->has_values * HAS_VALUES | lessons->shifted * SHIFTED |
                           lessons->cancelled * CANCELLED | lessons->lenient * LENIENT |
                           lessons->krylov * KRYLOV | lessons->schur_by_solves * SCHUR_BY_SOLVES |
                           lessons->drifts * DRIFTS;
    code_head(file, &(struct head){problem->type, problem->kind, problem->members, plan->kind,
                                   lessons->gave_way, learnt, lessons->steps});
    for (int32_t m = 0, common = 0; m < problem->members; m++) {
        const struct orr_shared_strategy *shared = plan->members[m].shared;
        if (shared->references > 1 && shared != plan->members[common].shared)
            common = m;
        code_member(file, factorization, plan, m, shared->references > 1 ? common : m);
    }
}

/* The caller frees its bytes, even on failure. */
static struct orr_sealed content_of(const orr_solver *solver)
{
    struct orr_sealed file = {.status = orr_solver_lock(solver->factorization)};
    if (file.status == ORR_OK) {
        write_solver(&file, solver->factorization);
        orr_solver_unlock(solver->factorization);
    }
    return file;
}

orr_status orr_analysis_save(const orr_solver *solver, const char *path)
{
    if (!solver || !path)
        return orr_fail(ORR_EINVAL, "%s is NULL", solver ? "path" : "solver");
    const struct orr_sealed file = content_of(solver);
    const orr_status status = file.status == ORR_OK ? orr_sealed_write(&FORMAT, &file, path)
                                                    : name_file(path, file.status);
    free(file.bytes);
    return status;
}

/* Whether a solver for this problem could have come to use the kind. */
static bool may_use(const orr_problem *problem, int32_t kind)
{
    if (problem->kind != ORR_KIND_AUTO)
        return kind == (int32_t)problem->kind;
    if (kind == ORR_GENERAL)
        return orr_problem_is_full(problem);
    return orr_type_is_complex(problem->type)
               ? kind == ORR_HPD || kind == ORR_HERMITIAN ||
                     (kind == ORR_SYMMETRIC && orr_problem_is_full(problem))
               : kind == ORR_SPD || kind == ORR_SYMMETRIC;
}

static orr_status check_head(const orr_problem *problem, const struct head *head)
{
    if ((unsigned)head->type > ORR_C128 || (unsigned)head->kind > ORR_GENERAL ||
        (unsigned)head->kind_in_use > ORR_GENERAL || (unsigned)head->gave_way > ORR_GENERAL ||
        (unsigned)head->lessons > ALL_LESSONS || head->steps < 0)
        return orr_fail(ORR_EFORMAT, "its first numbers are out of range");
    if (head->type != (int32_t)problem->type)
        return orr_fail(ORR_EINVAL, "it is for the type %s, not %s",
                        orr_type_name((orr_type)head->type), orr_type_name(problem->type));
    if (head->kind != (int32_t)problem->kind)
        return orr_fail(ORR_EINVAL, "it is for the kind %s, not %s",
                        orr_kind_name((orr_kind)head->kind), orr_kind_name(problem->kind));
    if (head->members != problem->members)
        return orr_fail(ORR_EINVAL, "it has %" PRId32 " members, not %" PRId32, head->members,
                        problem->members);
    if (!may_use(problem, head->kind_in_use))
        return orr_fail(ORR_EINVAL, "it uses the kind %s, which this problem cannot have",
                        orr_kind_name((orr_kind)head->kind_in_use));
    return ORR_OK;
}

static struct orr_lessons lessons_of(const struct orr_factorization *factorization,
                                     const struct head *head)
{
    const orr_problem *problem = &factorization->problem;
    const bool may_escalate = factorization->options.refinement == ORR_REFINEMENT_AUTO;
    return (struct orr_lessons){
        .has_values = head->lessons & HAS_VALUES || orr_is_cholesky(problem->kind) || !problem->n,
        .shifted = head->lessons & SHIFTED && orr_is_cholesky((orr_kind)head->kind_in_use),
        .cancelled = head->lessons & CANCELLED,
        .lenient = head->lessons & LENIENT,
        .krylov = head->lessons & KRYLOV && may_escalate,
        .schur_by_solves = head->lessons & SCHUR_BY_SOLVES,
        .drifts = head->lessons & DRIFTS,
        .steps = head->steps,
        .gave_way = (orr_kind)head->gave_way};
}

static orr_status read_solver(struct orr_sealed *file, struct orr_factorization *factorization)
{
    struct head head;
    struct orr_kept *kept;
    code_head(file, &head);
    orr_status status =
        file->status == ORR_OK ? check_head(&factorization->problem, &head) : file->status;
    if (status == ORR_OK)
        status = orr_kept_create(&factorization->problem, (orr_kind)head.kind_in_use, &kept);
    if (status != ORR_OK)
        return status;
    struct orr_solver_plan draft;
    file->status = orr_plan_draft(factorization, (orr_kind)head.kind_in_use, kept, &draft);
    for (int32_t m = 0; m < head.members && file->status == ORR_OK; m++)
        code_member(file, factorization, &draft, m, m);
    if (fails(file, file->next == file->size))
        file->status = orr_fail(ORR_EFORMAT, "its content goes on past its last member");
    factorization->lessons = lessons_of(factorization, &head);
    return orr_plan_commit(factorization, &draft, NULL, factorization->lessons.has_values,
                           file->status);
}

static orr_status plan_from_file(struct orr_factorization *factorization, const void *path)
{
    if (!path)
        return orr_fail(ORR_EINVAL, "path is NULL");
    struct orr_sealed file;
    orr_status status = orr_sealed_read(&FORMAT, path, &file);
    if (status == ORR_OK)
        status = name_file(path, read_solver(&file, factorization));
    free(file.bytes);
    return status;
}

orr_status orr_analysis_load(const orr_problem *problem, const orr_options *options,
                             const char *path, orr_solver **solver)
{
    return orr_solver_make(problem, options, plan_from_file, path, solver);
}

static orr_status plan_from_model(struct orr_factorization *factorization, const void *model)
{
    struct orr_sealed file = content_of(model);
    file.reading = true;
    file.next = 0;
    const orr_status status =
        file.status == ORR_OK ? read_solver(&file, factorization) : file.status;
    free(file.bytes);
    return status;
}

orr_status orr_analysis_copy(const orr_problem *problem, const orr_options *options,
                             const orr_solver *model, orr_solver **solver)
{
    return orr_solver_make(problem, options, plan_from_model, model, solver);
}
