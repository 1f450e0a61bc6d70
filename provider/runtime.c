#include "runtime.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const ort_api *ort;
static long version[3];

bool runtime_is_before(int minor, int patch) {
    return version[0] == 1 && (version[1] < minor || (version[1] == minor && version[2] < patch));
}

/* 1.23.0 has the interface, but takes every plug-in for a device that needs copies of tensors. */
OrtStatus *connect_to_runtime(const OrtApiBase *base) {
    const ort_api_base *entry = (const ort_api_base *)base;
    const char *text = entry->GetVersionString();
    char *rest = (char *)text;
    for (size_t part = 0; part < COUNT_OF(version); part++)
        version[part] = strtol(rest + (*rest == '.'), &rest, 10);

    /* Every version has the first table, which has the statuses. */
    const bool too_old = runtime_is_before(OLDEST_API_VERSION, 1);
    ort = (const ort_api *)entry->GetApi(too_old ? 1 : OLDEST_API_VERSION);
    return too_old ? failure(ORT_NOT_IMPLEMENTED, "needs ONNX Runtime 1.%d.1 or later, not %s",
                             OLDEST_API_VERSION, text)
                   : NULL;
}

OrtStatus *failure(ort_enum code, const char *format, ...) {
    char message[1024] = "Heddle: ";
    const size_t start = sizeof "Heddle: " - 1;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + start, sizeof message - start, format, arguments);
    va_end(arguments);
    return ort->CreateStatus(code, message);
}

OrtStatus *out_of_memory(void) {
    return failure(ORT_FAIL, "out of memory");
}

/* Never ORT_EP_FAIL, on which Python's sessions would drop the provider and carry on. */
OrtStatus *from_heddle(heddle_status status) {
    if (status == HEDDLE_OK)
        return NULL;
    const ort_enum code = status == HEDDLE_INVALID       ? ORT_INVALID_ARGUMENT
                          : status == HEDDLE_UNSUPPORTED ? ORT_NOT_IMPLEMENTED
                                                         : ORT_FAIL;
    return failure(code, "%s", heddle_error_message());
}

bool succeeded(OrtStatus *status) {
    if (status)
        ort->ReleaseStatus(status);
    return !status;
}

/* A node with a tensor of any other type is left, whatever a sequence could do with it. */
static const struct {
    int64_t element_type;
    heddle_dtype dtype;
} types[] = {
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, HEDDLE_FLOAT32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, HEDDLE_INT64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, HEDDLE_INT32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, HEDDLE_BOOL},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, HEDDLE_FLOAT64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, HEDDLE_UINT8},
};

bool dtype_from_onnx(int64_t element_type, heddle_dtype *dtype) {
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].element_type == element_type) {
            *dtype = types[i].dtype;
            return true;
        }
    return false;
}

int64_t dtype_to_onnx(heddle_dtype dtype) {
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].dtype == dtype)
            return types[i].element_type;
    return 0;
}

OrtStatus *describe_tensor(const OrtTensorTypeAndShapeInfo *info, heddle_tensor *tensor,
                           bool *usable) {
    ort_enum element_type = 0;
    size_t rank = 0;
    TRY(ort->GetTensorElementType(info, &element_type));
    TRY(ort->GetDimensionsCount(info, &rank));
    *tensor = (heddle_tensor){0};
    *usable = dtype_from_onnx(element_type, &tensor->dtype) && rank <= HEDDLE_MAX_AXES;
    if (!*usable)
        return NULL;
    tensor->rank = (int)rank;
    return ort->GetDimensions(info, tensor->sizes, rank);
}

OrtStatus *read_tensor(const OrtValue *value, const char *name, heddle_tensor *tensor) {
    OrtTensorTypeAndShapeInfo *info = NULL;
    TRY(ort->GetTensorTypeAndShape(value, &info));
    bool usable = false;
    OrtStatus *status = describe_tensor(info, tensor, &usable);
    ort->ReleaseTensorTypeAndShapeInfo(info);
    TRY(status);
    if (!usable)
        return failure(ORT_NOT_IMPLEMENTED, "'%s' has more than %d axes, or an unexpected type",
                       name, HEDDLE_MAX_AXES);
    const void *data = NULL;
    TRY(ort->GetTensorData(value, &data));
    *tensor = heddle_dense_tensor(tensor->dtype, tensor->rank, tensor->sizes, data);
    return NULL;
}

int64_t element_count(const heddle_tensor *tensor) {
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->sizes[axis] < 0 || __builtin_mul_overflow(count, tensor->sizes[axis], &count))
            return -1;
    return count;
}

size_t byte_count(const heddle_tensor *tensor) {
    return (size_t)element_count(tensor) * heddle_dtype_bytes(tensor->dtype);
}

bool is_aligned(const heddle_tensor *tensor) {
    return (uintptr_t)tensor->data % heddle_dtype_bytes(tensor->dtype) == 0;
}

void *move_to_copy(heddle_tensor *tensor) {
    const size_t bytes = byte_count(tensor);
    void *copy = malloc(bytes + 1);
    if (copy && bytes)
        memcpy(copy, tensor->data, bytes);
    tensor->data = copy;
    return copy;
}
