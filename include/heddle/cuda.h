/* Running on an NVIDIA GPU.
 *
 * A plan is for a GPU if its options name one, and its runs then take pointers to that GPU's
 * memory:
 *
 *   heddle_gpu gpu = HEDDLE_GPU_INIT;
 *   heddle_gpu_probe(0, &gpu);
 *   options.gpu = &gpu;
 *   context.stream = stream;
 *
 * A run launches on the device that holds its tensors, and returns without waiting. It uses the
 * CUDA context of its stream. On a default stream it uses the thread's current context if that is
 * on this device, and else the device's primary context, which is the CUDA runtime's. A null stream
 * is the legacy default stream. A run can be captured in a CUDA graph.
 *
 * The calls below serve programs that do not link CUDA themselves. All others can ignore them. */
#ifndef HEDDLE_CUDA_H
#define HEDDLE_CUDA_H

#include "heddle/base.h"

HEDDLE_BEGIN_DECLARATIONS

/* HEDDLE_OK if Heddle's kernels can run on this device. If not, the message says what is missing:
 * the driver, a newer one, the GPU, a newer one, or the kernels in this build. */
HEDDLE_API heddle_status heddle_cuda_check_device(int device);

/* 0 bytes give NULL, and NULL may be freed. */
HEDDLE_API heddle_status heddle_cuda_allocate(int device, size_t bytes, void **memory);
HEDDLE_API heddle_status heddle_cuda_free(int device, void *memory);

/* Copies from and to the host's or the device's memory, in the order of the default stream. When it
 * returns, the host's memory has been read or written. */
HEDDLE_API heddle_status heddle_cuda_copy(int device, void *to, const void *from, size_t bytes);

/* Waits for the work in a stream, and reports its errors. */
HEDDLE_API heddle_status heddle_cuda_synchronize(int device, void *stream);

/* Calls `work`, which launches on the default stream, and gives the time that the GPU took over it.
 * The GPU first reads enough other memory to empty its L2 cache. */
typedef heddle_status heddle_cuda_work(void *argument);
HEDDLE_API heddle_status heddle_cuda_time(int device, heddle_cuda_work *work, void *argument,
                                          double *seconds);

/* Launches a plain copy kernel: the yardstick for kernels that memory limits. The addresses and the
 * size must be multiples of 16. */
HEDDLE_API heddle_status heddle_cuda_copy_kernel(void *to, const void *from, size_t bytes,
                                                 void *stream);

HEDDLE_END_DECLARATIONS

#endif
