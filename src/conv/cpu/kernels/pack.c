/* Moving weights between the caller's tensor and a panel.
 *
 * A panel's vectors run along the destination channels. In the caller's tensor each such channel
 * has *runs* of adjacent weights, so LANES runs side by side are one transposition away from it. */
#include "conv/cpu/pack.h"

#include "simd/simd.h"

enum {
    LEAD = 4,       /* source channels that are fetched ahead */
    SCATTERED = 32, /* weights of a filter that are moved one by one before the next filter's */
};

/* Runs go along the taps, or else along the input channels. */
HD_INLINE bool taps_are_adjacent(const hd_conv *conv) {
    return conv->weights.dense && conv->weights.axes[HD_WIDTH] == 1;
}

/* A walk along a run, which knows where each weight belongs in the panel. */
typedef struct {
    const hd_panel_piece *piece;
    int64_t source, tap;
} walk;

HD_INLINE int64_t next_place(walk *w) {
    const hd_conv *conv = w->piece->conv;
    const int64_t slot = conv->rows.transposed ? hd_tap_slot(conv, w->tap) : w->tap;
    const int64_t row =
        (w->source - w->piece->sources.first) * w->piece->source_rows + slot * w->piece->slot_rows;
    if (!taps_are_adjacent(conv) || ++w->tap == conv->taps) {
        w->tap = taps_are_adjacent(conv) ? 0 : w->tap;
        w->source++;
    }
    return row * w->piece->panel.width;
}

static int64_t plain_offset(const hd_panel_piece *piece, int64_t source, int64_t tap) {
    const hd_weight_view *strides = &piece->conv->weights;
    return piece->panel.group * strides->group + piece->panel.channel * strides->destination +
           source * strides->source + hd_tap_offset(piece->conv, tap);
}

typedef struct {
    const float *from;
    float *to;
    int64_t parts, part_floats; /* these three when unpacking */
    bool accumulate;
} transfer;

typedef void run_function(walk w, int64_t length, const transfer *t);

static void for_each_run(const hd_panel_piece *piece, run_function *function, const transfer *t) {
    const hd_conv *conv = piece->conv;
    const int64_t first = piece->sources.first, count = piece->sources.count;
    if (!taps_are_adjacent(conv)) {
        for (int64_t tap = 0; tap < conv->taps; tap++)
            function((walk){piece, first, tap}, count, t);
    } else {
        function((walk){piece, first, 0}, count * conv->taps, t);
    }
}

/* So many weights of each channel's run go to their places. */
HD_INLINE void pack_places(const hd_panel_piece *piece, const int64_t *places, int64_t count,
                           const float *from, float *to) {
    const int64_t stride = piece->conv->weights.destination, channels = piece->panel.channels;
    if (count == 1) { /* such as the ninth tap after eight */
        for (int64_t channel = 0; channel < piece->panel.width; channel++)
            to[places[0] + channel] = channel < channels ? from[channel * stride] : 0;
        return;
    }
    for (int64_t channel = 0; channel < channels; channel += LANES) {
        vec rows[LANES];
        HD_UNROLL
        for (int i = 0; i < LANES; i++)
            rows[i] = channel + i < channels ? vec_load_first(from + (channel + i) * stride, count)
                                             : vec_zero();
        vec_transpose(rows);
        HD_UNROLL
        for (int i = 0; i < LANES; i++)
            if (i < count)
                vec_store(to + places[i] + channel, rows[i]);
    }
}

static void pack_run(walk w, int64_t length, const transfer *t) {
    const float *from = t->from + plain_offset(w.piece, w.source, w.tap);
    for (int64_t at = 0; at < length; at += LANES) {
        const int64_t count = hd_min(LANES, length - at);
        int64_t places[LANES];
        for (int64_t i = 0; i < count; i++)
            places[i] = next_place(&w);
        pack_places(w.piece, places, count, from + at, t->to);
    }
}

/* Backward data has one short stretch per source channel, too short for the hardware to foresee. */
HD_INLINE void prefetch_stretch(const float *from, int64_t floats) {
    for (int64_t at = 0; at < floats; at += HD_LINE_FLOATS)
        prefetch_to_l1(from + at);
}

/* There a run is only the taps, whose places are the same for every source channel. */
static void pack_taps(const hd_panel_piece *piece, const float *plain, float *packed) {
    const hd_conv *conv = piece->conv;
    walk w = {piece, piece->sources.first, 0};
    for (int64_t tap = 0; tap < conv->taps; tap += LANES) {
        const int64_t count = hd_min(LANES, conv->taps - tap);
        int64_t places[LANES];
        for (int64_t i = 0; i < count; i++)
            places[i] = next_place(&w);
        for (int64_t i = 0; i < piece->sources.count; i++) {
            const float *from = plain + plain_offset(piece, piece->sources.first + i, tap);
            if (tap == 0 && i + LEAD < piece->sources.count)
                prefetch_stretch(from + LEAD * conv->weights.source,
                                 piece->panel.channels * conv->taps);
            pack_places(piece, places, count, from,
                        packed + i * piece->source_rows * piece->panel.width);
        }
    }
}

/* Where the destination channels are adjacent already. */
static void copy_tap(const hd_panel_piece *piece, int64_t tap, const float *plain, float *packed) {
    const int64_t channels = piece->panel.channels, stride = piece->conv->weights.source;
    const float *from = plain + plain_offset(piece, piece->sources.first, tap);
    float *to = packed + next_place(&(walk){piece, piece->sources.first, tap});
    for (int64_t i = 0; i < piece->sources.count; i++) {
        float *row = to + i * piece->source_rows * piece->panel.width;
        for (int64_t channel = 0; channel < channels; channel += LANES)
            vec_store(row + channel, vec_load_first(from + i * stride + channel,
                                                    hd_min(LANES, channels - channel)));
    }
}

/* ---- Weights without runs, such as some of a kernel's taps ---- */

static bool has_runs(const hd_conv *conv) {
    return conv->weights.dense || conv->weights.source == 1;
}

/* Some weights of a filter that lie near each other: where each is in it, and in the panel. */
typedef struct {
    int64_t count, offsets[SCATTERED], places[SCATTERED];
} scattered;

typedef void scattered_function(const hd_panel_piece *piece, const scattered *s, const transfer *t);

static void for_each_scattered(const hd_panel_piece *piece, scattered_function *function,
                               const transfer *t) {
    const int64_t taps = piece->conv->taps, together = hd_min(taps, SCATTERED);
    for (int64_t tap = 0; tap < taps; tap += together) {
        scattered first = {hd_min(together, taps - tap), {0}, {0}}, s = {0};
        for (int64_t i = 0; i < first.count; i++) {
            first.offsets[i] = plain_offset(piece, piece->sources.first, tap + i);
            first.places[i] = next_place(&(walk){piece, piece->sources.first, tap + i});
        }
        for (int64_t source = 0; source < piece->sources.count; source++) {
            for (int64_t i = 0; i < first.count; i++, s.count++) {
                s.offsets[s.count] = first.offsets[i] + source * piece->conv->weights.source;
                s.places[s.count] =
                    first.places[i] + source * piece->source_rows * piece->panel.width;
            }
            if (s.count + first.count > SCATTERED || source + 1 == piece->sources.count) {
                function(piece, &s, t);
                s.count = 0;
            }
        }
    }
}

static void pack_scattered(const hd_panel_piece *piece, const scattered *s, const transfer *t) {
    const int64_t width = piece->panel.width, stride = piece->conv->weights.destination;
    for (int64_t i = 0; i < s->count; i++)
        vec_store(t->to + s->places[i] + width - LANES, vec_zero());
    for (int64_t channel = 0; channel < piece->panel.channels; channel++)
        for (int64_t i = 0; i < s->count; i++)
            t->to[s->places[i] + channel] = t->from[channel * stride + s->offsets[i]];
}

static void unpack_scattered(const hd_panel_piece *piece, const scattered *s, const transfer *t) {
    const int64_t stride = piece->conv->weights.destination;
    for (int64_t first = 0; first < piece->panel.channels; first += LANES) {
        float sums[SCATTERED][LANES];
        for (int64_t i = 0; i < s->count; i++) {
            vec sum = vec_load(t->from + s->places[i] + first);
            for (int64_t part = 1; part < t->parts; part++)
                sum += vec_load(t->from + part * t->part_floats + s->places[i] + first);
            vec_store(sums[i], sum);
        }
        for (int64_t lane = 0; lane < hd_min(LANES, piece->panel.channels - first); lane++) {
            float *filter = t->to + (first + lane) * stride;
            for (int64_t i = 0; i < s->count; i++)
                filter[s->offsets[i]] =
                    t->accumulate ? filter[s->offsets[i]] + sums[i][lane] : sums[i][lane];
        }
    }
}

/* ---- Any weights ---- */

static void pack(const hd_panel_piece *piece, const float *plain, float *packed) {
    const hd_conv *conv = piece->conv;
    if (conv->weights.destination == 1) {
        for (int64_t tap = 0; tap < conv->taps; tap++)
            copy_tap(piece, tap, plain, packed);
    } else if (!has_runs(conv)) {
        for_each_scattered(piece, pack_scattered, &(transfer){.from = plain, .to = packed});
    } else if (taps_are_adjacent(conv) && conv->weights.source != conv->taps) {
        pack_taps(piece, plain, packed);
    } else {
        for_each_run(piece, pack_run, &(transfer){.from = plain, .to = packed});
    }
}

static void unpack_run(walk w, int64_t length, const transfer *t) {
    const int64_t stride = w.piece->conv->weights.destination, channels = w.piece->panel.channels;
    float *to = t->to + plain_offset(w.piece, w.source, w.tap);
    for (int64_t at = 0; at < length; at += LANES) {
        const int64_t count = hd_min(LANES, length - at);
        int64_t places[LANES] = {0};
        for (int64_t i = 0; i < count; i++)
            places[i] = next_place(&w);
        for (int64_t channel = 0; channel < channels; channel += LANES) {
            vec rows[LANES];
            HD_UNROLL
            for (int i = 0; i < LANES; i++)
                rows[i] = vec_load(t->from + places[i] + channel);
            for (int64_t part = 1; part < t->parts; part++) {
                HD_UNROLL
                for (int i = 0; i < LANES; i++)
                    rows[i] += vec_load(t->from + part * t->part_floats + places[i] + channel);
            }
            vec_transpose(rows);
            HD_UNROLL
            for (int i = 0; i < LANES; i++) {
                if (channel + i >= channels)
                    continue;
                float *row = to + (channel + i) * stride + at;
                vec_store_first(row, t->accumulate ? rows[i] + vec_load_first(row, count) : rows[i],
                                count);
            }
        }
    }
}

static void unpack(const hd_panel_piece *piece, const float *packed, int64_t parts,
                   int64_t part_floats, bool accumulate, float *plain) {
    transfer t = {packed, NULL, parts, part_floats, accumulate};
    t.to = plain;
    if (has_runs(piece->conv))
        for_each_run(piece, unpack_run, &t);
    else
        for_each_scattered(piece, unpack_scattered, &t);
}

const hd_pack_kernels HD_KERNEL(hd_pack) = {pack, unpack};
