/* The ONNX Runtime that loaded this library: its functions, its statuses and its tensors. */
#ifndef PROVIDER_RUNTIME_H
#define PROVIDER_RUNTIME_H

#include "onnxruntime_api.h"

#include <heddle/heddle.h>

#define PROVIDER_NAME "HeddleExecutionProvider"
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define TRY(call)                                                                                  \
    do {                                                                                           \
        OrtStatus *const failure_ = (call);                                                        \
        if (failure_)                                                                              \
            return failure_;                                                                       \
    } while (0)

extern const ort_api *ort;

/* Sets `ort`, or says that this ONNX Runtime is too old. */
OrtStatus *connect_to_runtime(const OrtApiBase *base);
bool runtime_is_before(int minor, int patch); /* version 1.minor.patch */

__attribute__((format(printf, 2, 3), returns_nonnull)) OrtStatus *failure(ort_enum code,
                                                                          const char *format, ...);
__attribute__((returns_nonnull)) OrtStatus *out_of_memory(void);

/* With Heddle's last message, unless the status is HEDDLE_OK. */
OrtStatus *from_heddle(heddle_status status);

/* Releases a failure. */
bool succeeded(OrtStatus *status);

/* False for a type that the provider does not take, as are the 16-bit floats. */
bool dtype_from_onnx(int64_t element_type, heddle_dtype *dtype);
int64_t dtype_to_onnx(heddle_dtype dtype);

/* Gives the type and the sizes, of which one that is not fixed is -1. `usable` is false for another
 * type or too many axes. */
OrtStatus *describe_tensor(const OrtTensorTypeAndShapeInfo *info, heddle_tensor *tensor,
                           bool *usable);

/* `name` is for the message if the tensor is not usable. */
OrtStatus *read_tensor(const OrtValue *value, const char *name, heddle_tensor *tensor);

/* -1 if a size is not fixed, or the count overflows. */
int64_t element_count(const heddle_tensor *tensor);

/* These three are for a tensor with data. ONNX Runtime takes that at any address, but a sequence
 * needs a multiple of an element's size. */
size_t byte_count(const heddle_tensor *tensor);
bool is_aligned(const heddle_tensor *tensor);
void *move_to_copy(heddle_tensor *tensor); /* which the caller frees; NULL if memory is short */

#endif
