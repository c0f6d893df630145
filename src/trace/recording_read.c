/* Reading a recording, and making sure of all that recording.h promises of it. */
#include "runtime/alloc.h"
#include "trace/reader.h"
#include "trace/recording.h"

#include <stdlib.h>

/* Beyond these a number is damage, and sums of them could overflow. */
static const double MOST_SECONDS = 1e6, MOST_WORK = 1e30, MOST_PASSES = 1e15;
static const int64_t MOST_BYTES = INT64_C(1) << 56, MOST_INDEX = INT32_MAX, MOST_WORKERS = 1 << 20;

/* A graph being read. */
struct draft {
    struct orr_reader *reader;
    struct orr_recorded_graph *graph;
    size_t buffer_capacity, step_capacity, segment_capacity, access_capacity, predecessor_capacity;
};

static bool grow(const struct draft *draft, void *items, size_t *capacity, size_t count,
                 size_t size)
{
    return orr_reader_is_fine(draft->reader) &&
           orr_reader_allocated(draft->reader, orr_reserve(items, capacity, count + 1, size));
}

static void read_times(struct orr_reader *reader, const json_t *object, const char *key,
                       double seconds[ORR_ARCHS])
{
    const json_t *times = json_object_get(object, key);
    for (int arch = 0; times && arch < ORR_ARCHS; arch++)
        seconds[arch] = orr_get_real(reader, times, orr_where_words[1 + arch], MOST_SECONDS, 0);
}

static void read_machine(struct orr_reader *reader, struct orr_recorded_graph *graph)
{
    const json_t *object = orr_reader_value(reader);
    struct orr_machine *machine = &graph->machine;
    graph->description = orr_get_text(reader, object, "description", "");
    machine->workers[ORR_CPU] =
        (int)orr_get_integer(reader, object, "cpu_workers", 0, MOST_WORKERS, 0);
    machine->workers[ORR_CUDA] =
        (int)orr_get_integer(reader, object, "cuda_workers", 0, MOST_WORKERS, 0);
    machine->cores = (int)orr_get_integer(reader, object, "cores", 0, MOST_WORKERS, 0);
    machine->ranks = (int)orr_get_integer(reader, object, "ranks", 1, MOST_WORKERS, 1);
    machine->memory_limit = orr_get_integer(reader, object, "memory_limit", -1, INT64_MAX, -1);
    machine->gpu_flops = orr_get_real(reader, object, "gpu_flops", MOST_WORK, 0);
    machine->gpu_bandwidth = orr_get_real(reader, object, "gpu_bandwidth", MOST_WORK, 0);
}

static void read_buffer(struct draft *draft, const json_t *object)
{
    struct orr_reader *reader = draft->reader;
    struct orr_recorded_graph *graph = draft->graph;
    const struct orr_recorded_buffer buffer = {
        .bytes = (size_t)orr_as_integer(reader, orr_get_required(reader, object, "bytes"), "bytes",
                                        0, MOST_BYTES),
        .home = orr_get_word(reader, object, "home", orr_home_words),
        .wrapped = orr_get_flag(reader, object, "wrapped"),
        .temporary = orr_get_flag(reader, object, "temporary"),
        .arena = orr_get_flag(reader, object, "arena"),
        .divisible = orr_get_flag(reader, object, "divisible")};
    if (grow(draft, &graph->buffers, &draft->buffer_capacity, graph->nbuffers, sizeof buffer))
        graph->buffers[graph->nbuffers++] = buffer;
}

static void read_access(struct draft *draft, const json_t *array)
{
    struct orr_reader *reader = draft->reader;
    struct orr_recorded_graph *graph = draft->graph;
    orr_reader_require(reader, json_array_size(array) == 4,
                       "an access is not [buffer, offset, bytes, mode]");
    const struct orr_recorded_access access = {
        .buffer = (uint32_t)orr_as_integer(reader, json_array_get(array, 0), "an access's buffer",
                                           0, MOST_INDEX),
        .offset = (size_t)orr_as_integer(reader, json_array_get(array, 1), "an access's offset", 0,
                                         MOST_BYTES),
        .bytes = (size_t)orr_as_integer(reader, json_array_get(array, 2), "an access's size", 1,
                                        MOST_BYTES),
        .access = 1 + orr_as_word(reader, json_array_get(array, 3), "an access's mode",
                                  orr_access_words)};
    if (grow(draft, &graph->accesses, &draft->access_capacity, graph->naccesses, sizeof access))
        graph->accesses[graph->naccesses++] = access;
}

static void read_predecessors(struct draft *draft, const json_t *array)
{
    struct orr_recorded_graph *graph = draft->graph;
    int64_t last = -1;
    for (size_t i = 0; i < json_array_size(array); i++) {
        const int64_t step =
            orr_as_integer(draft->reader, json_array_get(array, i), "after", 0, MOST_INDEX);
        orr_reader_require(draft->reader, (size_t)step < graph->nsteps,
                           "step %zu follows step %d, which is not earlier", graph->nsteps,
                           (int)step);
        orr_reader_require(draft->reader, step > last, "after does not ascend");
        if (grow(draft, &graph->predecessors, &draft->predecessor_capacity, graph->npredecessors,
                 sizeof *graph->predecessors))
            graph->predecessors[graph->npredecessors++] = (uint32_t)step;
        last = step;
    }
}

static void read_step(struct draft *draft, const json_t *object)
{
    struct orr_reader *reader = draft->reader;
    struct orr_recorded_graph *graph = draft->graph;
    const char *op = orr_as_text(reader, orr_get_required(reader, object, "operator"), "operator");
    const int where = orr_get_word(reader, object, "where", orr_where_words);
    const json_t *accesses = orr_get_array(reader, object, "accesses"),
                 *after = orr_get_array(reader, object, "after");
    struct orr_recorded_step step = {
        .op = op,
        .name = orr_get_text(reader, object, "name", op),
        .node = orr_get_integer(reader, object, "node", -1, MOST_INDEX, -1),
        .runs_on = {where != 1 + ORR_CUDA, where != 1 + ORR_CPU},
        .gpu = (int)orr_get_integer(reader, object, "gpu", -1, UINT8_MAX - 1, -1),
        .station = (int)orr_get_integer(reader, object, "station", -1, UINT8_MAX - 1, -1),
        .apart = orr_get_flag(reader, object, "apart"),
        .capturable = orr_get_flag(reader, object, "capturable"),
        .gated = orr_get_flag(reader, object, "gated"),
        .fallible = orr_get_flag(reader, object, "fallible"),
        .flops = orr_get_real(reader, object, "flops", MOST_WORK, 0),
        .bytes = orr_get_real(reader, object, "bytes", MOST_WORK, 0),
        .depth = orr_get_real(reader, object, "depth", MOST_WORK, 0),
        .passes = orr_get_real(reader, object, "passes", MOST_PASSES, 1),
        .priority = (int)orr_get_integer(reader, object, "priority", 0, INT32_MAX, 0),
        .segment = (uint32_t)orr_as_integer(reader, orr_get_required(reader, object, "segment"),
                                            "segment", 0, MOST_INDEX),
        .first_access = graph->naccesses,
        .first_predecessor = graph->npredecessors,
        .naccesses = (uint32_t)json_array_size(accesses),
        .npredecessors = (uint32_t)json_array_size(after)};
    read_times(reader, object, "modelled", step.modelled);
    read_times(reader, object, "measured", step.measured);
    for (size_t i = 0; i < step.naccesses; i++)
        read_access(draft, json_array_get(accesses, i));
    read_predecessors(draft, after);
    if (grow(draft, &graph->steps, &draft->step_capacity, graph->nsteps, sizeof step))
        graph->steps[graph->nsteps++] = step;
}

static void read_segment(struct draft *draft, const json_t *object)
{
    struct orr_reader *reader = draft->reader;
    struct orr_recorded_graph *graph = draft->graph;
    struct orr_recorded_segment segment = {
        .reason = orr_get_text(reader, object, "reason", ""),
        .capture = orr_get_text(reader, object, "capture", ""),
        .captured = orr_get_flag(reader, object, "captured"),
        .priority = (int)orr_get_integer(reader, object, "priority", 0, INT32_MAX, 0)};
    read_times(reader, object, "measured", segment.measured);
    if (grow(draft, &graph->segments, &draft->segment_capacity, graph->nsegments, sizeof segment))
        graph->segments[graph->nsegments++] = segment;
}

static void read_each(struct draft *draft, void (*read)(struct draft *, const json_t *))
{
    orr_reader_enter(draft->reader, '[');
    while (orr_reader_next_item(draft->reader))
        read(draft, orr_reader_value(draft->reader));
}

static bool check_step(struct orr_reader *reader, const struct orr_recorded_graph *graph,
                       size_t index)
{
    const struct orr_recorded_step *step = &graph->steps[index];
    for (uint32_t i = 0; i < step->naccesses; i++) {
        const struct orr_recorded_access *access = &graph->accesses[step->first_access + i];
        if (!orr_reader_require(reader, access->buffer < graph->nbuffers,
                                "step %zu uses buffer %u, and the graph has %zu", index,
                                access->buffer, graph->nbuffers))
            return false;
        const size_t bytes = graph->buffers[access->buffer].bytes;
        orr_reader_require(reader, access->offset + access->bytes <= bytes,
                           "step %zu goes beyond the %zu bytes of buffer %u", index, bytes,
                           access->buffer);
    }
    for (uint32_t i = 0; i < step->npredecessors; i++) {
        const uint32_t before = graph->predecessors[step->first_predecessor + i];
        orr_reader_require(reader, graph->steps[before].segment <= step->segment,
                           "step %zu follows step %u, which is in a later segment", index, before);
    }
    orr_reader_require(reader, step->gpu < 0 || step->runs_on[ORR_CUDA],
                       "step %zu must have a GPU, but runs on the CPU alone", index);
    orr_reader_require(
        reader, step->station < (step->runs_on[ORR_CUDA] ? graph->machine.workers[ORR_CUDA] : 0),
        "step %zu is stationed on GPU %d, where it cannot run", index, step->station);
    return orr_reader_require(reader, step->segment < graph->nsegments,
                              "step %zu is in segment %u, and the graph has %zu", index,
                              step->segment, graph->nsegments);
}

/* Its members may come in any order, so what one says of another is checked at its end. */
static void check_graph(struct orr_reader *reader, const struct orr_recorded_graph *graph)
{
    bool *used = orr_calloc(graph->nsegments, sizeof *used);
    if (!used) {
        orr_reader_allocated(reader, false);
        return;
    }
    for (size_t i = 0; i < graph->nsteps && check_step(reader, graph, i); i++)
        used[graph->steps[i].segment] = true;
    for (size_t i = 0; i < graph->nsegments; i++)
        orr_reader_require(reader, used[i], "segment %zu has no step", i);
    free(used);
}

static void read_graph(struct orr_reader *reader, orr_recording *recording)
{
    struct orr_recorded_graph *graph = orr_recording_add_graph(recording);
    if (!graph) {
        orr_reader_allocated(reader, false);
        return;
    }
    *graph = (struct orr_recorded_graph){
        .name = "graph", .description = "", .machine = {.ranks = 1, .memory_limit = -1}};
    struct draft draft = {.reader = reader, .graph = graph};
    bool has_steps = false;
    orr_reader_enter(reader, '{');
    while (orr_reader_next_member(reader)) {
        has_steps |= orr_reader_is_at(reader, "steps");
        if (orr_reader_is_at(reader, "name"))
            graph->name = orr_as_text(reader, orr_reader_value(reader), "name");
        else if (orr_reader_is_at(reader, "runs"))
            graph->runs = orr_as_integer(reader, orr_reader_value(reader), "runs", 0, INT64_MAX);
        else if (orr_reader_is_at(reader, "machine"))
            read_machine(reader, graph);
        else if (orr_reader_is_at(reader, "buffers"))
            read_each(&draft, read_buffer);
        else if (orr_reader_is_at(reader, "steps"))
            read_each(&draft, read_step);
        else if (orr_reader_is_at(reader, "segments"))
            read_each(&draft, read_segment);
        else
            (void)orr_reader_value(reader);
    }
    if (orr_reader_require(reader, has_steps, "a graph lacks \"steps\""))
        check_graph(reader, graph);
}

static void read_recording(struct orr_reader *reader, orr_recording *recording)
{
    bool has_format = false, has_version = false, has_graphs = false;
    orr_reader_enter(reader, '{');
    while (orr_reader_next_member(reader)) {
        if (orr_reader_is_at(reader, "format")) {
            has_format = true;
            orr_reader_check_format(reader, orr_reader_value(reader), ORR_RECORDING_FORMAT);
        } else if (orr_reader_is_at(reader, "version")) {
            has_version = true;
            orr_reader_check_version(reader, orr_reader_value(reader), ORR_RECORDING_VERSION);
        } else if (orr_reader_is_at(reader, "graphs")) {
            has_graphs = true;
            orr_reader_enter(reader, '[');
            while (orr_reader_next_item(reader))
                read_graph(reader, recording);
        } else if (orr_reader_require(reader, !orr_reader_is_at(reader, "traceEvents"),
                                      "it is a trace, not a recording")) {
            (void)orr_reader_value(reader);
        }
    }
    orr_reader_require(reader, has_format && has_version && has_graphs,
                       "it is not a recording: \"%s\" is missing",
                       !has_format    ? "format"
                       : !has_version ? "version"
                                      : "graphs");
}

orr_status orr_recording_read(const char *path, orr_recording **out)
{
    if (out)
        *out = NULL;
    if (!path || !out)
        return orr_fail(ORR_EINVAL, "%s is NULL", path ? "recording" : "path");
    orr_recording *recording = orr_calloc(1, sizeof *recording);
    if (!recording)
        return orr_fail(ORR_ENOMEM, "%s: no memory to read it", path);
    struct orr_reader reader;
    orr_reader_open(&reader, path, "recording", &recording->names);
    read_recording(&reader, recording);
    const orr_status status = orr_reader_close(&reader);
    if (status == ORR_OK)
        *out = recording;
    else
        orr_recording_destroy(recording);
    return status;
}
