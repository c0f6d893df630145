/* From a convolution's node to its steps. The batch is cut first. Where that would leave cores
 * idle, each image is cut too, into bands along its outermost spatial axis. */
#include "codelets/convolution.h"

#include "codelets/weave.h"
#include "graph/cost.h"

#include <string.h>

/* Bands are added until the cores idle for at most this part of the time. */
enum { IDLE_PART = 8 };

/* Cores differ in speed, and one may be given two bands. So each has two shorter ones, if its share
 * is so long that their tasks cost nothing. */
static const double LONG_SECONDS = 4e-3;

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    return value < least ? least : value > most ? most : value;
}

/* The one of x and y whose bands do not overlap. */
static int banded_operand(const struct orr_convolution_problem *problem)
{
    return problem->pass == ORR_CONVOLUTION_BACKWARD_DATA ? ORR_X : ORR_Y;
}

static int band_axis(const struct orr_convolution_problem *problem)
{
    int axis = 2;
    while (axis < ORR_TENSOR_AXES - 1 && problem->tensors[banded_operand(problem)].shape[axis] == 1)
        axis++;
    return axis;
}

/* Whether the positions along an axis of an image, or its images, are ranges of memory apart. */
static bool lie_apart(struct orr_tensor tensor, int axis)
{
    tensor.shape[0] = tensor.shape[axis] = 1;
    return tensor.strides[axis] >= orr_tensor_reach(&tensor);
}

static bool has_packed_channels(struct orr_tensor tensor)
{
    const bool apart = tensor.shape[1] == 1 || lie_apart(tensor, 1);
    tensor.shape[0] = tensor.shape[1] = 1;
    return apart && orr_tensor_is_packed(&tensor, false);
}

struct orr_convolution_cut orr_cut_convolution(const struct orr_lowering *lowering,
                                               const struct orr_work *node, bool banded)
{
    const struct orr_convolution_problem *problem =
        &((const struct orr_convolution_params *)node->params)->problem;
    const int64_t *shape = problem->tensors[banded_operand(problem)].shape, batch = shape[0];
    const struct orr_cost cost = orr_convolution_cost(node);
    const int64_t cores = orr_slices(lowering, cost, ORR_MOST_STRANDS);
    int bands = 1;
    if (banded && orr_convolution_has_terms(problem) &&
        orr_lowering_machine(lowering)->workers[ORR_CUDA] == 0)
        while (bands < shape[band_axis(problem)] &&
               (cores - batch * bands % cores) % cores * IDLE_PART > batch * bands)
            bands++;
    const double seconds = orr_cost_seconds(orr_lowering_machine(lowering), cost, ORR_CPU);
    if (bands > 1 && seconds > LONG_SECONDS * (double)cores && 2 * bands <= ORR_MOST_STRANDS &&
        2 * (int64_t)bands <= shape[band_axis(problem)])
        bands *= 2;
    return (struct orr_convolution_cut){bands > 1 ? (int)batch : orr_slices(lowering, cost, batch),
                                        bands};
}

static void narrow(struct orr_convolution_step *step, int operand, int axis, int64_t first,
                   int64_t end)
{
    struct orr_tensor *tensor = &step->params.problem.tensors[operand];
    tensor->shape[axis] = end - first;
    step->spans[operand] =
        orr_subspan(step->spans[operand], first * tensor->strides[axis], orr_tensor_reach(tensor),
                    orr_type_size(step->params.problem.type));
}

struct orr_convolution_step orr_convolution_slice(const struct orr_work *node, int slices,
                                                  int index)
{
    struct orr_convolution_step step = {
        .op = node->op, .params = *(const struct orr_convolution_params *)node->params};
    memcpy(step.spans, node->spans, sizeof step.spans);
    const int64_t batch = step.params.problem.tensors[ORR_X].shape[0];
    const int64_t first = orr_slice_start(batch, slices, index, 1);
    const int64_t end = orr_slice_start(batch, slices, index + 1, 1);
    narrow(&step, ORR_X, 0, first, end);
    narrow(&step, ORR_Y, 0, first, end);
    return step;
}

/* The other operand keeps what the band touches, and the padding, perhaps now negative, keeps the
 * two in line. */
static struct orr_convolution_step band_at(struct orr_convolution_step step, int64_t first,
                                           int64_t end)
{
    struct orr_convolution_problem *p = &step.params.problem;
    const int axis = band_axis(p), banded = banded_operand(p), other = ORR_X + ORR_Y - banded;
    const int64_t stride = p->stride[axis - 2], padding = p->padding[axis - 2];
    const int64_t reach = (p->tensors[ORR_W].shape[axis] - 1) * p->dilation[axis - 2];
    const int64_t extent = p->tensors[other].shape[axis];
    const bool of_y = banded == ORR_Y;
    const int64_t low = of_y ? first * stride - padding : (first + padding - reach) / stride;
    const int64_t high = of_y ? (end - 1) * stride - padding + reach : (end - 1 + padding) / stride;
    const int64_t from = clamp(low, 0, extent - 1);
    narrow(&step, banded, axis, first, end);
    narrow(&step, other, axis, from, clamp(high + 1, from + 1, extent));
    p->padding[axis - 2] += of_y ? from - first * stride : first - from * stride;
    return step;
}

struct orr_convolution_step orr_convolution_band(struct orr_convolution_step step, int bands,
                                                 int index)
{
    const struct orr_convolution_problem *p = &step.params.problem;
    const int64_t extent = p->tensors[banded_operand(p)].shape[band_axis(p)];
    return bands == 1 ? step
                      : band_at(step, orr_slice_start(extent, bands, index, 1),
                                orr_slice_start(extent, bands, index + 1, 1));
}

void orr_convolution_emit(struct orr_lowering *lowering, const struct orr_convolution_step *step)
{
    orr_emit(lowering, &(struct orr_work){step->op, &step->params, sizeof step->params, step->spans,
                                          ORR_CONVOLUTION_OPERANDS, 0});
}

static void emit_strand(struct orr_lowering *lowering, const void *image, int64_t first,
                        int64_t end, struct orr_span strand)
{
    struct orr_convolution_step step =
        band_at(*(const struct orr_convolution_step *)image, first, end);
    const int output = banded_operand(&step.params.problem);
    struct orr_tensor *tensor = &step.params.problem.tensors[output];
    *tensor = orr_tensor_packed(tensor, false);
    step.spans[output] = strand;
    orr_convolution_emit(lowering, &step);
}

static void weave_channels(struct orr_lowering *lowering, const struct orr_convolution_step *image,
                           int bands)
{
    const struct orr_convolution_problem *problem = &image->params.problem;
    const int output = banded_operand(problem), axis = band_axis(problem);
    const struct orr_tensor *tensor = &problem->tensors[output];
    const size_t size = orr_type_size(problem->type);
    const struct orr_weave weave = {.lines = tensor->shape[1],
                                    .length = tensor->shape[axis],
                                    .pitch = (size_t)tensor->strides[1] * size,
                                    .size = (size_t)orr_tensor_count(tensor, axis + 1) * size,
                                    .unit = 1,
                                    .strands = bands};
    orr_emit_woven(lowering, &weave, image->spans[output], emit_strand, image);
}

orr_status orr_convolution_expand(struct orr_lowering *lowering, const struct orr_work *node)
{
    const struct orr_convolution_problem *problem =
        &((const struct orr_convolution_params *)node->params)->problem;
    const struct orr_tensor output = problem->tensors[banded_operand(problem)];
    const bool woven = !lie_apart(output, band_axis(problem));
    struct orr_convolution_cut cut = {1, 1};
    if (output.shape[0] == 1 || lie_apart(output, 0))
        cut = orr_cut_convolution(lowering, node, !woven || has_packed_channels(output));
    for (int i = 0; i < cut.slices; i++) {
        const struct orr_convolution_step slice = orr_convolution_slice(node, cut.slices, i);
        if (woven && cut.bands > 1) {
            weave_channels(lowering, &slice, cut.bands);
            continue;
        }
        for (int j = 0; j < cut.bands; j++) {
            const struct orr_convolution_step step = orr_convolution_band(slice, cut.bands, j);
            orr_convolution_emit(lowering, &step);
        }
    }
    return ORR_OK;
}
