#include "sequence/nodes/batch_norm.h"

#include "base/status.h"
#include "sequence/kind.h"
#include "sequence/nodes/pointwise.h"

#include <math.h>

/* The operands after x. A layer's scale and bias come without the first two. */
enum {
    MEAN,
    VARIANCE,
    WEIGHT,
    BIAS,
    ARRAYS,
};

static heddle_status check(const heddle_node *node) {
    return node->epsilon >= 0 ? HEDDLE_OK : HD_FAIL(HEDDLE_INVALID, "epsilon must not be negative");
}

static heddle_status shape(hd_value *value) {
    HD_TRY(hd_check_range("the source's rank", value->tensor.rank, 2, HEDDLE_MAX_AXES));
    for (int i = 0; i < ARRAYS; i++) {
        const hd_value *array = value->operands[1 + i];
        if (!array)
            continue;
        HD_TRY(hd_check_equal("the rank of an array by channel", array->tensor.rank, 1));
        HD_TRY(hd_check_equal("the source's channel count", value->tensor.sizes[1],
                              array->tensor.sizes[0]));
    }
    return HEDDLE_OK;
}

/* Each array has its own stride, and may be NULL. */
static hd_affine affine_of(const float *const *arrays, const hd_tensor *tensors, float epsilon,
                           int64_t channel) {
    double numbers[] = {[MEAN] = 0, [VARIANCE] = 1, [WEIGHT] = 1, [BIAS] = 0};
    for (int i = 0; i < ARRAYS; i++)
        numbers[i] = arrays[i] ? arrays[i][channel * tensors[i].strides[0]] : numbers[i];
    const double scale =
        numbers[WEIGHT] / sqrt(numbers[VARIANCE] + (arrays[VARIANCE] ? epsilon : 0));
    return (hd_affine){scale, arrays[MEAN] ? numbers[BIAS] - numbers[MEAN] * scale : numbers[BIAS]};
}

static void list_arrays(const hd_value *value, hd_tensor *tensors) {
    for (int i = 0; i < ARRAYS; i++)
        tensors[i] = value->operands[1 + i] ? value->operands[1 + i]->tensor : (hd_tensor){0};
}

hd_affine hd_batch_norm_affine(const hd_value *value, int64_t channel) {
    hd_tensor tensors[ARRAYS];
    const float *arrays[ARRAYS];
    list_arrays(value, tensors);
    for (int i = 0; i < ARRAYS; i++)
        arrays[i] = tensors[i].storage ? hd_constant_data(&tensors[i]) : NULL;
    return affine_of(arrays, tensors, value->node.epsilon, channel);
}

/* ---- Steps ---- */

/* The result has the scales, and then the shifts. */
static void find_factors(const hd_step_job *job) {
    const int64_t channels = job->step->result.sizes[1];
    const float *arrays[ARRAYS];
    for (int i = 0; i < ARRAYS; i++)
        arrays[i] = job->operands[i];
    float *factors = job->result;
    for (int64_t c = 0; c < channels; c++) {
        const hd_affine affine =
            affine_of(arrays, job->step->operands, *(const float *)job->settings, c);
        factors[c] = (float)affine.scale;
        factors[channels + c] = (float)affine.shift;
    }
}

/* Now if the arrays are constant, and otherwise in each run. */
static heddle_status place_factors(hd_schedule *schedule, const hd_value *value,
                                   hd_tensor *factors) {
    hd_step step = {"batch-norm-factors", find_factors, .result = *factors};
    hd_step_job job = {&step, .settings = &value->node.epsilon};
    list_arrays(value, step.operands);
    bool constant = true;
    for (int i = 0; i < ARRAYS; i++) {
        const hd_value *array = value->operands[1 + i];
        constant &= !array || hd_is_constant(array);
        job.operands[i] = array && constant ? hd_constant_data(&array->tensor) : NULL;
    }
    if (constant) {
        HD_TRY(hd_place_constant(schedule->region, factors, (void *)&job.result));
        find_factors(&job);
        return HEDDLE_OK;
    }
    HD_TRY(hd_place_tensor(schedule, &step.result, hd_plain_order()));
    *factors = step.result;
    return hd_add_step(schedule, &step, &value->node.epsilon, sizeof(float));
}

static heddle_status schedule(hd_schedule *schedule, hd_value *value) {
    hd_tensor factors = {HEDDLE_FLOAT32, value->tensor.rank, .sizes = {2, value->tensor.sizes[1]}};
    for (int axis = 2; axis < factors.rank; axis++)
        factors.sizes[axis] = 1;
    HD_TRY(place_factors(schedule, value, &factors));
    hd_value scale = {.tensor = hd_narrowed(&factors, 0, 0, 1)};
    hd_value shift = {.tensor = hd_narrowed(&factors, 0, 1, 1)};

    hd_program program = {{{.kind = HEDDLE_NODE_BATCH_NORM, .operand = 1}}, 1};
    for (int64_t i = 0; i < value->tail.post_op_count; i++)
        program.instructions[program.count++] =
            (hd_instruction){.kind = HEDDLE_NODE_ACTIVATION, .activation = value->tail.post_ops[i]};
    return hd_schedule_program(schedule, value, &program,
                               (hd_value *[]){value->operands[0], &scale, &shift}, 3);
}

const hd_kind hd_batch_norm_kind = {{{"x", HD_FLOATS, false},
                                     {"mean", HD_FLOATS, false},
                                     {"variance", HD_FLOATS, false},
                                     {"weight", HD_FLOATS, true},
                                     {"bias", HD_FLOATS, true}},
                                    .tail = HD_ACTIVATIONS,
                                    .check = check,
                                    .shape = shape,
                                    .schedule = schedule};
