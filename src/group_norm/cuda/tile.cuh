// A thread's part of its block's tile, and its way through it.
#pragma once

#include "batch_norm/cuda/ring.cuh"
#include "group_norm/cuda/parameters.h"

template <class Element, hd_tile_form FORM, bool BACKWARD> struct Tile {
    using T = Element;
    static constexpr bool SINGLES = FORM == HD_TILE_SINGLES;
    static constexpr int LEAD = HD_TILE_LOADS / (1 + BACKWARD);

    // A step has N values: PIXELS of each of the thread's CHANNELS. A *place* is one load's pixels.
    static constexpr int N = SINGLES ? LEAD : vector_length<T>;
    static constexpr int CHANNELS = FORM == HD_TILE_CHANNELS ? N : 1, PIXELS = N / CHANNELS;
    static constexpr int PLACE_PIXELS = SINGLES ? 1 : PIXELS;

    struct Step {
        Floats<N> x, dy;
        int count; // of the values that exist

        HD_DEVICE bool has(int i) const {
            return !SINGLES || i < count;
        }
    };

    const hd_group_norm_parameters &p;
    const hd_tiles &s;
    int64_t sample;
    int pixel_part;
    int first_group, groups;     // of the slice
    int first_channel, channels; // of the tile
    int places;                  // in each of those
    int column, lane, steps;

    HD_DEVICE Tile(const hd_group_norm_parameters &p, int64_t slice, int rank) : p(p), s(p.tiles) {
        sample = slice >> 31 ? slice / s.sample_slices : int(slice) / s.sample_slices; // quicker
        first_group = int(slice - sample * s.sample_slices) * s.slice_groups;
        groups = min(s.slice_groups, int(p.problem.groups) - first_group);
        pixel_part = rank / s.channel_parts;
        const int before = (rank - pixel_part * s.channel_parts) * s.channels;
        first_channel = first_group * s.group_channels + before;
        channels = max(min(s.channels, groups * s.group_channels - before), 0);
        const int64_t first_pixel = int64_t{pixel_part} * s.pixels;
        places = int(min(int64_t{s.pixels}, p.problem.space - first_pixel)) / PLACE_PIXELS;

        const bool last = SINGLES ? p.problem.layout == HEDDLE_NHWC : FORM == HD_TILE_CHANNELS;
        const int width = last ? s.columns : s.depth;
        const int outer = threadIdx.x / width, inner = threadIdx.x - outer * width;
        column = last ? inner : outer, lane = last ? outer : inner;
        own_places_ = has_thread() ? places_of(lane) : 0;
        steps = SINGLES ? (own_places_ + N - 1) / N : own_places_;

        const int64_t pixel = first_pixel + lane * PLACE_PIXELS;
        at_ = last ? (sample * p.problem.space + pixel) * p.problem.channels + own_channel()
                   : (sample * p.problem.channels + own_channel()) * p.problem.space + pixel;
        stride_ = s.depth * PLACE_PIXELS * (last ? p.problem.channels : 1);
    }

    HD_DEVICE bool has_thread() const {
        return lane < s.depth && column * CHANNELS < channels;
    }
    HD_DEVICE int own_channel() const {
        return first_channel + column * CHANNELS;
    }
    HD_DEVICE int places_of(int any_lane) const {
        return places / s.depth + (any_lane < places % s.depth);
    }

    // Starts the first loads.
    HD_DEVICE void begin() {
        if constexpr (!SINGLES) {
#pragma unroll 1
            for (int step = 0; step < LEAD; step++, lead_.forward(s))
                fetch(lead_, at_ + step * stride_, step < steps, stays(step));
        }
    }

    // For a thread with steps, before its first sweep.
    HD_DEVICE Step peek() const {
        return take(0);
    }

    // Calls visit(step, its number).
    template <class Visit> HD_DEVICE void read(Visit visit) {
#pragma unroll 1
        for (int step = 0; step < steps; step++) {
            visit(take(step), step);
            fetch(lead_, at_ + LEAD * stride_, step + LEAD < steps, stays(step + LEAD));
            lead_.forward(s), slot_.forward(s);
            at_ += step_stride();
        }
    }

    // After read(). Stores result(step). A slot that is done takes the step that it held before.
    template <class Result> HD_DEVICE void write(void *tensor, Result result) {
#pragma unroll 1
        for (int step = steps - 1; step >= 0; step--) {
            slot_.back(s);
            at_ -= step_stride();
            const Step inputs = take(step);
            const Floats<N> values = result(inputs);
            fetch(slot_, at_ - s.slots * stride_, step >= s.slots, true);
            T *to = static_cast<T *>(tensor) + at_;
            if constexpr (SINGLES) {
#pragma unroll
                for (int i = 0; i < N; i++)
                    if (inputs.has(i))
                        to[i * stride_] = T(values.at[i]);
            } else {
                __stcs(reinterpret_cast<Vector *>(to), narrow<T>(values));
            }
        }
    }

  private:
    HD_DEVICE int64_t step_stride() const {
        return SINGLES ? N * stride_ : stride_;
    }

    HD_DEVICE bool stays(int step) const {
        return step >= steps - s.slots;
    }

    HD_DEVICE void fetch(Slot slot, int64_t at, bool wanted, bool last_use) const {
        if constexpr (!SINGLES) {
            const auto from = [&](const void *tensor) {
                return reinterpret_cast<const Vector *>(static_cast<const T *>(tensor) + at);
            };
            if (wanted) {
                slot.fill(0, from(p.args.x), last_use);
                if (BACKWARD)
                    slot.fill(1, from(p.args.dy), last_use);
            }
            end_step();
        }
    }

    HD_DEVICE Step take(int step) const {
        Step in = {};
        if constexpr (SINGLES) {
            in.count = min(own_places_ - step * N, N);
#pragma unroll
            for (int i = 0; i < N; i++) {
                const int64_t at = at_ + (in.has(i) ? i * stride_ : 0);
                in.x.at[i] = float(static_cast<const T *>(p.args.x)[at]);
                if (BACKWARD)
                    in.dy.at[i] = float(static_cast<const T *>(p.args.dy)[at]);
            }
        } else {
            await_steps<LEAD - 1>();
            in.x = widen<T>(*slot_.vector(0));
            if (BACKWARD)
                in.dy = widen<T>(*slot_.vector(1));
        }
        return in;
    }

    int own_places_;
    int64_t at_, stride_; // in elements: the present step, and from one place to the next
    Slot slot_ = {Slot::find_own(), 0}, lead_ = slot_;
};
