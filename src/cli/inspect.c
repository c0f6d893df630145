/* orrery inspect: what a file holds, as the library reads it, and what its factorization would
 * take. */
#include "cli/commands.h"
#include "cli/draw.h"
#include "cli/forecast.h"
#include "cli/json.h"
#include "cli/report.h"
#include "lab/cause.h"
#include "lab/progress.h"

#include <math.h>
#include <stdio.h>

/* What was not reached is -1, NaN or NULL. */
struct inspection {
    const char *name;
    int64_t rows, columns, nnz;
    const char *field, *symmetry;
    double sum[2], read_ms;
    struct forecast forecast;
    const char *why_no_forecast;
};

/* Over both triangles; part 0 is the real and 1 the imaginary. */
static double sum_of(const struct matrix *a, int part)
{
    const int width = a->is_complex ? 2 : 1;
    const bool mirror_cancels =
        a->symmetry == ORR_SYMMETRY_SKEW || (a->symmetry == ORR_SYMMETRY_HERMITIAN && part == 1);
    long double sum = 0;
    for (int64_t e = 0; part < width && e < a->entries; e++) {
        const int times = !matrix_mirrors(a, e) ? 1 : mirror_cancels ? 0 : 2;
        sum += (long double)a->values[e * width + part] * times;
    }
    return (double)sum;
}

static orr_status read_matrix(struct inspection *inspection, struct matrix *a)
{
    progress_step("reading", 1, 1);
    const double start = now_ms();
    const orr_status status = matrix_load(inspection->name, a);
    if (status != ORR_OK)
        return status;
    inspection->read_ms = now_ms() - start;
    inspection->rows = a->rows;
    inspection->columns = a->columns;
    inspection->nnz = matrix_nnz(a);
    inspection->field = a->is_complex ? "complex" : "real";
    inspection->symmetry = orr_symmetry_name(a->symmetry);
    inspection->sum[0] = sum_of(a, 0);
    inspection->sum[1] = sum_of(a, 1);
    return ORR_OK;
}

/* Values that no factorization would take are a finding about the file, and no failure. */
static orr_status predict(const struct arguments *arguments, orr_context **context,
                          struct matrix *a, struct inspection *inspection, orr_solver **solver)
{
    if (arguments->no_analysis || a->rows != a->columns) {
        inspection->why_no_forecast =
            arguments->no_analysis ? "--no-analysis was given" : "the matrix is not square";
        return ORR_OK;
    }
    progress_step("analysing", 1, 1);
    const struct recipe recipe = {.kind = matrix_kind(a, arguments->kind),
                                  .single = arguments->single};
    struct forecast forecast;
    orr_status status = matrix_fit_to_kind(a, recipe.kind);
    if (status == ORR_OK && !*context)
        status = forecast_context(&arguments->settings, arguments->gpus, context);
    if (status == ORR_OK)
        status = forecast_for(*context, arguments->settings.options, a, recipe, &forecast, solver);
    if (status == ORR_OK)
        inspection->forecast = forecast;
    if (status != ORR_ENOTFINITE && status != ORR_ENOTSYMMETRIC)
        return status;
    keep_cause();
    inspection->why_no_forecast = take_cause();
    return ORR_OK;
}

static orr_status draw(const struct arguments *arguments, const struct inspection *inspection,
                       const struct matrix *a, const orr_solver *solver)
{
    if (arguments->tree && !solver)
        return fail(ORR_EINVAL, "there is no tree to draw: %s", inspection->why_no_forecast);
    progress_step("drawing", 1, 1);
    const orr_status status =
        arguments->pattern ? draw_pattern(arguments->pattern, inspection->name, a, solver) : ORR_OK;
    return status == ORR_OK && arguments->tree
               ? draw_tree(arguments->tree, inspection->name, a->rows, solver)
               : status;
}

static void json_memory(const struct forecast *forecast)
{
    const struct orr_footprint *memory = &forecast->memory;
    json_count("gpus", forecast->gpus);
    json_count("host_bytes", forecast->gpus >= 0 ? (int64_t)memory->host : -1);
    json_count("device_bytes", forecast->gpus > 0 ? (int64_t)memory->whole : -1);
    if (forecast->gpus < 0) {
        json_null("rehearsed");
        json_null("paged");
        json_null("gpu_peak_bytes");
        return;
    }
    json_bool("rehearsed", forecast->rehearsed);
    json_bool("paged", memory->paged);
    json_open("gpu_peak_bytes", '[');
    for (int i = 0; i < forecast->gpus; i++)
        json_count(NULL, (int64_t)memory->gpus[i]);
    json_close(']');
}

static void print_json(const struct inspection *inspection, orr_status status, const char *cause)
{
    const struct forecast *forecast = &inspection->forecast;
    json_open_outcome(inspection->name, status, cause);
    json_count("rows", inspection->rows);
    json_count("columns", inspection->columns);
    json_count("nnz", inspection->nnz);
    json_text("field", inspection->field);
    json_text("symmetry", inspection->symmetry);
    if (inspection->field) {
        json_open("sum", '[');
        json_number(NULL, inspection->sum[0]);
        json_number(NULL, inspection->sum[1]);
        json_close(']');
    } else {
        json_null("sum");
    }
    json_number("read_ms", inspection->read_ms);
    json_text("no_prediction", status == ORR_OK ? inspection->why_no_forecast : NULL);
    json_text("kind", forecast->kind < 0 ? NULL : orr_kind_name((orr_kind)forecast->kind));
    json_count("factor_nnz", forecast->factor_nnz);
    json_count("flops", forecast->flops);
    json_count("fronts", forecast->fronts);
    json_count("factor_bytes", forecast->factor_bytes);
    json_memory(forecast);
    json_number("analysis_ms", forecast->analysis_ms);
    json_close('}');
}

static void print_contents(const struct inspection *inspection)
{
    printf("%s\n", inspection->name);
    printf("  size       %s by %s\n", with_commas(inspection->rows).text,
           with_commas(inspection->columns).text);
    printf("  nonzeros   %s\n", with_commas(inspection->nnz).text);
    printf("  form       %s %s\n", inspection->field, inspection->symmetry);
    printf("  sum        %.15g", inspection->sum[0]);
    if (inspection->field[0] == 'c')
        printf("%+.15gi", inspection->sum[1]);
    putchar('\n');
    fflush(stdout);
}

static void print_memory(const struct orr_footprint *memory, int64_t gpus)
{
    printf("  memory     %s on the host", with_prefix((double)memory->host, "B").text);
    if (gpus == 1)
        printf(", and %s on a GPU", with_prefix((double)memory->gpus[0], "B").text);
    puts(memory->paged ? ", paged" : "");
    if (gpus < 2)
        return;
    printf("  GPUs       ");
    for (int i = 0; i < gpus; i++)
        printf("%s%s", i > 0 ? ", " : "", with_prefix((double)memory->gpus[i], "B").text);
    if (!memory->paged)
        printf("; at most %s on any", with_prefix((double)memory->whole, "B").text);
    putchar('\n');
}

static void print_forecast(const struct inspection *inspection)
{
    const struct forecast *forecast = &inspection->forecast;
    if (inspection->why_no_forecast) {
        printf("  factor     not predicted: %s\n", inspection->why_no_forecast);
        return;
    }
    printf("  factor     %s nonzeros in %s, as kind %s\n", with_commas(forecast->factor_nnz).text,
           with_prefix((double)forecast->factor_bytes, "B").text,
           orr_kind_name((orr_kind)forecast->kind));
    printf("  work       %s\n", with_prefix((double)forecast->flops, "flop").text);
    print_memory(&forecast->memory, forecast->gpus);
    printf("  basis      %s\n",
           forecast->rehearsed ? "a solve on this host's cores" : "the analysis alone");
}

static orr_status inspect(const struct arguments *arguments, const char *name,
                          orr_context **context)
{
    struct inspection inspection = {.name = name,
                                    .rows = -1,
                                    .columns = -1,
                                    .nnz = -1,
                                    .read_ms = NAN,
                                    .forecast = {-1, -1, -1, -1, -1, -1, .analysis_ms = NAN}};
    struct matrix a;
    orr_solver *solver = NULL;
    progress_begin(name);
    orr_status status = read_matrix(&inspection, &a);
    /* An analysis may take long, and these are worth having before then. */
    if (status == ORR_OK && !arguments->json) {
        progress_end();
        print_contents(&inspection);
        progress_begin(name);
    }
    if (status == ORR_OK)
        status = predict(arguments, context, &a, &inspection, &solver);
    if (status == ORR_OK)
        status = draw(arguments, &inspection, &a, solver);
    progress_end();
    const char *cause = complain(name, status);
    if (arguments->json)
        print_json(&inspection, status, cause);
    else if (status == ORR_OK)
        print_forecast(&inspection);
    orr_solver_destroy(solver);
    matrix_free(&a);
    return status;
}

int command_inspect(const struct arguments *arguments)
{
    if ((arguments->pattern || arguments->tree) && arguments->noperands > 1) {
        set_cause("a picture shows one matrix, but there are %d", arguments->noperands);
        complain("inspect", ORR_EINVAL);
        return exit_status_of(ORR_EINVAL);
    }
    orr_context *context = NULL;
    int worst = 0;
    for (int i = 0; i < arguments->noperands; i++) {
        const int exit_status =
            exit_status_of(inspect(arguments, arguments->operands[i], &context));
        worst = exit_status > worst ? exit_status : worst;
    }
    orr_context_destroy(context);
    return worst;
}
