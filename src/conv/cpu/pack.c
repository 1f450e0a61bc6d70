#include "conv/cpu/pack.h"

#include "base/parallel.h"
#include "conv/cost.h"
#include "conv/cpu/split/weights.h"
#include "conv/cpu/winograd/cubes.h"
#include "conv/cpu/winograd/guard.h"
#include "conv/cpu/winograd/split.h"

enum {
    SOURCES_PER_TASK = 64
};

typedef struct {
    const hd_conv *conv;
    const hd_target *target;
    hd_packing packing;
    const float *plain, *scale;
    float *packed;
} pack_job;

int64_t hd_packed_floats(const hd_conv *conv, hd_simd_shape simd, hd_packing packing) {
    if (packing.order == HD_PACK_SPLIT)
        return hd_split_weight_bytes(conv, packing.split) / (int64_t)sizeof(float);
    if (packing.order == HD_PACK_BY_OUTPUT)
        return conv->groups * conv->destination_channels * conv->taps *
               hd_round_up(conv->source_channels, simd.lanes);
    const int64_t channels =
        packing.order == HD_PACK_BY_LANE
            ? hd_round_up(conv->groups * conv->destination_channels, simd.lanes)
            : conv->groups * hd_round_up(conv->destination_channels, simd.lanes);
    const hd_tiling tiling = hd_tiling_for(conv, packing.tile);
    const int64_t matrices =
        packing.tile ? hd_positions(tiling) * hd_weight_planes(conv, tiling) : 0;
    const int64_t sizes = packing.order == HD_PACK_BY_CHANNEL ? hd_weight_size_floats(conv) : 0;
    const int64_t transformed = packing.split
                                    ? conv->groups * hd_positions(tiling) *
                                          hd_split_position_bytes(conv) / (int64_t)sizeof(float)
                                    : channels * conv->source_channels * matrices;
    return channels * conv->source_channels * conv->taps + sizes + transformed;
}

int64_t hd_packed_bytes(const hd_conv *conv, hd_simd_shape simd, hd_packing packing) {
    return hd_operand_bytes(conv, hd_packed_floats(conv, simd, packing));
}

static int64_t pieces_per_panel(const hd_conv *conv) {
    return hd_divide_up(conv->source_channels, SOURCES_PER_TASK);
}

static int64_t task_count(const hd_conv *conv, hd_simd_shape simd, hd_packing packing) {
    if (packing.order == HD_PACK_BY_OUTPUT)
        return conv->groups * conv->destination_channels;
    if (packing.order == HD_PACK_BY_LANE)
        return hd_divide_up(conv->groups * conv->destination_channels, simd.lanes);
    return conv->groups * hd_panels_per_group(conv) * pieces_per_panel(conv);
}

static bool is_scalar(hd_packing packing) {
    return packing.order == HD_PACK_BY_LANE || packing.order == HD_PACK_BY_OUTPUT;
}

static int worker_count(const hd_conv *conv, const hd_target *target, hd_packing packing) {
    const double floats = (double)hd_packed_floats(conv, target->simd, packing);
    return hd_useful_threads(target, floats * (is_scalar(packing) ? 2 : 8.0 / target->simd.lanes));
}

double hd_packing_cycles(const hd_conv *conv, const hd_target *target, hd_packing packing) {
    if (packing.order == HD_PACK_SPLIT)
        return hd_weight_splitting_cycles(conv, target, packing.split);
    const hd_factor_table *f = &hd_factors;
    const int64_t tasks = task_count(conv, target->simd, packing);
    const int workers = (int)hd_min(worker_count(conv, target, packing), tasks);
    const double floats = (double)hd_packed_floats(conv, target->simd, packing);
    const double plain =
        (double)hd_packed_floats(conv, target->simd, (hd_packing){.order = packing.order});
    const double arithmetic =
        is_scalar(packing) ? 2 * floats
                           : (plain * f->pack_vector + (floats - plain) * f->transform_packed) /
                                 target->simd.lanes;
    const double moved =
        (double)(hd_packed_bytes(conv, target->simd, packing) + hd_plain_weight_bytes(conv));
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
    const int64_t valid = hd_min(lanes, conv->groups * conv->destination_channels - vector * lanes);
    int64_t first_taps[HD_LINE_FLOATS]; /* of each lane, for one j */
    for (int64_t j = 0; j < size; j++) {
        for (int64_t lane = 0; lane < valid; lane++)
            first_taps[lane] = hd_lane_weight(conv, vector * lanes + lane, j);
        for (int64_t tap = 0; tap < conv->taps; tap++) {
            float *to =
                job->packed + ((vector * conv->taps + hd_tap_slot(conv, tap)) * size + j) * lanes;
            const float *from = job->plain + hd_tap_offset(conv, tap);
            for (int64_t lane = 0; lane < lanes; lane++)
                to[lane] = lane < valid ? from[first_taps[lane]] : 0;
            for (int64_t lane = 0; job->scale && lane < valid; lane++)
                to[lane] *= job->scale[(vector * lanes + lane) ^ j];
        }
    }
}

static void pack_output(const void *argument, int64_t channel, int worker) {
    (void)worker;
    const pack_job *job = argument;
    const hd_conv *conv = job->conv;
    const int64_t padded = hd_round_up(conv->source_channels, job->target->simd.lanes);
    const float *filter = job->plain + channel / conv->destination_channels * conv->weights.group +
                          channel % conv->destination_channels * conv->weights.destination;
    for (int64_t tap = 0; tap < conv->taps; tap++) {
        const float *from = filter + hd_tap_offset(conv, tap);
        float *to = job->packed + (channel * conv->taps + hd_tap_slot(conv, tap)) * padded;
        for (int64_t source = 0; source < padded; source++)
            to[source] = source < conv->source_channels ? from[source * conv->weights.source] : 0;
        for (int64_t source = 0; job->scale && source < conv->source_channels; source++)
            to[source] *= job->scale[channel];
    }
}

static void scale_piece(const pack_job *job, const hd_panel_piece *piece, float *packed) {
    const hd_panel *panel = &piece->panel;
    const float *scale =
        job->scale + panel->group * job->conv->destination_channels + panel->channel;
    for (int64_t source = 0; source < piece->sources.count; source++) {
        for (int64_t slot = 0; slot < job->conv->taps; slot++) {
            float *row =
                packed + (source * piece->source_rows + slot * piece->slot_rows) * panel->width;
            for (int64_t channel = 0; channel < panel->channels; channel++)
                row[channel] *= scale[channel];
        }
    }
}

static void transform_piece(const pack_job *job, const hd_panel_piece *piece, const float *from) {
    const hd_conv *conv = job->conv;
    const hd_weight_kernels *kernels = HD_KERNELS_FOR(hd_winograd_weights, job->target->cpu.isa);
    const int64_t width = piece->panel.width, sources = conv->source_channels;
    const hd_tiling tiling = hd_tiling_for(conv, job->packing.tile);
    const int64_t rows = hd_weight_planes(conv, tiling) * sources; /* of a position */
    hd_weight_row row = {tiling, 0, piece->sources.count, width, conv->taps * width, rows * width};
    float *to = job->packed + hd_winograd_weights_at(conv, job->target->simd) +
                piece->panel.start * rows * hd_positions(row.tiling) + piece->sources.first * width;
    for (int64_t tap = 0; tap < conv->planes.kernel; tap++)
        for (row.row = 0; row.row < row.tiling.rows.points; row.row++)
            kernels->transform_weights(&row, from + tap * hd_plane_taps(conv) * width,
                                       to + row.row * row.plane * row.tiling.columns.points +
                                           tap * sources * width);
    for (int64_t position = 0; tiling.cubic && position < hd_positions(tiling);
         position++, to += row.plane)
        HD_KERNELS_FOR(hd_winograd_cubes, job->target->cpu.isa)
            ->transform_weights(&(hd_depth_runs){to, sources * width, 3, to, sources * width,
                                                 HD_CUBE_POINTS, piece->sources.count * width});
}

static void pack_piece(const void *argument, int64_t index, int worker) {
    (void)worker;
    const pack_job *job = argument;
    const hd_conv *conv = job->conv;
    const int64_t first = index % pieces_per_panel(conv) * SOURCES_PER_TASK;
    const bool by_tap = job->packing.order == HD_PACK_BY_TAP;
    const hd_panel_piece piece = {
        .conv = conv,
        .panel = hd_panel_by_index(conv, index / pieces_per_panel(conv)),
        .sources = {first, hd_min(SOURCES_PER_TASK, conv->source_channels - first)},
        .source_rows = by_tap ? 1 : conv->taps,
        .slot_rows = by_tap ? conv->source_channels : 1,
    };
    float *packed = job->packed + piece.panel.start * conv->source_channels * conv->taps +
                    first * piece.source_rows * piece.panel.width;
    HD_KERNELS_FOR(hd_pack, job->target->cpu.isa)->pack(&piece, job->plain, packed);
    if (job->scale)
        scale_piece(job, &piece, packed);
    if (!by_tap)
        hd_measure_piece(&piece, job->target, packed, job->packed);
    if (job->packing.split)
        hd_split_transformed_weights(&piece, job->target, hd_tiling_for(conv, job->packing.tile),
                                     packed,
                                     job->packed + hd_winograd_weights_at(conv, job->target->simd));
    else if (job->packing.tile)
        transform_piece(job, &piece, packed);
}

void hd_pack_weights(const hd_conv *conv, const hd_target *target, hd_packing packing,
                     const float *plain, const float *scale, float *packed,
                     const heddle_context *context) {
    if (packing.order == HD_PACK_SPLIT) {
        hd_split_weights(conv, target, packing.split, plain, scale, packed, context);
        return;
    }
    static hd_task *const tasks[] = {[HD_PACK_BY_TAP] = pack_piece,
                                     [HD_PACK_BY_CHANNEL] = pack_piece,
                                     [HD_PACK_BY_LANE] = pack_lanes,
                                     [HD_PACK_BY_OUTPUT] = pack_output};
    pack_job job = {conv, target, packing, plain, scale, NULL};
    job.packed = packed;
    hd_parallel_for(context, worker_count(conv, target, packing),
                    task_count(conv, target->simd, packing), tasks[packing.order], &job);
    if (packing.order == HD_PACK_BY_CHANNEL)
        hd_finish_weight_sizes(conv, target, packed);
}
