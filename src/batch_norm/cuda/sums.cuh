// What the first sweep finds, for a column of a strip or for any part of a channel.
//
// A column's sums shrink to a *term* of two floats for their way through shared memory. merge()
// takes in another part, and combine() gives neighbouring lanes their common sums.
#pragma once

#include "batch_norm/channel.h"
#include "cuda/lanes.cuh"
#include "cuda/moments.cuh"

struct alignas(16) ForwardSums : Moments {
    // Once the anchor is the mean.
    HD_DEVICE float2 term() const {
        return {anchor, second};
    }
    static HD_DEVICE ForwardSums of_term(float2 term, float count) {
        return {{count, term.x, 0, term.y}};
    }

    HD_DEVICE void center() {
        move_to(anchor + first * inverse_count());
    }

    HD_DEVICE void merge(ForwardSums other) {
        anchor = count ? anchor : other.anchor;
        other.move_to(anchor);
        count += other.count;
        first += other.first;
        second += other.second;
    }

    HD_DEVICE void combine(Lanes lanes) {
        float all = count, sum = count * anchor + first;
        lanes.sum(all, sum);
        move_to(__fdividef(sum, fmaxf(all, 1)));
        count = all;
        lanes.sum(first, second);
    }

    HD_DEVICE hd_totals totals(double exact_count) const {
        const float rest = first * inverse_count();
        return {exact_count, double(anchor) + rest, second - rest * first};
    }

  private:
    HD_DEVICE float inverse_count() const {
        return __fdividef(1, fmaxf(count, 1));
    }
};

// Of g, and of g * (x - mean).
struct alignas(8) BackwardSums {
    float first, second;

    HD_DEVICE float2 term() const {
        return {first, second};
    }
    static HD_DEVICE BackwardSums of_term(float2 term, float) {
        return {term.x, term.y};
    }

    HD_DEVICE void merge(BackwardSums other) {
        first += other.first;
        second += other.second;
    }

    HD_DEVICE void combine(Lanes lanes) {
        lanes.sum(first, second);
    }

    HD_DEVICE hd_totals totals(double count) const {
        return {count, first, second};
    }
};
