// What the passes of layer norm and RMS norm share: a row's moments.
#pragma once

#include "cuda/moments.cuh"
#include "rows/cuda/parameter.cuh"
#include "rows/cuda/team.cuh"

HD_DEVICE bool is_centered(const hd_rows_parameters &p) {
    return p.problem.operation == HEDDLE_LAYER_NORM;
}

// A thread's anchor is one of its values, and a combination's is the mean of its first part. Either
// stands for a 32nd of the values or so. RMS norm keeps its anchor at 0.
struct RowMoments : Moments {
    static HD_DEVICE RowMoments none() {
        return {};
    }

    // Moves to the lanes' common anchor, and returns what that adds to each d.
    HD_DEVICE float agree(Lanes lanes) {
        return move_to(lanes.first(mean()));
    }

    HD_DEVICE void combine(const hd_rows_parameters &p, Lanes lanes) {
        if (is_centered(p)) {
            agree(lanes);
            lanes.sum(count, first, second);
        } else {
            lanes.sum(second);
        }
    }
};

// Takes x to (x - mean) / deviation. The mean stays in two parts, as one float would round it.
struct Normalizer {
    float anchor, rest_of_mean, inverse_width, inverse_deviation;

    HD_DEVICE Normalizer(const hd_rows_parameters &p, const Moments &row) : anchor(row.anchor) {
        inverse_width = p.inverse_width;
        rest_of_mean = is_centered(p) ? row.first * inverse_width : 0;
        const float variance = row.second * inverse_width - rest_of_mean * rest_of_mean;
        inverse_deviation = rsqrtf((variance < 0 ? 0 : variance) + p.problem.eps);
    }

    HD_DEVICE float operator()(float x) const {
        return fmaf(x - anchor, inverse_deviation, -rest_of_mean * inverse_deviation);
    }
};
