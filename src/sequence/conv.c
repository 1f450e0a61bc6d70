#include "sequence/conv.h"

#include "base/memory.h"
#include "base/status.h"

#include <stdlib.h>

typedef struct hd_shared_packing {
    heddle_conv_packed *packed;
    int64_t holders;
    struct hd_shared_packing *next;
} shared_packing;

/* The weights are rows x columns x taps, or rows x taps x columns. A row belongs to a channel of
 * the result, or if the layer is transposed, a column within the row's group does. */
static void scale_weights(const heddle_layer *layer, int64_t taps, float *scaled) {
    const bool transposed = layer->kind == HEDDLE_LAYER_TRANSPOSED_CONV;
    const int64_t rows = transposed ? layer->in_channels : layer->out_channels;
    const int64_t columns = (transposed ? layer->out_channels : layer->in_channels) / layer->groups;
    for (int64_t row = 0, i = 0; row < rows; row++) {
        const float *of_group = layer->scale + row / (rows / layer->groups) * transposed * columns;
        for (int64_t j = 0; j < columns * taps; j++, i++) {
            const float scale = !transposed                           ? layer->scale[row]
                                : layer->weight_layout == HEDDLE_NCHW ? of_group[j / taps]
                                                                      : of_group[j % columns];
            scaled[i] = layer->weight[i] * scale;
        }
    }
}

static heddle_status pack(const heddle_layer *layer, const heddle_conv_plan *plan,
                          heddle_conv_packed **packed) {
    if (!layer->scale)
        return heddle_conv_pack(plan, layer->weight, NULL, packed);
    const int64_t taps = layer->height.kernel * layer->width.kernel;
    const int64_t count = layer->in_channels / layer->groups * layer->out_channels * taps;
    void *scaled = NULL;
    HD_TRY(hd_allocate("scaled weights", (size_t)count * sizeof(float), &scaled));
    scale_weights(layer, taps, scaled);
    const heddle_status status = heddle_conv_pack(plan, scaled, NULL, packed);
    free(scaled);
    return status;
}

static heddle_status hold(hd_origin *origin, const heddle_conv_plan *plan,
                          const heddle_conv_packed **packed) {
    shared_packing *found = origin->packings;
    while (found && !heddle_conv_packed_fits(found->packed, plan))
        found = found->next;
    if (!found) {
        heddle_conv_packed *fresh = NULL;
        HD_TRY(pack(&origin->layer, plan, &fresh));
        found = malloc(sizeof *found);
        if (!found) {
            heddle_conv_packed_free(fresh);
            return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate the record of packed weights");
        }
        *found = (shared_packing){fresh, 0, origin->packings};
        origin->packings = found;
    }
    found->holders++;
    *packed = found->packed;
    return HEDDLE_OK;
}

heddle_status hd_plan_conv(heddle_sequence *sequence, heddle_value value,
                           const heddle_conv_problem *problem, const heddle_plan_options *options,
                           hd_packed_conv *conv) {
    conv->bias = sequence->origins[value].layer.bias;
    HD_TRY(heddle_conv_plan_create(problem, options, &conv->plan));
    pthread_mutex_lock(&sequence->lock);
    const heddle_status status = hold(&sequence->origins[value], conv->plan, &conv->packed);
    pthread_mutex_unlock(&sequence->lock);
    return status;
}

void hd_free_conv(heddle_sequence *sequence, heddle_value value, hd_packed_conv *conv) {
    heddle_conv_plan_free(conv->plan);
    if (!conv->packed)
        return;
    pthread_mutex_lock(&sequence->lock);
    shared_packing **link = &sequence->origins[value].packings;
    while ((*link)->packed != conv->packed)
        link = &(*link)->next;
    shared_packing *found = *link;
    if (--found->holders == 0) {
        *link = found->next;
        heddle_conv_packed_free(found->packed);
        free(found);
    }
    pthread_mutex_unlock(&sequence->lock);
}

void hd_run_conv(const hd_packed_conv *conv, const float *source, const float *addend,
                 float *result, const heddle_context *context) {
    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.x = args.dy = source;
    args.packed = conv->packed;
    args.bias = conv->bias;
    args.addend = addend;
    args.y = args.dx = result;
    heddle_conv_run(conv->plan, &args, context);
}
