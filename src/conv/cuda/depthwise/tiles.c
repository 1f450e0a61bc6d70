/* The launches of the kernels of tiles.h. */
#include "conv/cuda/depthwise/tiles.h"

#include "conv/cuda/solver.h"

#include <math.h>
#include <string.h>

enum {
    STRIP = HD_TILE_STRIP,
    BANKS = 32,
    MOST_THREADS = 512,
    MOST_FLOATS = 56 << 10, /* in shared memory */
    MOST_TERMS = 1 << 13,   /* in a sum, which keeps it accurate */
};

_Static_assert(sizeof(hd_tiling) <= sizeof(((hd_gpu_conv *)0)->settings), "it must fit");

/* A launch in the making. */
typedef struct {
    const hd_gpu_conv_search *search;
    const hd_gpu_layer *layer;
    bool is_gradient;
    int64_t channels, units; /* a unit is the threads of a strip that have the same taps */
    hd_tiling tiling;
    hd_conv_launch offer;
} draft;

/* The classes into which an axis of the destination falls. */
static int classes_of(const hd_gpu_axis *axis) {
    return axis->stride > 1 ? 1 : axis->spread * axis->dilation;
}

static int64_t class_taps(const hd_gpu_axis *columns) {
    return hd_divide_up(columns->kernel, (int64_t)columns->stride * columns->spread);
}

/* ---- Boxes ---- */

/* A box's size, and the positions in its tensor of the first tile's first row and column. */
typedef struct {
    int64_t rows, classes, columns;
    int64_t row, column;
    bool has_own_channels; /* those of the destination, one for one */
} box_shape;

/* Pairs must start on even elements in every tile. */
static int spot_length(const draft *d, const hd_tile_box *box, const box_shape *shape) {
    const hd_tiling *t = &d->tiling;
    if (!t->pairs)
        return 1;
    if (d->layer->channels_last)
        return shape->has_own_channels && (d->channels | t->channels) % 2 == 0 ? 2 : 1;
    const bool adjacent = shape->classes == box->column_step ||
                          (shape->classes | box->column_step | shape->column) % 2 == 0;
    const bool has_one_start = t->by_column_blocks.value == 1 && !box->folded;
    return adjacent && box->width % 2 == 0 &&
                   (has_one_start || t->strips * box->column_step % 2 == 0)
               ? 2
               : 1;
}

/* What the threads move of a box. Where one tile has a whole axis, they leave out its padding. */
static void share_out(const draft *d, hd_tile_box *box, const box_shape *shape) {
    const hd_tiling *t = &d->tiling;
    const int length = box->spot_length, across = d->layer->channels_last ? 1 : length;
    int64_t first = 0, end = shape->classes * shape->columns;
    if (t->by_column_blocks.value == 1 && shape->classes == box->column_step && !box->folded) {
        first = hd_clamp(-shape->column, 0, end - 1);
        end = hd_clamp(box->width - shape->column, first + 1, end);
    }
    first -= (first + shape->column) & (across - 1);
    box->first_column = (int)(first + shape->classes);
    box->first_row = 0;
    box->end_row = (int)shape->rows;
    if (t->by_row_blocks.value * t->by_row_classes.value == 1 && box->row_step.value == 1) {
        box->first_row = (int)hd_clamp(-shape->row, 0, shape->rows - 1);
        box->end_row = (int)hd_clamp(box->height - shape->row, box->first_row + 1, shape->rows);
    }
    box->by_channels = hd_divisor_of(t->channels * across / length);
    box->by_columns = hd_divisor_of(hd_divide_up(end - first, across));
    const int spots = box->by_channels.value * box->by_columns.value,
              rows = box->end_row - box->first_row;
    const int64_t runs =
        hd_clamp(d->offer.launch.threads / spots, 1, hd_divide_up(rows, HD_TILE_BATCH));
    box->run_rows = (int)hd_divide_up(rows, runs);
    box->by_runs = hd_divisor_of(hd_divide_up(rows, box->run_rows));
    box->runs_in_all = spots * box->by_runs.value;
}

/* Returns where the box ends. Pairs may reach one column past both ends of a class. */
static int place_box(const draft *d, hd_tile_box *box, box_shape shape, int start) {
    const hd_tiling *t = &d->tiling;
    box->spot_length = spot_length(d, box, &shape);
    const int margin = box->spot_length == 2 && !d->layer->channels_last;
    box->at = start + margin;
    box->by_classes = hd_divisor_of(shape.classes);
    box->class_pitch = (int)shape.columns + 2 * margin;
    box->row_pitch = (int)shape.classes * box->class_pitch;
    /* So that a warp's threads, in the order of tiles.cuh's Seat, read different banks. */
    const int least = (int)shape.rows * box->row_pitch, skew = t->strips * STRIP;
    box->channel_pitch =
        d->layer->channels_last ? least | 1 : least + ((skew - least) & (BANKS - 1));
    share_out(d, box, &shape);
    return box->at + t->channels * box->channel_pitch;
}

/* The first position of the source that the destination's first meets. */
static int64_t first_source(const hd_gpu_axis *axis) {
    return axis->pad < 0 ? hd_divide_up(-axis->pad, axis->spread) : -(axis->pad / axis->spread);
}

/* Returns the floats of shared memory, or 0 if they are too many. */
static int64_t lay_out(draft *d) {
    hd_tiling *t = &d->tiling;
    const hd_gpu_layer *l = d->layer;
    const hd_gpu_axis *rows = &l->rows, *columns = &l->columns;
    const int tap_gap = rows->stride > 1 ? rows->dilation : 1;
    const int64_t taps =
        d->is_gradient ? (int64_t)t->piece_taps * t->by_pieces.value : class_taps(columns);
    const box_shape destination = {t->rows, t->classes, (int64_t)t->strips * STRIP,
                                   .has_own_channels = true};
    const box_shape source = {(destination.rows - 1) * rows->stride +
                                  (hd_divide_up(rows->kernel, rows->spread) - 1) * tap_gap + 1,
                              columns->spread > 1 ? 1 : columns->stride * destination.classes,
                              destination.columns + taps - (columns->spread == 1),
                              first_source(rows),
                              first_source(columns),
                              l->source_channels * l->destination_channels == 1};
    if (hd_times(hd_times(source.rows, source.columns), source.classes * t->channels) >
            MOST_FLOATS ||
        destination.rows * destination.classes * destination.columns * t->channels > MOST_FLOATS)
        return 0;
    const int middle = place_box(d, &t->source, source, 0);
    t->weights_at = (int)hd_round_up(place_box(d, &t->destination, destination, middle), 4);
    t->row_pitch = rows->stride * t->source.row_pitch;
    t->tap_row_pitch = tap_gap * t->source.row_pitch;
    return d->is_gradient
               ? hd_max(t->weights_at, (int64_t)d->offer.launch.threads * (HD_TILE_PIECE + 1))
               : t->weights_at + (int64_t)t->channels * (t->by_channel_weights.value | 1);
}

/* ---- The estimate ---- */

/* The instructions of a thread that moves its share of a box. */
static double moving(const draft *d, const hd_tile_box *box) {
    return (
        double)(hd_divide_up(box->runs_in_all, d->offer.launch.threads) *
                (90 + hd_divide_up(box->run_rows, HD_TILE_BATCH) * (60 + 30 * box->spot_length)));
}

static double estimate(const draft *d, int64_t turns) {
    const hd_gpu_layer *l = d->layer;
    const hd_tiling *t = &d->tiling;
    const double threads = d->offer.launch.threads;
    const double source = moving(d, &t->source), destination = moving(d, &t->destination);
    const double row = fmax(t->piece_taps * STRIP + 16,
                            4.0 * (t->piece_taps + STRIP + (d->is_gradient ? STRIP : 1)));
    const double planes =
        d->is_gradient ? 1 : (double)l->planes.kernel / l->planes.spread * l->source_channels;
    const double rows = ceil((double)t->rows / t->row_threads) *
                        (d->is_gradient ? 1
                                        : (double)t->by_pieces.value * l->columns.stride *
                                              l->rows.kernel / l->rows.spread);
    const double instructions =
        300 + (double)turns * (150 + planes * (source + rows * row) + destination);
    const double run_bytes =
        (double)hd_dtype_bytes(l->dtype) * (l->channels_last ? t->channels
                                            : t->destination.column_step > t->classes
                                                ? t->classes
                                                : t->classes * t->strips * STRIP);
    const bool whole = l->channels_last ? t->by_channel_blocks.value == 1
                                        : t->by_column_blocks.value * t->by_class_blocks.value == 1;
    return hd_gpu_conv_cycles(d->search, &d->offer.launch, instructions * threads / 128,
                              whole ? 1 : 1 + 24 / run_bytes);
}

/* ---- Launches ---- */

static void offer_teams(draft *d, int64_t tiles) {
    hd_tiling *t = &d->tiling;
    const int64_t team_blocks = (int64_t)t->by_channel_blocks.value * t->by_tap_planes.value;
    const int64_t resident = hd_resident_blocks(d->search->gpu, &d->offer.launch);
    for (int64_t waves = 1, last_turns = 0; waves <= 16 && resident; waves *= 4) {
        const int64_t turns =
            hd_min(hd_divide_up(tiles, hd_max(waves * resident / team_blocks, 1)), MOST_TERMS / 8);
        if (turns == last_turns)
            break;
        last_turns = turns;
        t->teams = (int)hd_divide_up(tiles, turns);
        d->offer.parts = d->is_gradient ? t->teams : 0;
        d->offer.launch.blocks = t->teams * team_blocks;
        d->offer.cycles = estimate(d, turns);
        memcpy(d->offer.settings, t, sizeof *t);
        hd_offer_launch(d->search, &d->offer);
    }
}

/* For a tiling that has its sizes. */
static void offer_tiling(draft *d) {
    hd_tiling *t = &d->tiling;
    const int64_t threads =
        (int64_t)t->channels * t->strips * t->classes * t->row_threads * d->units;
    if (threads > MOST_THREADS)
        return;
    d->offer.launch.threads = (int)hd_max(hd_round_up(threads, HEDDLE_WARP_THREADS), 64);
    t->by_channels = hd_divisor_of(t->channels);
    t->by_row_threads = hd_divisor_of(t->row_threads);
    t->by_channel_blocks = hd_divisor_of(hd_divide_up(d->channels, t->channels));
    const int64_t tiles = hd_times((int64_t)t->images * t->by_planes.value *
                                       t->by_row_blocks.value * t->by_row_classes.value,
                                   (int64_t)t->by_column_blocks.value * t->by_class_blocks.value);
    for (t->pairs = 1; t->pairs >= 0 && tiles <= INT32_MAX / 2; t->pairs--) {
        const int64_t floats = lay_out(d);
        if (!floats || floats > MOST_FLOATS ||
            (t->pairs && t->source.spot_length * t->destination.spot_length == 1))
            continue;
        d->offer.launch.shared_bytes = (int)(floats * (int64_t)sizeof(float));
        d->offer.alignment = t->pairs * 2 * (int)hd_dtype_bytes(d->layer->dtype);
        offer_teams(d, tiles);
    }
}

/* The least size that needs no more pieces for `total` than `most` does. */
static int even_size(int64_t total, int64_t most) {
    return (int)hd_divide_up(total, hd_divide_up(total, most));
}

static void offer_channels(draft *d) {
    hd_tiling *t = &d->tiling;
    const int64_t others = (int64_t)t->strips * t->classes * t->row_threads * d->units;
    t->channels = 0;
    for (int64_t most = 1; most <= 64; most *= 2) {
        const int channels =
            d->layer->channels_last ? (int)hd_min(most, d->channels) : even_size(d->channels, most);
        const bool too_few = 2 * most * others <= 128 || (d->layer->channels_last && most < 8 &&
                                                          2 * most * d->units <= MOST_THREADS);
        if (channels == t->channels || (too_few && most < hd_min(d->channels, 64)))
            continue;
        t->channels = channels;
        offer_tiling(d);
    }
}

static void offer_rows(draft *d, int64_t all_rows) {
    hd_tiling *t = &d->tiling;
    t->rows = 0;
    for (int64_t most = 4; most <= 64; most *= 2) {
        const int rows =
            (int)hd_round_up(even_size(all_rows, most), d->is_gradient ? 1 : HD_TILE_THREAD_ROWS);
        if (rows == t->rows)
            break;
        t->rows = rows;
        t->by_row_blocks = hd_divisor_of(hd_divide_up(all_rows, rows));
        for (int thread_rows = HD_TILE_THREAD_ROWS;; thread_rows *= 4) {
            t->row_threads = (int)hd_divide_up(rows, thread_rows);
            offer_channels(d);
            if (!d->is_gradient || t->row_threads == 1)
                break;
        }
    }
}

/* A 1-D layer with few images is folded, so that a tile has rows. */
static void fold(draft *d, int64_t folds) {
    const hd_gpu_axis *columns = &d->layer->columns;
    hd_tiling *t = &d->tiling;
    const int64_t length = (int64_t)t->strips * STRIP * classes_of(columns);
    t->by_column_blocks = hd_divisor_of(1);
    t->destination.row_step = hd_divisor_of(length);
    t->source.row_step = hd_divisor_of(length * columns->stride / columns->spread);
    offer_rows(d, folds);
}

static void offer_columns(draft *d) {
    const hd_gpu_axis *columns = &d->layer->columns;
    hd_tiling *t = &d->tiling;
    const int all_classes = classes_of(columns);
    const int64_t all_strips = hd_divide_up(hd_divide_up(columns->destination, all_classes), STRIP);
    t->classes = columns->spread > 1       ? all_classes
                 : d->layer->channels_last ? 1
                                           : (int)hd_min(all_classes, 32);
    while (all_classes % t->classes)
        t->classes--;
    t->by_classes = hd_divisor_of(t->classes);
    t->by_class_blocks = hd_divisor_of(all_classes / t->classes);
    for (int64_t most = 1; most <= 128; most *= 2) {
        const int strips = even_size(all_strips, most);
        if (strips == t->strips)
            continue;
        t->strips = strips;
        t->by_strips = hd_divisor_of(strips);
        t->by_column_blocks = hd_divisor_of(hd_divide_up(all_strips, strips));
        if (t->source.folded)
            fold(d, t->by_column_blocks.value);
        else
            offer_rows(d, hd_divide_up(t->destination.height, t->by_row_classes.value));
    }
}

/* ---- What follows from the layer alone ---- */

static hd_tile_box box_of(const hd_gpu_strides *strides, int height, int width, int row_step,
                          int column_step) {
    return (hd_tile_box){.row_step = hd_divisor_of(row_step),
                         .column_step = column_step,
                         .height = height,
                         .width = width,
                         .strides = *strides};
}

/* The rows of a 1-D layer's tiles are its images, or else folds of one. */
static void give_rows(const hd_gpu_layer *l, hd_tiling *t) {
    const bool folded = l->batch < 2 * HD_TILE_THREAD_ROWS;
    hd_tile_box *const boxes[] = {&t->source, &t->destination};
    for (size_t i = 0; i < HD_COUNT(boxes); i++) {
        hd_tile_box *box = boxes[i];
        box->folded = folded;
        box->height = folded ? box->width : l->batch;
        box->strides.row = folded ? box->strides.column : box->strides.image;
    }
    t->images = folded ? l->batch : 1;
}

static bool is_dense(const hd_gpu_axis *axis) {
    return axis->stride == 1 && axis->spread == 1;
}

static hd_tiling tiling_of(const hd_gpu_layer *l, bool is_gradient) {
    const hd_gpu_axis *rows = &l->rows, *columns = &l->columns;
    const int64_t pieces = hd_divide_up(class_taps(columns), HD_TILE_PIECE);
    hd_tiling t = {
        .by_row_classes = hd_divisor_of(classes_of(rows)),
        .by_planes = hd_divisor_of(l->planes.destination),
        .by_tap_planes = hd_divisor_of(is_gradient ? l->planes.kernel : 1),
        .images = l->batch,
        .by_multiplier = hd_divisor_of(l->destination_channels),
        .by_row_spread = hd_divisor_of(rows->spread),
        .by_column_spread = hd_divisor_of(columns->spread),
        .by_channel_weights = hd_divisor_of((int64_t)l->taps * l->source_channels),
        .by_taps = hd_divisor_of(l->taps),
        .by_tap_step = hd_divisor_of((int64_t)columns->stride * columns->spread),
        .by_pieces = hd_divisor_of(pieces),
        .piece_taps = (int)hd_divide_up(class_taps(columns), pieces),
        .square = is_dense(rows) && is_dense(columns) && rows->kernel == columns->kernel
                      ? rows->kernel
                      : 0,
        .tap_stride = (int)l->weights.column,
        .source =
            box_of(&l->source, rows->source, columns->source, rows->stride > 1 ? 1 : rows->dilation,
                   columns->stride * columns->dilation),
        .destination = box_of(&l->destination, rows->destination, columns->destination,
                              classes_of(rows), classes_of(columns)),
    };
    if (hd_gpu_axis_is_absent(rows) && hd_gpu_axis_is_absent(&l->planes))
        give_rows(l, &t);
    return t;
}

static const char *propose(const hd_gpu_conv_search *search) {
    const hd_gpu_layer *l = search->layer;
    const bool is_gradient = l->pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
    if (l->source_channels > 1 &&
        (l->destination_channels > 1 || l->pass != HEDDLE_CONV_BACKWARD_DATA))
        return "needs one input channel in a group";
    if ((l->columns.dilation > 1 && !is_dense(&l->columns)) ||
        (l->rows.dilation > 1 && l->rows.spread > 1))
        return "takes a stride or a dilation, but not both";
    if ((int64_t)l->taps * l->source_channels > MOST_TERMS)
        return "would lose accuracy over so many taps";
    const char *declined = hd_gpu_far_reach_declines(l);
    if (declined)
        return declined;
    draft d = {search,
               l,
               is_gradient,
               (int64_t)l->groups * l->destination_channels,
               1,
               .tiling = tiling_of(l, is_gradient),
               .offer = {.launch = {"conv/cuda/depthwise/tiles.cu",
                                    .registers = is_gradient ? HD_TILE_GRADIENT_REGISTERS
                                                             : HD_TILE_REGISTERS}}};
    if (is_gradient)
        d.units = (int64_t)l->rows.kernel * l->columns.stride * d.tiling.by_pieces.value;
    hd_name_kernel(&d.offer.launch, l->dtype, "tiles%s", is_gradient ? "_gradient" : "");
    offer_columns(&d);
    return NULL;
}

const hd_gpu_conv_method hd_gpu_tiles_method = {
    propose, .settings = {"tile_channels", "tile_rows", "tile_strips", "column_classes",
                          "row_threads", "teams", "pairs"}};
