/* What the explanations of all convolution plans say. Each solver adds its blocking. */
#include "conv/cuda/plan.h"
#include "conv/problem.h"

#include <stdio.h>
#include <string.h>

/* One number or pair for each axis, such as "56x56". */
typedef struct {
    char text[HD_MAX_RANK * sizeof "x-2147483647,-2147483647"];
} per_axis;

typedef struct {
    per_axis input, output, kernel, stride, dilation, padding;
} axis_texts;

static void append(per_axis *list, const char *separator, int64_t number) {
    const size_t length = strlen(list->text);
    snprintf(list->text + length, sizeof list->text - length, "%s%" PRId64, length ? separator : "",
             number);
}

static axis_texts spell_axes(const hd_conv_problem *p) {
    axis_texts texts = {0};
    for (int i = HD_MAX_RANK - p->rank; i < HD_MAX_RANK; i++) {
        const heddle_conv_axis *axis = &p->axes[i];
        append(&texts.input, "x", axis->input);
        append(&texts.output, "x", hd_output_size(axis));
        append(&texts.kernel, "x", axis->kernel);
        append(&texts.stride, "x", axis->stride);
        append(&texts.dilation, "x", axis->dilation);
        append(&texts.padding, "x", axis->pad_before);
        append(&texts.padding, ",", axis->pad_after);
    }
    return texts;
}

void hd_conv_explain_problem(const hd_plan *base, heddle_explanation *explanation) {
    static const char *const passes[] = {"forward", "backward data", "backward weights"};
    const heddle_conv_problem *asked = hd_problem_of(base); /* empty in a general plan */
    const hd_conv_problem *p = &((const heddle_conv_plan *)base)->problem;
    char chain[256] = "";
    if (p->x.dtype != HEDDLE_FLOAT32)
        snprintf(chain, sizeof chain, ", %s%s", heddle_dtype_name(p->x.dtype),
                 asked->float32_parameters ? " with float32 parameters" : "");
    else if (asked->allow_tf32)
        snprintf(chain, sizeof chain, ", TF32 allowed");
    for (int64_t i = 0; i < asked->post_op_count; i++)
        snprintf(chain + strlen(chain), sizeof chain - strlen(chain), ", %s",
                 heddle_post_op_describe(asked->post_ops[i].kind)->name);
    static const char *const layouts[2][2] = {{"NCHW", "NHWC"}, {"NCDHW", "NDHWC"}};
    const char *layout =
        asked->struct_size ? layouts[p->rank == 3][asked->layout] : "strided views";
    const axis_texts axes = spell_axes(p);
    hd_explain_headline(explanation,
                        "Problem:   %s, %s, x %" PRId64 "x%" PRId64 "x%s, y %" PRId64 "x%" PRId64
                        "x%s%s",
                        passes[p->pass], layout, p->batch, p->in_channels, axes.input.text,
                        p->batch, p->out_channels, axes.output.text, chain);
    hd_explain_headline(
        explanation, "           kernel %s, stride %s, dilation %s, padding %s, groups %" PRId64,
        axes.kernel.text, axes.stride.text, axes.dilation.text, axes.padding.text, p->groups);
}

static void explain_memory(const heddle_conv_plan *plan, heddle_explanation *explanation) {
    const hd_conv *conv = &plan->conv;
    hd_explain_section(explanation, "memory");
    hd_explain_working_set(explanation, "tensors_bytes",
                           hd_source_bytes(conv) + hd_destination_bytes(conv), true);
    if (conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS) {
        hd_explain_working_set(
            explanation, "packed_weights_bytes",
            hd_form_bytes(conv, plan->target.simd, hd_form_of(plan->chosen.packing)), true);
        hd_explain_noted(explanation, "packings_per_run", !conv->packed_weights,
                         conv->packed_weights ? "packed beforehand" : "into the workspace");
        hd_explain_noted(explanation, "streaming_stores", plan->chosen.stream,
                         plan->chosen.stream ? "if the result starts on a cache line"
                                             : "the result goes through the caches");
    }
}

static void explain_exactness(const heddle_conv_plan *plan, heddle_explanation *explanation) {
    const hd_exactness exactness = plan->request.narrowing.exactness;
    const heddle_conv_plan *twin = hd_conv_twin(plan);
    if (exactness != HD_ORDINARY_VALUES)
        hd_explain_headline(explanation, "           chosen among the exact algorithms, because %s",
                            hd_exactness_reason(exactness));
    else if (hd_conv_judges_values(plan) && !plan->request.narrowing.forms)
        hd_explain_headline(
            explanation, "           or %s if %s",
            twin ? twin->chosen.solver->name
                 : "an error, as no exact algorithm fits the caps on memory,",
            plan->conv.pass == HEDDLE_CONV_BACKWARD_WEIGHTS
                ? hd_exactness_reason(HD_WHOLE_OPERANDS)
                : "the weights are all whole numbers, or a tap is zero in every filter");
}

void hd_conv_explain_choice(const hd_plan *base, heddle_explanation *explanation) {
    const heddle_conv_plan *plan = (const heddle_conv_plan *)base;
    if (hd_gpu_of(base)) {
        hd_gpu_conv_explain(plan, explanation);
        return;
    }
    explain_exactness(plan, explanation);
    hd_conv_method_of(plan->chosen.solver)
        ->explain(&plan->conv, &plan->target, &plan->chosen, explanation);
    explain_memory(plan, explanation);
}
