/* What the explanations of all convolution plans say. Each solver adds its blocking. */
#include "conv/plan.h"
#include "conv/problem.h"
#include "tune/solvers.h"

#include <stdio.h>
#include <string.h>

static void explain_problem(const heddle_conv_problem *p, heddle_explanation *explanation) {
    static const char *const passes[] = {"forward", "backward data", "backward weights"};
    static const char *const post_ops[] = {", relu", ", clamp", ", sum"};
    char chain[HEDDLE_MAX_POST_OPS * sizeof ", clamp"] = "";
    for (int64_t i = 0; i < p->post_op_count; i++)
        snprintf(chain + strlen(chain), sizeof ", clamp", "%s", post_ops[p->post_ops[i].kind]);

#define PAIR "%" PRId64 "x%" PRId64
    hd_explain_headline(explanation,
                        "Problem:   %s, %s, x " PAIR "x" PAIR ", y " PAIR "x" PAIR "%s",
                        passes[p->pass], p->layout == HEDDLE_NHWC ? "NHWC" : "NCHW", p->batch,
                        p->in_channels, p->height.input, p->width.input, p->batch, p->out_channels,
                        hd_output_size(&p->height), hd_output_size(&p->width), chain);
    hd_explain_headline(explanation,
                        "           kernel " PAIR ", stride " PAIR ", dilation " PAIR
                        ", padding %" PRId64 ",%" PRId64 "x%" PRId64 ",%" PRId64
                        ", groups %" PRId64,
                        p->height.kernel, p->width.kernel, p->height.stride, p->width.stride,
                        p->height.dilation, p->width.dilation, p->height.pad_before,
                        p->height.pad_after, p->width.pad_before, p->width.pad_after, p->groups);
#undef PAIR
}

static void explain_memory(const heddle_conv_plan *plan, heddle_explanation *explanation) {
    const hd_conv *conv = &plan->conv;
    hd_explain_section(explanation, "memory");
    hd_explain_working_set(explanation, "tensors_bytes",
                           hd_source_bytes(conv) + hd_destination_bytes(conv), true);
    if (conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS) {
        const int64_t floats = hd_packed_floats(conv, plan->target.simd, plan->chosen.packing);
        hd_explain_working_set(explanation, "packed_weights_bytes", floats * (int64_t)sizeof(float),
                               true);
        hd_explain_noted(explanation, "packings_per_run", !conv->packed_weights,
                         conv->packed_weights ? "packed beforehand" : "into the workspace");
        hd_explain_noted(explanation, "streaming_stores", plan->chosen.stream,
                         plan->chosen.stream ? "if the result starts on a cache line"
                                             : "the result goes through the caches");
    }
    hd_explain_value(explanation, "workspace_bytes", plan->chosen.workspace_bytes);
}

heddle_status heddle_conv_plan_explain(const heddle_conv_plan *plan,
                                       heddle_explanation **explanation) {
    HD_REQUIRE(plan);
    HD_REQUIRE(explanation);
    HD_TRY(hd_explain_begin(&plan->target, explanation));
    explain_problem(&plan->request.problem, *explanation);
    hd_explain_machine(*explanation);
    hd_explain_headline(*explanation, "Algorithm: %s", plan->chosen.solver->name);
    plan->chosen.solver->method->explain(&plan->conv, &plan->target, &plan->chosen, *explanation);
    explain_memory(plan, *explanation);
    hd_explain_rivals(*explanation, &plan->base);
    return HEDDLE_OK;
}
