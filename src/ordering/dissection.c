/* Nested dissection. Each piece of the graph owns a range of the permutation, and what is written
 * there depends on that piece alone, so threads may take the pieces in any order. */
#include "ordering/bisect.h"
#include "ordering/ordering.h"
#include "runtime/scratch.h"

enum {
    /* A piece up to this size is left to minimum degree. That may order it as one chain, so all the
     * members of its supervariables count. */
    LEAF_VERTICES = 120,
    VERTICES_PER_THREAD = 512, /* less than this does not pay for starting a thread */
};

struct dissection {
    const struct orr_adjacency *graph;
    int32_t *next_member; /* see orr_find_supervariables */
    int32_t *slot[ORR_MOST_THREADS];
};

/* Its vertices are supervariables, labelled by their first members. */
struct piece {
    struct orr_job job;
    struct dissection *dissection;
    struct orr_level graph;
    int32_t *label, *perm;
    struct orr_lineage lineage;
};

static orr_status run_piece(struct orr_job *job, struct orr_team *team, int thread, bool cancelled);

static void free_piece(struct piece *piece)
{
    if (!piece)
        return;
    orr_level_free(&piece->graph);
    free(piece->label);
    free(piece);
}

static bool add_piece(struct orr_team *team, const struct piece *whole, const uint8_t *side,
                      uint8_t which, int32_t *perm)
{
    struct piece *piece = orr_calloc(1, sizeof *piece);
    int32_t *local = orr_malloc(whole->graph.n, sizeof *local);
    if (piece && local && orr_take_side(team, &whole->graph, side, which, local, &piece->graph))
        piece->label = orr_malloc(piece->graph.n, sizeof *piece->label);
    const bool made = piece && local && piece->label;
    for (int32_t v = 0; made && v < whole->graph.n; v++)
        if (local[v] >= 0)
            piece->label[local[v]] = whole->label ? whole->label[v] : v;
    free(local);
    if (!made) {
        free_piece(piece);
        return false;
    }
    piece->job.run = run_piece;
    piece->dissection = whole->dissection;
    piece->perm = perm;
    piece->lineage = whole->lineage;
    orr_team_add(team, &piece->job);
    return true;
}

/* Returns the end of what was written. */
static int32_t *write_members(const struct piece *piece, int32_t v, int32_t *perm)
{
    for (int32_t u = piece->label[v]; u >= 0; u = piece->dissection->next_member[u])
        *perm++ = u;
    return perm;
}

static orr_status order_leaf(const struct piece *piece, int thread)
{
    const struct orr_adjacency *graph = piece->dissection->graph;
    int32_t **slot = &piece->dissection->slot[thread], *end = piece->perm;
    if (!*slot)
        *slot = orr_calloc(graph->n, sizeof **slot);
    if (!*slot)
        return orr_analysis_out_of_memory();
    for (int32_t v = 0; v < piece->graph.n; v++)
        end = write_members(piece, v, end);
    return orr_halo_minimum_degree(graph, piece->perm, piece->graph.weight, *slot);
}

static orr_status split_piece(struct orr_team *team, const struct piece *piece,
                              const struct orr_cut *cut)
{
    int32_t *end = piece->perm + cut->weight[0] + cut->weight[1];
    for (int32_t v = 0; v < piece->graph.n; v++)
        if (cut->side[v] == ORR_SEPARATOR)
            end = write_members(piece, v, end);
    const uint8_t heavy = cut->weight[1] > cut->weight[0];
    return add_piece(team, piece, cut->side, heavy, piece->perm) &&
                   add_piece(team, piece, cut->side, !heavy, piece->perm + cut->weight[heavy])
               ? ORR_OK
               : orr_analysis_out_of_memory();
}

static orr_status order_piece(struct orr_team *team, struct piece *piece, int thread)
{
    if (piece->graph.weight <= LEAF_VERTICES)
        return order_leaf(piece, thread);
    struct orr_cut cut = {.side = orr_malloc(piece->graph.n, sizeof *cut.side)};
    orr_status status;
    if (!cut.side || !orr_separate(team, &piece->graph, &piece->lineage, &cut))
        status = orr_analysis_out_of_memory();
    else if (cut.weight[0] == 0 || cut.weight[1] == 0) /* near a clique */
        status = order_leaf(piece, thread);
    else
        status = split_piece(team, piece, &cut);
    free(cut.side);
    return status;
}

static orr_status run_piece(struct orr_job *job, struct orr_team *team, int thread, bool cancelled)
{
    struct piece *piece = (struct piece *)job;
    const orr_status status = cancelled ? ORR_OK : order_piece(team, piece, thread);
    free_piece(piece);
    return status;
}

/* The whole graph, of which the first members of the supervariables make the first piece. */
struct start {
    struct piece whole;
    const int32_t *weight;
    uint8_t *leads;
};

static void weigh_block(void *context, int32_t block)
{
    const struct start *start = context;
    const struct orr_adjacency *graph = start->whole.dissection->graph;
    for (int32_t v = block * ORR_BLOCK; v < orr_block_end(block, graph->n); v++) {
        start->leads[v] = start->weight[v] > 0;
        start->whole.graph.vertex[v] =
            (struct orr_vertex){graph->start[v], graph->start[v + 1], start->weight[v]};
        for (int32_t p = graph->start[v]; start->leads[v] && p < graph->start[v + 1]; p++)
            start->whole.graph.edge[p] = (struct orr_edge){graph->neighbor[p], 1};
    }
}

static orr_status run_start(struct orr_job *job, struct orr_team *team, int thread, bool cancelled)
{
    (void)thread, (void)cancelled;
    struct start *start = (struct start *)job;
    struct piece *whole = &start->whole;
    const struct orr_adjacency *graph = whole->dissection->graph;
    struct orr_scratch scratch = {0};
    int32_t *weight = orr_scratch(&scratch, graph->n, sizeof *weight);
    start->weight = weight;
    start->leads = orr_scratch(&scratch, graph->n, sizeof *start->leads);
    whole->graph.n = graph->n;
    whole->graph.vertex = orr_scratch(&scratch, graph->n, sizeof *whole->graph.vertex);
    whole->graph.edge = orr_scratch(&scratch, graph->start[graph->n], sizeof *whole->graph.edge);
    orr_status status = scratch.failed ? orr_analysis_out_of_memory()
                                       : orr_find_supervariables(team, graph, weight,
                                                                 whole->dissection->next_member);
    if (status == ORR_OK)
        orr_team_for(team, orr_blocks(graph->n), weigh_block, start);
    if (status == ORR_OK && !add_piece(team, whole, start->leads, true, whole->perm))
        status = orr_analysis_out_of_memory();
    orr_scratch_free(&scratch);
    return status;
}

orr_status orr_nested_dissection(const struct orr_adjacency *graph, int threads, int32_t *perm)
{
    struct dissection dissection = {graph, orr_malloc(graph->n, sizeof(int32_t)), {0}};
    struct start start = {.whole = {.job.run = run_start, .dissection = &dissection, .perm = perm}};
    const int32_t useful = graph->n / VERTICES_PER_THREAD;
    const orr_status status =
        dissection.next_member ? orr_team_run(useful < threads ? useful : threads, &start.whole.job)
                               : orr_analysis_out_of_memory();
    for (int t = 0; t < ORR_MOST_THREADS; t++)
        free(dissection.slot[t]);
    free(dissection.next_member);
    return status;
}
