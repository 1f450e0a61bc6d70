#include "sequence/window.h"

#include "base/arithmetic.h"
#include "base/status.h"
#include "heddle/conv.h"

heddle_status hd_check_windows(const heddle_node *node) {
    const int64_t most = HEDDLE_CONV_MAX_SIZE;
    HD_TRY(hd_check_range("window_count", node->window_count, 1, HD_COUNT(node->windows)));
    HD_TRY(hd_check_range("padding", node->padding, 0, HEDDLE_PADDING_SAME_LOWER));
    for (const heddle_window *w = node->windows; w < node->windows + node->window_count; w++) {
        HD_TRY(hd_check_range("a window's kernel", w->kernel, 1, most));
        HD_TRY(hd_check_range("a window's stride", w->stride, 1, most));
        HD_TRY(hd_check_range("a window's dilation", w->dilation, 1, most));
        HD_TRY(hd_check_range("a window's span", hd_window_span(w), 1, most));
        HD_TRY(hd_check_range("pad_before", w->pad_before, -most, most));
        HD_TRY(hd_check_range("pad_after", w->pad_after, -most, most));
    }
    return HEDDLE_OK;
}

void hd_resolve_padding(heddle_node *node, const hd_tensor *source, bool transposed) {
    for (int64_t i = 0; i < node->window_count && node->padding != HEDDLE_PADDING_GIVEN; i++) {
        heddle_window *w = &node->windows[i];
        const int64_t size = source->sizes[2 + i], span = hd_window_span(w);
        const int64_t total =
            transposed ? span - w->stride
                       : hd_max(hd_round_up(size, w->stride) - w->stride + span - size, 0);
        w->pad_before = node->padding == HEDDLE_PADDING_SAME_UPPER ? total / 2 : total - total / 2;
        w->pad_after = total - w->pad_before;
    }
    node->padding = HEDDLE_PADDING_GIVEN;
}
