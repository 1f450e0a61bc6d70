/* Between a tensor of float32, float16 or bfloat16 and the floats that kernels work on. */
#ifndef HD_LAYOUT_CONVERT_H
#define HD_LAYOUT_CONVERT_H

#include "heddle/dtype.h"
#include "heddle/run.h"
#include "plan/target.h"

/* ---- Whole arrays of 16-bit floats, on as many threads as are worth waking ---- */

typedef struct {
    heddle_dtype dtype; /* of the narrow side */
    const hd_target *target;
    const heddle_context *context;
} hd_conversion;

/* Both do nothing if `from` is NULL. The first then returns NULL, and otherwise `to`. */
float *hd_widen_array(const hd_conversion *how, const void *from, float *to, int64_t count);
void hd_narrow_array(const hd_conversion *how, const float *from, void *to, int64_t count);

/* ---- Kernels ---- */

/* Channel c of pixel p is at c * plane + p in the tensor, and at p * channels + c in the floats. */
typedef struct {
    heddle_dtype dtype;
    int64_t plane, pixels, channels;
} hd_planar_pixels;

typedef struct {
    /* `addend` may be NULL. A sum is rounded to the dtype. */
    void (*widen)(heddle_dtype dtype, const void *from, const void *addend, float *to,
                  int64_t count);
    void (*narrow)(heddle_dtype dtype, const float *from, void *to, int64_t count);

    /* The same for a channels-first tensor, and floats that are channels last. */
    void (*widen_planes)(const hd_planar_pixels *shape, const void *from, float *to);
    void (*narrow_planes)(const hd_planar_pixels *shape, const float *from, void *to);

    void (*fence)(void); /* after streaming stores */
} hd_convert_kernels;

HD_DECLARE_KERNELS(hd_convert_kernels, hd_convert);

#endif
