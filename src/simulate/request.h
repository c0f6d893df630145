/* What is to be simulated. */
#ifndef ORR_SIMULATE_REQUEST_H
#define ORR_SIMULATE_REQUEST_H

#include "simulate/platform.h"
#include "trace/recording.h"

struct request {
    const struct orr_recorded_graph *graph;
    struct platform platform;
    struct orr_machine machine; /* the part of the platform that computes */
    const struct orr_policy *policy;
    int runs;
    bool eager;       /* a task for each step */
    bool model_only;  /* measured times are ignored */
    bool stationed;   /* none was named */
    bool known_links; /* the policy is told the platform's links, not those the library assumes */
    double error;     /* the deviation of the logarithm of the times that the policy is told */
    uint64_t seed;
};

#endif
