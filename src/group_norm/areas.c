/* Writing a part of a sample. What no single kernel does goes in *chunks*, which stay in L1 from
 * one kernel to the next. They are so short that the next one arrives while a post-op computes. */
#include "epilogue/activate_all.h"
#include "epilogue/derivative.h"
#include "group_norm/fused.h"
#include "group_norm/round.h"
#include "layout/convert.h"

enum {
    CHUNK_FLOATS = 512
};

static char *element_at(const hd_round *r, const void *tensor, hd_area area, int64_t pitch) {
    return (char *)tensor + hd_area_start(r, area, pitch) * hd_dtype_bytes(r->job->problem->dtype);
}

static hd_coefficient_arrays coefficients_of(const hd_round *r, hd_area area) {
    const int64_t channel = r->job->plan->slabs.planar ? area.rows.first : area.columns.first;
    const hd_coefficient_arrays all = r->coefficients;
    return (hd_coefficient_arrays){all.center + channel, all.scale + channel, all.shift + channel,
                                   all.slope + channel, all.period};
}

/* Applies the coefficients. The sweep's tensors begin at the area, and have one pitch. */
static void apply(const hd_round *r, const hd_sweep *sweep, hd_area area, int64_t pitch) {
    const hd_writing_kernels *write = HD_KERNELS_FOR(hd_batch_norm_write, r->job->isa);
    const hd_coefficient_arrays k = coefficients_of(r, area);
    if (r->job->plan->slabs.planar)
        write->planes(sweep, &(hd_patch){0, 1, area.columns.count, 0, area.rows.count, pitch}, &k);
    else
        write->columns(sweep, &(hd_patch){0, area.rows.count, area.columns.count, pitch, 0, 1}, &k);
}

/* ---- Chunks ---- */

/* A chunk of one tensor, as runs of adjacent elements. */
typedef struct {
    char *first;
    int64_t runs, length, apart_bytes;
    bool as_it_is; /* it is one run of floats */
} chunk_runs;

static chunk_runs runs_of(const hd_round *r, const void *tensor, hd_area chunk, int64_t pitch) {
    const heddle_dtype dtype = r->job->problem->dtype;
    const bool joined = chunk.rows.count == 1 || chunk.columns.count == pitch;
    return (chunk_runs){element_at(r, tensor, chunk, pitch), joined ? 1 : chunk.rows.count,
                        chunk.columns.count * (joined ? chunk.rows.count : 1),
                        pitch * hd_dtype_bytes(dtype), joined && dtype == HEDDLE_FLOAT32};
}

static const float *load(const hd_round *r, chunk_runs from, float *room) {
    if (from.as_it_is)
        return (const float *)from.first;
    for (int64_t i = 0; i < from.runs; i++)
        HD_KERNELS_FOR(hd_convert, r->job->isa)
            ->widen(r->job->problem->dtype, from.first + i * from.apart_bytes, NULL,
                    room + i * from.length, from.length);
    return room;
}

static void store(const hd_round *r, const float *floats, chunk_runs to) {
    for (int64_t i = 0; i < to.runs; i++)
        HD_KERNELS_FOR(hd_convert, r->job->isa)
            ->narrow(r->job->problem->dtype, floats + i * to.length, to.first + i * to.apart_bytes,
                     to.length);
}

/* Gives `to` the post-ops' input. */
static void normalize(const hd_round *r, hd_area chunk, float *to) {
    const float *x = load(r, runs_of(r, r->job->args->x, chunk, r->job->x_pitch), to);
    const hd_sweep sweep = {HEDDLE_FLOAT32, x, .result = to, .repeatable = x != to,
                            .interleaved = x != to};
    apply(r, &sweep, chunk, chunk.columns.count);
}

static void write_chunk(const hd_round *r, hd_area chunk) {
    const hd_group_norm_job *job = r->job;
    const heddle_group_norm_problem *p = job->problem;
    _Alignas(HD_LINE_BYTES) float floats[CHUNK_FLOATS];
    normalize(r, chunk, floats);
    const chunk_runs y = runs_of(r, job->args->y, chunk, job->result_pitch);
    const bool direct = y.as_it_is && p->post_op_count;
    hd_activate_all(job->isa, p->post_ops, p->post_op_count, floats,
                    direct ? (float *)y.first : floats, y.runs * y.length);
    if (!direct)
        store(r, floats, y);
}

static void undo_chunk(const hd_round *r, hd_area chunk) {
    const hd_group_norm_job *job = r->job;
    _Alignas(HD_LINE_BYTES) float floats[CHUNK_FLOATS], room[CHUNK_FLOATS];
    normalize(r, chunk, floats);
    const float *dy = load(r, runs_of(r, job->args->dy, chunk, job->x_pitch), room);
    const chunk_runs dx = runs_of(r, job->args->dx, chunk, job->x_pitch);
    HD_KERNELS_FOR(hd_derivative, job->isa)
        ->back(job->problem->post_ops, floats, dy, dx.as_it_is ? (float *)dx.first : floats,
               dx.runs * dx.length);
    if (!dx.as_it_is)
        store(r, floats, dx);
}

static void for_each_chunk(const hd_round *r, hd_area area,
                           void (*function)(const hd_round *, hd_area)) {
    const int64_t rows = hd_max(CHUNK_FLOATS / area.columns.count, 1);
    for (int64_t row = 0; row < area.rows.count; row += rows)
        for (int64_t column = 0; column < area.columns.count; column += CHUNK_FLOATS)
            function(r, (hd_area){{area.rows.first + row, hd_min(rows, area.rows.count - row)},
                                  {area.columns.first + column,
                                   hd_min(CHUNK_FLOATS, area.columns.count - column)}});
}

/* ---- Areas ---- */

void hd_undo_activation(const hd_round *r, hd_area area) {
    for_each_chunk(r, area, undo_chunk);
}

/* Pixels without gaps are joined into rows as long as the coefficients' period. */
static void write_fused(const hd_round *r, hd_area area) {
    const hd_group_norm_job *job = r->job;
    const bool planar = job->plan->slabs.planar, in_place = job->args->x == job->args->y;
    const int64_t length = area.columns.count;
    const bool joins = !planar && job->x_pitch == length && job->result_pitch == length;
    for (int64_t joined = joins ? job->plan->period / length : 1; area.rows.count; joined = 1) {
        const hd_fused_rows rows = {(const float *)element_at(r, job->args->x, area, job->x_pitch),
                                    (float *)element_at(r, job->args->y, area, job->result_pitch),
                                    area.rows.count / joined,
                                    joined * length,
                                    joined * job->x_pitch,
                                    joined * job->result_pitch,
                                    coefficients_of(r, area),
                                    planar,
                                    job->plan->stream && !in_place};
        HD_KERNELS_FOR(hd_group_norm_fused, job->isa)->write(&rows, job->problem->post_ops);
        area.rows = (heddle_range){area.rows.first + rows.rows * joined, area.rows.count % joined};
    }
}

void hd_write_area(const hd_round *r, hd_area area) {
    const hd_group_norm_job *job = r->job;
    const heddle_group_norm_problem *p = job->problem;
    const bool backward = hd_group_norm_is_backward(p);
    const int64_t pitch = job->x_pitch;
    if (!backward && p->dtype == HEDDLE_FLOAT32 && p->post_op_count == 1 &&
        hd_can_fuse(p->post_ops)) {
        write_fused(r, area);
        return;
    }
    if (!backward && (p->post_op_count || pitch != job->result_pitch)) {
        for_each_chunk(r, area, write_chunk);
        return;
    }
    hd_sweep sweep = {p->dtype, element_at(r, job->args->x, area, pitch),
                      .dy = backward ? element_at(r, hd_gradient_of(job), area, pitch) : NULL,
                      .result =
                          element_at(r, backward ? job->args->dx : job->args->y, area, pitch)};
    sweep.repeatable = sweep.result != sweep.x && sweep.result != sweep.dy;
    sweep.stream = job->plan->stream && sweep.repeatable;
    sweep.interleaved = job->plan->stream && !job->plan->private_rounds;
    apply(r, &sweep, area, pitch);
}
