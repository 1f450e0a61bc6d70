/* The windows of convolutions and pools. */
#ifndef HD_SEQUENCE_WINDOW_H
#define HD_SEQUENCE_WINDOW_H

#include "sequence/tensor.h"

static inline int64_t hd_window_span(const heddle_window *window) {
    return (window->kernel - 1) * window->dilation + 1;
}

/* Checks the ranges that hold for both. */
heddle_status hd_check_windows(const heddle_node *node);

/* Turns a rule for padding into given amounts. The source has an axis for each window. */
void hd_resolve_padding(heddle_node *node, const hd_tensor *source, bool transposed);

#endif
