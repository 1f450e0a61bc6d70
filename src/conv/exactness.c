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

static bool all_whole(const float *values, int64_t count) {
    for (int64_t first = 0; first < count; first += BLOCK) {
        int whole = 1;
        for (int64_t i = first; i < hd_min(first + BLOCK, count); i++)
            whole &= is_whole(values[i]);
        if (!whole)
            return false;
    }
    return true;
}

/* The weight of one tap from the first source channel. Channels count through all groups. */
static const float *tap_of(const hd_conv *conv, const float *weights, int64_t channel,
                           int64_t tap) {
    return weights + hd_filter_offset(conv, channel) + hd_tap_offset(conv, tap);
}

/* `scale` may be NULL. */
static bool whole_when_scaled(const hd_conv *conv, const float *weights, const float *scale) {
    for (int64_t channel = 0; channel < conv->groups * conv->destination_channels; channel++) {
        for (int64_t tap = 0; tap < conv->taps; tap++) {
            const float *first = tap_of(conv, weights, channel, tap);
            for (int64_t source = 0; source < conv->source_channels; source++)
                if (!is_whole(first[source * conv->weights.source] * (scale ? scale[channel] : 1)))
                    return false;
        }
    }
    return true;
}

static bool is_zero_tap(const hd_conv *conv, const float *weights, int64_t tap) {
    for (int64_t channel = 0; channel < conv->groups * conv->destination_channels; channel++) {
        const float *first = tap_of(conv, weights, channel, tap);
        for (int64_t source = 0; source < conv->source_channels; source++)
            if (first[source * conv->weights.source] != 0)
                return false;
    }
    return true;
}

hd_exactness hd_judge_weights(const hd_conv *conv, const float *weights, const float *scale) {
    const bool whole = conv->weights.dense ? all_whole(weights, hd_weight_elements(conv))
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
hd_exactness hd_judge_gradient(const hd_conv *conv, const float *x, const float *dy) {
    const int64_t x_count = x ? hd_source_elements(conv) : 0;
    const int64_t dy_count = hd_destination_elements(conv);
    const int64_t stretch = 16 * (int64_t)BLOCK;
    for (int64_t at = 0; at < hd_max(x_count, dy_count); at += stretch)
        if ((at < x_count && !all_whole(x + at, hd_min(stretch, x_count - at))) ||
            (at < dy_count && !all_whole(dy + at, hd_min(stretch, dy_count - at))))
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
