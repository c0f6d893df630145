#include "runtime/policies/table.h"

#include "runtime/policies/adapter.h"
#include "runtime/status.h"

#include <orrery/context.h>
#include <stdlib.h>
#include <string.h>

static const struct orr_policy policies[] = {
    {"dmdas", .prefetches = true},
    {"orrery", .plugin = &orr_own_policy},
    {"dmda", .prefetches = true},
    {"dmdar", .prefetches = true},
    {"dmdasd", .prefetches = true},
    {"dm", .prefetches = true},
    {.name = "eager"},
    {.name = "prio"},
    {"ws", .steals = true},
    {"lws", .steals = true},
    {"dmdap", .prefetches = true},
    {"heteroprio", .prefetches = true, .start = orr_heteroprio_start},
    {.name = "random"},
    {"pheft", .prefetches = true, .forms_teams = true},
    {"modular-dmda", .prefetches = true},
    {"modular-dmdap", .prefetches = true},
    {"modular-dmdar", .prefetches = true},
    {"modular-dmdas", .prefetches = true},
    {"modular-heft", .prefetches = true},
    {"modular-heft-prio", .prefetches = true},
    {"modular-heft2", .prefetches = true},
    {"modular-heteroprio", .prefetches = true},
    {"modular-heteroprio-heft", .prefetches = true},
    {"modular-eager", .prefetches = true},
    {"modular-eager-prio", .prefetches = true},
    {"modular-eager-prefetching", .prefetches = true},
    {"modular-prio", .prefetches = true},
    {"modular-prio-prefetching", .prefetches = true},
    {"modular-random", .prefetches = true},
    {"modular-random-prio", .prefetches = true},
    {"modular-random-prefetching", .prefetches = true},
    {"modular-random-prio-prefetching", .prefetches = true},
    {"modular-pheft", .prefetches = true, .forms_teams = true},
    {"modular-prandom", .prefetches = true, .forms_teams = true},
    {"modular-prandom-prio", .prefetches = true, .forms_teams = true},
    {"modular-ws", .steals = true, .prefetches = true},
};

/* The rest of StarPU's. */
static const struct {
    const char *name, *reason;
} refused[] = {
    {"graph_test", "it holds every task back until the program waits inside StarPU, and Orrery "
                   "never does"},
    {"modular-gemm", "it gives a GPU only tasks with certain names, so others that need one "
                     "would wait for ever"},
    {"peager", "it works only as the policy that StarPU starts with, and crashes in any other "
               "scheduling context"},
};

enum { POLICIES = sizeof policies / sizeof *policies };

const char *orr_policy_name(int index)
{
    return index >= 0 && index < POLICIES ? policies[index].name : NULL;
}

static orr_status refuse(const char *source, const char *name)
{
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        if (strcmp(name, refused[i].name) == 0)
            return orr_fail(ORR_EUNSUPPORTED, "%s is %s, which cannot run Orrery's graphs: %s",
                            source, name, refused[i].reason);
    orr_set_message("%s is \"%.64s\", not one of", source, name);
    for (int i = 0; i < POLICIES; i++)
        if (!strchr(policies[i].name, '-'))
            orr_set_message("%s %s", orr_last_message(), policies[i].name);
    return orr_fail(ORR_EINVAL,
                    "%s, a modular one that 'orrery info' lists, or a path with a slash",
                    orr_last_message());
}

bool orr_policy_is_named(const char *name)
{
    const char *inherited = secure_getenv("STARPU_SCHED");
    return strcmp(name, "auto") != 0 || (inherited && *inherited);
}

orr_status orr_policy_find(const char *name, const struct orr_policy **policy)
{
    const char *source = "policy";
    if (strcmp(name, "auto") == 0) {
        source = "STARPU_SCHED";
        name = secure_getenv(source);
        if (!name || !*name)
            name = ORR_DEFAULT_POLICY;
    }
    if (strchr(name, '/'))
        return orr_policy_load(name, policy);
    for (*policy = policies; *policy < policies + POLICIES; ++*policy)
        if (strcmp(name, (*policy)->name) == 0)
            return ORR_OK;
    return refuse(source, name);
}

orr_status orr_policy_start(const struct orr_policy *policy, int *workers, int count, unsigned *id)
{
    if (policy->plugin)
        return orr_adapter_start(policy->plugin, workers, count, id);
    if (policy->start)
        return policy->start(workers, count, id);
    *id = starpu_sched_ctx_create(workers, count, policy->name, STARPU_SCHED_CTX_POLICY_NAME,
                                  policy->name, 0);
    return ORR_OK;
}
