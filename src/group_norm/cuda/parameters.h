/* What the host and the CUDA kernels of group norm agree on.
 *
 * A *slice* is some of a sample's groups, and a *team* of blocks takes it through both sweeps in
 * one launch. Each block has a *tile* of it: a range of channels, and a range of pixels. Its
 * threads stand in `columns` along the channels and `depth` lanes along the pixels, so each keeps
 * its channels, and goes through the pixels in *steps*. As in batch norm, the steps pass through a
 * ring in shared memory, and the second sweep goes backwards, beginning with those that are still
 * there. */
#ifndef HD_GROUP_NORM_CUDA_PARAMETERS_H
#define HD_GROUP_NORM_CUDA_PARAMETERS_H

#include "heddle/group_norm.h"

enum {
    HD_TILE_THREADS = 512, /* in a block, at most */
    HD_TILE_LOADS = 8,     /* that each thread has on their way */
    HD_TILE_SUMS_BYTES = 16,

    /* For a thread with several channels, and with one. */
    HD_TILE_WIDE_REGISTERS = 128,
    HD_TILE_REGISTERS = 64,

    HD_TILE_GRADIENT_THREADS = 256, /* of which a warp adds up each channel's shares */
};

/* What a thread takes in a step. */
typedef enum {
    HD_TILE_CHANNELS, /* 16 bytes of one pixel */
    HD_TILE_PIXELS,   /* 16 bytes of one channel */
    HD_TILE_SINGLES,  /* single elements of one channel, in either layout and without a ring */
} hd_tile_form;

/* How a team's blocks hand each other their sums. */
typedef enum {
    HD_TEAM_BLOCK,   /* there is only one */
    HD_TEAM_CLUSTER, /* through each other's shared memory */
    HD_TEAM_GRID,    /* by cuda/post.cuh */
} hd_team_kind;

typedef struct {
    hd_tile_form form;
    hd_team_kind team_kind;
    int group_channels, slice_groups, sample_slices; /* a sample's last slice may be short */
    int64_t slices;
    int teams; /* which take the slices in rounds */
    int channel_parts, pixel_parts, team_blocks;
    int channels, pixels; /* in a whole tile */
    int columns, depth;

    /* In shared memory. After the ring come the threads' *terms*, with a row of `terms_pitch` for
     * each lane, and then the sums of the tile's channels, of its groups, and of the team's. */
    int slots, slot_bytes, ring_bytes;
    int terms_pitch, channels_at, groups_at, totals_at;
} hd_tiles;

typedef struct {
    heddle_group_norm_problem problem;
    heddle_group_norm_args args;
    hd_tiles tiles;
    void *posts;  /* for each slice and group, one from each block of a team in a grid */
    void *shares; /* of dweight and dbias: for each channel, sample and part of the pixels */
} hd_group_norm_parameters;

#endif
