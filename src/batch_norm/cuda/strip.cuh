// A thread's way through a strip.
#pragma once

#include "batch_norm/cuda/piece.cuh"

HD_DEVICE unsigned divide(unsigned n, hd_divider by) {
    return __umulhi(2 * n, by.multiplier) >> by.shift;
}

// Where a thread is in some step. A ragged run's first vector may begin before it, and then each of
// its vectors begins as far before the cursor's place.
template <class Index> struct Cursor {
    Index place;
    int column;

    HD_DEVICE Cursor on(const hd_strips &s, const hd_stride &by) const {
        const bool wraps = column >= s.wrap - by.columns;
        return {place + Index(by.places) + (wraps ? Index(s.gap) : 0),
                column + by.columns - (wraps ? s.wrap : 0)};
    }

    HD_DEVICE void forward(const hd_strips &s) {
        *this = on(s, s.to_next);
    }

    HD_DEVICE void back(const hd_strips &s) {
        const bool wraps = column < s.to_next.columns;
        column -= s.to_next.columns - (wraps ? s.wrap : 0);
        place -= Index(s.to_next.places) + (wraps ? Index(s.gap) : 0);
    }
};

// In the last round a team may have a group that is past the end.
template <class Piece> struct Strip {
    using Index = typename Piece::Index;
    using Cursor = ::Cursor<Index>;
    static constexpr int N = Piece::LENGTH, VECTOR_PLACES = Piece::RAGGED ? N : 1;

    int group;
    Index run; // in places; the last group's may be short
    Cursor first;
    int steps; // of this thread

    HD_DEVICE Strip(const hd_strips &s, int group, int rank) : group(group) {
        const Index start = Index(group) * Index(s.run_places);
        const int seat = rank * s.step_vectors + threadIdx.x, row = divide(seat, s.by_wrap);
        run = min(Index(s.run_places), Index(s.row_places) - start);
        first = {start + seat * VECTOR_PLACES + row * Index(s.gap), seat - row * s.wrap};
        const bool idle = threadIdx.x >= s.step_vectors || group >= s.groups ||
                          (!Piece::RAGGED && first.column >= run);
        steps = idle ? 0 : s.steps - (seat >= s.last_vectors);
    }

    // A step may be any number.
    HD_DEVICE bool has(int step) const {
        return unsigned(step) < unsigned(steps);
    }

    HD_DEVICE Piece piece(const hd_strips &s, Cursor at, int step) const {
        if constexpr (!Piece::RAGGED)
            return {at.place, has(step)};
        const int offset = offset_in_run(at), begin = max(-offset, 0);
        const int end = has(step) ? min(int(run) - offset, elements_from(s, at)) : 0;
        const unsigned elements = ~(~0U << min(max(end, 0), N)) & ~0U << begin;
        return {at.place / N, elements != 0, elements};
    }

    // Those that are left in the tensor, from the start of a ragged vector.
    static HD_DEVICE int elements_from(const hd_strips &s, Cursor at) {
        return int(s.places) - int(at.place / N * N);
    }

    // Of the run's elements, the place of one near the thread's first vector.
    HD_DEVICE Index nearest_element(const hd_strips &s) const {
        const int overshoot = max(first.column * N - int(run - 1), 0);
        return min(first.place - overshoot, Index(s.places) - 1);
    }

    // That of element i in the thread's vectors, from the group's first. An element outside the run
    // gets any of them.
    HD_DEVICE int channel(const hd_strips &s, int i) const {
        if (s.group_channels == 1)
            return 0;
        const int channel = divide(max(offset_in_run(first) + i, 0), s.by_plane);
        return Piece::RAGGED ? channel - divide(channel, s.by_group_channels) * s.group_channels
                             : channel;
    }

    // How far into a vector the run of one of a step's rows begins.
    HD_DEVICE int skew(const hd_strips &s, int row) const {
        return Piece::RAGGED ? (group * Index(s.run_places) + row * Index(s.row_places)) % N : 0;
    }

  private:
    static HD_DEVICE int offset_in_run(Cursor at) {
        return at.column * N - (Piece::RAGGED ? at.place % N : 0);
    }
};
