// Softmax and log-softmax of rows that are contiguous.
#include "rows/cuda/softmax.cuh"

// The largest of a thread's scaled values. Two 16-bit values are compared in one instruction.
template <class Share>
HD_DEVICE float find_top(const hd_rows_parameters &p, const Share &share, const Held<Share> &x) {
    using T = typename Share::T;
    float top = Exponentials::none().top;
    const auto raise = [&](float x) { top = fmaxf(top, scaled(p, x)); };
    share.for_edges([&](auto piece) { for_values(raise, x[piece]); });
    if constexpr (sizeof(T) == 2) {
        if (p.problem.scale > 0) {
            uint32_t pair = narrow_pair(-INFINITY, -INFINITY, T());
            share.for_vectors([&](auto piece) {
                const Vector &v = x.vectors[piece.slot];
                pair = larger_pair(larger_pair(pair, v.x, T()), v.y, T());
                pair = larger_pair(larger_pair(pair, v.z, T()), v.w, T());
            });
            const float2 tops = widen_pair(pair, T());
            raise(fmaxf(tops.x, tops.y));
            return top;
        }
    }
    share.for_vectors([&](auto piece) { for_values(raise, x[piece]); });
    return top;
}

template <class T, hd_rows_form FORM> HD_DEVICE void softmax_forward(const hd_rows_parameters &p) {
    Team<T, Exponentials, false, false, FORM> team(p);
    using Share = typename decltype(team)::Share;
    team.for_rows(team.own_share(), [&](const Share &share, int64_t start, auto next) {
        Held<Share> x;
        x.load(p, share, SOURCE, start);
        next.prefetch(p.tensors.source);

        Exponentials row = {find_top(p, share, x), 0};
        x.forget_widening();
        share.for_pieces([&](auto piece) {
            for_values([&](float x) { row.sum += exponential(scaled(p, x) - row.top); }, x[piece]);
        });
        x.forget_widening();
        if (!team.combine(row))
            return;

        const auto write = [&](auto y) {
            share.write(p, start, [&](auto piece) { return map_values(y, x[piece]); });
        };
        if (is_logarithmic(p)) {
            const float logarithm = logf(row.sum);
            write([&](float x) { return scaled(p, x) - row.top - logarithm; });
        } else {
            const float factor = row.factor(p);
            write([&](float x) { return exponential(scaled(p, x) - row.top) * factor; });
        }
    });
}

template <class T, hd_rows_form FORM> HD_DEVICE void softmax_backward(const hd_rows_parameters &p) {
    Team<T, GradientSum, false, true, FORM> team(p);
    using Share = typename decltype(team)::Share;
    team.for_rows(team.own_share(), [&](const Share &share, int64_t start, auto next) {
        Held<Share> y, dy;
        y.load(p, share, SOURCE, start);
        dy.load(p, share, DY, start);
        next.prefetch(p.tensors.source);
        next.prefetch(p.tensors.dy);

        GradientSum row = GradientSum::none();
        share.for_pieces([&](auto piece) {
            for_values([&](float y, float dy) { row.add(p, y, dy); }, y[piece], dy[piece]);
        });
        if (!team.combine(row))
            return;
        share.write(p, start, [&](auto piece) {
            return map_values([&](float y, float dy) { return row.dx(p, y, dy); }, y[piece],
                              dy[piece]);
        });
    });
}

HD_TEAM_KERNELS(softmax_forward, false, false, Exponentials)
HD_TEAM_KERNELS(softmax_backward, false, true, GradientSum)
