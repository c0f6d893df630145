/* A recording as JSON, with a line for each buffer, step and segment. */
#include "runtime/status.h"
#include "trace/recording.h"
#include "trace/writer.h"

#include <inttypes.h>

static void print_flag(gzFile out, const char *key, bool value)
{
    if (value)
        gzprintf(out, ",\"%s\":true", key);
}

static void print_real(gzFile out, const char *key, double value, double absent)
{
    if (value != absent)
        gzprintf(out, ",\"%s\":%.15g", key, value);
}

static void print_times(gzFile out, const char *key, const double seconds[ORR_ARCHS])
{
    bool any = false;
    for (int arch = 0; arch < ORR_ARCHS; arch++) {
        if (seconds[arch] == 0)
            continue;
        gzprintf(out, any ? "," : ",\"%s\":{", key);
        gzprintf(out, "\"%s\":%.9g", orr_where_words[1 + arch], seconds[arch]);
        any = true;
    }
    gzputs(out, any ? "}" : "");
}

static void print_machine(gzFile out, const struct orr_recorded_graph *graph)
{
    const struct orr_machine *machine = &graph->machine;
    orr_print_json_text(out, "\"machine\":{\"description\":", graph->description);
    gzprintf(out,
             ",\"cpu_workers\":%d,\"cuda_workers\":%d,\"cores\":%d,\"ranks\":%d,"
             "\"memory_limit\":%" PRId64 ",\"gpu_flops\":%.15g,\"gpu_bandwidth\":%.15g}",
             machine->workers[ORR_CPU], machine->workers[ORR_CUDA], machine->cores, machine->ranks,
             machine->memory_limit, machine->gpu_flops, machine->gpu_bandwidth);
}

static void print_buffer(gzFile out, const struct orr_recorded_buffer *buffer)
{
    gzprintf(out, "{\"bytes\":%zu,\"home\":\"%s\"", buffer->bytes, orr_home_words[buffer->home]);
    print_flag(out, "wrapped", buffer->wrapped);
    print_flag(out, "temporary", buffer->temporary);
    print_flag(out, "arena", buffer->arena);
    print_flag(out, "divisible", buffer->divisible);
    gzputc(out, '}');
}

static void print_step(gzFile out, const struct orr_recorded_graph *graph,
                       const struct orr_recorded_step *step)
{
    const int where = !step->runs_on[ORR_CUDA] ? 1 : !step->runs_on[ORR_CPU] ? 2 : 0;
    orr_print_json_text(out, "{\"operator\":", step->op);
    orr_print_json_text(out, ",\"name\":", step->name);
    print_real(out, "node", (double)step->node, -1);
    gzprintf(out, ",\"where\":\"%s\"", orr_where_words[where]);
    print_real(out, "gpu", step->gpu, -1);
    print_real(out, "station", step->station, -1);
    print_flag(out, "apart", step->apart);
    print_flag(out, "capturable", step->capturable);
    print_flag(out, "gated", step->gated);
    print_flag(out, "fallible", step->fallible);
    print_real(out, "flops", step->flops, 0);
    print_real(out, "bytes", step->bytes, 0);
    print_real(out, "depth", step->depth, 0);
    print_times(out, "modelled", step->modelled);
    print_times(out, "measured", step->measured);
    print_real(out, "passes", step->passes, 1);
    gzprintf(out, ",\"priority\":%d,\"accesses\":[", step->priority);
    for (uint32_t i = 0; i < step->naccesses; i++) {
        const struct orr_recorded_access *access = &graph->accesses[step->first_access + i];
        gzprintf(out, "%s[%u,%zu,%zu,\"%s\"]", i ? "," : "", access->buffer, access->offset,
                 access->bytes, orr_access_words[access->access - 1]);
    }
    gzputs(out, "],\"after\":[");
    for (uint32_t i = 0; i < step->npredecessors; i++)
        gzprintf(out, "%s%u", i ? "," : "", graph->predecessors[step->first_predecessor + i]);
    gzprintf(out, "],\"segment\":%u}", step->segment);
}

static void print_segment(gzFile out, const struct orr_recorded_segment *segment)
{
    orr_print_json_text(out, "{\"reason\":", segment->reason);
    gzprintf(out, ",\"captured\":%s", orr_json_truth(segment->captured));
    orr_print_json_text(out, ",\"capture\":", segment->capture);
    print_times(out, "measured", segment->measured);
    gzprintf(out, ",\"priority\":%d}", segment->priority);
}

static void begin_item(gzFile out, size_t index)
{
    gzputs(out, index ? ",\n" : "\n");
}

static void print_graph(gzFile out, const struct orr_recorded_graph *graph)
{
    orr_print_json_text(out, "{\"name\":", graph->name);
    gzprintf(out, ",\"runs\":%" PRId64 ",\n", graph->runs);
    print_machine(out, graph);
    gzputs(out, ",\n\"buffers\":[");
    for (size_t i = 0; i < graph->nbuffers; i++) {
        begin_item(out, i);
        print_buffer(out, &graph->buffers[i]);
    }
    gzputs(out, "\n],\"steps\":[");
    for (size_t i = 0; i < graph->nsteps; i++) {
        begin_item(out, i);
        print_step(out, graph, &graph->steps[i]);
    }
    gzputs(out, "\n],\"segments\":[");
    for (size_t i = 0; i < graph->nsegments; i++) {
        begin_item(out, i);
        print_segment(out, &graph->segments[i]);
    }
    gzputs(out, "\n]}");
}

static void print_recording(gzFile out, const void *content)
{
    const orr_recording *recording = content;
    gzprintf(out, "{\"format\":\"" ORR_RECORDING_FORMAT "\",\"version\":%d,\"graphs\":[",
             ORR_RECORDING_VERSION);
    for (size_t i = 0; i < recording->ngraphs; i++) {
        begin_item(out, i);
        print_graph(out, &recording->graphs[i]);
    }
    gzputs(out, "\n]}\n");
}

orr_status orr_recording_write(const orr_recording *recording, const char *path)
{
    return recording ? orr_write_file(path, print_recording, recording)
                     : orr_fail(ORR_EINVAL, "recording is NULL");
}
