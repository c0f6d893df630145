/* The built-in platforms, and the reader of a user's. */
#include "simulate/platform.h"

#include "runtime/status.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define FORMAT "orrery-platform"
enum { FILE_VERSION = 1 };

/* The host and the H100 SXM of doc/performance.md. The links are at 0.8 of their nominal rates:
 * 64 GB/s for PCIe 5 with 16 lanes, and 450 GB/s for NVLink 4. */
static const struct platform H100 = {.cores = 14,
                                     .host_memory = 1e12,
                                     .gpu_memory = 84e9,
                                     .core_flops = 2.5e10,
                                     .core_bandwidth = 1.2e10,
                                     .gpu_flops = 33.45e12,
                                     .gpu_bandwidth = 3352e9,
                                     .bus_bandwidth = 51e9,
                                     .host_bandwidth = 204e9,
                                     .peer_bandwidth = 360e9,
                                     .bus_latency = 10e-6,
                                     .peer_latency = 10e-6,
                                     .cpu_task = 10e-6,
                                     .gpu_task = 18e-6,
                                     .submit = 4e-6};

static const struct {
    const char *name;
    int gpus;
    bool nvlink;
} built_in[] = {{"h100x1", 1, true},       {"h100x2", 2, true},       {"h100x4", 4, true},
                {"h100x8", 8, true},       {"h100x1-pcie", 1, false}, {"h100x2-pcie", 2, false},
                {"h100x4-pcie", 4, false}, {"h100x8-pcie", 8, false}, {"cores16", 0, false}};

#define AT(member) offsetof(struct platform, member)

/* The numbers of a file. One with no unit is an int. */
static const struct field {
    const char *key;
    size_t offset;
    double unit, least, most;
} fields[] = {
    {"gpus", AT(gpus), 0, 0, PLATFORM_MOST_GPUS},
    {"cores", AT(cores), 0, 1, PLATFORM_MOST_CORES},
    {"host_gb", AT(host_memory), 1e9, 0.01, 1e6},
    {"gpu_gb", AT(gpu_memory), 1e9, 0.01, 1e4},
    {"core_gflops", AT(core_flops), 1e9, 0.01, 1e4},
    {"core_gb_per_s", AT(core_bandwidth), 1e9, 0.01, 1e4},
    {"gpu_gflops", AT(gpu_flops), 1e9, 1, 1e7},
    {"gpu_gb_per_s", AT(gpu_bandwidth), 1e9, 1, 1e6},
    {"bus_gb_per_s", AT(bus_bandwidth), 1e9, 0.01, 1e5},
    {"host_gb_per_s", AT(host_bandwidth), 1e9, 0.01, 1e5},
    {"peer_gb_per_s", AT(peer_bandwidth), 1e9, 0, 1e5},
    {"bus_latency_us", AT(bus_latency), 1e-6, 0, 1e6},
    {"peer_latency_us", AT(peer_latency), 1e-6, 0, 1e6},
    {"cpu_task_us", AT(cpu_task), 1e-6, 0, 1e6},
    {"gpu_task_us", AT(gpu_task), 1e-6, 0, 1e6},
    {"submit_us", AT(submit), 1e-6, 0, 1e6},
};

enum { FIELDS = sizeof fields / sizeof *fields };

const char *platform_name(int index)
{
    return index >= 0 && (size_t)index < sizeof built_in / sizeof *built_in ? built_in[index].name
                                                                            : NULL;
}

static bool find_built_in(const char *name, struct platform *platform)
{
    for (int i = 0; platform_name(i); i++) {
        if (strcmp(name, built_in[i].name) != 0)
            continue;
        *platform = H100;
        snprintf(platform->name, sizeof platform->name, "%s", name);
        platform->gpus = built_in[i].gpus;
        platform->cores = platform->gpus ? H100.cores : 16;
        platform->peer_bandwidth = built_in[i].nvlink ? H100.peer_bandwidth : 0;
        return true;
    }
    return false;
}

/* Append the built-in names to this thread's message. */
static orr_status list_built_in(orr_status status)
{
    for (int i = 0; platform_name(i); i++)
        orr_set_message("%s %s", orr_last_message(), platform_name(i));
    return status;
}

static orr_status read_number(const struct field *field, const json_t *value,
                              struct platform *platform)
{
    const double number = json_number_value(value);
    if (!json_is_number(value) || number < field->least || number > field->most ||
        (field->unit == 0 && number != floor(number)))
        return orr_fail(ORR_EFORMAT, "\"%s\" must be a %snumber from %g to %g", field->key,
                        field->unit == 0 ? "whole " : "", field->least, field->most);
    void *place = (char *)platform + field->offset;
    if (field->unit == 0)
        *(int *)place = (int)number;
    else
        *(double *)place = number * field->unit;
    return ORR_OK;
}

static orr_status read_member(const char *key, const json_t *value, struct platform *platform)
{
    if (!strcmp(key, "format") || !strcmp(key, "version") || !strcmp(key, "like"))
        return ORR_OK;
    if (strcmp(key, "name") == 0) {
        const size_t length = json_string_length(value);
        if (length == 0 || length >= sizeof platform->name)
            return orr_fail(ORR_EFORMAT, "\"name\" must be a string of 1 to %zu bytes",
                            sizeof platform->name - 1);
        memcpy(platform->name, json_string_value(value), length + 1);
        return ORR_OK;
    }
    for (int i = 0; i < FIELDS; i++)
        if (strcmp(key, fields[i].key) == 0)
            return read_number(&fields[i], value, platform);
    orr_set_message("\"%.40s\" is not one of the keys: format version name like", key);
    for (int i = 0; i < FIELDS; i++)
        orr_set_message("%s %s", orr_last_message(), fields[i].key);
    return ORR_EFORMAT;
}

static orr_status read_platform(json_t *root, struct platform *platform)
{
    const char *format = json_string_value(json_object_get(root, "format"));
    const json_t *version = json_object_get(root, "version"), *like = json_object_get(root, "like");
    if (!format || strcmp(format, FORMAT) != 0)
        return orr_fail(ORR_EFORMAT, "it lacks \"format\": \"" FORMAT "\"");
    if (!json_is_integer(version))
        return orr_fail(ORR_EFORMAT, "it lacks \"version\": %d", FILE_VERSION);
    if (json_integer_value(version) != FILE_VERSION)
        return orr_fail(ORR_EFORMAT, "it is of version %lld, and this Orrery reads version %d",
                        (long long)json_integer_value(version), FILE_VERSION);
    if (!json_is_string(like) || !find_built_in(json_string_value(like), platform))
        return list_built_in(orr_fail(
            ORR_EFORMAT, "\"like\" must name the platform that gives what is left out, one of"));
    snprintf(platform->name, sizeof platform->name, "custom");
    const char *key;
    json_t *value;
    json_object_foreach(root, key, value)
    {
        const orr_status status = read_member(key, value, platform);
        if (status != ORR_OK)
            return status;
    }
    if (platform->peer_bandwidth > 0 && platform->peer_bandwidth < 1e7)
        return orr_fail(ORR_EFORMAT, "\"peer_gb_per_s\" must be 0, for no link, or at least 0.01");
    return ORR_OK;
}

static orr_status read_file(FILE *file, struct platform *platform)
{
    char text[PLATFORM_MOST_BYTES + 1];
    const size_t length = fread(text, 1, sizeof text, file);
    if (ferror(file))
        return orr_fail(ORR_EIO, "%s", strerror(errno));
    if (length > PLATFORM_MOST_BYTES)
        return orr_fail(ORR_EUNSUPPORTED, "it is longer than a platform's limit of %d bytes",
                        PLATFORM_MOST_BYTES);
    json_error_t error;
    json_t *root = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error);
    const orr_status status = root ? read_platform(root, platform)
                                   : orr_fail(ORR_EFORMAT, "line %d: %s", error.line, error.text);
    json_decref(root);
    return status;
}

orr_status platform_load(const char *name_or_file, struct platform *platform)
{
    if (find_built_in(name_or_file, platform))
        return ORR_OK;
    FILE *file = fopen(name_or_file, "re");
    if (!file)
        return list_built_in(orr_fail(ORR_EINVAL,
                                      "the platform \"%.200s\" is neither a file (%s) nor one of",
                                      name_or_file, strerror(errno)));
    const orr_status status = read_file(file, platform);
    (void)fclose(file);
    return status == ORR_OK ? ORR_OK
                            : orr_fail(status, "%.160s: %s", name_or_file, orr_last_message());
}

orr_status platform_describe(const struct platform *platform, bool with_cores, bool with_gpus,
                             int64_t memory_limit, struct orr_machine *machine)
{
    if (!with_cores && platform->gpus == 0)
        return orr_fail(ORR_EINVAL, "device is cuda, but the platform %s has no GPU",
                        platform->name);
    const int gpus = with_gpus ? platform->gpus : 0;
    const int64_t memory = (int64_t)(gpus ? platform->gpu_memory : platform->host_memory);
    const bool limited = memory_limit >= 0 && memory_limit < memory;
    *machine = (struct orr_machine){.workers = {with_cores ? platform->cores : 0, gpus},
                                    .cores = machine->cores,
                                    .memory_limit = limited ? memory_limit : memory,
                                    .spills = gpus > 0,
                                    .gpu_flops = gpus ? platform->gpu_flops : 0,
                                    .gpu_bandwidth = gpus ? platform->gpu_bandwidth : 0,
                                    .nvlink = platform->peer_bandwidth > 0,
                                    .ranks = 1,
                                    .absent = true};
    return ORR_OK;
}

void platform_put_in_words(const struct platform *platform, const struct orr_machine *machine,
                           char words[PLATFORM_DESCRIPTION_BYTES])
{
    const int gpus = machine->workers[ORR_CUDA], cores = machine->workers[ORR_CPU];
    snprintf(words, PLATFORM_DESCRIPTION_BYTES, "simulated %s: %d GPU%s and %d CPU worker%s",
             platform->name, gpus, gpus == 1 ? "" : "s", cores, cores == 1 ? "" : "s");
}
