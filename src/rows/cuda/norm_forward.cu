// The forward pass of layer norm and RMS norm.
#include "rows/cuda/norm.cuh"

template <class Share>
HD_DEVICE void add_residual(const hd_rows_parameters &p, const Share &share, int64_t start,
                            Held<Share> &x) {
    constexpr int AT_ONCE = Share::RAGGED && !Share::WIDE ? 2 : 4; // more would not fit beside x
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
    const bool is_staged = Share::RAGGED || p.staging != HD_ROWS_UNSTAGED;
    const hd_rows_staging staging = !is_staged ? HD_ROWS_UNSTAGED
                                    : sizeof(T) == 2 && p.staging == HD_ROWS_STAGED_AS_THEY_ARE
                                        ? HD_ROWS_STAGED_AS_THEY_ARE
                                        : HD_ROWS_STAGED_AS_FLOATS;
    if (is_staged)
        team.first(columns).prefetch(p.tensors.source);
    if (is_staged && team.exchange() != HD_ROWS_ALONE) {
        prefetch_parameter(p, columns, p.tensors.weight);
        prefetch_parameter(p, columns, p.tensors.bias);
    }
    const Parameter<Share, WEIGHT> weight(p, columns, staging);
    const Parameter<Share, BIAS> bias(p, columns, staging);

    team.for_rows(columns, [&](const Share &share, int64_t start, auto next) {
        Held<Share> x;
        x.load(p, share, SOURCE, start);
        // Fetched this early, the coming rows of two wide tensors would not last in L2.
        const bool prefetches_late = Share::WIDE && p.tensors.residual;
        const auto prefetch = [&] {
            next.prefetch(p.tensors.source);
            if (p.tensors.residual)
                next.prefetch(p.tensors.residual);
        };
        if (!prefetches_late)
            prefetch();
        if (p.tensors.residual)
            add_residual(p, share, start, x);

        RowMoments row = {
            {float(share.elements()),
             is_centered(p) ? share.sample([&](auto piece) { return x[piece]; }) : 0}};
        share.for_pieces([&](auto piece) { for_values([&](float x) { row.add(x); }, x[piece]); });
        x.forget_widening();
        if (!team.combine(row))
            return;
        if (prefetches_late)
            prefetch();

        const Normalizer normalize(p, row);
        const auto write = [&](hd_rows_staging known) {
            const auto scale = [&](float x, float w) { return normalize(x) * w; };
            const auto shift = [&](float x, float w, float b) { return fmaf(normalize(x), w, b); };
            if (p.tensors.bias)
                share.write(p, start, [&](auto piece) {
                    return map_values(shift, x[piece], weight.read(piece, known),
                                      bias.read(piece, known));
                });
            else
                share.write(p, start, [&](auto piece) {
                    return map_values(scale, x[piece], weight.read(piece, known));
                });
        };
        // Each case gets code of its own, without a branch at each piece.
        if (staging == HD_ROWS_UNSTAGED)
            write(HD_ROWS_UNSTAGED);
        else if (staging == HD_ROWS_STAGED_AS_THEY_ARE)
            write(HD_ROWS_STAGED_AS_THEY_ARE);
        else
            write(HD_ROWS_STAGED_AS_FLOATS);
    });
}

HD_TEAM_KERNELS(norm_forward, true, false, RowMoments)
