/* What a solver will hold in each memory, before anything is factored. */
#ifndef ORR_SOLVER_ESTIMATE_H
#define ORR_SOLVER_ESTIMATE_H

#include "graph/footprint.h"

#include <orrery/solver.h>

/* To factor, read the inertia and solve, with the values, b and x in arrays that the context owns.
 */
orr_status orr_solver_foresee(const orr_solver *solver, int64_t nrhs,
                              struct orr_footprint *footprint);

/* What its plan would add to the host beside an earlier one, with which it would share the kept
 * entries. It must be alone in its context, and never have been lowered. */
size_t orr_solver_plan_bytes(const orr_solver *solver);

#endif
