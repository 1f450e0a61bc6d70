/* Laying the boxes of tiles.h out in shared memory. */
#ifndef HD_CONV_CUDA_DEPTHWISE_TILE_LAYOUTS_H
#define HD_CONV_CUDA_DEPTHWISE_TILE_LAYOUTS_H

#include "conv/cuda/depthwise/tiles.h"
#include "conv/cuda/solver.h"

enum {
    HD_TILE_MOST_ELEMENTS = 1 << 17 /* in a box */
};

/* Both complete the boxes and `weights_at` of a tiling that has all else, for a block of so many
 * threads. They return false if a box is too large, or the tiling has pairs that no box can use. */
bool hd_lay_out_copied(const hd_gpu_layer *layer, int threads, hd_depthwise_tiling *tiling);
bool hd_lay_out_gathered(const hd_gpu_layer *layer, int threads, hd_depthwise_tiling *tiling);

/* Cuts the rows of a box's spots into runs, so that the busiest thread has the least to do. It
 * moves `batch` rows at once, and finding a run takes about as long as moving four. */
void hd_cut_runs(hd_tile_box *box, int threads, int batch);

/* How many turns of shared memory it takes a block's first warp to read a value each of the
 * source's box, whose elements have so many bytes. It is 1 if no bank holds two of their words. */
int hd_bank_conflicts(const hd_gpu_layer *layer, const hd_depthwise_tiling *tiling,
                      int64_t element_bytes);

/* Lengthens `pitch`, which is one of the source's box, by the multiple of `step` that gives the
 * fewest such conflicts, and of those by the least. */
void hd_skew_pitch(const hd_gpu_layer *layer, const hd_depthwise_tiling *tiling,
                   int64_t element_bytes, int *pitch, int step);

/* The least pitch from `least` on that meets the banks as `model` does. */
int hd_pitch_like(int least, int model, int element_bytes);

/* The taps of a row that meet one class of columns, at most. */
static inline int64_t hd_class_taps(const hd_gpu_axis *columns) {
    return hd_divide_up(columns->kernel, (int64_t)columns->stride * columns->spread);
}

/* The same with those by which a gradient's last piece reaches past the kernel. */
static inline int64_t hd_taps_read(const hd_gpu_layer *layer, const hd_depthwise_tiling *tiling) {
    return hd_gpu_is_gradient(layer) ? (int64_t)tiling->piece_taps * tiling->by_pieces.value
                                     : hd_class_taps(&layer->columns);
}

#endif
