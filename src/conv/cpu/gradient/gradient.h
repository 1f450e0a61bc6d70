/* Backward weights. The gradient is a sum over all pixels, so there are two ways to share the work:
 * *slices* of the gradient, by source and destination channels, and *parts* of the pixels. A task
 * sums one part for one slice. The parts are then added in order, so no atomics are needed and the
 * result does not depend on which thread did what. */
#ifndef HD_CONV_CPU_GRADIENT_GRADIENT_H
#define HD_CONV_CPU_GRADIENT_GRADIENT_H

#include "conv/cpu/band.h"
#include "conv/cpu/gradient/long_sums.h"

extern const hd_conv_method hd_direct_gradient_method, hd_lanewise_gradient_method;
extern const hd_conv_method hd_fused_gradient_method, hd_sliced_gradient_method;
extern const hd_conv_method hd_staged_gradient_method, hd_split_gradient_method;

/* A gradient's product reads a line or two of its matrix per step, which L1 must keep for the next
 * tile, beside the panel. */
enum {
    HD_MAX_GRADIENT_DEPTH = 128
};

/* One task's share. Its sums are [panel][row][panel's width], a row for each tap and source
 * channel, in the order of the candidate's packing. */
typedef struct {
    int64_t part, group;
    heddle_range sources, destinations; /* within the group */
    hd_long_sums weights;
    double *bias; /* of its first destination; NULL unless this task is to sum the bias gradient */
} hd_slice;

int64_t hd_slice_count(const hd_conv *conv, const hd_gradient_blocking *blocking);

/* Reserves the sums, which a task adds to at most so many times. The blocking's parts, channels,
 * private_sums and shared_totals must be set. */
void hd_plan_slices(const hd_conv *conv, const hd_target *target, int64_t additions,
                    hd_conv_candidate *candidate);

/* How the pixels are cut into parts: not at all, so that each worker has one task, or so that each
 * has several and a quick core can relieve a slow one. */
enum {
    HD_UNSHARED,
    HD_TASK_EACH,
    HD_TASKS_EACH,
    HD_SHARINGS
};

int64_t hd_part_count(int64_t slices, int workers, int64_t most, int sharing);

/* The largest slice against the mean. */
double hd_slice_unevenness(const hd_conv *conv, const hd_target *target,
                           const hd_gradient_blocking *blocking);

/* What so many bytes of a slice's channels of x and dy count as: see hd_scattering(). */
double hd_slice_bytes_read(const hd_conv *conv, const hd_gradient_blocking *blocking, double x,
                           double dy);

/* What adding the parts and writing the result costs, in so many tasks: for slices,
 * hd_finishing_tasks(). */
double hd_finishing_cycles(const hd_conv *conv, const hd_target *target,
                           const hd_conv_candidate *candidate, int64_t tasks);
int64_t hd_finishing_tasks(const hd_conv *conv, int workers);

void hd_explain_slices(const hd_conv *conv, const hd_conv_candidate *plan,
                       heddle_explanation *explanation);
void hd_list_slices(const hd_conv_candidate *plan, hd_words *settings);

/* Tasks are numbered through the slices, part by part. */
hd_slice hd_slice_of_task(const hd_conv_job *job, int64_t task, int worker);

static inline float *hd_slice_panel(const hd_conv *conv, const hd_slice *slice,
                                    const hd_panel *panel) {
    return slice->weights.sums +
           (panel->channel - slice->destinations.first) * conv->taps * slice->sources.count;
}

void hd_clear_slice(const hd_conv_job *job, const hd_slice *slice);

/* Each task ends with the first, which writes private sums to the result. The second follows all
 * tasks, and writes everything else. */
void hd_finish_slice(const hd_conv_job *job, const hd_slice *slice);
void hd_finish_gradients(const hd_conv_job *job);

/* The bias gradient alone, from sums at `bias_at` that are [part][channel]. */
void hd_finish_bias(const hd_conv_job *job);

/* ---- Kernels ---- */

typedef struct {
    /* Copies the pixels under every tap of some cells: [cell][tap][channel], `stride` floats from
     * cell to cell. Each cell's row may be overrun by a vector. */
    void (*gather_taps)(const hd_conv *conv, const hd_pixels *source, heddle_range cells,
                        int64_t channels, float *to, int64_t stride);
    void (*add_rows)(const float *from, int64_t stride, int64_t rows, int64_t channels,
                     double *sums);
} hd_gradient_kernels;

HD_DECLARE_KERNELS(hd_gradient_kernels, hd_gradient);

#endif
