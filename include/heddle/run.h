/* What a run of any operation draws on: threads and scratch memory. */
#ifndef HEDDLE_RUN_H
#define HEDDLE_RUN_H

#include "heddle/base.h"

HEDDLE_BEGIN_DECLARATIONS

#define HEDDLE_MAX_THREADS 1024

/* Sets the thread count of plans made from now on, in the whole process. 0 restores the default:
 * heddle_cpu's `threads`, capped by OpenMP's own setting (OMP_NUM_THREADS, omp_set_num_threads). */
HEDDLE_API heddle_status heddle_set_num_threads(int threads);
HEDDLE_API int heddle_get_num_threads(void);

/* A caller's thread pool. It must call job(argument, index) once for each index from 0 to
 * count - 1, and return when all have returned. Jobs never wait for each other, so it may run them
 * in any order on any number of threads, one included. A job computes in the floating-point mode of
 * the thread that began the run, and then gives its own thread's mode back. */
typedef void heddle_job(void *argument, int index);
typedef void heddle_pool_function(void *pool, int count, heddle_job *job, void *argument);

/* The resources of one run. Wherever one is asked for, NULL stands for HEDDLE_CONTEXT_INIT. */
typedef struct heddle_context {
    size_t struct_size;

    /* Scratch memory of at least the plan's workspace size, at any alignment, that no other run is
     * using. With it a run allocates nothing. With NULL, Heddle uses a buffer that it keeps for the
     * calling thread. */
    void *workspace;
    size_t workspace_bytes;

    /* NULL runs on OpenMP's threads. */
    heddle_pool_function *pool_function;
    void *pool;

    /* For a GPU's plan: the CUstream or cudaStream_t to launch on; NULL for the default stream. The
     * workspace is then in the GPU's memory, and without one Heddle takes it from the stream's
     * pool. */
    void *stream;
} heddle_context;

/* clang-format off */
#define HEDDLE_CONTEXT_INIT {sizeof(heddle_context), NULL, 0, NULL, NULL, NULL}
/* clang-format on */

/* Frees the buffer that Heddle keeps for the calling thread. The thread's end does so too. */
HEDDLE_API void heddle_release_workspace(void);

HEDDLE_END_DECLARATIONS

#endif
