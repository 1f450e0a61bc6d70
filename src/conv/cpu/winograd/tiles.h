/* Cutting images into Winograd tiles.
 *
 * Along each axis a tile has a transform F(m, r), which makes m outputs of r taps from m + r - 1
 * *points*. A solver's *size* s gives it s + 2 points, and so s outputs of three taps. An axis of
 * one tap has one point, and no transform.
 *
 * The first point serves only the first output and the last only the last, so a tile of m - 1 or
 * m - 2 outputs does without them. That gives F(m - 1, r) and F(m - 2, r) on the same weights, and
 * an axis is cut into such mixed tiles as evenly as it can be. With m = 6: 28 = 6 + 6 + 6 + 5 + 5,
 * 14 = 5 + 5 + 4, 7 = 4 + 3.
 *
 * A block of tiles covers some planes, and has the same tiles in each.
 */
#ifndef HD_CONV_CPU_WINOGRAD_TILES_H
#define HD_CONV_CPU_WINOGRAD_TILES_H

#include "conv/cpu/blocking.h"
#include "conv/geometry.h"
#include "plan/explain.h"

enum {
    HD_MAX_POINTS = 8, /* these three along an axis */
    HD_MAX_TAPS = 5,
    HD_MAX_OUTPUTS = HD_MAX_POINTS - 1,
    HD_MAX_KERNEL_TAPS = HD_MAX_TAPS * HD_MAX_TAPS * HD_MAX_TAPS,
    HD_MAX_BLOCK_PLANES = 32,
    HD_STRIP_COLUMNS = 64, /* of the source, that a strip of tiles side by side reads */
};

typedef struct {
    int points, taps, outputs;
} hd_transform;

/* A pair of points is a *position*. They are numbered row by row. */
typedef struct {
    hd_transform rows, columns;
    bool cubic; /* the depth has a transform too: see cubes.h */
} hd_tiling;

enum {
    HD_CUBES = 8, /* the size that stands for cubic tiles, of size 4 */
    HD_CUBE_PLANES = 4,
    HD_CUBE_POINTS = HD_CUBE_PLANES + 2,
};

static inline hd_transform hd_transform_for(const hd_axis *axis, int size) {
    const int taps = (int)axis->kernel, points = taps == 1 ? 1 : size + 2;
    return (hd_transform){points, taps, points - taps + 1};
}

static inline hd_tiling hd_tiling_for(const hd_conv *conv, int size) {
    const bool cubic = size == HD_CUBES;
    size = cubic ? HD_CUBE_PLANES : size;
    return (hd_tiling){hd_transform_for(&conv->rows, size), hd_transform_for(&conv->columns, size),
                       cubic};
}

/* How many matrices of weights a position has. */
static inline int64_t hd_weight_planes(const hd_conv *conv, hd_tiling tiling) {
    return tiling.cubic ? HD_CUBE_POINTS : conv->planes.kernel;
}

/* Blocks begin at multiples of so many planes. */
static inline int64_t hd_plane_unit(hd_tiling tiling) {
    return tiling.cubic ? HD_CUBE_PLANES : 1;
}

static inline int64_t hd_positions(hd_tiling tiling) {
    return (int64_t)tiling.rows.points * tiling.columns.points;
}

/* Its tiles are one row or one column. */
static inline bool hd_has_single_axis(hd_tiling tiling) {
    return tiling.rows.points == 1 || tiling.columns.points == 1;
}

/* The taps in one plane of the kernel. */
static inline int64_t hd_plane_taps(const hd_conv *conv) {
    return conv->rows.kernel * conv->columns.kernel;
}

/* The part of an axis of so many positions from `first` to before `end`. */
static inline heddle_range hd_clipped(int64_t first, int64_t end, int64_t size) {
    first = hd_clamp(first, 0, size);
    return (heddle_range){first, hd_clamp(end, first, size) - first};
}

/* A tile along one axis. Outputs `first` to before `end` of the transform are wanted, and output 0
 * would be destination position `origin`. */
typedef struct {
    int64_t origin;
    int first, end;
} hd_span;

/* A point is the first along its axis, one between, or the last; an only point counts as between.
 * Each pair of these *kinds* has its own list of the tiles that use it, so that its matrices have
 * no idle rows. */
enum {
    HD_KINDS = 3
};

static inline int hd_kind_of(int point, hd_transform transform) {
    return 1 - (point == 0) + (point == transform.points - 1);
}

static inline int hd_end_point(hd_span span, hd_transform transform) {
    return transform.points - (span.end < transform.outputs);
}

typedef struct {
    int64_t image, plane;
    hd_span row, column;
    int32_t slots[HD_KINDS][HD_KINDS]; /* its row in the matrices of each kind that it uses */
    uint32_t direct;                   /* the guard's verdict: a bit for each plane of its block */
    float needs, brings; /* backward weights: the sum of |dy||x| in each tap, for its error */
} hd_tile;

/* A block's tiles, as they lie in its first plane. The first `count` are multiplied together. Those
 * that are set aside come last, and overlap the former where they go direct in only some planes. */
typedef struct {
    hd_tile *tiles;
    int64_t count;
    heddle_range aside, planes;
    int32_t rows[HD_KINDS][HD_KINDS];               /* of each plane, in the matrices */
    int32_t rows_at[HD_MAX_POINTS * HD_MAX_POINTS]; /* the same by position */
} hd_tile_list;

static inline uint32_t hd_all_planes(const hd_tile_list *list) {
    return UINT32_MAX >> (HD_MAX_BLOCK_PLANES - list->planes.count);
}

/* Tiles side by side, so many planes deeper than they are listed. */
typedef struct {
    const hd_tile *tiles;
    int64_t count, deeper;
} hd_strip;

/* The tiles of one plane of all images. They are numbered through rows and images. */
int64_t hd_tile_count(const hd_conv *conv, hd_tiling tiling);

typedef struct {
    heddle_range tiles, planes;
} hd_block_extent;

/* Past the last block there are no tiles. */
hd_block_extent hd_block_at(const hd_conv *conv, hd_tiling tiling, const hd_tile_blocks *blocks,
                            int64_t number);

void hd_list_tiles(const hd_conv *conv, hd_tiling tiling, hd_block_extent block,
                   hd_tile_list *list);

/* Takes the first tiles that make a rectangle off `numbers`. Gives its outputs, and returns its
 * image. */
int64_t hd_take_rectangle(const hd_conv *conv, hd_tiling tiling, heddle_range *numbers,
                          heddle_range *rows, heddle_range *columns);

/* Moves the tiles that go direct to the end, and gives those that are multiplied their slots. */
void hd_set_tiles_aside(hd_tile_list *list, hd_tiling tiling);

/* How many tiles from `first` on, and before `end`, make one strip. */
int64_t hd_strip_length(const hd_tile *first, const hd_tile *end, hd_tiling tiling);

/* How many positions a tile uses on average, and how many any tile uses. */
double hd_positions_multiplied(const hd_conv *conv, hd_tiling tiling);
int64_t hd_positions_needed(const hd_conv *conv, hd_tiling tiling);

/* How many points any tile uses. */
int hd_points_needed(const hd_axis *axis, hd_transform transform);

void hd_explain_tiles(const hd_conv *conv, hd_tiling tiling, heddle_explanation *explanation);

#endif
