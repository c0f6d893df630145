#include "graph/observers/album.h"

#include "graph/address_map.h"
#include "runtime/alloc.h"
#include "runtime/ranks.h"
#include "runtime/status.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct orr_album {
    pthread_mutex_t lock;
    orr_recording *recording;
    struct orr_address_map places; /* of its graphs, by signature */
    bool lost;
};

struct orr_album *orr_album_create(void)
{
    struct orr_album *album = orr_calloc(1, sizeof *album);
    if (!album || !(album->recording = orr_calloc(1, sizeof *album->recording))) {
        free(album);
        return NULL;
    }
    pthread_mutex_init(&album->lock, NULL);
    return album;
}

void orr_album_destroy(struct orr_album *album)
{
    if (!album)
        return;
    orr_recording_destroy(album->recording);
    pthread_mutex_destroy(&album->lock);
    free(album->places.slots);
    free(album);
}

static uint64_t sign_text(uint64_t signature, const char *text)
{
    do
        signature = orr_sign(signature, (unsigned char)*text);
    while (*text++);
    return signature;
}

static uint64_t sign_step(uint64_t signature, const struct orr_recorded_graph *graph,
                          const struct orr_recorded_step *step)
{
    uint64_t words[] = {0,
                        0,
                        step->segment,
                        step->naccesses,
                        step->npredecessors,
                        (uint64_t)step->gpu,
                        (uint64_t)step->station,
                        (uint64_t)(step->runs_on[ORR_CPU] + 2 * step->runs_on[ORR_CUDA])};
    memcpy(words, step->modelled, sizeof step->modelled);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        signature = orr_sign(signature, words[i]);
    for (uint32_t i = 0; i < step->naccesses; i++) {
        const struct orr_recorded_access *access = &graph->accesses[step->first_access + i];
        signature = orr_sign(signature, (uint64_t)access->buffer << 2 | access->access);
        signature = orr_sign(orr_sign(signature, access->offset), access->bytes);
    }
    for (uint32_t i = 0; i < step->npredecessors; i++)
        signature = orr_sign(signature, graph->predecessors[step->first_predecessor + i]);
    return sign_text(signature, step->name);
}

/* Of what it is, rather than of how it ran. Never 0. */
static uintptr_t signature_of(const struct orr_recorded_graph *graph)
{
    uint64_t signature = sign_text(sign_text(1, graph->name), graph->description);
    for (size_t i = 0; i < graph->nbuffers; i++)
        signature = orr_sign(signature, graph->buffers[i].bytes << 1 | graph->buffers[i].wrapped);
    for (size_t i = 0; i < graph->nsteps; i++)
        signature = sign_step(signature, graph, &graph->steps[i]);
    return signature | 1;
}

static bool add(struct orr_album *album, const struct orr_recorded_graph *graph)
{
    orr_recording *recording = album->recording;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the map only compares its keys
    uint32_t *place = orr_address_map_at(&album->places, (const void *)signature_of(graph));
    if (!place || (*place == UINT32_MAX && !orr_recording_add_graph(recording)))
        return false;
    if (*place == UINT32_MAX)
        *place = (uint32_t)recording->ngraphs - 1;
    /* The times are those of the later, unless it has run too little to have better ones. */
    enum { ENOUGH_RUNS = 3 };
    struct orr_recorded_graph *kept = &recording->graphs[*place];
    const int64_t runs = kept->runs + graph->runs;
    if ((graph->runs >= ENOUGH_RUNS || kept->runs < ENOUGH_RUNS) &&
        !orr_recording_copy_graph(recording, graph, kept))
        return false;
    kept->runs = runs;
    return true;
}

void orr_album_add(struct orr_album *album, const struct orr_recorded_graph *graph)
{
    if (!album)
        return;
    pthread_mutex_lock(&album->lock);
    album->lost = album->lost || !graph || !add(album, graph);
    pthread_mutex_unlock(&album->lock);
}

static orr_status check_whole(const struct orr_album *album)
{
    return album->lost ? orr_fail(ORR_ENOMEM, "there was no memory to record every graph") : ORR_OK;
}

orr_status orr_album_take(struct orr_album *album, orr_recording **recording)
{
    const orr_status status = check_whole(album);
    if (status == ORR_OK) {
        *recording = album->recording;
        album->recording = NULL;
    }
    return status;
}

orr_status orr_album_write(struct orr_album *album, const char *path)
{
    pthread_mutex_lock(&album->lock);
    orr_status status = check_whole(album);
    if (status == ORR_OK)
        status = orr_recording_write(album->recording, path);
    pthread_mutex_unlock(&album->lock);
    return status;
}
