/* The inside of orr_context. */
#ifndef ORR_RUNTIME_CONTEXT_H
#define ORR_RUNTIME_CONTEXT_H

#include "runtime/account.h"
#include "runtime/machine.h"
#include "runtime/policy.h"
#include "runtime/runtime.h"

#include <pthread.h>
#include <stdatomic.h>

struct orr_live;
struct orr_program;
struct orr_sequencer;

struct orr_context {
    atomic_long references;
    struct orr_options options;
    struct orr_machine machine;
    struct orr_account *account;
    struct orr_ranks *ranks; /* NULL unless there are several */
    const struct orr_policy *policy;
    bool stationed; /* no policy was named, so a solver's steps get stations */
    unsigned where; /* STARPU_CPU, STARPU_CUDA or both */
    struct {
        unsigned id, where;
    } schedulers[1 + ORR_ARCHS]; /* over all its workers; then, if needed, over each kind */
    int nschedulers;
    char description[512];

    /* Guards the state of its buffers and graphs. Workers never take it. */
    pthread_mutex_t lock;
    struct orr_program *programs; /* that may hold memory */
    long paged_runs;
    /* Made by the graph layer when first needed. */
    struct orr_sequencer *sequencer;
    void (*stop_sequencer)(struct orr_sequencer *);
    orr_context *next_watched; /* see graph/exit.h */

    pthread_mutex_t live_lock; /* guards the live graph; taken before `lock` */
    struct orr_live *_Atomic live;
    atomic_long orphanings; /* buffers whose last array has been destroyed */
};

/* Undone by orr_context_destroy. */
orr_context *orr_context_retain(orr_context *context);

/* The scheduling context for a task that may run on `where`. */
unsigned orr_context_scheduler(const orr_context *context, unsigned where);

/* The devices that memory_limit bounds, and StarPU's node for each: the GPUs, or else the host. */
int orr_context_devices(const orr_context *context);
int orr_context_node(const orr_context *context, int device);

/* Have blocks evicted beyond memory_limit, and otherwise only when memory runs out. */
void orr_context_reset_ceilings(orr_context *context);

#endif
