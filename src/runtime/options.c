#include "runtime/options.h"

#include "runtime/alloc.h"
#include "runtime/status.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

enum syntax {
    CHOICE,   /* one of `choices`, stored as its position */
    COUNT,    /* an integer from `least` up, or "auto" where that is the default */
    BYTES,    /* likewise, with an optional K, M, G or T */
    LARGE,    /* likewise, with no suffix, and from 2^31 on too */
    FRACTION, /* a double above 0 and at most 1, or likewise "auto" */
    PATH,
    LIST, /* distinct numbers with commas between them, or "auto" */
};

struct parameter {
    const char *name;
    size_t offset;
    enum syntax syntax;
    const char *choices;
    int64_t least;
    const char *initial, *help;
};

#define FIELD(name) #name, offsetof(struct orr_options, name)

static const struct parameter parameters[] = {
    {FIELD(device), CHOICE, "auto|cpu|cuda", 0, "auto",
     "The workers that a context uses: auto (all), cpu or cuda."},
    {FIELD(policy), PATH, NULL, 0, "auto",
     "A scheduling policy, or the path of one; auto is STARPU_SCHED if that is set, else dmdas, "
     "with a solver's tasks kept each to one GPU."},
    {FIELD(cpu_workers), COUNT, NULL, 1, "auto",
     "CPU workers in the process; auto is the allowed cores, less those that serve GPUs."},
    {FIELD(cuda_workers), COUNT, NULL, 0, "auto",
     "GPUs that the process drives; auto is all, or under mpirun this rank's share."},
    {FIELD(gpus), LIST, NULL, 0, "auto", "Which GPUs those are, such as 0,2."},
    {FIELD(memory_limit), BYTES, NULL, 1, "auto",
     "The most bytes that a context holds on each GPU, or with none, on the host; auto is what is "
     "free."},
    {FIELD(scratch), PATH, NULL, 0, "",
     "A folder for what does not fit in the host's memory; empty for none."},
    {FIELD(replay), CHOICE, "off|on", 0, "on",
     "Whether hot graphs are cut into segments and replayed: on or off."},
    {FIELD(hot_after), COUNT, NULL, 0, "2", "The runs after which a graph is hot."},
    {FIELD(direct_launch), CHOICE, "off|on", 0, "on",
     "Whether a hot graph that is one placed segment is launched without a task: on or off."},
    {FIELD(time_policy), CHOICE, "off|on", 0, "off",
     "Whether a trace has each task's time in the policy, which slows the tasks: on or off."},
    {FIELD(ordering), CHOICE, "auto|nd|amd|natural|metis", 0, "auto",
     "A solver's fill-reducing ordering: auto, nd (nested dissection), amd, natural or metis."},
    {FIELD(host_nthreads), COUNT, NULL, 1, "auto",
     "Threads for a solver's analysis; auto is the allowed cores."},
    {FIELD(parts), COUNT, NULL, 1, "auto",
     "The least number of parts to cut a solver's tree into, its large fronts tiled."},
    {FIELD(max_lu_nnz), LARGE, NULL, 1, "auto",
     "The most nonzeros that any plan may give a solver's factor; auto is no limit."},
    {FIELD(pivoting), CHOICE, "delayed|bunch_kaufman|static|none", 0, "delayed",
     "How pivots are chosen: delayed (the plan changes as needed), bunch_kaufman, static or none."},
    {FIELD(pivot_threshold), FRACTION, NULL, 0, "0.01",
     "A pivot passes if it keeps the entries of L within the inverse of this."},
    {FIELD(pivot_epsilon), FRACTION, NULL, 0, "auto",
     "Pivots of the scaled matrix up to this size are replaced by it; auto depends on pivoting."},
    {FIELD(matching), CHOICE, "auto|off|on", 0, "auto",
     "Whether a weighted matching brings large entries to the pivots: auto, off or on."},
    {FIELD(scaling), CHOICE, "auto|off|on", 0, "auto",
     "Whether each factorization equilibrates the matrix: auto, off or on."},
    {FIELD(btf), CHOICE, "auto|off|on", 0, "auto",
     "Whether LU uses the block-triangular form: auto (where it pays), off or on."},
    {FIELD(refinement), CHOICE, "auto|none|iterative|fgmres", 0, "auto",
     "How a solution is checked and improved: auto, none, iterative or fgmres."},
    {FIELD(ir_n_steps), COUNT, NULL, 0, "auto",
     "The most steps of refinement in a solve; auto is 10, or 20 of FGMRES."},
    {FIELD(ir_tol), FRACTION, NULL, 0, "auto",
     "The backward error at which refinement stops; auto is 40 times the type's epsilon."},
    {FIELD(precision), CHOICE, "working|mixed", 0, "working",
     "The factor's precision: working, or mixed for single, refined to double."},
};

enum { PARAMETERS = sizeof parameters / sizeof *parameters };

static orr_status parse_choice(const struct parameter *parameter, const char *text, int64_t *value)
{
    const char *choice = parameter->choices;
    for (*value = 0; *choice; ++*value) {
        const size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncmp(text, choice, length) == 0)
            return ORR_OK;
        choice += length + (choice[length] != 0);
    }
    return orr_fail(ORR_EINVAL, "%s is \"%s\", not one of %s", parameter->name, text,
                    parameter->choices);
}

/* The factor of a suffix such as "G", "GB" or "GiB", all binary; 0 if it is none of them. */
static int64_t unit_of(const char *suffix)
{
    static const char units[] = "KkMmGgTt";
    if (!*suffix)
        return 1;
    const char *unit = strchr(units, *suffix);
    const char *rest = suffix + 1;
    if (!unit || (*rest && strcmp(rest, "B") != 0 && strcmp(rest, "iB") != 0))
        return 0;
    return INT64_C(1) << 10 * ((unit - units) / 2 + 1);
}

/* Whatever the program's locale. The C locale is built in, so asking for it does not fail. */
static bool read_real(const char *text, double *value)
{
    const locale_t locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!locale)
        return false;
    char *end;
    *value = strtod_l(text, &end, locale);
    freelocale(locale);
    return end != text && *end == 0;
}

static bool is_auto(const struct parameter *parameter, const char *text)
{
    return strcmp(text, "auto") == 0 && strcmp(parameter->initial, "auto") == 0;
}

static orr_status assign_fraction(const struct parameter *parameter, const char *text, char *field)
{
    double value = ORR_AUTO;
    if (!is_auto(parameter, text) && !(read_real(text, &value) && value > 0 && value <= 1))
        return orr_fail(ORR_EINVAL, "%s is \"%s\", not a number above 0 and at most 1",
                        parameter->name, text);
    memcpy(field, &value, sizeof value);
    return ORR_OK;
}

static orr_status parse_number(const struct parameter *parameter, const char *text, int64_t *value)
{
    if (is_auto(parameter, text)) {
        *value = ORR_AUTO;
        return ORR_OK;
    }
    const bool bytes = parameter->syntax == BYTES;
    char *end;
    errno = 0;
    const int64_t number = strtoll(text, &end, 10);
    const int64_t unit = bytes ? unit_of(end) : *end == 0;
    if (end == text || errno || !unit || __builtin_mul_overflow(number, unit, value) ||
        *value < parameter->least || (parameter->syntax == COUNT && *value > INT32_MAX))
        return orr_fail(ORR_EINVAL, "%s is \"%s\", not a whole number from %d up%s",
                        parameter->name, text, (int)parameter->least,
                        bytes ? " with an optional K, M, G or T" : "");
    return ORR_OK;
}

/* Returns -1 if it is no list. */
static int parse_list(const char *text, int numbers[ORR_WORD_BYTES])
{
    if (strcmp(text, "auto") == 0)
        return 0;
    for (int count = 0;; text++) {
        const size_t digits = strspn(text, "0123456789");
        if (digits == 0 || digits > 4)
            return -1;
        numbers[count] = (int)strtol(text, NULL, 10);
        for (int i = 0; i < count; i++)
            if (numbers[i] == numbers[count])
                return -1;
        count++;
        text += digits;
        if (*text != ',')
            return *text ? -1 : count;
    }
}

int orr_listed_gpus(const struct orr_options *options, int devices[ORR_WORD_BYTES])
{
    return parse_list(options->gpus, devices);
}

static orr_status assign_text(const struct parameter *parameter, const char *text, char *field)
{
    const size_t most = (parameter->syntax == PATH ? ORR_PATH_BYTES : ORR_WORD_BYTES) - 1;
    int numbers[ORR_WORD_BYTES];
    if (strlen(text) > most)
        return orr_fail(ORR_EINVAL, "%s is over %zu characters long", parameter->name, most);
    if (parameter->syntax == LIST && parse_list(text, numbers) < 0)
        return orr_fail(ORR_EINVAL, "%s is \"%s\", not a list of distinct numbers such as 0,2",
                        parameter->name, text);
    memcpy(field, text, strlen(text) + 1);
    return ORR_OK;
}

static orr_status assign(struct orr_options *options, const struct parameter *parameter,
                         const char *text)
{
    char *field = (char *)options + parameter->offset;
    if (parameter->syntax == PATH || parameter->syntax == LIST)
        return assign_text(parameter, text, field);
    if (parameter->syntax == FRACTION)
        return assign_fraction(parameter, text, field);
    int64_t value;
    const orr_status status = parameter->syntax == CHOICE ? parse_choice(parameter, text, &value)
                                                          : parse_number(parameter, text, &value);
    if (status == ORR_OK)
        memcpy(field, &value, sizeof value);
    return status;
}

struct orr_options orr_options_or_defaults(const orr_options *options)
{
    if (options)
        return *options;
    struct orr_options defaults = {0};
    for (int i = 0; i < PARAMETERS; i++)
        (void)assign(&defaults, &parameters[i], parameters[i].initial);
    return defaults;
}

orr_status orr_options_create(orr_options **options)
{
    if (!options)
        return orr_fail(ORR_EINVAL, "options is NULL");
    *options = orr_malloc(1, sizeof **options);
    if (!*options)
        return orr_fail(ORR_ENOMEM, "no memory for options");
    **options = orr_options_or_defaults(NULL);
    return ORR_OK;
}

orr_status orr_options_set(orr_options *options, const char *name, const char *value)
{
    if (!options || !name || !value)
        return orr_fail(ORR_EINVAL, "%s is NULL", !options ? "options" : !name ? "name" : "value");
    for (int i = 0; i < PARAMETERS; i++)
        if (strcmp(name, parameters[i].name) == 0)
            return assign(options, &parameters[i], value);
    return orr_fail(ORR_EINVAL, "there is no parameter \"%s\"", name);
}

void orr_options_destroy(orr_options *options)
{
    free(options);
}

static const struct parameter *parameter_at(int index)
{
    static const struct parameter none = {0};
    return index >= 0 && index < PARAMETERS ? &parameters[index] : &none;
}

const char *orr_parameter_name(int index)
{
    return parameter_at(index)->name;
}

const char *orr_parameter_default(int index)
{
    return parameter_at(index)->initial;
}

const char *orr_parameter_help(int index)
{
    return parameter_at(index)->help;
}
