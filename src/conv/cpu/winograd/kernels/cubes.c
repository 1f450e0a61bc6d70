/* The transforms along the depth. */
#include "conv/cpu/winograd/cubes.h"

#include "conv/cpu/winograd/kernels/transforms.h"

HD_INLINE void transform_runs(transform_function *function, int inputs, int results,
                              hd_depth_runs runs) {
    for (int64_t at = 0; at < runs.floats; at += LANES) {
        vec from[HD_MAX_POINTS], to[HD_MAX_POINTS];
        HD_UNROLL
        for (int i = 0; i < inputs; i++)
            from[i] =
                i < runs.inputs ? vec_load(runs.from + i * runs.from_stride + at) : vec_zero();
        function(TRANSFORM(HD_CUBE_POINTS, 3), from, to);
        HD_UNROLL
        for (int i = 0; i < results; i++)
            if (i < runs.results)
                vec_store(runs.to + i * runs.to_stride + at, to[i]);
    }
}

static void transform_inputs(const hd_depth_runs *runs) {
    transform_runs(input_transform, HD_CUBE_POINTS, HD_CUBE_POINTS, *runs);
}

static void transform_outputs(const hd_depth_runs *runs) {
    transform_runs(output_transform, HD_CUBE_POINTS, HD_CUBE_PLANES, *runs);
}

static void transform_weights(const hd_depth_runs *runs) {
    transform_runs(weight_transform, 3, HD_CUBE_POINTS, *runs);
}

const hd_cube_kernels HD_KERNEL(hd_winograd_cubes) = {transform_inputs, transform_outputs,
                                                      transform_weights};
