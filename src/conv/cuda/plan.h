/* A convolution's plan for a GPU: the parts of conv/operation.c, conv/run.c and conv/explain.c that
 * differ from the CPU's. */
#ifndef HD_CONV_CUDA_PLAN_H
#define HD_CONV_CUDA_PLAN_H

#include "conv/plan.h"

/* For a plan that has its `problem` and `conv`. */
heddle_status hd_gpu_conv_choose(heddle_conv_plan *plan);
const char *hd_gpu_conv_propose(hd_search *search);
void hd_gpu_conv_list_settings(const heddle_conv_plan *plan, hd_words *settings);
void hd_gpu_conv_explain(const heddle_conv_plan *plan, heddle_explanation *explanation);

/* The buffers are those of the arguments, and have been checked. Packed weights are in `weight`. */
heddle_status hd_gpu_conv_run(const heddle_conv_plan *plan, const heddle_conv_tensors *args,
                              const heddle_context *context, const hd_buffer *buffers,
                              size_t count);

static inline const hd_gpu_conv_method *hd_gpu_conv_method_of(const hd_solver *solver) {
    return solver->method;
}

/* The workspace has the partial sums, and then the launch's scratch memory. */
static inline int64_t hd_partial_sum_bytes(const hd_gpu_layer *layer, int parts) {
    int64_t bytes = 0;
    hd_reserve(&bytes, hd_times(parts, hd_gpu_gradient_sums(layer)), sizeof(float));
    return bytes;
}

/* ---- Of general.c ---- */

/* The first stage for the bias's row alone, and the second stage. */
hd_launch hd_bias_sums_launch(const hd_gpu_conv *parameters);
hd_launch hd_second_stage_launch(hd_gpu_conv *parameters);

#endif
