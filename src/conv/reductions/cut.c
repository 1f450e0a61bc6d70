#include "conv/reductions/cut.h"

static hd_axis_cut short_pieces(const hd_axis *axis) {
    const int64_t phases = hd_min(hd_axis_stride(axis), axis->kernel);
    const int64_t parts = hd_divide_up(hd_divide_up(axis->kernel, phases), HD_MAX_TAPS);
    return (hd_axis_cut){axis->kernel, phases, parts, false};
}

static bool has_piece_of_one_tap(const hd_axis *axis) {
    return axis->kernel < 2 * hd_axis_stride(axis);
}

/* Winograd's algorithm takes a depth only with several taps in each plane. */
hd_axis_cut hd_cut_axis(const hd_conv *conv, int axis, hd_cut cut) {
    const int64_t kernel = conv->axes[axis].kernel;
    const hd_axis_cut whole = {kernel, 1, 1, true}, single_taps = {kernel, 1, kernel, false};
    switch (cut) {
    case HD_CUT_PLANES:
        return axis == HD_DEPTH ? single_taps : whole;
    case HD_CUT_TAPS:
        return single_taps;
    case HD_CUT_SHORT:
        return axis == HD_DEPTH && has_piece_of_one_tap(&conv->rows) &&
                       has_piece_of_one_tap(&conv->columns)
                   ? single_taps
                   : short_pieces(&conv->axes[axis]);
    case HD_UNCUT:
        break;
    }
    return whole;
}

heddle_range hd_piece_taps(const hd_axis_cut *cut, int64_t piece) {
    const int64_t phase = piece % cut->phases;
    const heddle_range part = heddle_split_evenly(hd_divide_up(cut->kernel - phase, cut->phases),
                                                  cut->parts, piece / cut->phases);
    return (heddle_range){phase + part.first * cut->phases, part.count};
}

int64_t hd_view_piece(hd_conv *piece, const hd_axis_cut cuts[HD_MAX_RANK],
                      const int64_t first_taps[HD_MAX_RANK]) {
    int64_t start = 0;
    piece->taps = 1;
    for (int i = 0; i < HD_MAX_RANK; i++) {
        start += first_taps[i] * piece->weights.axes[i];
        piece->weights.axes[i] *= cuts[i].phases;
        piece->weights.dense &= hd_axis_pieces(&cuts[i]) == 1;
        piece->taps *= piece->axes[i].kernel;
    }
    return start;
}

int64_t hd_find_piece(const hd_conv *conv, hd_cut cut, int64_t number, hd_conv *piece) {
    hd_axis_cut cuts[HD_MAX_RANK];
    int64_t first_taps[HD_MAX_RANK];
    *piece = *conv;
    for (int i = HD_MAX_RANK - 1; i >= 0; number /= hd_axis_pieces(&cuts[i--])) {
        cuts[i] = hd_cut_axis(conv, i, cut);
        const heddle_range taps = hd_piece_taps(&cuts[i], number % hd_axis_pieces(&cuts[i]));
        first_taps[i] = taps.first;
        if (!cuts[i].whole)
            piece->axes[i] =
                hd_axis_of((hd_slide){1, 1, taps.count, 1, 1, 0, conv->axes[i].transposed});
    }
    return hd_view_piece(piece, cuts, first_taps);
}
