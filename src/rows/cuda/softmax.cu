// Softmax and log-softmax of rows that are contiguous.
#include "rows/cuda/softmax.cuh"

template <class T, hd_rows_form FORM> HD_DEVICE void softmax_forward(const hd_rows_parameters &p) {
    Team<T, Exponentials, false, false, FORM> team(p);
    using Share = typename decltype(team)::Share;
    team.for_rows(team.own_share(), [&](const Share &share, int64_t start, auto next) {
        Held<Share> x;
        x.load(p, share, p.tensors.source, start);
        next.prefetch(p.tensors.source);

        Exponentials row = Exponentials::none();
        share.for_pieces([&](auto piece) {
            for_values([&](float x) { row.top = fmaxf(row.top, scaled(p, x)); }, x[piece]);
        });
        share.for_pieces([&](auto piece) {
            for_values([&](float x) { row.sum += exponential(scaled(p, x) - row.top); }, x[piece]);
        });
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
        y.load(p, share, p.tensors.source, start);
        dy.load(p, share, p.tensors.dy, start);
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
