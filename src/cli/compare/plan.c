#include "cli/compare/plan.h"

#include "cli/output.h"
#include "lab/cause.h"
#include "lab/workload.h"
#include "runtime/policies/table.h"
#include "simulate/platform.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

__attribute__((format(printf, 2, 3))) static orr_status append(struct list *list,
                                                               const char *format, ...)
{
    char **items = (char **)realloc((void *)list->items, (list->count + 1) * sizeof *items);
    if (!items)
        return fail(ORR_ENOMEM, "no memory for the arguments");
    list->items = items;
    va_list values;
    va_start(values, format);
    const int length = vasprintf(&items[list->count], format, values);
    va_end(values);
    list->count += length >= 0;
    return length >= 0 ? ORR_OK : fail(ORR_ENOMEM, "no memory for the arguments");
}

static void free_list(struct list *list)
{
    for (int i = 0; i < list->count; i++)
        free(list->items[i]);
    free((void *)list->items);
}

/* At its commas. `text` may be NULL. */
static orr_status split(const char *option, const char *text, struct list *list)
{
    for (const char *item = text; item;) {
        const int length = (int)strcspn(item, ",");
        if (length == 0)
            return fail(ORR_EINVAL, "%s is \"%s\", which has an empty item", option, text);
        const orr_status status = append(list, "%.*s", length, item);
        if (status != ORR_OK)
            return status;
        for (int i = 0; i < list->count - 1; i++)
            if (strcmp(list->items[i], list->items[list->count - 1]) == 0)
                return fail(ORR_EINVAL, "%s has \"%s\" twice", option, list->items[i]);
        item = item[length] ? item + length + 1 : NULL;
    }
    return ORR_OK;
}

struct range {
    double least, most;
    bool whole;
};

/* With a NULL `text`, *value is left alone. */
static orr_status parse_number(const char *option, const char *text, struct range range,
                               double *value)
{
    if (!text)
        return ORR_OK;
    char *end;
    *value = strtod(text, &end);
    if (!*end && *value >= range.least && *value <= range.most &&
        (!range.whole || *value == floor(*value)))
        return ORR_OK;
    return fail(ORR_EINVAL, "%s is \"%s\", not a %snumber from %.10g to %.10g", option, text,
                range.whole ? "whole " : "", range.least, range.most);
}

static orr_status plan_numbers(const struct comparison_options *options, struct plan *plan)
{
    double seed = 1, graph = ORR_MAIN_GRAPH, error;
    orr_status status = parse_number("--seed", options->seed, (struct range){0, 1e9, true}, &seed);
    if (status == ORR_OK)
        status = parse_number("--graph", options->graph, (struct range){0, 1e9, true}, &graph);
    if (status == ORR_OK)
        status = parse_number("--timeout", options->timeout, (struct range){0.01, 1e7, false},
                              &plan->timeout);
    if (status == ORR_OK)
        status = split("--cost-error", options->errors ? options->errors : "0", &plan->errors);
    for (int i = 0; status == ORR_OK && i < plan->errors.count; i++)
        status = parse_number("--cost-error", plan->errors.items[i], (struct range){0, 3, false},
                              &error);
    if (status != ORR_OK)
        return status;
    plan->seed = (int64_t)seed;
    plan->graph = (int64_t)graph;
    return plan->arguments->repeat > MOST_ROUNDS
               ? fail(ORR_EINVAL, "--repeat is at most %d here", MOST_ROUNDS)
               : ORR_OK;
}

/* A plug-in is loaded only in the processes that run it. */
static orr_status plan_policies(const struct arguments *arguments, struct list *policies)
{
    if (arguments->policy && arguments->comparison.policies)
        return fail(ORR_EINVAL, "give --policy or --policies, not both");
    orr_status status = arguments->policy
                            ? append(policies, "%s", arguments->policy)
                            : split("--policies", arguments->comparison.policies, policies);
    const struct orr_policy *unused;
    for (int i = 0; status == ORR_OK && i < policies->count; i++)
        if (!strchr(policies->items[i], '/'))
            status = orr_policy_find(policies->items[i], &unused);
    for (int i = 0; status == ORR_OK && i < policies->count; i++)
        if (!orr_policy_is_named(policies->items[i]))
            status = fail(ORR_EINVAL, "auto has a cut of its own, and cannot be compared: name a "
                                      "policy, such as " ORR_DEFAULT_POLICY);
    if (policies->count == 0)
        for (int i = 0; status == ORR_OK && orr_policy_name(i); i++)
            status = append(policies, "%s", orr_policy_name(i));
    return status;
}

static orr_status check_choice(const struct comparison_options *options, const char *option,
                               const char *text, const char *one, const char *other)
{
    if (text && !options->platforms)
        return fail(ORR_EINVAL, "%s needs --simulate", option);
    if (text && strcmp(text, one) != 0 && strcmp(text, other) != 0)
        return fail(ORR_EINVAL, "%s is \"%s\", not %s or %s", option, text, one, other);
    return ORR_OK;
}

static orr_status plan_platforms(const struct comparison_options *options, struct list *platforms)
{
    struct platform unused;
    char path[PATH_MAX];
    orr_status status = check_choice(options, "--costs", options->costs, "recorded", "model");
    if (status == ORR_OK)
        status = check_choice(options, "--links", options->links, "assumed", "known");
    if (status == ORR_OK)
        status = split("--simulate", options->platforms, platforms);
    for (int i = 0; status == ORR_OK && i < platforms->count; i++)
        status = platform_load(platforms->items[i], &unused);
    return status == ORR_OK && platforms->count > 0 ? simulator_find(path) : status;
}

bool is_recording(const char *subject)
{
    struct stat file;
    gzFile stream =
        stat(subject, &file) == 0 && S_ISREG(file.st_mode) ? gzopen(subject, "rbe") : NULL;
    if (!stream)
        return false;
    int first;
    while ((first = gzgetc(stream)) > 0 && strchr(" \t\r\n", first))
        continue;
    gzclose(stream);
    return first == '{';
}

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static orr_status check_subject(const char *subject, const struct plan *plan)
{
    struct stat file;
    struct workload unused;
    if (strcmp(subject, "-") == 0 ||
        (stat(subject, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode))))
        return fail(ORR_EINVAL, "%s can be read only once, and each repetition reads it", subject);
    if (is_recording(subject))
        return ORR_OK;
    if (plan->graph != ORR_MAIN_GRAPH)
        return fail(ORR_EINVAL, "--graph is for recordings, and %s is none", subject);
    const orr_status status = workload_find(subject, &plan->arguments->settings, &unused);
    return status == ORR_OK ? ORR_OK : fail(status, "%s: %s", subject, take_cause());
}

static orr_status plan_subjects(const struct arguments *arguments, struct plan *plan)
{
    struct list sizes = {0};
    orr_status status = split("--sizes", arguments->comparison.sizes, &sizes);
    for (int i = 0; status == ORR_OK && i < arguments->noperands; i++) {
        if (sizes.count == 0)
            status = append(&plan->subjects, "%s", arguments->operands[i]);
        for (int j = 0; status == ORR_OK && j < sizes.count; j++)
            status = append(&plan->subjects, "%s:%s", arguments->operands[i], sizes.items[j]);
    }
    free_list(&sizes);
    for (int i = 0; status == ORR_OK && i < plan->subjects.count; i++)
        status = check_subject(plan->subjects.items[i], plan);
    return status;
}

static orr_status check_report(const char *path, const struct plan *plan)
{
    const struct list *inputs[] = {&plan->subjects, &plan->platforms, &plan->policies, NULL};
    for (const struct list **list = inputs; *list; list++)
        for (int i = 0; i < (*list)->count; i++)
            if (same_file(path, (*list)->items[i]))
                return fail(ORR_EINVAL, "--report would replace the input %s", path);
    return output_check(path);
}

orr_status plan_create(const struct arguments *arguments, struct plan *plan)
{
    const struct comparison_options *options = &arguments->comparison;
    *plan = (struct plan){.arguments = arguments,
                          .first_mode = arguments->settings.no_replay ? EAGER : HOT};
    if (arguments->json && options->csv)
        return fail(ORR_EINVAL, "give --json or --csv, not both");
    orr_status status = plan_numbers(options, plan);
    if (status == ORR_OK)
        status = plan_policies(arguments, &plan->policies);
    if (status == ORR_OK)
        status = plan_subjects(arguments, plan);
    if (status == ORR_OK)
        status = plan_platforms(options, &plan->platforms);
    return status == ORR_OK && options->report ? check_report(options->report, plan) : status;
}

void plan_free(struct plan *plan)
{
    free_list(&plan->subjects);
    free_list(&plan->policies);
    free_list(&plan->platforms);
    free_list(&plan->errors);
}
