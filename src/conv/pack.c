#include "conv/pack.h"

#include "base/parallel.h"
#include "conv/cost.h"
#include "conv/winograd.h"

enum {
    SOURCES_PER_TASK = 64
};

typedef struct {
    const hd_conv *conv;
    const hd_target *target;
    hd_packing packing;
    const float *plain;
    float *packed;
} pack_job;

int64_t hd_packed_floats(const hd_conv *conv, hd_simd_shape simd, hd_packing packing) {
    if (packing.order == HD_PACK_BY_OUTPUT)
        return conv->groups * conv->destination_channels * conv->taps *
               hd_round_up(conv->source_channels, simd.lanes);
    const int64_t channels =
        packing.order == HD_PACK_BY_LANE
            ? hd_round_up(conv->groups * conv->destination_channels, simd.lanes)
            : conv->groups * hd_round_up(conv->destination_channels, simd.lanes);
    const int64_t positions = packing.tile ? hd_winograd_positions(packing.tile) : 0;
    return channels * conv->source_channels * (conv->taps + positions);
}

static int64_t pieces_per_panel(const hd_conv *conv) {
    return hd_divide_up(conv->source_channels, SOURCES_PER_TASK);
}

static int64_t task_count(const hd_conv *conv, hd_simd_shape simd, hd_packing packing) {
    if (packing.order == HD_PACK_BY_OUTPUT)
        return conv->groups * conv->destination_channels;
    if (packing.order == HD_PACK_BY_LANE)
        return hd_divide_up(conv->groups * conv->source_channels, simd.lanes);
    return conv->groups * hd_panels_per_group(conv, simd) * pieces_per_panel(conv);
}

static bool is_scalar(hd_packing packing) {
    return packing.order == HD_PACK_BY_LANE || packing.order == HD_PACK_BY_OUTPUT;
}

static int worker_count(const hd_conv *conv, const hd_target *target, hd_packing packing) {
    const double floats = (double)hd_packed_floats(conv, target->simd, packing);
    return hd_useful_threads(target, floats * (is_scalar(packing) ? 2 : 8.0 / target->simd.lanes));
}

double hd_packing_cycles(const hd_conv *conv, const hd_target *target, hd_packing packing) {
    const hd_factor_table *f = &hd_factors;
    const int64_t tasks = task_count(conv, target->simd, packing);
    const int workers = (int)hd_min(worker_count(conv, target, packing), tasks);
    const double floats = (double)hd_packed_floats(conv, target->simd, packing);
    const double plain =
        (double)hd_packed_floats(conv, target->simd, (hd_packing){packing.order, 0});
    const double arithmetic =
        is_scalar(packing) ? 2 * floats
                           : (plain * f->pack_vector + (floats - plain) * f->transform_packed) /
                                 target->simd.lanes;
    const double moved = floats * sizeof(float) + (double)hd_plain_weight_bytes(conv);
    const hd_byte_costs byte = hd_byte_costs_of(target, target->threads, moved);
    const double transfers =
        moved * f->pack_spill * hd_l2_misses(target, moved / workers) * byte.far;
    return hd_loop_cycles(target, arithmetic + transfers, tasks, 1, workers);
}

static void pack_lanes(const void *argument, int64_t vector, int worker) {
    (void)worker;
    const pack_job *job = argument;
    const hd_conv *conv = job->conv;
    const int64_t lanes = job->target->simd.lanes, size = conv->source_channels;
    const int64_t valid = hd_min(lanes, conv->groups * size - vector * lanes);
    int64_t first_taps[HD_LINE_FLOATS]; /* of each lane, for one j */
    for (int64_t j = 0; j < size; j++) {
        for (int64_t lane = 0; lane < valid; lane++)
            first_taps[lane] = hd_lane_weight(conv, vector * lanes + lane, j);
        for (int64_t tap = 0; tap < conv->taps; tap++) {
            float *to =
                job->packed + ((vector * conv->taps + hd_tap_slot(conv, tap)) * size + j) * lanes;
            for (int64_t lane = 0; lane < lanes; lane++)
                to[lane] =
                    lane < valid ? job->plain[first_taps[lane] + tap * conv->weights.tap] : 0;
        }
    }
}

static void pack_output(const void *argument, int64_t channel, int worker) {
    (void)worker;
    const pack_job *job = argument;
    const hd_conv *conv = job->conv;
    const int64_t padded = hd_round_up(conv->source_channels, job->target->simd.lanes);
    const float *from = job->plain + channel / conv->destination_channels * conv->weights.group +
                        channel % conv->destination_channels * conv->weights.destination;
    for (int64_t tap = 0; tap < conv->taps; tap++, from += conv->weights.tap) {
        float *to = job->packed + (channel * conv->taps + hd_tap_slot(conv, tap)) * padded;
        for (int64_t source = 0; source < padded; source++)
            to[source] = source < conv->source_channels ? from[source * conv->weights.source] : 0;
    }
}

static void transform_piece(const pack_job *job, const hd_panel_piece *piece, const float *from) {
    const hd_conv *conv = job->conv;
    const hd_winograd_kernels *kernels =
        hd_winograd_kernels_for(job->target->cpu.isa, job->packing.tile);
    const int64_t points = job->packing.tile + 2, width = piece->panel.width;
    const int64_t start = piece->panel.start * conv->source_channels;
    const int64_t plane = conv->source_channels * width;
    float *to = job->packed + hd_winograd_weights_at(conv, job->target->simd) +
                start * points * points + piece->sources.first * width;
    for (int row = 0; row < points; row++)
        kernels->transform_weights(row, from, piece->sources.count, width,
                                   to + row * points * plane, plane);
}

static void pack_piece(const void *argument, int64_t index, int worker) {
    (void)worker;
    const pack_job *job = argument;
    const hd_conv *conv = job->conv;
    const int64_t first = index % pieces_per_panel(conv) * SOURCES_PER_TASK;
    const bool by_tap = job->packing.order == HD_PACK_BY_TAP;
    const hd_panel_piece piece = {
        .conv = conv,
        .panel = hd_panel_by_index(conv, job->target->simd, index / pieces_per_panel(conv)),
        .sources = {first, hd_min(SOURCES_PER_TASK, conv->source_channels - first)},
        .source_rows = by_tap ? 1 : conv->taps,
        .slot_rows = by_tap ? conv->source_channels : 1,
    };
    float *packed = job->packed + piece.panel.start * conv->source_channels * conv->taps +
                    first * piece.source_rows * piece.panel.width;
    HD_KERNELS_FOR(hd_pack, job->target->cpu.isa)->pack(&piece, job->plain, packed);
    if (job->packing.tile)
        transform_piece(job, &piece, packed);
}

void hd_pack_weights(const hd_conv *conv, const hd_target *target, hd_packing packing,
                     const float *plain, float *packed, const heddle_context *context) {
    static hd_task *const tasks[] = {[HD_PACK_BY_TAP] = pack_piece,
                                     [HD_PACK_BY_CHANNEL] = pack_piece,
                                     [HD_PACK_BY_LANE] = pack_lanes,
                                     [HD_PACK_BY_OUTPUT] = pack_output};
    pack_job job = {conv, target, packing, plain, NULL};
    job.packed = packed;
    hd_parallel_for(context, worker_count(conv, target, packing),
                    task_count(conv, target->simd, packing), tasks[packing.order], &job);
}
