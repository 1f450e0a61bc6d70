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
    HD_ROWS_MOST_STINTS = 72, /* more clusters lose little if their count is rounded down */
};

/* Each kernel is compiled in five forms, by the bits that are set. */
enum {
    HD_ROWS_WIDE = 1,   /* a team has whole warps; within one, it needs fewer registers */
    HD_ROWS_RAGGED = 2, /* rows may start and end at any address */
    HD_ROWS_TILED = 4,  /* short ragged rows go through shared memory; never with HD_ROWS_WIDE */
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

HD_ROWS_CONSTANT int hd_rows_form_index(hd_rows_form form) {
    return form & HD_ROWS_TILED ? 4 : form;
}

/* A wide forward pass holds 128 bytes of a row, and a backward pass 64 or 80 of two tensors; that
 * of a norm keeps those in shared memory, and holds two sums for each column. The registers are the
 * fewest that spill next to nothing, as spills cost a fifth of the speed. */
HD_ROWS_CONSTANT hd_rows_budget hd_rows_budget_of(bool norm, bool backward, hd_rows_form form,
                                                  int element_bytes) {
    /* clang-format off */
    const int registers[4][2][5] = {
        /* float32, by form       the 16-bit types */
        {{48, 64, 64,  64,  64}, {48,  72,  64,  80,  64}},  /* softmax forward */
        {{48, 64, 64,  64,  72}, {48,  72,  72,  80,  80}},  /* softmax backward */
        {{48, 72, 72,  96,  96}, {56,  80,  72,  96,  96}},  /* norm forward */
        {{80, 96, 96, 128, 128}, {80, 128, 128, 128, 128}}}; /* norm backward */
    const int wide = backward ? 4 : 8, tiled = norm && backward && element_bytes == 2 ? 3 : 4;
    const int wide_ragged = norm && backward && element_bytes == 4 ? 5 : wide;
    const int vectors[5] = {2, wide, 4, wide_ragged, tiled};
    /* clang-format on */
    const int index = hd_rows_form_index(form);
    const hd_rows_budget budget = {vectors[index],
                                   registers[2 * norm + backward][element_bytes == 2][index]};
    return budget;
}

/* How the blocks of a team learn each other's summaries. */
typedef enum {
    HD_ROWS_ALONE,   /* the team is within a block */
    HD_ROWS_CLUSTER, /* through shared memory */
    HD_ROWS_GRID,    /* through the workspace, in a launch whose blocks are all resident */
    HD_ROWS_PUBLISH, /* a first launch only writes them to the workspace, */
    HD_ROWS_COLLECT, /* and a second one reads them, and the row again */
} hd_rows_exchange;

/* Where a thread finds its columns of a norm's weight and bias. */
typedef enum {
    HD_ROWS_UNSTAGED,           /* in the tensors, which are aligned and of the rows' type */
    HD_ROWS_STAGED_AS_THEY_ARE, /* in shared memory, in the rows' 16-bit type */
    HD_ROWS_STAGED_AS_FLOATS,
} hd_rows_staging;

/* The rows of one cluster: `rounds` of them, a step apart. */
typedef struct {
    int first_row, rounds;
} hd_rows_stint;

typedef struct {
    heddle_rows_problem problem;
    hd_rows_tensors tensors;
    float inverse_width;

    hd_rows_exchange exchange;
    int team_threads; /* within a block: a power of two up to a warp, or else all */
    int team_blocks;
    int vectors; /* per thread */

    /* A block's shared memory holds its tiles or its inbox, and then its parameters. */
    hd_rows_staging staging;
    int tile_rows, tile_vectors;
    int parameters_at; /* in vectors */

    /* team_blocks for each row. Merging leaves those at multiples of the stride. */
    void *summaries;
    int64_t summary_stride;

    /* A group is a block, or the blocks of one team. Each has 2 x width partial sums, for dweight
     * and dbias. */
    float *partial_sums;
    int64_t groups;

    /* A team's rows lie `step` elements apart. That is a multiple of 16 bytes, so its threads keep
     * their columns. Team number i begins with row i, and takes `rounds` rows, or one more if i is
     * less than `longer_teams`; unless there is a stint for each group. */
    int64_t step, longer_teams;
    int rounds;
    bool has_stints;
    hd_rows_stint stints[HD_ROWS_MOST_STINTS];

    /* The first so many groups end by prefetching for a group that starts at about that time, and
     * whose rows begin `lead` elements after theirs. */
    unsigned leading_groups;
    int64_t lead;
} hd_rows_parameters;

#endif
