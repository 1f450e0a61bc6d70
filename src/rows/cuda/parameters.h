/* What the host and the CUDA kernels of the row operations agree on.
 *
 * A *team* of threads holds one row on the chip, 16 bytes to a *vector*. It is part of a warp,
 * a block, or several blocks. Each thread sums up its share, the team combines the summaries, and
 * each thread writes its share of the result. Then the team takes its next row, if it has one. */
#ifndef HD_ROWS_CUDA_PARAMETERS_H
#define HD_ROWS_CUDA_PARAMETERS_H

#include "base/dtype.h"
#include "heddle/rows.h"
#include "rows/tensors.h"

enum {
    HD_ROWS_STATIC_SHARED_BYTES = 2560, /* at most, for the summaries */
    HD_ROWS_SUMMARY_BYTES = 24,         /* the largest */
    HD_ROWS_HELPER_THREADS = 256,       /* in a block of the kernels that have no teams */
    HD_ROWS_STRIDED_REGISTERS = 64,
};

/* Each kernel is compiled in four forms, by the bits that are set. */
enum {
    HD_ROWS_WIDE = 1,   /* a team has whole warps; within one, it needs fewer registers */
    HD_ROWS_RAGGED = 2, /* rows may start and end at any address */
};
typedef int hd_rows_form;

typedef struct {
    int vectors; /* the most that a thread holds of each tensor */
    int registers;
} hd_rows_budget;

#ifdef __CUDACC__
#define HD_ROWS_CONSTANT constexpr __host__ __device__
#else
#define HD_ROWS_CONSTANT static inline
#endif

/* A wide forward pass holds 32 values of a row, and a backward pass 64 bytes of two tensors; that
 * of a norm keeps those in shared memory, and holds two sums for each column. The registers are the
 * fewest that spill next to nothing, as spills cost a fifth of the speed. */
HD_ROWS_CONSTANT hd_rows_budget hd_rows_budget_of(bool norm, bool backward, hd_rows_form form,
                                                  int element_bytes) {
    /* clang-format off */
    const int registers[4][2][4] = {
        /* float32, by form    the 16-bit types */
        {{48,  72,  64,  80}, {48,  64,  64,  80}},  /* softmax forward */
        {{48,  72,  64,  80}, {48,  72,  64,  80}},  /* softmax backward */
        {{48,  72,  72,  96}, {56,  72,  72,  80}},  /* norm forward */
        {{80, 96, 96, 128}, {80, 128, 128, 128}}}; /* norm backward */
    /* clang-format on */
    const int wide = backward ? 4 : 2 * element_bytes, narrow = form & HD_ROWS_RAGGED ? 4 : 2;
    const hd_rows_budget budget = {form & HD_ROWS_WIDE ? wide : narrow,
                                   registers[2 * norm + backward][element_bytes == 2][form]};
    return budget;
}

/* How the blocks of a team learn each other's summaries. */
typedef enum {
    HD_ROWS_ALONE,   /* the team is within a block */
    HD_ROWS_CLUSTER, /* through shared memory */
    HD_ROWS_PUBLISH, /* a first launch only writes them to the workspace, */
    HD_ROWS_COLLECT, /* and a second one reads them, and the row again */
} hd_rows_exchange;

typedef struct {
    heddle_rows_problem problem;
    hd_rows_tensors tensors;

    hd_rows_exchange exchange;
    int team_threads; /* within a block: a power of two up to a warp, or else all */
    int team_blocks;
    int vectors; /* per thread */
    bool staged; /* each thread keeps its columns of the weight and bias in shared memory */

    /* team_blocks for each row. Merging leaves those at multiples of the stride. */
    void *summaries;
    int64_t summary_stride;

    /* A group is a block, or the blocks of one team. Each has 2 x width partial sums, for dweight
     * and dbias. The rows of a team lie a multiple of 16 bytes apart, so its threads keep their
     * columns. */
    float *partial_sums;
    int64_t groups;
} hd_rows_parameters;

#endif
