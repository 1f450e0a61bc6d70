/* The solver that takes every layer, and the weight gradient's second stage. See general.cu. */
#include "conv/cuda/plan.h"

#include <math.h>

enum {
    THREADS = HD_GPU_CONV_PLAIN_THREADS,
    MOST_BLOCKS = 1 << 20, /* past which a thread takes several values */
    LEAST_PIXELS = 16,     /* for a partial sum */
    PARTS_PER_THREAD = 8,  /* in the second stage */
    SECTOR_FLOATS = 8,
};

/* The instructions of a thread: to find a value's place, for a tap, and for a product. */
static const double per_place = 200, per_tap = 50, per_product = 25;

/* An SM is no quicker with fewer. */
static const double idle_threads = 1024;

static hd_launch plain_launch(const char *name, heddle_dtype dtype, int64_t threads) {
    hd_launch launch = {"conv/cuda/general.cu", .registers = HD_GPU_CONV_PLAIN_REGISTERS,
                        .blocks = hd_min(hd_divide_up(threads, THREADS), MOST_BLOCKS),
                        .threads = THREADS};
    hd_name_kernel(&launch, dtype, "%s", name);
    return launch;
}

/* An SM issues for 128 threads in a cycle. */
static void offer(const hd_gpu_conv_search *search, const char *kernel, int64_t values,
                  double instructions, int parts) {
    hd_conv_launch l = {plain_launch(kernel, search->layer->dtype, values), .parts = parts,
                        .settings = {parts}};
    const double threads = fmax((double)values / search->gpu->sm_count, idle_threads);
    l.cycles =
        hd_launch_cycles(search->gpu, &l.launch, (double)hd_gpu_tensor_bytes(search->layer)) +
        threads * instructions / 128;
    hd_offer_launch(search, &l);
}

/* Fewer parts are for a cap on the workspace. */
static const char *propose(const hd_gpu_conv_search *search) {
    const hd_gpu_layer *layer = search->layer;
    if (layer->pass != HEDDLE_CONV_BACKWARD_WEIGHTS) {
        offer(search, "general", layer->batch * layer->destination.image,
              per_place + layer->taps * (per_tap + layer->source_channels * per_product), 0);
        return NULL;
    }
    const int64_t sums = hd_gpu_gradient_sums(layer), pixels = hd_gpu_destination_pixels(layer);
    const int64_t filling = hd_divide_up((int64_t)search->gpu->sm_count * 16 * THREADS, sums);
    for (int64_t parts = hd_min(filling, hd_divide_up(pixels, LEAST_PIXELS)); parts;
         parts = parts > 1 ? hd_divide_up(parts, 4) : 0)
        offer(search, "general_gradient", sums * parts,
              (double)(hd_divide_up(pixels, parts) + 1) * per_place, (int)parts);
    return NULL;
}

const hd_gpu_conv_method hd_gpu_general_method = {propose, .settings = {"parts"}};

hd_launch hd_bias_sums_launch(const hd_gpu_conv *parameters) {
    const hd_gpu_layer *layer = &parameters->layer;
    return plain_launch("general_gradient", layer->dtype,
                        (int64_t)layer->groups * layer->destination_channels * parameters->parts);
}

hd_launch hd_second_stage_launch(hd_gpu_conv *parameters) {
    int sharers = 1;
    while (sharers * PARTS_PER_THREAD < parameters->parts && sharers < THREADS / SECTOR_FLOATS)
        sharers *= 2;
    parameters->settings[0] = sharers;
    return plain_launch("add_parts", parameters->layer.dtype,
                        hd_gpu_gradient_sums(&parameters->layer) * sharers);
}
