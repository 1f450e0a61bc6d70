#include "sequence/conv.h"

#include "base/lock.h"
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

static void free_packing(shared_packing *packing) {
    if (packing)
        heddle_conv_packed_free(packing->packed);
    free(packing);
}

/* Holds a packing that fits the plan: one that the layer has, or else `spare`, which may be NULL.
 */
static const heddle_conv_packed *hold(hd_origin *origin, const heddle_conv_plan *plan,
                                      shared_packing *spare) {
    hd_lock(HD_LOCK_PACKINGS);
    shared_packing **link = &origin->packings;
    while (*link && !heddle_conv_packed_fits((*link)->packed, plan))
        link = &(*link)->next;
    shared_packing *found = *link = *link ? *link : spare;
    if (found)
        found->holders++;
    hd_unlock(HD_LOCK_PACKINGS);
    if (found != spare)
        free_packing(spare);
    return found ? found->packed : NULL;
}

/* Packing is too slow to do under the lock, so another thread may get there first. */
heddle_status hd_plan_conv(heddle_sequence *sequence, heddle_value value,
                           const heddle_conv_problem *problem, const heddle_plan_options *options,
                           hd_packed_conv *conv) {
    hd_origin *origin = &sequence->origins[value];
    conv->bias = origin->layer.bias;
    HD_TRY(heddle_conv_plan_create(problem, options, &conv->plan));
    conv->packed = hold(origin, conv->plan, NULL);
    if (conv->packed)
        return HEDDLE_OK;
    shared_packing *spare = calloc(1, sizeof *spare);
    if (!spare)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate the record of packed weights");
    const heddle_status status = pack(&origin->layer, conv->plan, &spare->packed);
    if (status == HEDDLE_OK)
        conv->packed = hold(origin, conv->plan, spare);
    else
        free(spare);
    return status;
}

void hd_free_conv(heddle_sequence *sequence, heddle_value value, hd_packed_conv *conv) {
    heddle_conv_plan_free(conv->plan);
    if (!conv->packed)
        return;
    hd_lock(HD_LOCK_PACKINGS);
    shared_packing **link = &sequence->origins[value].packings;
    while ((*link)->packed != conv->packed)
        link = &(*link)->next;
    shared_packing *unheld = --(*link)->holders == 0 ? *link : NULL;
    if (unheld)
        *link = unheld->next;
    hd_unlock(HD_LOCK_PACKINGS);
    free_packing(unheld);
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
