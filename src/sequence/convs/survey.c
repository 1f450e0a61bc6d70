#include "sequence/convs/survey.h"

#include "sequence/graph.h"
#include "sequence/nodes/conv.h"

/* ---- A layer's forms ---- */

/* The forms that a layer can take at every size are those of a plan for one typical size, which
 * also tells the quicker of two that are equally small. The exception is fused Winograd, which
 * reads untransformed weights only for few tiles. So a named algorithm is asked with a large batch.
 */
enum {
    TYPICAL_SIZE = 14,
    LARGE_BATCH = 64,
};

typedef struct {
    hd_form_set forms;
    hd_form smallest;
    int64_t least_bytes, all_bytes; /* of the smallest form, and of all together */
} survey;

/* No solver tells a large dilation or padding from a small one, nor one stride past the kernel from
 * another. But sizes could pass their limits. */
static void make_typical(heddle_conv_axis *axis) {
    const int64_t dilation = hd_min(axis->dilation, 2);
    *axis = (heddle_conv_axis){TYPICAL_SIZE + (axis->kernel - 1) * dilation,
                               axis->kernel,
                               hd_min(axis->stride, axis->kernel + 1),
                               dilation,
                               hd_clamp(axis->pad_before, -1, 1),
                               hd_clamp(axis->pad_after, -1, 1)};
}

/* HEDDLE_UNSUPPORTED if the algorithm, which may be NULL, cannot run the layer. */
static heddle_status survey_layer(hd_conv_layer *layer, const heddle_cpu *cpu,
                                  const char *algorithm, survey *found) {
    hd_conv_layer typical = *layer;
    typical.rank = layer->rank ? layer->rank : 2;
    typical.problem.batch = algorithm ? LARGE_BATCH : 1;
    typical.problem.post_op_count = 0;
    for (int axis = 0; axis < typical.rank; axis++)
        make_typical(hd_layer_axis(&typical, axis));
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.algorithm = algorithm;
    options.cpu = cpu;
    options.threads = 1;
    options.cold_weights = true;
    options.arithmetic = layer->arithmetic;
    hd_conv_request request;
    memset(&request, 0, sizeof request); /* with its padding, as it is a key */
    HD_TRY(hd_conv_import_problem(&typical.problem, &request.problem));
    HD_TRY(hd_target_from_options(&options, &request.device.target));
    hd_settle_features(&request.device.target, true);
    request.device.target.reproducible = false; /* whatever the process has set */

    heddle_conv_plan *plan = NULL;
    HD_TRY(hd_conv_narrow(&request, (hd_conv_narrowing){0}, &plan));
    HD_TRY(hd_replan_for_weights(&plan, layer));
    *found = (survey){.least_bytes = HD_HUGE};
    for (hd_form form = 0; form < HD_FORMS; form++) {
        if (plan->form_cycles[form] == 0)
            continue;
        const int64_t bytes = hd_form_bytes(&plan->conv, plan->target.simd, form);
        found->forms |= hd_just(form);
        found->all_bytes = hd_plus(found->all_bytes, bytes);
        if (bytes < found->least_bytes ||
            (bytes == found->least_bytes &&
             plan->form_cycles[form] < plan->form_cycles[found->smallest])) {
            found->smallest = form;
            found->least_bytes = bytes;
        }
    }
    heddle_conv_plan_free(plan);
    return HEDDLE_OK;
}

static heddle_status add_least_bytes(hd_conv_layer *layer, const heddle_cpu *cpu, int64_t *bytes) {
    survey found = {0};
    if (layer->weights)
        HD_TRY(survey_layer(layer, cpu, NULL, &found));
    *bytes = hd_plus(*bytes, found.least_bytes);
    return HEDDLE_OK;
}

/* ---- Without inputs ---- */

static heddle_status sum_least_bytes(heddle_sequence *sequence, const heddle_plan_options *options,
                                     hd_region *region, int64_t *bytes) {
    hd_graph graph;
    HD_TRY(hd_make_graph(sequence, NULL, region, &graph));
    for (hd_value *value = graph.values; value < graph.end; value++) {
        if (!hd_is_layer(value) || !value->operands[1]->fixed ||
            value->operands[1]->tensor.dtype != HEDDLE_FLOAT32)
            continue;
        hd_conv_layer layer;
        HD_TRY(hd_about(value, hd_describe_layer(value, &layer)));
        layer.arithmetic = options->arithmetic;
        HD_TRY(hd_about(value, add_least_bytes(&layer, options->cpu, bytes)));
    }
    return HEDDLE_OK;
}

heddle_status heddle_sequence_least_packed_bytes(heddle_sequence *sequence,
                                                 const heddle_plan_options *options,
                                                 size_t *bytes) {
    HD_REQUIRE(sequence);
    HD_REQUIRE(bytes);
    heddle_plan_options imported = HEDDLE_PLAN_OPTIONS_INIT;
    HD_TRY(hd_import_struct("options", &imported, options));
    hd_region region = {0};
    int64_t least = 0;
    const heddle_status status = sum_least_bytes(sequence, &imported, &region, &least);
    hd_region_free(&region);
    HD_TRY(status);
    *bytes = (size_t)least;
    return HEDDLE_OK;
}

/* ---- The layers of a plan ---- */

/* The layer takes the preferred algorithm if that can run it, and if what its smallest form needs
 * beyond the layer's smallest of all can be taken from the `spare` bytes. */
static heddle_status prepare_layer(hd_conv_layer *layer, const hd_target *target, int64_t *spare,
                                   survey *taken) {
    HD_TRY(survey_layer(layer, &target->cpu, NULL, taken));
    if (!*target->algorithm)
        return HEDDLE_OK;
    survey preferred;
    const heddle_status status = survey_layer(layer, &target->cpu, target->algorithm, &preferred);
    const int64_t more =
        status == HEDDLE_OK && layer->weights ? preferred.least_bytes - taken->least_bytes : 0;
    if (status == HEDDLE_OK && more <= *spare) {
        *spare -= more;
        *taken = preferred;
        layer->algorithm = target->algorithm;
    }
    return status == HEDDLE_UNSUPPORTED ? HEDDLE_OK : status;
}

heddle_status hd_survey_layers(hd_conv_layer *layers, const hd_target *target) {
    HD_TRY(hd_check_algorithm(target, hd_conv_solvers(HEDDLE_CONV_FORWARD)));
    const int64_t cap = hd_packed_cap(target);
    int64_t least = 0, all = 0;
    for (hd_conv_layer *layer = layers; layer && cap < HD_HUGE; layer = layer->next)
        HD_TRY(add_least_bytes(layer, &target->cpu, &least));
    if (least > cap)
        return hd_refuse_packed_cap(target, least);

    int64_t spare = cap - least;
    for (hd_conv_layer *layer = layers; layer; layer = layer->next) {
        survey taken = {0};
        if (cap < HD_HUGE || *target->algorithm)
            HD_TRY(prepare_layer(layer, target, &spare, &taken));
        layer->universal = taken.forms;
        layer->smallest = taken.smallest;
        all = hd_plus(all, layer->weights ? taken.all_bytes : 0);
    }
    /* A reproducible plan must not depend on how much of the cap the plans before it have used. */
    for (hd_conv_layer *layer = layers; layer; layer = layer->next)
        if (layer->weights && target->reproducible && cap < HD_HUGE)
            layer->allowed = all > cap ? hd_just(layer->smallest) : layer->universal;
    return HEDDLE_OK;
}
