/* The model that turns flops and bytes into time. It need only place the first run well. */
#ifndef ORR_GRAPH_COST_H
#define ORR_GRAPH_COST_H

#include "graph/op.h"

double orr_cost_seconds(const struct orr_machine *machine, struct orr_cost cost,
                        enum orr_arch arch);

/* What a task costs beyond its steps. */
double orr_task_seconds(enum orr_arch arch);

/* What it takes of the thread that submits it. */
double orr_submit_seconds(void);

/* What a lone run and wait cost beyond their steps, as a task or launched directly. */
double orr_round_trip_seconds(bool direct);

/* How a task that takes `work` seconds stands to its caller. */
struct orr_standing {
    bool settles; /* it is all of a hot graph, and likely to stay where it runs next */
    bool direct;  /* a GPU could then launch it without a task */
    /* Its operands in the caller's memory. Each goes back there at every wait. */
    int on_host, on_gpus;
};

/* What a policy is told of it. */
double orr_told_seconds(double work, enum orr_arch arch, struct orr_standing standing);

/* A run of steps that `hands` cores share, given their sum, and the longest path with a hand-over
 * before each step. */
double orr_crew_seconds(int hands, size_t steps, double work, double path);
double orr_hand_over_seconds(void);

/* The least work that is worth a task of its own. */
double orr_grain_seconds(enum orr_arch arch);

#endif
