/* What the host and the CUDA kernels of batch norm agree on.
 *
 * The tensor is a matrix of *vectors*: 16 bytes, or single elements where those do not divide it.
 * Channels first, a row is a sample; channels last, it is a pixel. A *group* of channels is a strip
 * of that matrix, and a *team* of blocks takes it through both sweeps in one launch. It goes in
 * *steps*, each with a vector for each of its threads. They pass through a ring in each block's
 * shared memory, which in the end holds the last ones. So the second sweep goes backwards: first
 * through the ring, and then through what is newest in L2.
 *
 * With 16 warps to an SM, the issue of instructions limits both a small layer and an SM that has
 * fallen behind. The host therefore works out all that it can. */
#ifndef HD_BATCH_NORM_CUDA_PARAMETERS_H
#define HD_BATCH_NORM_CUDA_PARAMETERS_H

#include "heddle/batch_norm.h"

enum {
    HD_STRIP_THREADS = 512, /* in a block, at most */
    HD_STRIP_LEAST_THREADS = 128,
    HD_STRIP_SHORTEST_RUN = 32, /* the bytes that the planner tries to give a strip's row */
    HD_STRIP_LONGEST_RUN = 1024,
    HD_STRIP_REGISTERS = 128,
    HD_STRIP_SINGLE_REGISTERS = 64, /* with single elements, which have no ring */
    HD_STRIP_STATIC_SHARED_BYTES = 512,
    HD_STRIP_LOADS = 8,              /* that each thread has on their way into the ring */
    HD_STRIP_MOST_VECTORS = 1 << 30, /* in a team's step, and in a strip's row */
};

/* For n below 2^31, n / divisor is n * multiplier >> (31 + shift). */
typedef struct {
    uint32_t multiplier, shift;
} hd_divider;

/* Some steps on in a strip: its columns, and the vectors in the tensor unless that passes a row's
 * end. */
typedef struct {
    int columns;
    int64_t vectors;
} hd_stride;

typedef struct {
    int length; /* of a vector, in elements */
    int64_t rows, row_vectors;
    int group_channels;
    int64_t groups, width; /* of a whole group, in vectors */
    int wrap;              /* the same, unless the group is whole rows and wider than an int */
    hd_divider by_wrap;

    /* Unless there is a team for each group, all blocks are resident and take groups in rounds.
     * The same holds if a team has several blocks, and sums to share. */
    int64_t teams;
    int team_blocks;
    hd_divider by_team_blocks;
    int steps, step_vectors; /* the latter of one block */
    int last_vectors;        /* of the whole team, in the last step */
    hd_stride to_next, to_last,
        to_last_lead; /* the third stops as many steps short as are loaded ahead */

    int slots; /* the steps that the ring holds */
    int slot_bytes, ring_bytes, last_slot_at, last_lead_at;

    /* A block's step is `depth` rows of `columns` vectors, in which a channel has `plane` elements.
     * So each thread keeps its channels. A group of one channel counts as one column. */
    int depth, columns, plane;
    hd_divider by_columns, by_plane;
    int lane_bits; /* between the sweeps, each channel has 2^lane_bits threads */

    /* A channel's values: in a block before the `edge` one, in that, in one after it, and in all.
     */
    int edge;
    double counts[3], total_count, inverse_total_count;

    int terms_at, terms_stride; /* in shared memory, after the ring and the coefficients */
} hd_strips;

typedef struct {
    heddle_batch_norm_problem problem;
    heddle_batch_norm_args args;
    hd_strips strips;
    bool sums, writes;
    void *partials; /* two floats for each channel and each block of its team */
} hd_batch_norm_parameters;

#endif
