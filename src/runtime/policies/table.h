/* The policies on offer: StarPU's, ours, and those loaded from shared objects.
 *
 * This folder needs only StarPU, runtime/alloc.c and runtime/status.c, so that the simulator can
 * compile it against its own StarPU. */
#ifndef ORR_RUNTIME_POLICIES_TABLE_H
#define ORR_RUNTIME_POLICIES_TABLE_H

#include <orrery/policy.h>
#include <orrery/status.h>

#define ORR_DEFAULT_POLICY "dmdas"

struct orr_policy {
    const char *name;
    /* Its idle workers rummage through the others' queues, and starve them if they cannot run
     * what is there. So tasks for one kind of worker get a scheduling context of that kind. */
    bool steals;
    /* It allocates a task's outputs as it places it. If that evicts to disk, the worker waits for a
     * write that it cannot serve meanwhile. So with scratch, the cores' tasks go to "prio". */
    bool prefetches;
    bool forms_teams; /* of cores, for the whole process, unless that was settled at the start */
    const orr_policy_plugin *plugin; /* NULL for one of StarPU's */
    /* For one of StarPU's that needs more than its name; like orr_policy_start. */
    orr_status (*start)(int *workers, int count, unsigned *id);
};

extern const orr_policy_plugin orr_own_policy;
orr_status orr_heteroprio_start(int *workers, int count, unsigned *id);

/* `name` may be "auto", or the path of a plug-in, which has a slash in it. A policy lasts as long
 * as the process. */
orr_status orr_policy_find(const char *name, const struct orr_policy **policy);

/* By `name`, or if that is "auto", by the environment. */
bool orr_policy_is_named(const char *name);

/* The part of orr_policy_find that loads a plug-in. */
orr_status orr_policy_load(const char *path, const struct orr_policy **policy);

/* Make a scheduling context of StarPU's, which must have room for one, over its workers of those
 * numbers, the GPUs first. starpu_sched_ctx_delete undoes it. */
orr_status orr_policy_start(const struct orr_policy *policy, int *workers, int count, unsigned *id);

#endif
