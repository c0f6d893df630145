/* Making and replacing a solver's plan. Each call leaves the old plan in place if it fails. */
#ifndef ORR_SOLVER_PLANNING_H
#define ORR_SOLVER_PLANNING_H

#include "runtime/parallel.h"
#include "solver/solver.h"

/* The ledger and the kept values, on the host. */
struct orr_snapshot {
    struct orr_ledger ledger;
    void *values; /* NULL until they are needed */
};

/* Of the ledger. Free it whether this succeeds or not. */
orr_status orr_snapshot_take(const struct orr_factorization *factorization,
                             struct orr_snapshot *snapshot);
void orr_snapshot_free(struct orr_snapshot *snapshot);

/* One member as a strategy reads it: from index 0, and in double precision. */
struct orr_member_matrix {
    struct orr_entries entries;
    int32_t *indices;
    double *values;
};

/* `values` are the kept ones, or NULL. Free it whether this succeeds or not. */
orr_status orr_extract_member(const struct orr_solver_plan *plan, const void *values, int32_t m,
                              struct orr_member_matrix *matrix);
void orr_member_matrix_free(struct orr_member_matrix *matrix);

/* The first plan. The core waits for the values if they may change it. */
orr_status orr_plan_for_pattern(struct orr_factorization *factorization);

/* For the caller's values and d, on the host. ORR_KIND_AUTO passes over kinds before `least`. */
orr_status orr_plan_for_values(struct orr_factorization *factorization, const void *values,
                               const void *d, int64_t d_stride, orr_kind least);

/* What ORR_KIND_AUTO tries when the values lack the symmetry that they are kept with. */
orr_kind orr_kind_after(const struct orr_kept *kept);

/* Go from Cholesky to L D L^H or back, for the kept values. */
orr_status orr_switch_method(struct orr_factorization *factorization,
                             struct orr_snapshot *snapshot);

/* Plan each member again at the first rung from rungs[member] up that has not been tried on its
 * kept values, if there is one. ORR_RUNG_PATTERN leaves a member alone. */
orr_status orr_climb(struct orr_factorization *factorization, struct orr_snapshot *snapshot,
                     const enum orr_rung *rungs, bool *changed);

/* plan.c */

/* Begin a plan whose members have the strategies of the present one, if there is one. Its kept
 * values are not yet its own. Whether this succeeds or not, end with orr_plan_commit. */
orr_status orr_plan_draft(const struct orr_factorization *factorization, orr_kind kind,
                          struct orr_kept *kept, struct orr_solver_plan *draft);

/* Give `count` members from `first` on a strategy, which the draft takes over in any case. */
orr_status orr_plan_assign(struct orr_solver_plan *draft, int32_t first, int32_t count,
                           struct orr_strategy *strategy);

/* Make a plan's core and buffers, unless it has them. */
orr_status orr_plan_complete(const struct orr_factorization *factorization,
                             struct orr_solver_plan *plan);

/* If `status` is ORR_OK, make the draft the solver's plan, with the flaws of `ledger` unless that
 * is NULL. Otherwise, or if that fails, drop it. */
orr_status orr_plan_commit(struct orr_factorization *factorization, struct orr_solver_plan *draft,
                           const struct orr_ledger *ledger, bool complete, orr_status status);

/* Give up the factor, whose steps may have been left half done, whatever the ledger says. This
 * cannot fail, so it is for orr_plan_tidy to replace the ledger, before that is next used. */
void orr_plan_abandon(struct orr_factorization *factorization);
orr_status orr_plan_tidy(struct orr_factorization *factorization);

/* All but its kept values. */
void orr_plan_drop(const orr_problem *problem, struct orr_solver_plan *plan);

/* As many threads as the problem can keep busy, for the loops of an analysis or a re-plan. */
void orr_gather_planners(const struct orr_factorization *factorization, struct orr_crew *crew);

#endif
