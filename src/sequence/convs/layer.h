/* The convolutions of a sequence: what each layer is planned under, its plans, and running one. */
#ifndef HD_SEQUENCE_CONVS_LAYER_H
#define HD_SEQUENCE_CONVS_LAYER_H

#include "sequence/convs/packings.h"
#include "sequence/schedule.h"

enum {
    HD_ADDEND = 3 /* among the operands of a layer's step. Its source is the first. */
};

typedef struct hd_packed_conv {
    heddle_conv_plan *plan;
    hd_held_packing *weights;    /* NULL until hd_provide_weights() */
    hd_form form;                /* that it reads of them */
    struct hd_packed_conv *next; /* of the same layer */
} hd_packed_conv;

/* A convolution or a linear layer, within one plan of the sequence. */
typedef struct hd_conv_layer {
    hd_value *value;
    int rank; /* its spatial axes; a linear layer has none, and its rows are the batch */
    heddle_conv_problem problem;
    hd_conv_pitches pitches;
    const float *weights; /* NULL if each run brings them */
    hd_order weight_order;
    struct hd_conv_layer *next; /* the one before it in the sequence */

    struct hd_chain *chain; /* that it is a link of, or NULL */
    hd_packed_conv whole;
    hd_packed_conv *convs; /* `whole`; or in a chain, one for each band */
    const char *algorithm; /* the preferred one if the layer can take it, or else NULL */
    heddle_arithmetic arithmetic;
    bool judged;
    hd_exactness exactness;

    /* Only under a cap on packed weights. */
    hd_form_set universal; /* the forms that run at every size */
    hd_form smallest;      /* of those */
    hd_form_set allowed;   /* if any: it takes the smallest in place of all others */
} hd_conv_layer;

/* One of the layer's spatial axes, from the outermost. */
static inline heddle_conv_axis *hd_layer_axis(hd_conv_layer *layer, int axis) {
    heddle_conv_problem *p = &layer->problem;
    return (heddle_conv_axis *[]){&p->depth, &p->height,
                                  &p->width}[HD_MAX_RANK - layer->rank + axis];
}

/* Gives each layer the plans that it would take if all forms of its weights were at hand. Fails for
 * an unknown algorithm, or a cap that not even the smallest forms fit. */
heddle_status hd_plan_layers(hd_schedule *schedule, const heddle_plan_options *options);

/* Adds one such plan to a layer. `conv` is all zeros so far. */
heddle_status hd_plan_conv(hd_conv_layer *layer, const heddle_conv_problem *problem,
                           hd_conv_pitches pitches, const heddle_plan_options *options,
                           hd_packed_conv *conv);

/* Replaces a plan by one with this narrowing, or by the best one that reads this form. */
heddle_status hd_replan(heddle_conv_plan **plan, hd_conv_narrowing narrowing);
heddle_status hd_replan_for_form(heddle_conv_plan **plan, hd_form form);

/* A sequence knows its weights, so masks and counters get their exact plan at once. */
heddle_status hd_replan_for_weights(heddle_conv_plan **plan, hd_conv_layer *layer);

/* Tells the layers' steps of their algorithms and scratch memory, once the plans are final. */
void hd_size_conv_steps(const hd_schedule *schedule);

/* Half-planned layers can be freed too. */
void hd_free_layers(const hd_schedule *schedule);

typedef struct {
    const float *source, *addend;
    float *result;
    const float *weights, *bias; /* if each run brings them */
} hd_conv_tensors;

/* The sequence has checked all that could make this fail. */
void hd_run_conv(const hd_conv_layer *layer, const hd_packed_conv *conv,
                 const hd_conv_tensors *tensors, const heddle_context *context);

#endif
