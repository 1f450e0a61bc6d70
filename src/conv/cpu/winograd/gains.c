/* How much the transforms magnify a rounding. guard.h derives it. */
#include "conv/cpu/winograd/guard.h"

#include <math.h>
#include <string.h>

static void find_axis_gains(heddle_isa isa, hd_transform t, hd_axis_gains *gains) {
    hd_transform_matrices m;
    HD_KERNELS_FOR(hd_winograd_weights, isa)->list_matrices(t, &m);
    *gains = (hd_axis_gains){0};
    for (int p = 0; p < t.outputs; p++) {
        float total = 0;
        for (int a = 0; a < t.points; a++) {
            const float output = m.output[a][p] * m.output[a][p];
            float weights = 0, inputs = 0;
            for (int tap = 0; tap < t.taps; tap++)
                weights += m.weight[tap][a] * m.weight[tap][a];
            for (int q = 0; q < t.points; q++) {
                inputs += m.input[q][a] * m.input[q][a];
                gains->from_pixel[p][q] += output * weights * m.input[q][a] * m.input[q][a];
            }
            for (int tap = 0; tap < t.taps; tap++)
                gains->to_tap[p][tap] += output * inputs * m.weight[tap][a] * m.weight[tap][a];
            total += output * weights * inputs;
        }
        gains->root[p] = sqrtf(total);
        gains->inverse_root[p] = 1 / gains->root[p];
    }
}

/* A factor below 1 could make a size underflow. */
static void find_plane_gains(heddle_isa isa, hd_tiling tiling, hd_gains *gains) {
    hd_axis_gains depth;
    if (tiling.cubic)
        find_axis_gains(isa, (hd_transform){HD_CUBE_POINTS, 3, HD_CUBE_PLANES}, &depth);
    for (int p = 0; p < HD_CUBE_PLANES; p++)
        for (int q = 0; q < HD_CUBE_POINTS; q++)
            gains->planes[p][q] = !tiling.cubic ? 1
                                  : depth.from_pixel[p][q] > 0
                                      ? sqrtf(fmaxf(depth.from_pixel[p][q], 1))
                                      : 0;
}

void hd_find_gains(const hd_conv_job *job, hd_gains *gains) {
    const hd_tiling tiling = hd_tiling_of_plan(job->conv, job->plan);
    find_plane_gains(job->isa, tiling, gains);
    find_axis_gains(job->isa, tiling.rows, &gains->rows);
    if (memcmp(&tiling.columns, &tiling.rows, sizeof tiling.rows) == 0)
        gains->columns = gains->rows;
    else
        find_axis_gains(job->isa, tiling.columns, &gains->columns);
}
