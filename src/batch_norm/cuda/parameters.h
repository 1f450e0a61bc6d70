/* What the host and the CUDA kernels of batch norm agree on.
 *
 * The tensor is a matrix. Channels first, a row is a sample; channels last, it is a pixel. A
 * *group* of channels is a *strip* of that matrix, with a *run* in each row, and a *team* of blocks
 * takes it through both sweeps in one launch. It goes in *steps*, each with a vector for each of
 * its threads. They pass through a ring in each block's shared memory, which in the end holds the
 * last ones. So the second sweep goes backwards: first through the ring, and then through what is
 * newest in L2.
 *
 * The issue of instructions limits both a small layer and an SM that has fallen behind. The host
 * therefore works out all that it can. */
#ifndef HD_BATCH_NORM_CUDA_PARAMETERS_H
#define HD_BATCH_NORM_CUDA_PARAMETERS_H

#include "heddle/batch_norm.h"

enum {
    HD_STRIP_THREADS = 512, /* in a block, at most */
    HD_STRIP_LEAST_THREADS = 128,
    HD_STRIP_SHORTEST_RUN = 32, /* in bytes, of those that the planner tries */
    HD_STRIP_LONGEST_RUN = 1024,
    HD_STRIP_REGISTERS = 128,
    HD_STRIP_SINGLE_REGISTERS = 64, /* with single elements, which have no ring */
    HD_STRIP_STATIC_SHARED_BYTES = 256,
    HD_STRIP_LOADS = 8,              /* that each thread has on their way into the ring */
    HD_STRIP_MOST_VECTORS = 1 << 30, /* in a team's step, and in a run */

    /* In shared memory, one spare place follows so many, which spreads columns over the banks. */
    HD_STRIP_COEFFICIENT_LINE = 8,
    HD_STRIP_TERM_LINE = 16,

    HD_STRIP_PARTIAL_BYTES = 16,
    HD_STRIP_SQUAD_BLOCKS = 16,
};

/* Each kernel is compiled in three forms. */
typedef enum {
    HD_STRIP_WHOLE,  /* a run is whole vectors of 16 bytes, and places count vectors */
    HD_STRIP_RAGGED, /* it shares its first and last with others, and places count elements */
    HD_STRIP_SINGLE, /* a vector is one element */
} hd_strip_form;

/* For n below 2^31, n / divisor is n * multiplier >> (31 + shift). */
typedef struct {
    uint32_t multiplier, shift;
} hd_divider;

/* Some steps on in a strip: its columns, and the tensor's places unless that passes a run's end. */
typedef struct {
    int columns;
    int64_t places;
} hd_stride;

typedef struct {
    hd_strip_form form;
    int length; /* of a vector, in elements */

    /* Unless there is a team for each group, all blocks are resident and take groups in rounds.
     * The same holds if a team has several blocks, and sums to share. */
    int groups, group_channels, teams, team_blocks;
    hd_divider by_team_blocks, by_group_channels;
    bool has_squads; /* its partials are so many that merging them in two stages pays */

    /* Rows too short or too odd for vectors are joined, `joined` into one. The last may be short.
     */
    int64_t rows;
    int joined;
    int64_t places, row_places, run_places;
    int64_t width; /* the vectors that cover a run */
    int64_t gap;   /* the places from their end to the start of the next run */
    int wrap;      /* the width, unless the tensor is one run and wider than an int */
    hd_divider by_wrap;

    int steps, step_vectors; /* the latter of one block */
    int last_vectors;        /* of the whole team, in the last step */
    hd_stride to_next, to_last;
    hd_stride to_last_lead; /* stops as many steps short as are loaded ahead */

    int slots; /* the steps that the ring holds */
    int slot_bytes, ring_bytes, last_slot_at, last_lead_at;

    /* A block's step is `depth` rows of `columns` vectors, in which a channel has `plane` elements.
     * So each thread keeps its channels. A group of one channel counts as one column. */
    int depth, columns, plane;
    hd_divider by_plane;

    /* Between the sweeps, each channel has 2^lane_bits threads. They add up its `terms`, one for
     * each element that it has in a block's step. Those lie after the ring and the coefficients,
     * with a pitch from one row to the next as it was before the joining. */
    int lane_bits, terms, terms_at, terms_pitch;
    int last_terms; /* of the whole team, those that the last step adds to */
    double channel_values;
} hd_strips;

typedef struct {
    heddle_batch_norm_problem problem;
    heddle_batch_norm_args args;
    bool sums, writes;
    hd_strips strips;
    void *partials; /* for each channel, one from each block of its team */
} hd_batch_norm_parameters;

#endif
