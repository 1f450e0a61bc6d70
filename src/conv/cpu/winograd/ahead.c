#include "conv/cpu/winograd/ahead.h"

#include <string.h>

void hd_clear_ahead(hd_ahead *ahead) {
    ahead->count = ahead->current = 0;
    ahead->bytes = 0;
    memset(ahead->at, 0, sizeof ahead->at);
}

/* The positions of the source that some of the destination read. */
static heddle_range reach_of(const hd_axis *axis, heddle_range outputs) {
    return hd_clipped(outputs.first + axis->reach_first,
                      outputs.first + outputs.count + axis->reach_last, axis->source);
}

/* Where the pixels of an axis go on in the next one outwards, the two become one. */
static void join_axes(hd_pixel_box *box) {
    for (int i = HD_HEIGHT;
         i >= 0 && box->strides[i] == box->sizes[HD_WIDTH] * box->strides[HD_WIDTH]; i--) {
        box->sizes[HD_WIDTH] *= box->sizes[i];
        box->sizes[i] = 1;
    }
}

static void add_box(hd_ahead *ahead, hd_pixel_box box) {
    const int64_t pixels = box.sizes[HD_DEPTH] * box.sizes[HD_HEIGHT] * box.sizes[HD_WIDTH];
    if (!pixels)
        return;
    join_axes(&box);
    ahead->boxes[ahead->count++] = box;
    ahead->bytes += pixels * box.bytes;
}

void hd_look_ahead(hd_ahead *ahead, const hd_conv *conv, hd_tiling tiling, hd_block_extent block,
                   bool source, const float *tensor, heddle_range channels) {
    const hd_view *view = source ? &conv->source : &conv->destination;
    const int64_t element = hd_element_bytes(view);
    while (conv->channels_last && block.tiles.count && ahead->count < HD_MOST_BOXES) {
        heddle_range ranges[HD_MAX_RANK] = {block.planes};
        const int64_t image =
            hd_take_rectangle(conv, tiling, &block.tiles, &ranges[HD_HEIGHT], &ranges[HD_WIDTH]);
        int64_t offset = image * view->image + channels.first;
        hd_pixel_box box = {.bytes = channels.count * element};
        for (int i = 0; i < HD_MAX_RANK; i++) {
            const heddle_range range = source ? reach_of(&conv->axes[i], ranges[i]) : ranges[i];
            offset += range.count ? range.first * view->axes[i] : 0;
            box.sizes[i] = range.count;
            box.strides[i] = view->axes[i] * element;
        }
        box.start = (const char *)(tensor + offset);
        add_box(ahead, box);
    }
}

hd_prefetch hd_take_ahead(hd_ahead *ahead, int64_t parts) {
    if (!ahead || ahead->current == ahead->count)
        return (hd_prefetch){0};
    const hd_pixel_box *box = &ahead->boxes[ahead->current];
    const int64_t *sizes = box->sizes, *strides = box->strides;
    int64_t *at = ahead->at;
    const char *start = box->start + at[HD_DEPTH] * strides[HD_DEPTH] +
                        at[HD_HEIGHT] * strides[HD_HEIGHT] + at[HD_WIDTH] * strides[HD_WIDTH];

    /* Whole rows if they are short and have no gaps, or else some pixels of one. */
    const int64_t share = hd_divide_up(ahead->bytes, parts), row = sizes[HD_WIDTH] * box->bytes;
    const int axis =
        strides[HD_WIDTH] == box->bytes && row < share && !at[HD_WIDTH] ? HD_HEIGHT : HD_WIDTH;
    const int64_t used = axis == HD_HEIGHT ? row : box->bytes;
    const int64_t count = hd_min(hd_divide_up(share, used), sizes[axis] - at[axis]);
    ahead->bytes -= count * used;
    at[axis] += count;
    for (int i = axis; i >= 0 && at[i] == sizes[i]; i--) {
        at[i] = 0;
        if (i)
            at[i - 1]++;
        else
            ahead->current++;
    }
    return used == strides[axis] ? hd_whole_range(start, count * used)
                                 : (hd_prefetch){start, count * strides[axis], used, strides[axis]};
}
