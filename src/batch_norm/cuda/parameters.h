/* What the host and the CUDA kernels of batch norm agree on.
 *
 * The tensor is a matrix of *vectors*: 16 bytes, or single elements where those do not divide it.
 * Channels first, a row is a sample; channels last, it is a pixel. A *group* of channels is a strip
 * of that matrix, and a *team* of blocks takes it through both sweeps in one launch. A block goes
 * through its part of the strip in *steps*, with a vector for each thread. It keeps its first steps
 * in shared memory, and starts the second sweep with the last ones, which are newest in L2. */
#ifndef HD_BATCH_NORM_CUDA_PARAMETERS_H
#define HD_BATCH_NORM_CUDA_PARAMETERS_H

#include "heddle/batch_norm.h"

enum {
    HD_STRIP_THREADS = 512, /* in a block, at most */
    HD_STRIP_REGISTERS = 128,
    HD_STRIP_STATIC_SHARED_BYTES = 256,
};

/* How the blocks of a team wait for each other's sums. */
typedef enum {
    HD_STRIP_ALONE, /* there is one block, or there are no sums */
    HD_STRIP_CLUSTER,
    HD_STRIP_GRID, /* all blocks are resident, and take groups in rounds */
} hd_strip_meeting;

typedef struct {
    hd_strip_meeting meeting;
    int length; /* of a vector, in elements */
    int64_t rows, row_vectors;
    int64_t plane; /* a channel's consecutive elements in a row */

    int group_channels;
    int64_t groups, width; /* of a whole group, in vectors */

    /* In a group of several channels, each thread keeps its column: `width` divides this. */
    int step_vectors;
    int team_blocks;
    int64_t teams;
    int steps, kept_steps; /* of a block; a team's last one may have fewer, but not none */
    int ahead_steps;       /* of the next round, that are prefetched while the grid meets */

    /* In shared memory, after the kept vectors. */
    int coefficients_at, terms_at;
    int hints;
} hd_strips;

typedef struct {
    heddle_batch_norm_problem problem;
    heddle_batch_norm_args args;
    hd_strips strips;
    bool sums, writes;
    void *partials; /* two floats for each channel and each block of its team */
} hd_batch_norm_parameters;

#endif
