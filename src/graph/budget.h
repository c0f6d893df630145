/* The memory budget. StarPU's own is a share of the card's total, whether that is free or not, and
 * it waits for ever or asserts when a task cannot fit.
 *
 * A program is resident if all of it fits beside what the context holds: it then keeps its
 * temporaries and workspace, and can be replayed. Otherwise it is paged; see pager.h.
 * All of these need the context's lock. */
#ifndef ORR_GRAPH_BUDGET_H
#define ORR_GRAPH_BUDGET_H

#include "graph/program.h"

/* Put a program that may run on the context's list, so that others can take its memory while it is
 * idle. It is taken off when destroyed. */
void orr_budget_enrol(struct orr_program *program);
void orr_budget_withdraw(struct orr_program *program);

/* Whether the answer below may have changed since the program last started. */
bool orr_budget_is_due(const struct orr_program *program);

/* Free all that the context's other idle programs hold, if they are out of date. */
void orr_budget_drop_outdated(const struct orr_program *but);

/* Free the temporaries and workspace of the context's other idle programs. */
void orr_budget_trim(const struct orr_program *but);

/* Whether the program's graph can be resident now, if need be after that. */
orr_status orr_budget_fits(struct orr_program *program, bool *fits);

/* What a paged run will take, in bytes. */
struct orr_needs {
    size_t least;   /* on a device at once, beyond what is fixed there */
    size_t staged;  /* on the host at once, of what one task uses and has no home there */
    size_t lasting; /* of buffers that outlive the run, and have no home */
    size_t absent;  /* of those, not yet anywhere */
    size_t passing; /* of temporaries at once, if its tasks ran one by one */
};

/* The bytes that a paged run's tasks in flight may have. */
struct orr_allowance {
    size_t device; /* on each */
    size_t staged; /* on a host that spills what leaves its GPUs; otherwise SIZE_MAX */
};

/* ORR_ENOMEM, with the figure, if one task would not fit. From then on blocks are evicted beyond
 * the allowance, until orr_budget_close. */
orr_status orr_budget_open(const struct orr_program *program, const struct orr_needs *needs,
                           struct orr_allowance *allowance);
void orr_budget_close(const struct orr_program *program);

/* Whether a buffer can be lent to the caller on a node that is not its home. */
orr_status orr_budget_check_loan(const struct orr_buffer *buffer, int node);

#endif
