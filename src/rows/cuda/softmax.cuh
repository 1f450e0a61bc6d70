// The arithmetic of softmax and log-softmax, for rows that lie either way in memory.
#pragma once

#include "rows/cuda/team.cuh"

#include <cfloat>

// Good to two units in the last place near 0, where a softmax has its weight.
HD_DEVICE float exponential(float x) {
    float y;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x * 1.44269504F));
    return y;
}

// Never fused with what follows: the largest value must cancel itself exactly.
HD_DEVICE float scaled(const hd_rows_parameters &p, float x) {
    return __fmul_rn(x, p.problem.scale);
}

HD_DEVICE bool is_logarithmic(const hd_rows_parameters &p) {
    return p.problem.operation == HEDDLE_LOG_SOFTMAX;
}

// The sum of exp(t - top). As `top` is never -Inf, masked values add 0 to it and not NaN.
struct Exponentials {
    float top, sum;

    static HD_DEVICE Exponentials none() {
        return {-FLT_MAX, 0};
    }

    HD_DEVICE void rebase(float higher) {
        sum *= exponential(top - higher);
        top = higher;
    }

    HD_DEVICE void combine(const hd_rows_parameters &, Lanes lanes) {
        rebase(lanes.largest(top));
        lanes.sum(sum);
    }

    // What turns exp(t - top) into the softmax.
    HD_DEVICE float factor(const hd_rows_parameters &p) const {
        return sum == 0 && p.problem.zero_masked_rows ? 0 : __fdividef(1, sum);
    }
};

// The sum of y * dy; for log-softmax, of dy.
struct GradientSum {
    float sum;

    static HD_DEVICE GradientSum none() {
        return {0};
    }

    HD_DEVICE void add(const hd_rows_parameters &p, float y, float dy) {
        sum += (is_logarithmic(p) ? 1 : y) * dy;
    }

    HD_DEVICE void combine(const hd_rows_parameters &, Lanes lanes) {
        lanes.sum(sum);
    }

    HD_DEVICE float dx(const hd_rows_parameters &p, float y, float dy) const {
        return p.problem.scale * (is_logarithmic(p) ? dy - exponential(y) * sum : y * (dy - sum));
    }
};
