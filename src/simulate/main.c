/* orrery-simulate: a recorded graph, run by a real policy on a machine that is not here. */
#include "runtime/alloc.h"
#include "runtime/policies/table.h"
#include "runtime/status.h"
#include "simulate/play.h"
#include "simulate/world.h"
#include "trace/trace.h"

#include <errno.h>
#include <getopt.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

static const char USAGE[] =
    "Usage: orrery-simulate RECORDING --platform PLATFORM [OPTION...]\n"
    "Simulate runs of a recorded graph, and print the outcome as JSON.\n\n"
    "  --policy NAME|FILE      StarPU's, Orrery's or a plug-in (default: as in a real run)\n"
    "  --graph N               which of the recording's (default: the one that took longest)\n"
    "  --runs N                each is waited for, and the first uploads the data (default: 3)\n"
    "  --eager                 a task for each step, as with replay off\n"
    "  --device auto|cpu|cuda  which of the platform's workers compute\n"
    "  --costs recorded|model  measured times where there are any (default), or the model's\n"
    "  --links assumed|known   tell the policy the speeds that a real run assumes, or the truth\n"
    "  --error SIGMA           tell it each task's time multiplied by exp(SIGMA * normal)\n"
    "  --seed N                of those errors\n"
    "  --trace FILE            write the trace of all the runs\n\n"
    "PLATFORM is a file, or one of";

struct command {
    struct request request;
    struct scenario scenario;
    const char *recording, *platform, *policy, *trace;
    int64_t graph;
    enum { EITHER, CPU_ONLY, CUDA_ONLY } device;
};

/* AddressSanitizer would warn of an exit from one of SimGrid's stacks. */
__attribute__((no_sanitize_address)) static _Noreturn void leave(orr_status status)
{
    if (status == ORR_OK && fflush(stdout) != 0)
        status = orr_fail(ORR_EIO, "cannot write the outcome: %s", strerror(errno));
    if (status != ORR_OK)
        fprintf(stderr, "orrery-simulate: %s\n", orr_last_message());
    _exit(status == ORR_OK ? 0 : status == ORR_EINVAL ? EXIT_USAGE : EXIT_FAILURE);
}

static double number(const char *option, double least, double most, bool whole)
{
    char *end;
    const double value = strtod(optarg, &end);
    if (end == optarg || *end || !(value >= least && value <= most) ||
        (whole && value != floor(value)))
        leave(orr_fail(ORR_EINVAL, "--%s is \"%.40s\", not a %snumber from %.0f to %.0f", option,
                       optarg, whole ? "whole " : "", least, most));
    return value;
}

/* The place of the option's value among `words`, which are separated by bars. */
static int choice(const char *option, const char *words)
{
    int index = 0;
    for (const char *word = words; *word; index++) {
        const size_t length = strcspn(word, "|");
        if (strlen(optarg) == length && strncmp(word, optarg, length) == 0)
            return index;
        word += length + (word[length] == '|');
    }
    leave(orr_fail(ORR_EINVAL, "--%s is \"%.40s\", not %s", option, optarg, words));
}

static _Noreturn void help(void)
{
    fputs(USAGE, stdout);
    for (int i = 0; platform_name(i); i++)
        printf("%s%s", i % 4 ? " " : "\n  ", platform_name(i));
    putchar('\n');
    leave(ORR_OK);
}

static void parse(int argc, char **argv, struct command *command)
{
    static const struct option options[] = {{"platform", required_argument, NULL, 'P'},
                                            {"policy", required_argument, NULL, 'p'},
                                            {"graph", required_argument, NULL, 'g'},
                                            {"runs", required_argument, NULL, 'r'},
                                            {"eager", no_argument, NULL, 'e'},
                                            {"device", required_argument, NULL, 'd'},
                                            {"costs", required_argument, NULL, 'c'},
                                            {"links", required_argument, NULL, 'l'},
                                            {"error", required_argument, NULL, 'E'},
                                            {"seed", required_argument, NULL, 's'},
                                            {"trace", required_argument, NULL, 't'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct request *request = &command->request;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        switch (option) {
        case 'P':
            command->platform = optarg;
            break;
        case 'p':
            command->policy = optarg;
            break;
        case 't':
            command->trace = optarg;
            break;
        case 'g':
            command->graph = (int64_t)number("graph", ORR_MAIN_GRAPH, 1e9, true);
            break;
        case 'r':
            request->runs = (int)number("runs", 1, 1e6, true);
            break;
        case 'e':
            request->eager = true;
            break;
        case 'd':
            command->device = choice("device", "auto|cpu|cuda");
            break;
        case 'c':
            request->model_only = choice("costs", "recorded|model");
            break;
        case 'l':
            request->known_links = choice("links", "assumed|known");
            break;
        case 'E':
            request->error = number("error", 0, 10, false);
            break;
        case 's':
            request->seed = (uint64_t)number("seed", 0, 0x1p53, true);
            break;
        case 'h':
            help();
        default:
            leave(orr_fail(ORR_EINVAL, "%.64s %s; see --help", argv[optind - 1],
                           option == ':' ? "needs a value" : "is not an option"));
        }
    }
    if (optind != argc - 1 || !command->platform)
        leave(orr_fail(ORR_EINVAL, "give one recording, and --platform; see --help"));
    command->recording = argv[optind];
}

static orr_status prepare(struct command *command)
{
    struct request *request = &command->request;
    orr_recording *recording;
    orr_status status = platform_load(command->platform, &request->platform);
    if (status == ORR_OK)
        status = platform_describe(&request->platform, command->device != CUDA_ONLY,
                                   command->device != CPU_ONLY, -1, &request->machine);
    request->stationed = !orr_policy_is_named(command->policy);
    if (status == ORR_OK)
        status = orr_policy_find(command->policy, &request->policy);
    if (status == ORR_OK && (status = orr_recording_read(command->recording, &recording)) == ORR_OK)
        status = orr_recording_graph(recording, command->graph, &request->graph);
    return status == ORR_OK ? scenario_create(request, &command->scenario) : status;
}

static orr_status report(const struct scenario *scenario, const struct outcome *outcome)
{
    const struct request *request = scenario->request;
    struct bounds bounds;
    const orr_status status = scenario_bounds(scenario, &bounds);
    if (status != ORR_OK)
        return status;
    json_t *makespans = json_array(), *peaks = json_array();
    int failed = 0;
    for (int i = 0; i < request->runs; i++)
        failed |= json_array_append_new(makespans, json_real(outcome->makespans[i]));
    for (int i = 0; i < request->machine.workers[ORR_CUDA]; i++)
        failed |= json_array_append_new(peaks, json_integer((json_int_t)outcome->peaks[1 + i]));
    const json_t *object = json_pack(
        "{sb ss ss? sI sb sb so sf sf sf sI s{sI so}}", "simulated", true, "platform",
        request->platform.name, "policy", request->policy->name, "tasks",
        (json_int_t)scenario->ntasks, "recut", scenario->recut, "paged", scenario->paged,
        "makespans", makespans, "makespan", outcome->makespans[request->runs - 1], "critical_path",
        bounds.critical_path, "area", bounds.area, "bytes_moved", (json_int_t)outcome->moved,
        "peak_bytes", "host", (json_int_t)outcome->peaks[0], "gpus", peaks);
    if (failed || !object || json_dumpf(object, stdout, JSON_REAL_PRECISION(9)) != 0)
        return orr_fail(ORR_EIO, "cannot write the outcome");
    putchar('\n');
    return ORR_OK;
}

static orr_status simulate(void *argument)
{
    const struct command *command = argument;
    static struct orr_trace trace; /* transfers may go on being added */
    struct outcome outcome = {.makespans =
                                  orr_calloc((size_t)command->request.runs, sizeof(double))};
    orr_status status = outcome.makespans
                            ? play(&command->scenario, command->trace ? &trace : NULL, &outcome)
                            : orr_fail(ORR_ENOMEM, "no memory to simulate");
    if (status == ORR_OK && command->trace)
        status = orr_trace_write(&trace, command->trace);
    if (status == ORR_OK)
        status = report(&command->scenario, &outcome);
    free(outcome.makespans);
    return status;
}

int main(int argc, char **argv)
{
    struct command command = {.request.runs = 3, .policy = "auto", .graph = ORR_MAIN_GRAPH};
    parse(argc, argv, &command);
    const orr_status status = prepare(&command);
    if (status != ORR_OK)
        leave(status);
    /* Idle workers only slow the simulation down. */
    if (!command.scenario.uses_cores)
        command.request.platform.cores = 1;
    world_run(&command.request, (struct visitor){simulate, &command, leave});
}
