/* Moving weights between the caller's tensor and a panel.
 *
 * A panel's vectors run along the destination channels. In the caller's tensor each such channel
 * has *runs* of adjacent weights, so LANES runs side by side are one transposition away from it. */
#include "conv/pack.h"

#include "simd/simd.h"

/* A walk along a run, which knows where each weight belongs in the panel. */
typedef struct {
    const hd_panel_piece *piece;
    int64_t source, tap;
} walk;

HD_INLINE int64_t next_place(walk *w) {
    const hd_conv *conv = w->piece->conv;
    const int64_t slot = conv->rows.transposed ? hd_tap_slot(conv, w->tap) : w->tap;
    const int64_t row = w->piece->order == HD_PACK_BY_TAP ? slot * conv->source_channels + w->source
                                                          : w->source * conv->taps + slot;
    if (conv->weights.tap != 1 || ++w->tap == conv->taps) {
        w->tap = conv->weights.tap == 1 ? 0 : w->tap;
        w->source++;
    }
    return row * w->piece->panel.width;
}

static int64_t plain_offset(const hd_panel_piece *piece, int64_t source, int64_t tap) {
    const hd_weight_strides *strides = &piece->conv->weights;
    return piece->panel.group * strides->group + piece->panel.channel * strides->destination +
           source * strides->source + tap * strides->tap;
}

static int64_t panel_offset(const hd_panel_piece *piece) {
    return piece->panel.start * piece->conv->source_channels * piece->conv->taps;
}

static void pack_run(walk w, int64_t length, const float *plain, float *panel) {
    const int64_t stride = w.piece->conv->weights.destination, channels = w.piece->panel.channels;
    const float *from = plain + plain_offset(w.piece, w.source, w.tap);
    for (int64_t at = 0; at < length; at += LANES) {
        const int64_t count = hd_min(LANES, length - at);
        int64_t places[LANES];
        for (int64_t i = 0; i < count; i++)
            places[i] = next_place(&w);
        for (int64_t channel = 0; channel < channels; channel += LANES) {
            vec rows[LANES];
            HD_UNROLL
            for (int i = 0; i < LANES; i++)
                rows[i] = channel + i < channels
                              ? vec_load_first(from + (channel + i) * stride + at, count)
                              : vec_zero();
            vec_transpose(rows);
            HD_UNROLL
            for (int i = 0; i < LANES; i++)
                if (i < count)
                    vec_store(panel + places[i] + channel, rows[i]);
        }
    }
}

/* Where the destination channels are adjacent already. */
static void copy_row(walk w, const float *plain, float *panel) {
    const int64_t channels = w.piece->panel.channels;
    const float *from = plain + plain_offset(w.piece, w.source, w.tap);
    float *to = panel + next_place(&w);
    for (int64_t channel = 0; channel < channels; channel += LANES)
        vec_store(to + channel, vec_load_first(from + channel, hd_min(LANES, channels - channel)));
}

static void pack(const hd_panel_piece *piece, const float *plain, float *packed) {
    const hd_conv *conv = piece->conv;
    const int64_t first = piece->sources.first, count = piece->sources.count;
    float *panel = packed + panel_offset(piece);
    if (conv->weights.destination == 1) {
        for (int64_t source = first; source < first + count; source++)
            for (int64_t tap = 0; tap < conv->taps; tap++)
                copy_row((walk){piece, source, tap}, plain, panel);
    } else if (conv->weights.tap != 1) {
        for (int64_t tap = 0; tap < conv->taps; tap++)
            pack_run((walk){piece, first, tap}, count, plain, panel);
    } else if (conv->weights.source == conv->taps) {
        pack_run((walk){piece, first, 0}, count * conv->taps, plain, panel);
    } else {
        for (int64_t source = first; source < first + count; source++)
            pack_run((walk){piece, source, 0}, conv->taps, plain, panel);
    }
}

const hd_pack_kernels HD_KERNEL(hd_pack) = {pack};
