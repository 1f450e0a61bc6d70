#include "layout/view.h"

#include <string.h>

hd_view hd_dense_view(heddle_dtype dtype, heddle_layout layout, int64_t channels,
                      const int64_t sizes[HD_MAX_RANK]) {
    const bool channels_last = layout == HEDDLE_NHWC;
    hd_view view = {.dtype = dtype};
    int64_t stride = channels_last ? channels : 1;
    for (int axis = HD_MAX_RANK - 1; axis >= 0; axis--) {
        view.axes[axis] = stride;
        stride *= sizes[axis];
    }
    view.channel = channels_last ? 1 : stride;
    view.image = channels_last ? stride : stride * channels;
    return view;
}

bool hd_is_dense(const hd_view *view, heddle_layout layout, int64_t channels,
                 const int64_t sizes[HD_MAX_RANK]) {
    const hd_view dense = hd_dense_view(view->dtype, layout, channels, sizes);
    return view->image == dense.image && view->channel == dense.channel &&
           memcmp(view->axes, dense.axes, sizeof dense.axes) == 0;
}
