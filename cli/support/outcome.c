#include "cli/support/outcome.h"

#include "cli/support/fail.h"
#include "cli/support/stopwatch.h"
#include "cli/support/text.h"
#include "cli/trial/tensor.h"

#include <stdlib.h>
#include <string.h>

enum {
    VECTOR_BYTES = 16
};

void report_explanation(json_t *report, heddle_explanation *explanation) {
    if (report) {
        json_object_update_new(report, explanation_as_json(explanation));
        print_json(report);
    } else {
        fputs(heddle_explanation_text(explanation), stdout);
    }
    heddle_explanation_free(explanation);
}

/* From the first half of a tensor of bytes to the second. */
static heddle_status copy_half(void *argument) {
    const tensor *t = argument;
    const int64_t half = t->count / 2, parts = half < 1 << 16 ? 1 : heddle_get_num_threads();
    if (t->device != DEVICE_CPU)
        return heddle_cuda_copy_kernel(t->data + half, t->data, (size_t)half, NULL);
#pragma omp parallel for num_threads((int)parts)
    for (int64_t i = 0; i < parts; i++) {
        const heddle_range part = heddle_split_evenly(half, parts, i);
        memcpy(t->data + half + part.first, t->data + part.first, (size_t)part.count);
    }
    return HEDDLE_OK;
}

static double time_copy(int device, int64_t bytes, double seconds) {
    const int64_t pair = 2 * (int64_t)VECTOR_BYTES;
    tensor both = tensor_create(device, HEDDLE_UINT8, (bytes + pair - 1) / pair * pair, 0, false);
    tensor_upload(&both);
    const double copy_seconds = stopwatch_time_on(device, copy_half, &both, seconds);
    tensor_free(&both);
    return copy_seconds;
}

static void report_speed(json_t *report, const outcome *o, double seconds) {
    const double ours = stopwatch_time_on(o->device, o->run, o->trial, seconds);
    const double share = time_copy(o->device, (int64_t)o->bytes, seconds) / ours;
    if (report)
        json_object_update_new(report,
                               json_pack("{s:I, s:f, s:o}", "bytes", (json_int_t)o->bytes,
                                         "seconds", ours, "share_of_copy", number_as_json(share)));
    else
        printf("%s for %s: %.0f GB/s, %.2f of a copy's speed\n", text_of_seconds(ours).text,
               text_of_bytes((int64_t)o->bytes).text, (double)o->bytes / ours / 1e9, share);
}

int report_outcome(json_t *report, const outcome *o, double seconds) {
    const bool passed = o->error <= o->tolerance;
    if (report)
        json_object_update_new(report,
                               json_pack("{s:o, s:f, s:b}", "error", number_as_json(o->error),
                                         "tolerance", o->tolerance, "passed", passed));
    else
        printf("%s: the %s is %.2g, and %g is allowed\n", passed ? "ok" : "FAILED",
               o->measure ? o->measure : "largest relative error against float64", o->error,
               o->tolerance);
    if (passed && seconds >= 0)
        report_speed(report, o, seconds);
    if (report)
        print_json(report);
    return passed ? EXIT_SUCCESS : EXIT_CHECK_FAILED;
}
