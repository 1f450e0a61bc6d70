#include "sequence/convs/layer.h"

#include "sequence/convs/chain.h"
#include "sequence/convs/survey.h"
#include "sequence/graph.h"

/* ---- One plan ---- */

heddle_status hd_replan(heddle_conv_plan **plan, hd_conv_narrowing narrowing) {
    heddle_conv_plan *wider = *plan;
    const heddle_status status = hd_conv_narrow(&wider->request, narrowing, plan);
    heddle_conv_plan_free(wider);
    return status;
}

heddle_status hd_replan_for_form(heddle_conv_plan **plan, hd_form form) {
    hd_conv_narrowing narrowing = (*plan)->request.narrowing;
    narrowing.forms = hd_just(form);
    return hd_replan(plan, narrowing);
}

heddle_status hd_replan_for_weights(heddle_conv_plan **plan, hd_conv_layer *layer) {
    if (!(*plan)->needs_twin || !layer->weights)
        return HEDDLE_OK;
    if (!layer->judged)
        layer->exactness =
            hd_judge_weights(&(*plan)->conv, layer->weights, layer->value->tail.scale);
    layer->judged = true;
    const hd_conv_narrowing narrowing = {.exactness = layer->exactness};
    return layer->exactness == HD_ORDINARY_VALUES ? HEDDLE_OK : hd_replan(plan, narrowing);
}

static heddle_status replan_for_pitches(heddle_conv_plan **plan, hd_conv_pitches pitches) {
    if (!pitches.source && !pitches.destination)
        return HEDDLE_OK;
    heddle_conv_plan *dense = *plan;
    const heddle_status status = hd_conv_plan_pitched(dense, pitches, plan);
    heddle_conv_plan_free(dense);
    return status;
}

static heddle_status plan_layer(hd_conv_layer *layer, const heddle_conv_problem *problem,
                                hd_conv_pitches pitches, const heddle_plan_options *options,
                                heddle_conv_plan **plan) {
    HD_TRY(heddle_conv_plan_create(problem, options, plan));
    HD_TRY(hd_replan_for_weights(plan, layer));
    HD_TRY(replan_for_pitches(plan, pitches));
    /* Weights that come with a run may be a mask, and the run must not fail on that. */
    if (!layer->weights && hd_conv_judges_values(*plan) && !hd_conv_twin(*plan))
        return hd_replan(plan, (hd_conv_narrowing){.exactness = HD_WHOLE_WEIGHTS});
    if (layer->allowed && !(layer->allowed & hd_just(hd_form_of((*plan)->chosen.packing))))
        return hd_replan_for_form(plan, layer->smallest);
    return HEDDLE_OK;
}

heddle_status hd_plan_conv(hd_conv_layer *layer, const heddle_conv_problem *problem,
                           hd_conv_pitches pitches, const heddle_plan_options *options,
                           hd_packed_conv *conv) {
    conv->next = layer->convs;
    layer->convs = conv;
    heddle_plan_options of_layer = *options;
    of_layer.algorithm = layer->algorithm;
    of_layer.arithmetic = layer->arithmetic;
    const heddle_status status = plan_layer(layer, problem, pitches, &of_layer, &conv->plan);
    if (status != HEDDLE_UNSUPPORTED || !layer->algorithm)
        return status;
    of_layer.algorithm = NULL; /* It cannot take this size, or these pitches. */
    return plan_layer(layer, problem, pitches, &of_layer, &conv->plan);
}

void hd_run_conv(const hd_conv_layer *layer, const hd_packed_conv *conv,
                 const hd_conv_tensors *tensors, const heddle_context *context) {
    const hd_tail *tail = &layer->value->tail;
    heddle_conv_tensors args = HEDDLE_CONV_TENSORS_INIT;
    args.x = args.dy = tensors->source;
    args.weight = tensors->weights;
    args.packed = conv->weights ? conv->weights->packed : NULL;
    args.bias = tensors->bias ? tensors->bias : tail->bias;
    args.slopes = tail->slopes;
    args.addend = tensors->addend;
    args.y = args.dx = tensors->result;
    hd_conv_run_trusted(conv->plan, &args, context);
}

/* ---- All layers ---- */

heddle_status hd_plan_layers(hd_schedule *schedule, const heddle_plan_options *options) {
    HD_TRY(hd_survey_layers(schedule->layers, schedule->target));
    for (hd_conv_layer *layer = schedule->layers; layer; layer = layer->next) {
        heddle_status status = HEDDLE_OK;
        if (!layer->chain)
            status = hd_plan_conv(layer, &layer->problem, layer->pitches, options, &layer->whole);
        else if (!layer->convs)
            status = hd_plan_chain(schedule, layer->chain, options);
        HD_TRY(hd_about(layer->value, status));
    }
    return HEDDLE_OK;
}

void hd_size_conv_steps(const hd_schedule *schedule) {
    for (const hd_conv_layer *layer = schedule->layers; layer; layer = layer->next) {
        hd_step *step = layer->value->step;
        if (layer->chain)
            step->worker_bytes = hd_size_chain_scratch(layer->chain);
        else
            step->description.algorithm = heddle_conv_plan_algorithm(layer->whole.plan);
    }
}

void hd_free_layers(const hd_schedule *schedule) {
    for (const hd_conv_layer *layer = schedule->layers; layer; layer = layer->next) {
        for (hd_packed_conv *conv = layer->convs; conv; conv = conv->next) {
            heddle_conv_plan_free(conv->plan);
            if (conv->weights)
                conv->weights->readers--;
        }
    }
}
