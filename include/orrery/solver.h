/* The sparse direct solver: analyse a pattern once, then factor and solve as often as needed.
 * doc/solver.md is its guide.
 *
 * Each numeric phase has two forms. orr_solver_NAME adds it to a graph, and its failures are those
 * of the run. orr_NAME does it now and waits, through a graph that the solver keeps; its pointers
 * are on the host or a GPU, and may change at each call without a new capture.
 *
 * A solver holds one matrix, or a batch of several members (see analysis.h). The values of a batch,
 * and the rows of its b and x, are those of the members one after another. */
#ifndef ORRERY_SOLVER_H
#define ORRERY_SOLVER_H

#include <orrery/graph.h>
#include <orrery/matrix.h>

#ifdef __cplusplus
extern "C" {
#endif

/** For real types, ORR_HPD is ORR_SPD and ORR_HERMITIAN is ORR_SYMMETRIC. */
typedef enum orr_kind {
    /** The first of ORR_HPD, ORR_HERMITIAN, ORR_SYMMETRIC and ORR_GENERAL that the values allow.
     *  It moves on when later values ask for it, and stays there. One triangle of a complex matrix
     *  is taken to be that of a Hermitian one. */
    ORR_KIND_AUTO = 0,
    ORR_SPD = 1,       /**< Real symmetric positive definite: L L^T. */
    ORR_HPD = 2,       /**< Hermitian positive definite: L L^H. */
    ORR_SYMMETRIC = 3, /**< Real or complex symmetric: L D L^T, with blocks of order 1 and 2. */
    ORR_HERMITIAN = 4, /**< L D L^H, likewise. */
    ORR_GENERAL = 5    /**< L U. The pattern is ORR_FULL. */
} orr_kind;

/** "auto", "spd", "hpd", "symmetric", "hermitian" or "general"; NULL for any other value. */
ORR_API const char *orr_kind_name(orr_kind kind);

/** An analysis, and the factor of the values last given. Use it from one thread at a time. */
typedef struct orr_solver orr_solver;

/** Analyse one matrix from its pattern alone: orr_analyze() for a problem of one member. */
ORR_API orr_status orr_solver_create(orr_context *context, const orr_pattern *pattern,
                                     orr_kind kind, orr_type type, const orr_options *options,
                                     orr_solver **solver);

/** Give up the caller's hold; graphs keep the solver alive. NULL is allowed. */
ORR_API void orr_solver_destroy(orr_solver *solver);

/** orr_graph_cancel() for every run that uses the solver, such as that of an orr_factor() or
 *  orr_solve() on another thread. It waits for a re-plan that is under way. */
ORR_API orr_status orr_solver_cancel(orr_solver *solver);

/** Factor or refactor. `values` is contiguous, with one entry for each of the pattern's. The solver
 *  keeps a copy, so they may be overwritten afterwards. Where the pivots call for it the solver
 *  changes its plan, within the run, and keeps the new one.
 *
 *  After a failure there is no factor until a run succeeds; the analysis is kept. In a batch, the
 *  first four below befall only the member, and the others are factored. orr_factor() then returns
 *  the status of the first that failed, but a graph goes on, and its solves report it.
 *  Messages count rows, columns and entries from the pattern's base, and members from 0.
 *  \retval ORR_ESINGULAR  There are zero pivots: see ORR_SOLVER_ZERO_PIVOTS. The factor is there
 *          all the same, for the inertia and for a b in the range of A, so a graph goes on.
 *          With pivoting=none there is no factor.
 *  \retval ORR_ENOTFINITE  A value is NaN or infinite, or the factor overflows.
 *  \retval ORR_ENOTSYMMETRIC  The values are not symmetric or Hermitian, as the kind says.
 *  \retval ORR_ENOTPOSDEF  They are not positive definite, as the kind says.
 *  \retval ORR_ENOMEM  A new plan needs more than there is, or than max_lu_nnz allows. */
ORR_API orr_status orr_solver_factor(orr_graph *graph, orr_solver *solver, orr_array *values);
ORR_API orr_status orr_factor(orr_solver *solver, const void *values);

/** Likewise for A + diag(d), which is then the matrix of solves and of the inertia. d has n entries
 *  of the solver's type, with any stride in a graph, and is read at each run: an interior-point
 *  method corrects the inertia of its KKT system by changing d alone.
 *  \retval ORR_EUNSUPPORTED  The pattern is ORR_FULL and lacks a diagonal entry, and the kind is
 *          ORR_GENERAL or ORR_KIND_AUTO. */
ORR_API orr_status orr_solver_factor_regularized(orr_graph *graph, orr_solver *solver,
                                                 orr_array *values, orr_array *d);
ORR_API orr_status orr_factor_regularized(orr_solver *solver, const void *values, const void *d);

/** Solve A x = b, refining until each column's backward error is within ir_tol. In a graph, b and x
 *  have the shape (n) or (n, nrhs), with any strides; otherwise they are stored by columns, `ldb`
 *  and `ldx` entries apart. They may overlap. If A is singular and b is in its range, x is one of
 *  the solutions.
 *
 *  After ORR_EACCURACY x holds the best answer found, and after any other failure it is unchanged.
 *  In a batch that holds for each member, and the status is that of the first that failed.
 *  \retval ORR_EINVAL  nrhs is negative, or a leading dimension is less than n.
 *  \retval ORR_ESTATE  There is no factor.
 *  \retval ORR_ENOTFINITE  b is not finite, or x overflows.
 *  \retval ORR_ESINGULAR  A is singular to working precision, and b is not in its range.
 *  \retval ORR_EACCURACY  Nothing that the parameters allow reached the tolerance. */
ORR_API orr_status orr_solver_solve(orr_graph *graph, orr_solver *solver, orr_array *b,
                                    orr_array *x);
ORR_API orr_status orr_solve(orr_solver *solver, int64_t nrhs, const void *b, int64_t ldb, void *x,
                             int64_t ldx);

/** Likewise for op(A) x = b, with the same factor. */
ORR_API orr_status orr_solver_solve_with(orr_graph *graph, orr_solver *solver, orr_transpose op,
                                         orr_array *b, orr_array *x);
ORR_API orr_status orr_solve_with(orr_solver *solver, orr_transpose op, int64_t nrhs, const void *b,
                                  int64_t ldb, void *x, int64_t ldx);

/** Likewise, starting from the x that is given, which is left alone if it is good enough. It
 *  refines whatever the kind, and even with refinement=none.
 *  \retval ORR_ENOTFINITE  Also if the given x is not finite. */
ORR_API orr_status orr_solver_refine(orr_graph *graph, orr_solver *solver, orr_transpose op,
                                     orr_array *b, orr_array *x);
ORR_API orr_status orr_refine(orr_solver *solver, orr_transpose op, int64_t nrhs, const void *b,
                              int64_t ldb, void *x, int64_t ldx);

enum { ORR_INERTIA_UNKNOWN = -1 };

/** The numbers of positive, negative and zero eigenvalues of the matrix last factored: three i64
 *  for each member, contiguous. A Cholesky factor gives (n, 0, 0), which holds to within
 *  rounding. Others are verified against the kept values, at the cost of about two solves. All
 *  three are ORR_INERTIA_UNKNOWN if that fails under every plan, if the member has no factor, or if
 *  the kind in use is ORR_GENERAL or complex ORR_SYMMETRIC.
 *  \retval ORR_ESTATE  There is no factor. */
ORR_API orr_status orr_solver_inertia(orr_graph *graph, orr_solver *solver, orr_array *inertia);
ORR_API orr_status orr_inertia(orr_solver *solver, int64_t *inertia);

/** Those marked (M) are also facts of each member; for the whole they are summed, unless it says
 *  otherwise. */
typedef enum orr_solver_fact {
    /* Of the present plan. */
    ORR_SOLVER_N = 0,            /**< (M) */
    ORR_SOLVER_NNZ = 1,          /**< (M) Distinct positions in A, both triangles. */
    ORR_SOLVER_FACTOR_NNZ = 2,   /**< (M) Of L, and U off its diagonal, before any padding. */
    ORR_SOLVER_FLOPS = 3,        /**< (M) Of one factorization, from the column counts. */
    ORR_SOLVER_FACTOR_BYTES = 4, /**< As stored. */
    ORR_SOLVER_FRONTS = 5,
    ORR_SOLVER_PARTS = 6,        /**< Forests and large fronts that the tree is cut into. */
    ORR_SOLVER_TILED_FRONTS = 7, /**< Fronts whose tiles are tasks of their own. */
    /** 1 once a Cholesky pivot has come out negative by so little that rounding may be the cause.
     *  That factorization was repeated with the diagonal times 1 + 8 eps, as all later ones are. */
    ORR_SOLVER_SHIFTED = 8,
    ORR_SOLVER_MEMBERS = 9,
    /** The orr_kind in use, never ORR_KIND_AUTO. Until there are values it is a guess. */
    ORR_SOLVER_KIND = 10,
    /** With ORR_KIND_AUTO: the last kind that was tried on values and gave way, else 0. */
    ORR_SOLVER_GAVE_WAY = 11,
    ORR_SOLVER_REPLANS = 12, /**< (M) Plans made since the one from the first values. */
    ORR_SOLVER_DELAYED = 13, /**< (M) Pivots moved to a later front or window. */
    ORR_SOLVER_STAGES = 14,  /**< (M) Of the block-triangular form, or 1. The most. */

    /* Of the last factorization. */
    ORR_SOLVER_PERTURBED = 15,   /**< (M) Tiny pivots that were replaced. */
    ORR_SOLVER_WEAK_PIVOTS = 16, /**< (M) Pivots taken although they missed pivot_threshold. */
    ORR_SOLVER_PAIRS = 17,       /**< (M) Pivots of order 2. */
    /** (M) Pivots found to be zero: n less the rank. doc/solver.md says when they are sought. */
    ORR_SOLVER_ZERO_PIVOTS = 18,

    /* Of the last solve or refinement, over its right-hand sides. */
    ORR_SOLVER_REFINEMENT_STEPS = 19, /**< (M) Corrections to the first x. The most. */
    ORR_SOLVER_USED_FGMRES = 20,      /**< 1 if solves now go on with FGMRES. */

    ORR_SOLVER_LARGEST_SHARE = 21, /**< Of ORR_SOLVER_FACTOR_BYTES, the most on any one rank. */

    /** 1 once the factor has proved too inaccurate to give the Schur complement (see schur.h),
     * which is then found by refined solves. */
    ORR_SOLVER_SCHUR_BY_SOLVES = 22
} orr_solver_fact;

typedef enum orr_solver_measure {
    /** (M) |b - A x| / (|A| |x| + |b|) in the infinity norm, for the worst column of the last solve
     *  and the worst member; -1 if it was not measured, as with a plain Cholesky factor. */
    ORR_SOLVER_BACKWARD_ERROR = 0,
    ORR_SOLVER_TOLERANCE = 1 /**< That which is in force for it. */
} orr_solver_measure;

/** As `member`: the whole solver. */
enum { ORR_ALL_MEMBERS = -1 };

/** These wait for the runs that use the solver.
 *  \retval ORR_EINVAL  There is no such member, or the fact is not one of a member. */
ORR_API orr_status orr_solver_get(const orr_solver *solver, orr_solver_fact fact, int64_t *value);
ORR_API orr_status orr_solver_get_member(const orr_solver *solver, int64_t member,
                                         orr_solver_fact fact, int64_t *value);
ORR_API orr_status orr_solver_get_real(const orr_solver *solver, int64_t member,
                                       orr_solver_measure measure, double *value);

/** Returns how a member of a batch fared in the last solve, or if there has been none since, in the
 *  last factorization, with the cause in orr_last_message(). It waits likewise.
 *  \retval ORR_ESTATE  The solver has no factor.
 *  \retval ORR_EINVAL  There is no such member. */
ORR_API orr_status orr_solver_member_status(const orr_solver *solver, int64_t member);

/** A counter (see graph.h) summed over the graphs that the solver keeps. */
ORR_API orr_status orr_solver_count(const orr_solver *solver, orr_counter counter, int64_t *value);

#ifdef __cplusplus
}
#endif
#endif
