/* The decisions of refinement, of the probe and of FGMRES, which the CPU and a GPU take alike. Each
 * concerns one iterate: one right-hand side of one member. */
#ifndef ORR_KERNELS_JUDGE_H
#define ORR_KERNELS_JUDGE_H

#include "kernels/keep.h"

/* From best to worst. Another plan may mend the three in the middle. */
enum orr_verdict {
    ORR_SOLVED,
    ORR_MISSED,
    ORR_UNSOLVABLE, /* the residual stays large, with a tiny backward error or with zero pivots */
    ORR_OVERFLOWED,
    ORR_BAD_GUESS,
    ORR_BAD_RHS,
    ORR_UNFACTORED,
};

enum orr_answer { ORR_ANSWER_LATEST, ORR_ANSWER_SAVED, ORR_ANSWER_ZERO };

/* Largest moduli over a member's rows, for r = b - A x; `a` is the largest sum of a row's moduli.
 * Scaled, b and r are times their equations' scales, and x is over its unknowns'. */
struct orr_norms {
    double r, x, b, a;
    double scaled_r, scaled_x, scaled_b;
};

struct orr_iterate {
    struct orr_norms norms; /* being gathered, from zero; `a` only until `judged` is 1 */
    double unit;            /* a power of two that keeps the core's vectors in its range */
    double error, residual; /* of the answer: backward, and scaled_r / scaled_b */
    double distance;        /* of the answer from the tolerances, or the probe's last norm */
    int32_t judged, steps;
    int32_t needed; /* if it is not solved: the steps that should do, or INT32_MAX if it stalled */
    uint8_t verdict, answer;
    bool active;
    uint8_t unused[5]; /* in place of padding, which would be read without having been written */
    uint32_t arrivals; /* for a GPU's kernels, in a member's first iterate */
};

/* The most that a solve may leave of b, however ill conditioned A is. */
#define ORR_MOST_RESIDUAL 0.01

enum orr_probe {
    ORR_PROBE_ALL,
    ORR_PROBE_SINGULAR, /* a member with no zero pivots passes untested */
    ORR_PROBE_ROUGH, /* one also fails if weak or perturbed pivots leave an error in its factor */
};

struct orr_criteria {
    double tolerance, most_residual;
    double epsilon; /* of the factor */
    int32_t polish; /* steps that may go to a residual that is small only when scaled */
    bool measured;  /* else x need only be finite */
    bool guessed;   /* the first x to be judged is not from a solve */
    bool probing;
    enum orr_probe probe;
    bool decisive; /* it passes only what vanishes */
    bool patient;  /* go on although the last step gained little */
    bool last;
};

ORR_PLAN_INLINE struct orr_iterate orr_first_iterate(double unit)
{
    const struct orr_iterate iterate = {
        {0, 0, 0, 0, 0, 0, 0}, unit, -1,  -1, 0, 0, 0, 0, ORR_SOLVED,
        ORR_ANSWER_LATEST,     true, {0}, 0};
    return iterate;
}

/* For the largest scaled entry of b. */
ORR_PLAN_INLINE double orr_unit_for(double scaled_b)
{
    int exponent = 0;
    if (scaled_b > 1e-300 && scaled_b < 1e300)
        frexp(scaled_b, &exponent);
    return ldexp(1.0, -exponent);
}

ORR_PLAN_INLINE double orr_ratio(double above, double below)
{
    return above == 0 ? 0 : above < INFINITY && below > 0 ? above / below : (double)INFINITY;
}

ORR_PLAN_INLINE void orr_settle(struct orr_iterate *iterate, enum orr_verdict verdict)
{
    iterate->verdict = (uint8_t)verdict;
    iterate->active = false;
}

ORR_PLAN_INLINE void orr_judge_residual(struct orr_iterate *iterate,
                                        const struct orr_criteria *criteria, bool singular)
{
    const struct orr_norms *norms = &iterate->norms;
    const double size = norms->x > 1 ? norms->x : 1;
    const double error =
        norms->x < INFINITY
            ? orr_ratio(norms->r / size, norms->a * (norms->x / size) + norms->b / size)
            : (double)INFINITY;
    const double residual = orr_ratio(norms->scaled_r, norms->scaled_b);
    const double distance =
        fmax(orr_ratio(error, criteria->tolerance), residual / criteria->most_residual);
    const bool first = iterate->judged == 0,
               better = first || distance < fmax(iterate->distance, 1.0);
    /* What was gained from a guess says nothing of the factor. */
    const bool has_rate = iterate->judged > (criteria->guessed ? 1 : 0);
    const double rate = has_rate ? distance / iterate->distance : 0;
    iterate->answer = better ? ORR_ANSWER_LATEST : ORR_ANSWER_SAVED;
    if (better) {
        iterate->error = error;
        iterate->residual = residual;
        iterate->distance = distance;
        iterate->steps = iterate->judged;
    }
    const bool stalled = distance > 1 && (!(error < INFINITY) || (has_rate && !(rate <= 0.5)));
    const bool rough =
        better && iterate->judged < criteria->polish && norms->r > ORR_MOST_RESIDUAL * norms->b;
    if (iterate->distance <= 1 && !rough) {
        orr_settle(iterate, ORR_SOLVED);
    } else if (criteria->last || !(error < INFINITY) || (stalled && !criteria->patient)) {
        const double more =
            rate > 0 && distance > 1 ? fmin(ceil(log(distance) / -log(rate)), 1e6) : 1;
        const bool unsolvable = iterate->residual > criteria->most_residual &&
                                (singular || iterate->error <= criteria->tolerance);
        iterate->needed = stalled ? INT32_MAX : iterate->judged + (int32_t)more;
        orr_settle(iterate, !(iterate->error < INFINITY) ? ORR_OVERFLOWED
                            : unsolvable                 ? ORR_UNSOLVABLE
                                                         : ORR_MISSED);
    }
}

/* The probe iterates on A x = 0. If that contracts, no matrix between A and the one that was
 * factored is singular, and the two have one inertia. Its first right-hand side starts from a
 * random x. With zero pivots x cannot vanish, so the residual must; and a second right-hand side,
 * whose x is from a solve and is thus 0 at those pivots, tests the rest of the matrix. */
#define ORR_MOST_CONTRACTION 0.01

/* From -1 to 1. Row i is counted within its member, so that a batch is probed as its members are.
 */
ORR_PLAN_INLINE double orr_probe_entry(int32_t i)
{
    uint64_t bits = ((uint64_t)i + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 31) * UINT64_C(0xd6e8feb86659fd93);
    bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (double)(bits >> 40) * 0x1p-23 - 1;
}

ORR_PLAN_INLINE void orr_judge_probe(struct orr_iterate *iterate,
                                     const struct orr_criteria *criteria,
                                     const struct orr_tally *tally, int64_t r)
{
    const bool singular = tally->zero > 0;
    const double norm = singular && r == 0 ? iterate->norms.scaled_r : iterate->norms.scaled_x;
    const int64_t steps = iterate->judged - r;
    const double before = iterate->error;
    iterate->error = steps > 0 ? orr_ratio(norm, iterate->distance) : 1;
    iterate->distance = norm;
    iterate->needed = INT32_MAX;
    /* A direction that does not shrink would hardly have so small a share of a random vector. */
    const bool vanished = iterate->error <= sqrt(criteria->epsilon) * (singular ? 1 : 0.0625);
    /* Where a pivot is rounding noise, so is each ratio, and a rare one passes by luck. */
    const double most = steps == 2 ? ORR_MOST_CONTRACTION * ORR_MOST_CONTRACTION
                        : steps > 2 && before < ORR_MOST_CONTRACTION ? ORR_MOST_CONTRACTION
                                                                     : 0;
    const bool rough = criteria->probe == ORR_PROBE_ROUGH && !singular && r == 0 && steps == 1 &&
                       tally->weak + tally->perturbed > 0 &&
                       iterate->error > pow(criteria->epsilon, 0.75);
    const bool passes = vanished || (iterate->error < most && !criteria->decisive) ||
                        (!singular && (r == 1 || criteria->probe == ORR_PROBE_SINGULAR));
    if (passes && !rough)
        orr_settle(iterate, ORR_SOLVED);
    else if (rough || criteria->last || (steps >= 2 && !(iterate->error < ORR_MOST_CONTRACTION)))
        orr_settle(iterate, ORR_MISSED);
}

/* Decide about an active iterate from its norms, and clear them for the next pass. */
ORR_PLAN_INLINE void orr_judge(struct orr_iterate *iterate, const struct orr_criteria *criteria,
                               const struct orr_ledger *ledger, int32_t member, int64_t r)
{
    const struct orr_norms *norms = &iterate->norms;
    const bool singular = ledger->tallies[member].zero > 0;
    if (!orr_has_factor(ledger, member)) {
        orr_settle(iterate, ORR_UNFACTORED);
    } else if (criteria->probing) {
        orr_judge_probe(iterate, criteria, &ledger->tallies[member], r);
    } else if (!(norms->b < INFINITY)) {
        orr_settle(iterate, ORR_BAD_RHS);
    } else if (criteria->guessed && iterate->judged == 0 && !(norms->x < INFINITY)) {
        orr_settle(iterate, ORR_BAD_GUESS);
    } else if (!criteria->measured) {
        orr_settle(iterate, norms->x < INFINITY ? ORR_SOLVED : ORR_OVERFLOWED);
    } else if (norms->b == 0) {
        iterate->error = iterate->residual = 0;
        iterate->answer = ORR_ANSWER_ZERO;
        orr_settle(iterate, ORR_SOLVED);
    } else {
        orr_judge_residual(iterate, criteria, singular);
    }
    const struct orr_norms cleared = {0, 0, 0, norms->a, 0, 0, 0};
    iterate->norms = cleared;
    iterate->judged++;
}

ORR_PLAN_INLINE struct orr_report orr_empty_report(void)
{
    const struct orr_report report = {-1, -1, ORR_SOLVED, 0, 0, 0};
    return report;
}

/* Of the iterate of right-hand side r. */
ORR_PLAN_INLINE struct orr_report orr_report_on(const struct orr_iterate *iterate, int64_t r)
{
    const bool solved = iterate->verdict == ORR_SOLVED;
    const struct orr_report report = {iterate->error,   iterate->residual,
                                      iterate->verdict, solved ? 0 : (int32_t)r,
                                      iterate->steps,   solved ? 0 : iterate->needed};
    return report;
}

/* The order of merging does not matter. */
ORR_PLAN_INLINE void orr_merge_report(struct orr_report *report, struct orr_report other)
{
    report->error = fmax(report->error, other.error);
    report->residual = fmax(report->residual, other.residual);
    report->steps = other.steps > report->steps ? other.steps : report->steps;
    report->needed = other.needed > report->needed ? other.needed : report->needed;
    if (other.verdict > report->verdict ||
        (other.verdict == report->verdict && other.column < report->column)) {
        report->verdict = other.verdict;
        report->column = other.column;
    }
}

ORR_PLAN_INLINE bool orr_is_mendable(int32_t verdict)
{
    return verdict >= ORR_MISSED && verdict <= ORR_OVERFLOWED;
}

/* FGMRES's least-squares problem, in complex double precision whatever the type. */

enum { ORR_RESTART = 10 };

struct orr_pair {
    double re, im;
};

struct orr_hessenberg {
    struct orr_pair columns[ORR_RESTART][ORR_RESTART + 1]; /* rotated into a triangle */
    struct orr_pair cosines[ORR_RESTART], goal[ORR_RESTART + 1];
    double sines[ORR_RESTART];
    struct orr_pair weights[ORR_RESTART], changes[ORR_RESTART];
};

/* a + sign b c */
ORR_PLAN_INLINE struct orr_pair orr_pair_fma(struct orr_pair a, double sign, struct orr_pair b,
                                             struct orr_pair c)
{
    const struct orr_pair sum = {a.re + sign * (b.re * c.re - b.im * c.im),
                                 a.im + sign * (b.re * c.im + b.im * c.re)};
    return sum;
}

ORR_PLAN_INLINE struct orr_pair orr_pair_times(struct orr_pair a, double factor)
{
    const struct orr_pair product = {a.re * factor, a.im * factor};
    return product;
}

ORR_PLAN_INLINE void orr_rotate(const struct orr_hessenberg *h, int i, struct orr_pair *entries)
{
    const struct orr_pair upper = entries[i], lower = entries[i + 1], cosine = h->cosines[i];
    const struct orr_pair conjugate = {cosine.re, -cosine.im};
    entries[i] = orr_pair_fma(orr_pair_times(lower, h->sines[i]), 1, conjugate, upper);
    entries[i + 1] = orr_pair_fma(orr_pair_times(upper, -h->sines[i]), 1, cosine, lower);
}

/* Take in columns[j], whose first j + 1 entries have been set and whose next is `norm`, and find
 * `changes`: how the weight of each z has moved. For j = 0, goal[0] has been set to the norm of the
 * first residual. A column that adds nothing gets no weight. */
ORR_PLAN_INLINE void orr_extend_hessenberg(struct orr_hessenberg *h, int j, double norm)
{
    const struct orr_pair zero = {0, 0}, one = {1, 0};
    struct orr_pair *column = h->columns[j], weights[ORR_RESTART];
    for (int i = 0; i < j; i++)
        orr_rotate(h, i, column);
    const double length = hypot(orr_modulus(column[j].re, column[j].im), norm);
    h->cosines[j] = length > 0 ? orr_pair_times(column[j], 1 / length) : one;
    h->sines[j] = length > 0 ? norm / length : 0;
    column[j] = orr_pair_times(one, length);
    h->goal[j + 1] = h->weights[j] = zero;
    orr_rotate(h, j, h->goal);
    for (int i = j; i >= 0; i--) {
        struct orr_pair sum = h->goal[i];
        for (int k = i + 1; k <= j; k++)
            sum = orr_pair_fma(sum, -1, h->columns[k][i], weights[k]);
        weights[i] = h->columns[i][i].re > 0 ? orr_pair_times(sum, 1 / h->columns[i][i].re) : zero;
        h->changes[i] = orr_pair_fma(weights[i], -1, one, h->weights[i]);
        h->weights[i] = weights[i];
    }
}

#endif
