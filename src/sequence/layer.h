/* Checking a layer, and the shapes that go with it. */
#ifndef HD_SEQUENCE_LAYER_H
#define HD_SEQUENCE_LAYER_H

#include "heddle/sequence.h"

/* Takes in a caller's layer, and checks all that does not depend on other values. */
heddle_status hd_import_layer(const heddle_layer *theirs, heddle_layer *layer);

static inline bool hd_is_conv(const heddle_layer *layer) {
    return layer->kind == HEDDLE_LAYER_CONV || layer->kind == HEDDLE_LAYER_TRANSPOSED_CONV;
}

heddle_conv_problem hd_layer_problem(const heddle_layer *layer, const heddle_shape *source);

heddle_status hd_check_shape(const heddle_shape *shape);

/* The shape of a layer's result, from those of the values before it. */
heddle_status hd_layer_shape(const heddle_layer *layer, const heddle_shape *values,
                             heddle_shape *result);

static inline int64_t hd_shape_pixels(const heddle_shape *shape) {
    return shape->batch * shape->height * shape->width;
}

static inline int64_t hd_shape_bytes(const heddle_shape *shape) {
    return hd_shape_pixels(shape) * shape->channels * (int64_t)sizeof(float);
}

#endif
