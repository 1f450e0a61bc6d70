// The forward pass of layer norm and RMS norm.
#include "rows/cuda/norm.cuh"

template <class Share>
HD_DEVICE void add_residual(const hd_rows_parameters &p, const Share &share, int64_t start,
                            Held<Share> &x) {
    constexpr int AT_ONCE = 4; // more would not fit beside x
#pragma unroll
    for (int first = 0; first < Share::VECTORS; first += AT_ONCE) {
        const Share part = share.slice(first, AT_ONCE);
        Held<Share> residual;
        residual.load(p, part, p.tensors.residual, start);
        part.for_pieces([&](auto piece) {
            x.set(piece,
                  map_values([](float a, float b) { return a + b; }, x[piece], residual[piece]));
        });
    }
    if (p.tensors.sum && p.exchange != HD_ROWS_PUBLISH)
        x.store(share, p.tensors.sum, start);
}

// Clusters all start at once, and would wait for memory at each vector that they stage. Blocks that
// come and go must not do this: so many requests for the same few lines jam L2.
template <class Share>
HD_DEVICE void prefetch_parameter(const hd_rows_parameters &p, const Share &share,
                                  const void *parameter) {
    const int bytes = p.problem.float32_parameters ? sizeof(float) : sizeof(typename Share::T);
    const char *own = static_cast<const char *>(parameter) + share.column * bytes;
    if (parameter)
        share.for_pieces([&](auto piece) { prefetch_to_l2(own + piece.offset * bytes); });
}

template <class T, hd_rows_form FORM> HD_DEVICE void norm_forward(const hd_rows_parameters &p) {
    Team<T, RowMoments, true, false, FORM> team(p);
    using Share = typename decltype(team)::Share;
    const Share columns = team.own_share();
    if (team.exchange() == HD_ROWS_CLUSTER) {
        team.first(columns).prefetch(p.tensors.source);
        prefetch_parameter(p, columns, p.tensors.weight);
        prefetch_parameter(p, columns, p.tensors.bias);
    }
    const Parameter<Share, 0> weight(p, columns);
    const Parameter<Share, 1> bias(p, columns);

    team.for_rows(columns, [&](const Share &share, int64_t start, auto next) {
        Held<Share> x;
        x.load(p, share, p.tensors.source, start);
        next.prefetch(p.tensors.source);
        if (p.tensors.residual) {
            next.prefetch(p.tensors.residual);
            add_residual(p, share, start, x);
        }

        RowMoments row = {{float(share.elements()), is_centered(p) ? share.sample(x) : 0}};
        share.for_pieces([&](auto piece) { for_values([&](float x) { row.add(x); }, x[piece]); });
        if (!team.combine(row))
            return;

        const Normalizer normalize(p, row);
        share.write(p, start, [&](auto piece) {
            return map_values([&](float x, float w, float b) { return normalize(x) * w + b; },
                              x[piece], weight[piece], bias[piece]);
        });
    });
}

HD_TEAM_KERNELS(norm_forward, true, false, RowMoments)
