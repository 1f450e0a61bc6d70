/* Weights that are packed piece by piece. After a directory, each piece has what it gives on
 * padding, and then its weights as cpu/pack.h orders them. All three begin on a cache line. */
#include "conv/reductions/cut.h"

#include "base/memory.h"
#include "conv/factors.h"

#include <math.h>

enum {
    LARGEST_TILE = HD_MAX_POINTS - 2
};

typedef struct {
    bool finite;
    int64_t starts[]; /* of each piece's weights, in floats */
} directory;

typedef struct {
    const hd_conv *conv;
    hd_cut cut;
    hd_axis_cut cuts[HD_MAX_RANK];
    int64_t count;
} cut_kernel;

static cut_kernel cut_kernel_of(const hd_conv *conv, hd_packing packing) {
    cut_kernel kernel = {conv, (hd_cut)packing.cut, .count = 1};
    for (int i = 0; i < HD_MAX_RANK; i++) {
        kernel.cuts[i] = hd_cut_axis(conv, i, kernel.cut);
        kernel.count *= hd_axis_pieces(&kernel.cuts[i]);
    }
    return kernel;
}

/* Pieces have up to two lengths along each axis: bit i of `shape` takes the shorter along axis i.
 * Returns how many pieces have that shape, and finds one of them. */
static int64_t find_shape(const cut_kernel *kernel, int shape, hd_conv *piece) {
    int64_t count = 1, number = 0;
    for (int i = 0; i < HD_MAX_RANK; i++) {
        const int64_t pieces = hd_axis_pieces(&kernel->cuts[i]);
        const int64_t longer = kernel->cuts[i].kernel % pieces;
        count *= shape >> i & 1 ? pieces - longer : longer;
        number = number * pieces + (shape >> i & 1 ? longer : 0);
    }
    if (count)
        hd_find_piece(kernel->conv, kernel->cut, number, piece);
    return count;
}

/* A line's transformed weights are small whatever its tile. */
hd_packing hd_piece_packing(const hd_conv *conv, hd_packing packing, const hd_conv *piece) {
    if (piece->taps == 1 && packing.order == HD_PACK_BY_CHANNEL)
        return (hd_packing){0};
    const bool among_larger = conv->rows.kernel > hd_axis_stride(&conv->rows) &&
                              conv->columns.kernel > hd_axis_stride(&conv->columns);
    if (packing.tile && among_larger && hd_min(piece->rows.kernel, piece->columns.kernel) == 1)
        packing.tile = LARGEST_TILE;
    packing.cut = HD_UNCUT;
    return packing;
}

static int64_t directory_floats(const cut_kernel *kernel) {
    const int64_t bytes = (int64_t)sizeof(directory) + kernel->count * (int64_t)sizeof(int64_t);
    return hd_divide_up(bytes, HD_LINE_BYTES) * HD_LINE_FLOATS;
}

static int64_t padding_floats(const hd_conv *conv) {
    return hd_round_up(conv->groups * conv->destination_channels, HD_LINE_FLOATS);
}

static int64_t piece_floats(const hd_conv *conv, const hd_conv *piece, hd_simd_shape simd,
                            hd_packing packing) {
    const int64_t floats = hd_packed_floats(piece, simd, hd_piece_packing(conv, packing, piece));
    return padding_floats(piece) + hd_round_up(floats, HD_LINE_FLOATS);
}

int64_t hd_packed_pieces_bytes(const hd_conv *conv, hd_simd_shape simd, hd_packing packing) {
    const cut_kernel kernel = cut_kernel_of(conv, packing);
    int64_t floats = directory_floats(&kernel);
    for (int shape = 0; shape < 1 << HD_MAX_RANK; shape++) {
        hd_conv piece;
        const int64_t count = find_shape(&kernel, shape, &piece);
        if (count)
            floats = hd_plus(floats, hd_times(count, piece_floats(conv, &piece, simd, packing)));
    }
    return hd_times(floats, sizeof(float));
}

double hd_packing_pieces_cycles(const hd_conv *conv, const hd_target *target, hd_packing packing) {
    const cut_kernel kernel = cut_kernel_of(conv, packing);
    double cycles = (double)hd_weight_elements(conv) * hd_factors.piece_packing;
    for (int shape = 0; shape < 1 << HD_MAX_RANK; shape++) {
        hd_conv piece;
        const int64_t count = find_shape(&kernel, shape, &piece);
        if (count)
            cycles += (double)count *
                      hd_packing_cycles(&piece, target, hd_piece_packing(conv, packing, &piece));
    }
    return cycles;
}

static bool all_finite(const float *values, int64_t count) {
    int finite = 1;
    for (int64_t i = 0; i < count; i++)
        finite &= values[i] - values[i] == 0;
    return finite;
}

/* Returns whether all results are 0. */
static bool convolve_padding(const hd_conv *piece, const float *plain, const float *scale,
                             float *results) {
    const hd_weight_view *view = &piece->weights;
    const int64_t channels = piece->groups * piece->destination_channels;
    for (int64_t channel = 0; channel < channels; channel++) {
        const float *filter = plain + hd_filter_offset(piece, channel);
        const float factor = scale ? scale[channel] : 1;
        bool finite = true;
        for (int64_t tap = 0; tap < piece->taps; tap++) {
            const float *weights = filter + hd_tap_offset(piece, tap);
            for (int64_t source = 0; source < piece->source_channels; source++)
                finite &= isfinite(weights[source * view->source] * factor) != 0;
        }
        results[channel] = finite ? 0 : NAN;
    }
    return all_finite(results, channels);
}

void hd_pack_pieces(const hd_conv *conv, const hd_target *target, hd_packing packing,
                    const float *plain, const float *scale, float *packed,
                    const heddle_context *context) {
    const cut_kernel kernel = cut_kernel_of(conv, packing);
    const bool seen_finite =
        !scale && conv->weights.dense && all_finite(plain, hd_weight_elements(conv));
    directory *list = (directory *)packed;
    list->finite = true;
    int64_t at = directory_floats(&kernel);
    for (int64_t number = 0; number < kernel.count; number++) {
        hd_conv piece;
        const float *weights = plain + hd_find_piece(conv, kernel.cut, number, &piece);
        if (!seen_finite)
            list->finite &= convolve_padding(&piece, weights, scale, packed + at);
        list->starts[number] = at + padding_floats(conv);
        hd_pack_weights(&piece, target, hd_piece_packing(conv, packing, &piece), weights, scale,
                        packed + list->starts[number], context);
        at += piece_floats(conv, &piece, target->simd, packing);
    }
}

const float *hd_packed_piece(const float *packed, int64_t piece) {
    return packed + ((const directory *)packed)->starts[piece];
}

const float *hd_piece_on_padding(const hd_conv *conv, const float *packed, int64_t piece) {
    return ((const directory *)packed)->finite
               ? NULL
               : hd_packed_piece(packed, piece) - padding_floats(conv);
}
