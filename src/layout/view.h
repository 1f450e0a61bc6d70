/* Strided views: the type of a tensor's elements, and where each one is. A view has no sizes and no
 * address, so one can describe a whole tensor, a crop of it, some of its channels, or every n-th of
 * its pixels. */
#ifndef HD_LAYOUT_VIEW_H
#define HD_LAYOUT_VIEW_H

#include "base/dtype.h"
#include "heddle/base.h"

/* The spatial axes, from the outermost. A tensor of a lower rank has the last ones. */
enum {
    HD_DEPTH,
    HD_HEIGHT,
    HD_WIDTH,
    HD_MAX_RANK
};

/* The strides count elements and are positive. No two elements have the same place. */
typedef struct {
    heddle_dtype dtype;
    int64_t image, channel;
    union {
        int64_t axes[HD_MAX_RANK];
        struct {
            int64_t plane, row, column;
        };
    };
} hd_view;

/* Of a tensor without gaps. The size is 1 along an axis that it lacks. */
hd_view hd_dense_view(heddle_dtype dtype, heddle_layout layout, int64_t channels,
                      const int64_t sizes[HD_MAX_RANK]);

/* Whether a view has exactly those strides. */
bool hd_is_dense(const hd_view *view, heddle_layout layout, int64_t channels,
                 const int64_t sizes[HD_MAX_RANK]);

static inline int64_t hd_element_bytes(const hd_view *view) {
    return hd_dtype_bytes(view->dtype);
}

/* Channel 0 of a pixel in the first plane. */
static inline int64_t hd_offset(const hd_view *view, int64_t image, int64_t y, int64_t x) {
    return image * view->image + y * view->row + x * view->column;
}

/* Whether the step from a pixel to the next is the same at the end of a row and of an image. */
static inline bool hd_is_evenly_spaced(const hd_view *view, int64_t height, int64_t width) {
    return view->row == width * view->column && view->image == height * view->row;
}

#endif
