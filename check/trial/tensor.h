/* A tensor on the CPU or a GPU, with its values in the host's memory too. */
#ifndef CHECK_TRIAL_TENSOR_H
#define CHECK_TRIAL_TENSOR_H

#include "heddle/heddle.h"

/* A device is a CUDA device's number, or this. */
enum {
    DEVICE_CPU = -1
};

typedef struct {
    int device;
    heddle_dtype dtype;
    int64_t count;
    char *data;                     /* on the device; NULL in a tensor that is absent */
    char *host;                     /* the same on a CPU */
    size_t front_bytes, back_bytes; /* of guards, around the values */
} tensor;

/* All its bytes are 0xFF, which makes a float NaN. It starts `offset` elements past a cache line.
 * An output has a guard behind it; an input ends with its allocation, where sanitizers watch. */
tensor tensor_create(int device, heddle_dtype dtype, int64_t count, int offset, bool is_output);
void tensor_free(tensor *t);

size_t tensor_bytes(const tensor *t);

/* From the host to the device, and back. The second returns whether the guards are intact. */
void tensor_upload(const tensor *t);
bool tensor_download(const tensor *t);

#define TENSOR_ERROR_HELP "the largest relative one of any value, against float64"

/* The largest error of any value on the host, relative to its expected size plus `usual`. It is
 * infinite unless NaN and the infinities stand where they are expected. */
double tensor_error(const tensor *t, const double *expected, double usual);
double tensor_tolerance(heddle_dtype dtype);

/* ---- Arrays of tensors, of which some may be absent ---- */

void tensors_upload(const tensor *tensors, int count);
void tensors_free(tensor *tensors, int count);
int64_t tensors_bytes(const tensor *tensors, int count);

/* The values in those whose bit is set in `chosen`. */
int64_t tensors_count(const tensor *tensors, unsigned chosen);

/* ---- Running ---- */

/* An absent tensor stands for no workspace. */
heddle_context context_with(const tensor *workspace);

/* `options`, for that device. `gpu` is where its description goes. */
heddle_plan_options options_for(int device, heddle_plan_options options, heddle_gpu *gpu);

#endif
