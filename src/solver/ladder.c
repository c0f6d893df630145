/* What a solver does when a run stops: it learns, plans again, or reports. Each retry follows some
 * change that cannot be repeated for the same values, so the ladder has an end. */
#include "runtime/alloc.h"
#include "runtime/peek.h"
#include "solver/explain.h"
#include "solver/planning.h"
#include "solver/rules.h"

#include <stdlib.h>

/* A plan whose solves need more steps than this is worth replacing. */
enum { FEW_STEPS = 3 };

struct recovery {
    struct orr_factorization *factorization;
    struct orr_snapshot snapshot;
    enum orr_rung *rungs; /* the least that each member asks for */
    struct orr_detour detour;
};

static orr_status start(struct recovery *recovery, const struct orr_work *node,
                        struct orr_factorization *factorization)
{
    *recovery = (struct recovery){
        .factorization = factorization,
        .rungs = orr_calloc((size_t)factorization->problem.members, sizeof *recovery->rungs),
        .detour = {.node = node}};
    factorization->detour = (struct orr_detour){0};
    return recovery->rungs ? orr_snapshot_take(factorization, &recovery->snapshot)
                           : orr_solver_out_of_memory();
}

/* ORR_OK asks for a retry. */
static orr_status finish(struct recovery *recovery, orr_status status)
{
    if (status == ORR_OK) {
        recovery->factorization->detour = recovery->detour;
        orr_buffer_replan(recovery->factorization->token);
    }
    orr_snapshot_free(&recovery->snapshot);
    free(recovery->rungs);
    return status;
}

/* What was learnt of one plan's factors says nothing of the next one's. */
static void forget(struct orr_factorization *factorization, orr_kind before)
{
    struct orr_lessons *lessons = &factorization->lessons;
    lessons->perturbs = lessons->krylov = lessons->on_trial = false;
    lessons->steps = lessons->steps < FEW_STEPS ? lessons->steps : FEW_STEPS;
    if (factorization->plan.kind == before)
        return;
    lessons->lenient = false;
    lessons->gave_way = orr_is_cholesky(factorization->plan.kind) ? ORR_KIND_AUTO : before;
}

/* Plan again for the members that ask for it, if anything is left to try. Leaving Cholesky is
 * itself a new plan, and is enough unless they ask for their rank. */
static orr_status replan(struct recovery *recovery, bool *changed)
{
    struct orr_factorization *factorization = recovery->factorization;
    const orr_kind kind = factorization->plan.kind;
    const bool gives_way = orr_is_cholesky(kind) && factorization->problem.kind == ORR_KIND_AUTO;
    bool asked = false, climbed = false;
    for (int32_t m = 0; m < factorization->problem.members; m++) {
        asked |= recovery->rungs[m] != ORR_RUNG_PATTERN;
        if (gives_way && recovery->rungs[m] != ORR_RUNG_RANK)
            recovery->rungs[m] = ORR_RUNG_PATTERN;
    }
    *changed = false;
    if (!asked || (!gives_way && !orr_may_replan(factorization)))
        return ORR_OK;
    struct orr_crew crew;
    orr_gather_planners(factorization, &crew);
    orr_status status = gives_way ? orr_switch_method(factorization, &recovery->snapshot) : ORR_OK;
    if (status == ORR_OK && orr_may_replan(factorization))
        status = orr_climb(factorization, &recovery->snapshot, recovery->rungs, &climbed);
    orr_crew_dismiss(&crew);
    *changed = climbed || factorization->plan.kind != kind;
    factorization->lessons.drifts |= climbed;
    if (*changed)
        forget(factorization, kind);
    return status;
}

/* A pivot that has lost half its digits can make the next one negative by any amount. */
static bool is_marginal(const struct orr_tally *tally, orr_type type)
{
    return tally->outcomes & ORR_OUTCOME_MARGINAL ||
           (tally->outcomes & ORR_OUTCOME_FAILED &&
            tally->least_ratio < sqrt(orr_epsilon_of(type)));
}

/* The tally stopped the run, so there is no factor now. */
static orr_status mend_pivots(struct recovery *recovery)
{
    struct orr_factorization *factorization = recovery->factorization;
    struct orr_lessons *lessons = &factorization->lessons;
    const struct orr_ledger *ledger = &recovery->snapshot.ledger;
    uint32_t outcomes = 0;
    bool marginal = false;
    for (int32_t m = 0; m < factorization->problem.members; m++) {
        if (ledger->flaws[m])
            continue;
        outcomes |= ledger->tallies[m].outcomes;
        marginal |= is_marginal(&ledger->tallies[m], factorization->core_type);
        recovery->rungs[m] = orr_has_factor(ledger, m) ? ORR_RUNG_PATTERN : ORR_RUNG_DELAY;
    }
    if (marginal && !lessons->shifted) {
        /* Whether Cholesky gets through a matrix that is singular to working precision is down to
         * rounding. A shift no larger than that rounding settles it. */
        lessons->shifted = true;
        return ORR_OK;
    }
    bool changed;
    const orr_status status = replan(recovery, &changed);
    if (status != ORR_OK || changed)
        return status;
    if (factorization->problem.members == 1 && !orr_has_factor(ledger, 0))
        return orr_explain_factor(factorization, ledger, 0);
    const bool cancels = outcomes & ORR_OUTCOME_CANCELLED && !lessons->cancelled;
    const bool perturbs = outcomes & ORR_OUTCOME_PERTURBED && !lessons->perturbs;
    lessons->cancelled |= cancels;
    lessons->perturbs |= perturbs;
    recovery->detour.final = !cancels && !perturbs;
    return ORR_OK;
}

static orr_status return_to_cholesky(struct recovery *recovery, bool *changed)
{
    const orr_kind kind = recovery->factorization->plan.kind;
    const orr_status status = orr_switch_method(recovery->factorization, &recovery->snapshot);
    if (status == ORR_OK)
        forget(recovery->factorization, kind);
    recovery->detour.final = *changed = true;
    return status;
}

/* A Cholesky factor is stable, so if it fails the probe A is all but singular. ORR_KIND_AUTO then
 * seeks the rank, once, and returns to Cholesky unless a wide gap sets some zero pivots apart. */
static orr_status mend_probe(struct recovery *recovery, bool *changed)
{
    struct orr_factorization *factorization = recovery->factorization;
    struct orr_lessons *lessons = &factorization->lessons;
    const struct orr_ledger *ledger = &recovery->snapshot.ledger;
    const bool seeks = orr_is_cholesky(factorization->plan.kind);
    for (int32_t m = 0; m < factorization->problem.members; m++)
        if (orr_is_mendable(ledger->probes[m].verdict))
            recovery->rungs[m] =
                seeks || ledger->tallies[m].zero > 0 ? ORR_RUNG_RANK : ORR_RUNG_DELAY;
    const orr_status status = replan(recovery, changed);
    if (status != ORR_OK)
        return status;
    if (seeks)
        lessons->sought = lessons->on_trial = true;
    if (lessons->on_trial && (!*changed || !factorization->plan.deficient))
        return return_to_cholesky(recovery, changed);
    recovery->detour.final = !*changed;
    recovery->detour.decisive = seeks;
    return ORR_OK;
}

/* For the first values, or for some that lack the symmetry of those before. */
static orr_status plan_for_input(struct orr_factorization *factorization,
                                 const struct orr_matrix_input *input)
{
    const bool first = !factorization->lessons.has_values;
    const orr_kind before = factorization->plan.kind;
    void *values = NULL, *d = NULL;
    struct orr_crew crew;
    orr_gather_planners(factorization, &crew);
    orr_status status = orr_peek_copy(input->values, &values);
    if (status == ORR_OK)
        status = orr_peek_copy(input->d, &d);
    if (status == ORR_OK)
        status =
            orr_plan_for_values(factorization, values, d, input->d_stride,
                                first ? ORR_KIND_AUTO : orr_kind_after(factorization->plan.kept));
    orr_crew_dismiss(&crew);
    if (status == ORR_OK && !first)
        forget(factorization, before);
    free(values);
    free(d);
    return status;
}

static orr_status mend_factor(struct recovery *recovery, const struct orr_matrix_input *input,
                              uint64_t fault)
{
    struct orr_factorization *factorization = recovery->factorization;
    const struct orr_kept *kept = factorization->plan.kept;
    orr_status status = ORR_OK;
    bool changed;
    switch (ORR_FAULT_KIND(fault)) {
    case ORR_FAULT_NO_FACTOR:
        if (!factorization->lessons.has_values)
            status = plan_for_input(factorization, input);
        factorization->lessons.tried = status == ORR_OK;
        return status;
    case ORR_FAULT_ASYMMETRY:
    case ORR_FAULT_VALUE:
        return ORR_FAULT_KIND(fault) == ORR_FAULT_ASYMMETRY && kept->keeping.raises_asymmetry
                   ? plan_for_input(factorization, input)
                   : orr_explain_values(&factorization->problem, kept, fault);
    case ORR_FAULT_RETRY:
        return mend_probe(recovery, &changed);
    case ORR_FAULT_UNSOLVED:
        return orr_explain_factor(factorization, &recovery->snapshot.ledger,
                                  (int32_t)ORR_FAULT_INDEX(fault));
    default:
        return mend_pivots(recovery);
    }
}

/* Every retry is probed, so a new plan is put to the test at once, and zero pivots are found. */
orr_status orr_recover_factor(const struct orr_work *node, struct orr_factorization *factorization,
                              const struct orr_matrix_input *input, uint64_t fault)
{
    struct recovery recovery;
    orr_status status = start(&recovery, node, factorization);
    if (status == ORR_OK)
        status = mend_factor(&recovery, input, fault);
    recovery.detour.probes = !recovery.detour.final && (orr_may_reveal_rank(factorization) ||
                                                        orr_may_seek_rank(factorization));
    return finish(&recovery, status);
}

static bool is_of_tally(uint64_t fault)
{
    return ORR_FAULT_KIND(fault) == ORR_FAULT_PIVOT || ORR_FAULT_KIND(fault) == ORR_FAULT_OUTCOME;
}

orr_status orr_recover_inertia(const struct orr_work *node, struct orr_factorization *factorization,
                               uint64_t fault)
{
    if (ORR_FAULT_KIND(fault) == ORR_FAULT_NO_FACTOR)
        return orr_explain_no_factor();
    struct recovery recovery;
    orr_status status = start(&recovery, node, factorization);
    recovery.detour.refactors = true;
    if (status == ORR_OK)
        status = is_of_tally(fault) ? mend_pivots(&recovery)
                                    : mend_probe(&recovery, &recovery.detour.refactors);
    return finish(&recovery, status);
}

/* What the members that were not solved would need. */
struct needs {
    int32_t few;  /* steps, for those that are close */
    int32_t many; /* steps for the others, unless they have stalled */
    bool stalled; /* and might yet yield to FGMRES */
    bool suspect; /* a large residual with no pivot to blame */
};

static struct needs survey(struct recovery *recovery, int32_t steps)
{
    const struct orr_factorization *factorization = recovery->factorization;
    const struct orr_ledger *ledger = &recovery->snapshot.ledger;
    const int32_t most = orr_most_steps(factorization);
    const int32_t few = orr_is_mixed(factorization) || most < FEW_STEPS ? most : FEW_STEPS;
    struct needs needs = {0};
    for (int32_t m = 0; m < factorization->problem.members; m++) {
        const struct orr_report *report = &ledger->solves[m];
        if (!orr_is_mendable(report->verdict))
            continue;
        const bool room = report->needed > steps;
        if (room && report->needed <= few) {
            needs.few = report->needed > needs.few ? report->needed : needs.few;
            continue;
        }
        recovery->rungs[m] = report->verdict == ORR_UNSOLVABLE ? ORR_RUNG_RANK : ORR_RUNG_DELAY;
        if (room && report->needed <= most)
            needs.many = report->needed > needs.many ? report->needed : needs.many;
        else if (report->verdict == ORR_UNSOLVABLE)
            needs.suspect |= ledger->tallies[m].zero == 0 && ledger->tallies[m].perturbed == 0;
        else
            needs.stalled |= report->verdict == ORR_MISSED;
    }
    return needs;
}

/* With no better plan to be had. False if there is nothing left to try. */
static bool try_harder(struct orr_factorization *factorization, struct needs needs, int32_t steps)
{
    struct orr_lessons *lessons = &factorization->lessons;
    const int32_t most = orr_most_steps(factorization);
    if (needs.many > 0) {
        lessons->steps = needs.many;
    } else if (needs.suspect && !lessons->lenient) {
        lessons->lenient = true;
    } else if (needs.stalled && orr_uses_fgmres(factorization) && steps < most) {
        lessons->steps = steps < most / 2 ? 2 * steps + 1 : most;
    } else if (needs.stalled && most > 0 && !lessons->krylov &&
               factorization->options.refinement == ORR_REFINEMENT_AUTO) {
        lessons->krylov = true;
        lessons->steps = ORR_RESTART / 2;
    } else if (needs.stalled && steps < most) {
        lessons->steps = most;
    } else {
        return false;
    }
    return true;
}

static orr_status mend_solve(struct recovery *recovery, bool guessed)
{
    struct orr_factorization *factorization = recovery->factorization;
    const int32_t steps = orr_steps_of(factorization, guessed);
    const struct needs needs = survey(recovery, steps);
    const orr_status status = replan(recovery, &recovery->detour.refactors);
    if (needs.few > factorization->lessons.steps)
        factorization->lessons.steps = needs.few;
    if (status == ORR_OK && !recovery->detour.refactors && needs.few == 0)
        recovery->detour.final = !try_harder(factorization, needs, steps);
    return status;
}

/* Efforts that came to nothing would only weigh on later solves. */
static void give_up(struct orr_factorization *factorization)
{
    if (!factorization->lessons.krylov && factorization->lessons.steps <= FEW_STEPS)
        return;
    factorization->lessons.krylov = false;
    factorization->lessons.steps = 0;
    orr_buffer_replan(factorization->token);
}

orr_status orr_recover_solve(const struct orr_work *node, struct orr_factorization *factorization,
                             const struct orr_linear_system *system, uint64_t fault)
{
    const int kind = ORR_FAULT_KIND(fault);
    if (kind != ORR_FAULT_RETRY && kind != ORR_FAULT_UNSOLVED && !is_of_tally(fault))
        return orr_explain_sweep(factorization, system->nrhs, fault);
    struct recovery recovery;
    orr_status status = start(&recovery, node, factorization);
    if (status != ORR_OK)
        return finish(&recovery, status);
    if (kind == ORR_FAULT_RETRY) {
        status = mend_solve(&recovery, system->guessed);
    } else if (kind == ORR_FAULT_UNSOLVED) {
        const int32_t member = (int32_t)ORR_FAULT_INDEX(fault);
        status = orr_explain_solve(factorization, &recovery.snapshot.ledger, member, system);
        if (orr_is_mendable(recovery.snapshot.ledger.solves[member].verdict))
            give_up(factorization);
    } else {
        recovery.detour.refactors = true;
        status = mend_pivots(&recovery);
    }
    return finish(&recovery, status);
}

/* Unless S is already found by solves, the fault is that of the trial of the factor. */
orr_status orr_recover_complement(const struct orr_work *node,
                                  struct orr_factorization *factorization, uint64_t fault)
{
    const int kind = ORR_FAULT_KIND(fault);
    const bool judged = kind == ORR_FAULT_RETRY || kind == ORR_FAULT_UNSOLVED;
    const orr_status unusable =
        judged ? orr_explain_census(factorization, ORR_FAULT(ORR_FAULT_UNSOLVED, 0)) : ORR_OK;
    if (unusable != ORR_OK)
        return unusable;
    if (!judged || factorization->lessons.schur_by_solves)
        return orr_recover_solve(node, factorization, &(struct orr_linear_system){.nrhs = 1},
                                 fault);
    struct recovery recovery;
    orr_status status = start(&recovery, node, factorization);
    if (status == ORR_OK) {
        recovery.rungs[0] = ORR_RUNG_DELAY;
        status = replan(&recovery, &recovery.detour.refactors);
        factorization->lessons.schur_by_solves = status == ORR_OK && !recovery.detour.refactors;
    }
    return finish(&recovery, status);
}
