#include "check/trial/tensor.h"

#include "check/reference/values.h"
#include "common/fail.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_BYTES = 128 /* a GPU's */
};

size_t tensor_bytes(const tensor *t) {
    return (size_t)t->count * heddle_dtype_bytes(t->dtype);
}

static size_t allocated_bytes(const tensor *t) {
    return t->front_bytes + tensor_bytes(t) + t->back_bytes;
}

tensor tensor_create(int device, heddle_dtype dtype, int64_t count, int offset, bool is_output) {
    tensor t = {device, dtype, count,
                .front_bytes = LINE_BYTES + (size_t)offset * heddle_dtype_bytes(dtype),
                .back_bytes = is_output ? LINE_BYTES : 0};
    void *memory = NULL;
    if (posix_memalign(&memory, LINE_BYTES, allocated_bytes(&t)) != 0)
        fail("cannot allocate %zu bytes for a tensor", tensor_bytes(&t));
    t.host = (char *)memset(memory, 0xFF, allocated_bytes(&t)) + t.front_bytes;
    if (device != DEVICE_CPU)
        require(heddle_cuda_allocate(device, allocated_bytes(&t), &memory));
    t.data = (char *)memory + t.front_bytes;
    return t;
}

void tensor_free(tensor *t) {
    if (t->data && t->device != DEVICE_CPU)
        require(heddle_cuda_free(t->device, t->data - t->front_bytes));
    if (t->data)
        free(t->host - t->front_bytes);
    t->data = NULL;
}

void tensor_upload(const tensor *t) {
    if (t->data && t->device != DEVICE_CPU)
        require(heddle_cuda_copy(t->device, t->data - t->front_bytes, t->host - t->front_bytes,
                                 allocated_bytes(t)));
}

static bool is_intact(const char *guard, size_t bytes) {
    return !bytes || (*guard == (char)0xFF && memcmp(guard, guard + 1, bytes - 1) == 0);
}

bool tensor_download(const tensor *t) {
    if (!t->data)
        return true;
    if (t->device != DEVICE_CPU)
        require(heddle_cuda_copy(t->device, t->host - t->front_bytes, t->data - t->front_bytes,
                                 allocated_bytes(t)));
    return is_intact(t->host - t->front_bytes, t->front_bytes) &&
           is_intact(t->host + tensor_bytes(t), t->back_bytes);
}

double tensor_error(const tensor *t, const double *expected, double usual) {
    double worst = 0;
    for (int64_t i = 0; i < t->count; i++) {
        const double actual = (double)reference_get(t->dtype, t->host, i);
        const double error = fabs(actual - expected[i]) / (fabs(expected[i]) + usual);
        if (isfinite(error))
            worst = error > worst ? error : worst;
        else if (actual != expected[i] && !(isnan(actual) && isnan(expected[i])))
            return INFINITY;
    }
    return worst;
}

/* For the 16-bit types, a little over their rounding. */
double tensor_tolerance(heddle_dtype dtype) {
    return dtype == HEDDLE_FLOAT16 ? 6e-4 : dtype == HEDDLE_BFLOAT16 ? 4e-3 : 2e-5;
}

void tensors_upload(const tensor *tensors, int count) {
    for (int i = 0; i < count; i++)
        tensor_upload(&tensors[i]);
}

void tensors_free(tensor *tensors, int count) {
    for (int i = 0; i < count; i++)
        tensor_free(&tensors[i]);
}

int64_t tensors_bytes(const tensor *tensors, int count) {
    size_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += tensor_bytes(&tensors[i]);
    return (int64_t)bytes;
}

int64_t tensors_count(const tensor *tensors, unsigned chosen) {
    int64_t count = 0;
    for (; chosen; chosen >>= 1, tensors++)
        count += chosen & 1 ? tensors->count : 0;
    return count;
}

heddle_context context_with(const tensor *workspace) {
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.workspace = workspace->data;
    context.workspace_bytes = tensor_bytes(workspace);
    return context;
}

heddle_plan_options options_for(int device, heddle_plan_options options, heddle_gpu *gpu) {
    if (device != DEVICE_CPU) {
        *gpu = (heddle_gpu)HEDDLE_GPU_INIT;
        require(heddle_gpu_probe(device, gpu));
        options.gpu = gpu;
    }
    return options;
}
