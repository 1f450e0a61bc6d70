#include "conv/parameters.h"

#include "base/memory.h"
#include "layout/convert.h"

typedef struct {
    int64_t weights, channels; /* how many values are copied */
    int64_t bias_at, slopes_at, bytes;
} copies;

static copies lay_out(const hd_conv *conv) {
    const bool packed = conv->packed_weights && conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS;
    copies c = {packed ? 0 : hd_weight_elements(conv),
                .channels = conv->groups * conv->destination_channels};
    hd_reserve(&c.bytes, c.weights, sizeof(float));
    c.bias_at = hd_reserve(&c.bytes, c.channels, sizeof(float));
    c.slopes_at = hd_reserve(&c.bytes, c.channels, sizeof(float));
    return c;
}

int64_t hd_wide_parameter_bytes(const hd_conv *conv) {
    return hd_is_narrow(conv) ? lay_out(conv).bytes : 0;
}

heddle_conv_tensors hd_widen_parameters(const hd_conv *conv, const hd_target *target,
                                        heddle_conv_tensors tensors, char *memory,
                                        const heddle_context *context) {
    if (!hd_is_narrow(conv))
        return tensors;
    const copies c = lay_out(conv);
    const hd_conversion how = {conv->weights.dtype, target, context};
    float *weights = (float *)memory, *bias = (float *)(memory + c.bias_at);
    if (conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS) {
        tensors.weight =
            hd_widen_array(&how, c.weights ? tensors.weight : NULL, weights, c.weights);
        tensors.bias = hd_widen_array(&how, tensors.bias, bias, c.channels);
        tensors.slopes =
            hd_widen_array(&how, tensors.slopes, (float *)(memory + c.slopes_at), c.channels);
        return tensors;
    }
    tensors.dweight =
        hd_widen_array(&how, tensors.dweight, weights, tensors.accumulate * c.weights);
    tensors.dbias = hd_widen_array(&how, tensors.dbias, bias, tensors.accumulate * c.channels);
    return tensors;
}

void hd_narrow_gradients(const hd_conv *conv, const hd_target *target,
                         const heddle_conv_tensors *wide, const heddle_conv_tensors *tensors,
                         const heddle_context *context) {
    if (!hd_is_narrow(conv) || conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS)
        return;
    const copies c = lay_out(conv);
    const hd_conversion how = {conv->weights.dtype, target, context};
    hd_narrow_array(&how, wide->dweight, tensors->dweight, c.weights);
    hd_narrow_array(&how, wide->dbias, tensors->dbias, c.channels);
}
