#include "conv/cuda/depthwise/tile_layouts.h"

enum {
    BANKS = 32,
    WORD_BYTES = 4,
};

void hd_cut_runs(hd_tile_box *box, int threads, int batch) {
    const int64_t spots = (int64_t)box->by_channels.value * box->by_columns.value;
    const int64_t rows = box->end_row - box->first_row;
    int64_t least = HD_HUGE;
    for (int64_t turns = hd_divide_up(spots, threads), i = 0; i < 3; turns++, i++) {
        const int64_t run_rows =
            hd_divide_up(rows, hd_min(turns * threads / spots, hd_divide_up(rows, batch)));
        const int64_t time = turns * (4 + hd_round_up(run_rows, batch));
        box->run_rows = time < least ? (int)run_rows : box->run_rows;
        least = hd_min(least, time);
    }
    box->by_runs = hd_divisor_of(hd_divide_up(rows, box->run_rows));
    box->runs_in_all = (int)spots * box->by_runs.value;
}

static int take_digit(int *number, int base) {
    const int digit = *number % base;
    *number /= base;
    return digit;
}

/* As tiles.cuh's Seat and tile_weights.cuh's Piece place a thread; -1 for one that is idle. */
static int first_element(const hd_gpu_layer *l, const hd_depthwise_tiling *t, int thread) {
    const hd_tile_box *box = &t->source;
    const bool last = l->channels_last, gradient = hd_gpu_is_gradient(l);
    const int strip_pitch =
        t->strip_columns * (last && t->strip_columns == HD_COPIED_STRIP ? t->channels : 1);
    int element = last ? 0 : take_digit(&thread, t->strips) * strip_pitch;
    element += take_digit(&thread, t->channels) * box->channel_pitch;
    element += take_digit(&thread, t->row_threads) * (gradient ? 1 : t->thread_rows) *
               l->rows.stride * box->row_pitch;
    element += last ? take_digit(&thread, t->strips) * strip_pitch : 0;
    element += take_digit(&thread, t->classes) * (l->columns.dilation > 1 ? box->class_pitch : 0);
    if (!gradient)
        return thread ? -1 : element;
    element +=
        take_digit(&thread, t->by_pieces.value) * t->piece_taps * (strip_pitch / t->strip_columns);
    element += take_digit(&thread, l->columns.stride) * box->class_pitch;
    return thread < l->rows.kernel ? element + thread * box->row_pitch : -1;
}

int hd_bank_conflicts(const hd_gpu_layer *layer, const hd_depthwise_tiling *tiling,
                      int64_t element_bytes) {
    int words[BANKS] = {0}, counts[BANKS] = {0}, most = 1;
    for (int thread = 0; thread < HEDDLE_WARP_THREADS; thread++) {
        const int element = first_element(layer, tiling, thread);
        const int word = (int)(element * element_bytes / WORD_BYTES), bank = word & (BANKS - 1);
        if (element < 0 || (counts[bank] && words[bank] == word))
            continue;
        words[bank] = word;
        most = (int)hd_max(most, ++counts[bank]);
    }
    return most;
}

void hd_skew_pitch(const hd_gpu_layer *layer, const hd_depthwise_tiling *tiling,
                   int64_t element_bytes, int *pitch, int step) {
    const int64_t end = *pitch + BANKS * (WORD_BYTES / element_bytes);
    int best = *pitch, fewest = BANKS + 1;
    for (; *pitch < end && fewest > 1; *pitch += step) {
        const int conflicts = hd_bank_conflicts(layer, tiling, element_bytes);
        best = conflicts < fewest ? *pitch : best;
        fewest = (int)hd_min(fewest, conflicts);
    }
    *pitch = best;
}

int hd_pitch_like(int least, int model, int element_bytes) {
    return least + ((model - least) & (BANKS * WORD_BYTES / element_bytes - 1));
}
