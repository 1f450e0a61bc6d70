/* What the host and the CUDA kernels of batch norm agree on.
 *
 * The tensor is a matrix of *vectors*: 16 bytes, or single elements where those do not divide it.
 * Channels first, a row is a sample; channels last, it is a pixel. A *group* of channels is a strip
 * of that matrix, and a *team* of blocks takes it through both sweeps in one launch. A block goes
 * through its part of the strip in *steps*, with a vector for each thread. They pass through a ring
 * in shared memory, which in the end holds the last ones. So the second sweep goes backwards: first
 * through the ring, and then through what is newest in L2.
 *
 * A small layer's time is that of the instructions which run once, from a cold cache. The host
 * therefore works out all that it can. */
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
    HD_STRIP_STATIC_SHARED_BYTES = 256,
    HD_STRIP_LOADS = 8,              /* that each thread has on their way into the ring */
    HD_STRIP_MOST_VECTORS = 1 << 30, /* in a block's part, and in a strip's row */
};

/* For n below 2^31, n / divisor is n * multiplier >> (31 + shift). */
typedef struct {
    uint32_t multiplier, shift;
} hd_divider;

typedef struct {
    int length; /* of a vector, in elements */
    int64_t rows, row_vectors;
    int group_channels;
    int64_t groups, width; /* of a whole group, in vectors */
    hd_divider by_width;

    /* Unless there is a team for each group, all blocks are resident and take groups in rounds.
     * The same holds if a team has several blocks, and sums to share. */
    int64_t teams;
    int team_blocks;
    hd_divider by_team_blocks;
    int steps, step_vectors;
    int last_vectors;     /* in the part of a team's last block */
    int slots, last_slot; /* the steps that the ring holds, and where the last one ends up */

    /* A step is `depth` rows of `columns` vectors, in which a channel has `plane` elements. So each
     * thread keeps its channels. A group of one channel counts as one column. */
    int depth, columns, plane;
    hd_divider by_columns, by_plane;
    int lane_bits; /* between the sweeps, each channel has 2^lane_bits threads */

    /* A channel's values in a block's part, in that of the last block, and in all. */
    double count, last_count, total_count, inverse_total_count;

    int coefficients_at, terms_at; /* in shared memory, after the ring */
} hd_strips;

typedef struct {
    heddle_batch_norm_problem problem;
    heddle_batch_norm_args args;
    hd_strips strips;
    bool sums, writes;
    void *partials; /* two floats for each channel and each block of its team */
} hd_batch_norm_parameters;

#endif
