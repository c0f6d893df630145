/* The memory that a solver will take, from the steps of a factorization and a solve that are
 * lowered and never run. */
#include "solver/estimate.h"

#include "runtime/context.h"
#include "solver/planning.h"
#include "solver/steps.h"

#include <inttypes.h>
#include <orrery/factors.h>

enum { FACTOR, INERTIA, SOLVE, NODES };
enum { TOKEN, INPUT, OUTPUT, SPANS };

struct node {
    struct orr_factorization *factorization;
    int64_t which, nrhs;
};

static orr_status expand(struct orr_lowering *lowering, const struct orr_work *node)
{
    const struct node *params = node->params;
    const int64_t n = params->factorization->problem.n;
    if (params->which == FACTOR)
        return orr_emit_factor(lowering, node, params->factorization,
                               &(struct orr_matrix_input){.values = node->spans[INPUT]});
    if (params->which == INERTIA)
        return orr_emit_inertia(lowering, node, params->factorization, (struct orr_span){0});
    const struct orr_linear_system system = {
        {node->spans[INPUT], {1, n}}, {node->spans[OUTPUT], {1, n}}, .nrhs = params->nrhs};
    return orr_emit_solve(lowering, node, params->factorization, &system);
}

static const struct orr_op stand_in = {.name = "solver_estimate", .expand = expand};

/* The caller's arrays are stood for by buffers that are never given memory. */
static orr_status add_node(orr_graph *graph, struct node params, size_t *callers)
{
    const orr_problem *problem = &params.factorization->problem;
    const int64_t count = params.which == FACTOR ? problem->entries : problem->n * params.nrhs;
    const size_t bytes = (size_t)count * orr_type_size(problem->type);
    struct orr_buffer *in = NULL, *out = NULL;
    orr_status status =
        params.which == INERTIA ? ORR_OK : orr_buffer_create(problem->context, bytes, &in);
    if (status == ORR_OK && params.which == SOLVE)
        status = orr_buffer_create(problem->context, bytes, &out);
    const struct orr_span spans[SPANS] = {
        orr_buffer_span(params.factorization->token, ORR_READ_WRITE), orr_buffer_span(in, ORR_READ),
        orr_buffer_span(out, ORR_WRITE)};
    if (status == ORR_OK)
        status = orr_graph_add(
            graph, &(struct orr_work){&stand_in, &params, sizeof params, spans, SPANS, 0});
    *callers += orr_buffer_bytes(in) + orr_buffer_bytes(out);
    orr_buffer_release(in);
    orr_buffer_release(out);
    return status;
}

static orr_status measure(orr_graph *graph, struct orr_factorization *factorization,
                          struct orr_footprint *footprint)
{
    const bool tried = factorization->lessons.tried;
    orr_status status = orr_plan_complete(factorization, &factorization->plan);
    factorization->lessons.tried = true;
    if (status == ORR_OK)
        status = orr_foresee_footprint(graph, footprint);
    factorization->lessons.tried = tried;
    return status;
}

/* The footprint includes the caller's arrays where steps use them. */
static orr_status foresee(struct orr_factorization *factorization, int64_t nrhs, bool inertia,
                          struct orr_footprint *footprint, size_t *callers)
{
    if (nrhs < 0 || nrhs > INT32_MAX || factorization->problem.n * nrhs > INT64_C(1) << 48)
        return orr_fail(ORR_EINVAL, "nrhs is %" PRId64 ", which is negative or too large", nrhs);
    orr_graph *graph;
    orr_status status = orr_graph_create(factorization->problem.context, &graph);
    for (int which = FACTOR; which < NODES && status == ORR_OK; which++)
        if (which != INERTIA || inertia)
            status = add_node(graph, (struct node){factorization, which, nrhs}, callers);
    if (status == ORR_OK && (status = orr_solver_lock(factorization)) == ORR_OK) {
        status = measure(graph, factorization, footprint);
        orr_solver_unlock(factorization);
    }
    orr_graph_destroy(graph);
    return status;
}

orr_status orr_solver_foresee(const orr_solver *solver, int64_t nrhs,
                              struct orr_footprint *footprint)
{
    struct orr_factorization *factorization = solver->factorization;
    size_t callers = 0;
    const orr_status status = foresee(factorization, nrhs, true, footprint, &callers);
    /* An array has a home on the host, even if GPUs alone use it. */
    if (status == ORR_OK &&
        orr_context_machine(factorization->problem.context)->workers[ORR_CUDA] > 0)
        footprint->host += callers;
    return status;
}

size_t orr_solver_plan_bytes(const orr_solver *solver)
{
    const struct orr_factorization *factorization = solver->factorization;
    return orr_account_held(factorization->problem.context->account, STARPU_MAIN_RAM) -
           orr_buffer_bytes(factorization->plan.kept->plan);
}

orr_status orr_solver_estimate_memory(const orr_solver *solver, int64_t nrhs, int64_t *bytes)
{
    if (!solver || !bytes)
        return orr_fail(ORR_EINVAL, "%s is NULL", solver ? "bytes" : "solver");
    struct orr_footprint footprint;
    size_t callers = 0;
    const orr_status status = foresee(solver->factorization, nrhs, false, &footprint, &callers);
    if (status == ORR_OK)
        *bytes = footprint.whole > callers ? (int64_t)(footprint.whole - callers) : 0;
    return status;
}
