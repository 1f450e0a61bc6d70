#include "conv/exactness.h"

#include <math.h>

enum {
    BLOCK = 64 /* values that are tested without a branch */
};

/* Adding 2^23 rounds a fraction away, and larger floats have none. NaN is not whole. */
static bool is_whole(float value) {
    const float size = fabsf(value), no_fraction = 0x1p23F;
    return (size >= no_fraction) | (size + no_fraction - no_fraction == size);
}

static bool all_whole(heddle_dtype dtype, const void *values, int64_t first, int64_t end) {
    for (; first < end; first += BLOCK) {
        int whole = 1;
        for (int64_t i = first; i < hd_min(first + BLOCK, end); i++)
            whole &= is_whole(hd_get_element(dtype, values, i));
        if (!whole)
            return false;
    }
    return true;
}

/* Where the weight of one tap from the first source channel is. Channels count through all groups.
 */
static int64_t tap_of(const hd_conv *conv, int64_t channel, int64_t tap) {
    return hd_filter_offset(conv, channel) + hd_tap_offset(conv, tap);
}

static float weight_at(const hd_conv *conv, const void *weights, int64_t tap, int64_t source) {
    return hd_get_element(conv->weights.dtype, weights, tap + source * conv->weights.source);
}

/* `scale` may be NULL. */
static bool whole_when_scaled(const hd_conv *conv, const void *weights, const float *scale) {
    for (int64_t channel = 0; channel < conv->groups * conv->destination_channels; channel++) {
        for (int64_t tap = 0; tap < conv->taps; tap++) {
            const int64_t first = tap_of(conv, channel, tap);
            for (int64_t source = 0; source < conv->source_channels; source++)
                if (!is_whole(weight_at(conv, weights, first, source) *
                              (scale ? scale[channel] : 1)))
                    return false;
        }
    }
    return true;
}

static bool is_zero_tap(const hd_conv *conv, const void *weights, int64_t tap) {
    for (int64_t channel = 0; channel < conv->groups * conv->destination_channels; channel++) {
        const int64_t first = tap_of(conv, channel, tap);
        for (int64_t source = 0; source < conv->source_channels; source++)
            if (weight_at(conv, weights, first, source) != 0)
                return false;
    }
    return true;
}

hd_exactness hd_judge_weights(const hd_conv *conv, const void *weights, const float *scale) {
    const bool whole = conv->weights.dense
                           ? all_whole(conv->weights.dtype, weights, 0, hd_weight_elements(conv))
                           : whole_when_scaled(conv, weights, NULL);
    if (whole || (scale && whole_when_scaled(conv, weights, scale)))
        return HD_WHOLE_WEIGHTS;
    for (int64_t tap = 0; tap < conv->taps; tap++)
        if (is_zero_tap(conv, weights, tap))
            return HD_ZERO_TAP;
    return HD_ORDINARY_VALUES;
}

/* Often just one of the two is whole, as the gradient of a sum is. So they are read side by side,
 * and the other one ends the test. */
hd_exactness hd_judge_gradient(const hd_conv *conv, const void *x, const void *dy) {
    const int64_t x_count = x ? hd_source_elements(conv) : 0;
    const int64_t dy_count = hd_destination_elements(conv);
    const int64_t stretch = 16 * (int64_t)BLOCK;
    for (int64_t at = 0; at < hd_max(x_count, dy_count); at += stretch)
        if (!all_whole(conv->source.dtype, x, at, hd_min(at + stretch, x_count)) ||
            !all_whole(conv->destination.dtype, dy, at, hd_min(at + stretch, dy_count)))
            return HD_ORDINARY_VALUES;
    return HD_WHOLE_OPERANDS;
}

const char *hd_exactness_reason(hd_exactness exactness) {
    switch (exactness) {
    case HD_WHOLE_WEIGHTS:
        return "the weights are all whole numbers";
    case HD_ZERO_TAP:
        return "a tap is zero in every filter";
    case HD_WHOLE_OPERANDS:
        return "x and dy are all whole numbers";
    case HD_ORDINARY_VALUES:
        break;
    }
    return "";
}
