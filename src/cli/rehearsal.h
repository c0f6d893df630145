/* Only a factorization shows whether the values call for delayed pivots or for refinement, and so
 * for more memory. Where that costs little, a plan is tried on this host's cores. */
#ifndef CLI_REHEARSAL_H
#define CLI_REHEARSAL_H

#include "lab/trial.h"

/* Replace `solver`, of `context`, by one that has learnt from a solve with `a`. It is left alone if
 * its factor is large, or if that solve fails for its numbers or for want of memory. */
orr_status rehearse(orr_context *context, const orr_options *options, const struct matrix *a,
                    struct recipe recipe, orr_solver **solver, bool *rehearsed);

#endif
