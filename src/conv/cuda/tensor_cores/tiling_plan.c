#include "conv/cuda/tensor_cores/tiling_plan.h"

bool hd_size_box(hd_box *box, const int64_t extents[HD_BOX_AXES], const hd_gpu_strides *strides) {
    const int64_t along[] = {strides->image, strides->plane, strides->row, strides->column};
    int64_t farthest = strides->image;
    int shift = 0;
    box->guards = 0;
    for (int i = HD_BOX_COLUMNS; i >= 0; i--) {
        if (extents[i] > HD_MOST_EXTENT)
            return false;
        const int64_t span = extents[i] * box->axes[i].scale;
        box->axes[i].extent = hd_divisor_of(extents[i]);
        box->axes[i].shift = shift;
        shift += 64 - __builtin_clzll((uint64_t)span);
        farthest += (span - 1) * along[i];
        if (shift > 31 || farthest > INT32_MAX)
            return false;
        box->guards |= 1U << shift++;
    }
    return true;
}

bool hd_count_tiles(hd_tiling *tiling, const int64_t tiles[HD_BOX_AXES], int64_t slabs) {
    int64_t count = 1;
    for (int i = 0; i < HD_BOX_AXES; i++) {
        tiling->tiles[i] = hd_divisor_of(tiles[i]);
        tiling->lattices[i] = hd_divisor_of(hd_max(1, tiling->lattices[i].value));
        count = hd_times(count, tiles[i]);
    }
    tiling->tile_count = (int)count;
    tiling->slabs = (int)slabs;
    return hd_max(count, slabs) <= INT32_MAX / 2;
}

/* There are as many walkers as are resident, but no more than share the tiles out evenly. */
int hd_spread_tiles(const hd_gpu_conv_search *search, const char *kernel, hd_tiling *tiling,
                    hd_conv_launch *l) {
    const hd_gpu_layer *layer = search->layer;
    const int per_sm = hd_launch_occupancy(search->gpu, &l->launch).blocks_per_sm;
    const int64_t resident = hd_max(1, (int64_t)per_sm * search->gpu->sm_count / tiling->slabs);
    tiling->walkers =
        hd_divisor_of(hd_divide_up(tiling->tile_count, hd_divide_up(tiling->tile_count, resident)));
    l->launch.blocks = (int64_t)tiling->walkers.value * tiling->slabs;
    l->parts = hd_gpu_is_gradient(layer) ? tiling->walkers.value : 0;
    hd_name_kernel(&l->launch, layer->dtype, "%s%s%s", kernel, l->parts ? "_gradient" : "",
                   layer->dtype == HEDDLE_FLOAT32 && layer->tf32 ? "_tf32" : "");
    return per_sm;
}
