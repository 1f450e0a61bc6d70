/* The launches of the kernels of tiles.h. */
#include "conv/cuda/depthwise/tiles.h"

#include "conv/cuda/depthwise/cost.h"
#include "conv/cuda/depthwise/tile_layouts.h"

#include <string.h>

enum {
    MOST_THREADS = 512,
    SHORTEST_ROW = 56,    /* of results in channels first: shorter ones can take twice as long */
    MOST_TERMS = 1 << 13, /* in a sum, which keeps it accurate */
};

_Static_assert(sizeof(hd_depthwise_tiling) <= sizeof(((hd_gpu_conv *)0)->settings), "it must fit");

typedef struct {
    const char *name, *module;
    int strip_columns, thread_rows, longest_piece;
    unsigned pieces;
    int registers, gradient_registers;
    bool (*lay_out)(const hd_gpu_layer *layer, int threads, hd_depthwise_tiling *tiling);
} tile_kind;

static const tile_kind copied = {"copied",
                                 "conv/cuda/depthwise/copied.cu",
                                 HD_COPIED_STRIP,
                                 HD_COPIED_ROWS,
                                 HD_COPIED_PIECE,
                                 HD_COPIED_PIECES,
                                 HD_COPIED_REGISTERS,
                                 HD_COPIED_GRADIENT_REGISTERS,
                                 hd_lay_out_copied};
static const tile_kind gathered = {"gathered",
                                   "conv/cuda/depthwise/gathered.cu",
                                   HD_GATHERED_STRIP,
                                   HD_GATHERED_ROWS,
                                   HD_GATHERED_PIECE,
                                   HD_GATHERED_PIECES,
                                   HD_GATHERED_REGISTERS,
                                   HD_GATHERED_GRADIENT_REGISTERS,
                                   hd_lay_out_gathered};

/* A launch in the making. */
typedef struct {
    const hd_gpu_conv_search *search;
    const hd_gpu_layer *layer;
    const tile_kind *kind;
    bool is_gradient;
    int64_t channels;
    int64_t pieces; /* in a gradient, each has its own threads; otherwise 1 */
    hd_depthwise_tiling tiling;
    hd_conv_launch offer;
    bool takes_slim_tiles; /* of few channels or columns, since no others fit */
} draft;

/* The classes into which an axis of the destination falls. */
static int classes_of(const hd_gpu_axis *axis) {
    return axis->stride > 1 ? 1 : axis->spread * axis->dilation;
}

/* ---- Launches ---- */

static void offer_teams(draft *d, int64_t tiles) {
    hd_depthwise_tiling *t = &d->tiling;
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
        d->offer.cycles = hd_tiles_cycles(d->search, t, &d->offer.launch, turns);
        memcpy(d->offer.settings, t, sizeof *t);
        hd_offer_launch(d->search, &d->offer);
    }
}

/* For a tiling that has its sizes. */
static void offer_tiling(draft *d) {
    hd_depthwise_tiling *t = &d->tiling;
    const int64_t threads =
        (int64_t)t->channels * t->strips * t->classes * t->row_threads * d->pieces;
    if (threads > MOST_THREADS)
        return;
    hd_launch *launch = &d->offer.launch;
    launch->threads = (int)hd_max(hd_round_up(threads, HEDDLE_WARP_THREADS), 64);
    t->by_channels = hd_divisor_of(t->channels);
    t->by_row_threads = hd_divisor_of(t->row_threads);
    t->by_channel_blocks = hd_divisor_of(hd_divide_up(d->channels, t->channels));
    const int64_t tiles = hd_times((int64_t)t->images * t->by_planes.value *
                                       t->by_row_blocks.value * t->by_row_classes.value,
                                   (int64_t)t->by_column_blocks.value * t->by_class_blocks.value);
    for (t->pairs = d->kind == &gathered; t->pairs >= 0 && tiles <= INT32_MAX / 2; t->pairs--) {
        if (!d->kind->lay_out(d->layer, launch->threads, t))
            continue;
        const int64_t floats =
            d->is_gradient
                ? hd_max(t->weights_at, (int64_t)launch->threads * (d->kind->longest_piece + 1))
                : t->weights_at + (int64_t)t->channels * (t->by_channel_weights.value | 1);
        launch->shared_bytes = (int)(floats * (int64_t)sizeof(float));
        d->offer.alignment = d->kind == &copied
                                 ? HD_VECTOR_BYTES
                                 : t->pairs * 2 * (int)hd_dtype_bytes(d->layer->dtype);
        offer_teams(d, tiles);
    }
}

/* The least size that needs no more pieces for `total` than `most` does. */
static int even_size(int64_t total, int64_t most) {
    return (int)hd_divide_up(total, hd_divide_up(total, most));
}

static void offer_channels(draft *d) {
    hd_depthwise_tiling *t = &d->tiling;
    const int64_t others = (int64_t)t->strips * t->classes * t->row_threads * d->pieces;
    if (d->kind == &copied && d->layer->channels_last) {
        t->channels = (int)(HD_COPIED_PIXEL_BYTES / hd_dtype_bytes(d->layer->dtype));
        offer_tiling(d);
        return;
    }
    t->channels = 0;
    for (int64_t most = 1; most <= 64; most *= 2) {
        const int channels =
            d->layer->channels_last ? (int)hd_min(most, d->channels) : even_size(d->channels, most);
        const bool too_few = 2 * most * others <= 128 || (d->layer->channels_last && most < 8 &&
                                                          2 * most * d->pieces <= MOST_THREADS);
        if (channels == t->channels ||
            (too_few && !d->takes_slim_tiles && most < hd_min(d->channels, 64)))
            continue;
        t->channels = channels;
        offer_tiling(d);
    }
}

static void offer_rows(draft *d, int64_t all_rows) {
    hd_depthwise_tiling *t = &d->tiling;
    t->rows = 0;
    for (int64_t most = t->thread_rows; most <= 64; most *= 2) {
        const int rows =
            (int)hd_round_up(even_size(all_rows, most), d->is_gradient ? 1 : t->thread_rows);
        if (rows == t->rows)
            break;
        t->rows = rows;
        t->by_row_blocks = hd_divisor_of(hd_divide_up(all_rows, rows));
        for (int thread_rows = t->thread_rows;; thread_rows *= 4) {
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
    hd_depthwise_tiling *t = &d->tiling;
    const int64_t length = (int64_t)t->strips * t->strip_columns * classes_of(columns);
    t->by_column_blocks = hd_divisor_of(1);
    t->destination.row_step = hd_divisor_of(length);
    t->source.row_step = hd_divisor_of(length * columns->stride / columns->spread);
    offer_rows(d, folds);
}

static void offer_columns(draft *d) {
    const hd_gpu_axis *columns = &d->layer->columns;
    hd_depthwise_tiling *t = &d->tiling;
    const int all_classes = classes_of(columns);
    const int64_t all_strips =
        hd_divide_up(hd_divide_up(columns->destination, all_classes), t->strip_columns);
    t->classes = columns->spread > 1       ? all_classes
                 : d->layer->channels_last ? 1
                                           : (int)hd_min(all_classes, 32);
    while (all_classes % t->classes)
        t->classes--;
    t->by_classes = hd_divisor_of(t->classes);
    t->by_class_blocks = hd_divisor_of(all_classes / t->classes);
    const bool writes_rows = !d->is_gradient && !d->layer->channels_last;
    const int64_t least = writes_rows ? SHORTEST_ROW / t->strip_columns / t->classes : 1;
    t->strips = 0;
    for (int64_t most = 1; most <= 128; most *= 2) {
        const int strips = even_size(all_strips, most);
        if (strips == t->strips || (!d->takes_slim_tiles && most < hd_min(least, all_strips)))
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
static void give_rows(const hd_gpu_layer *l, bool folded, hd_depthwise_tiling *t) {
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

static hd_depthwise_tiling tiling_of(const hd_gpu_layer *l, const tile_kind *kind) {
    const hd_gpu_axis *rows = &l->rows, *columns = &l->columns;
    const int64_t pieces = hd_divide_up(hd_class_taps(columns), kind->longest_piece);
    hd_depthwise_tiling t = {
        .by_row_classes = hd_divisor_of(classes_of(rows)),
        .by_planes = hd_divisor_of(l->planes.destination),
        .by_tap_planes = hd_divisor_of(hd_gpu_is_gradient(l) ? l->planes.kernel : 1),
        .images = l->batch,
        .by_multiplier = hd_divisor_of(l->destination_channels),
        .by_row_spread = hd_divisor_of(rows->spread),
        .by_column_spread = hd_divisor_of(columns->spread),
        .by_channel_weights = hd_divisor_of((int64_t)l->taps * l->source_channels),
        .by_taps = hd_divisor_of(l->taps),
        .by_tap_step = hd_divisor_of((int64_t)columns->stride * columns->spread),
        .by_pieces = hd_divisor_of(pieces),
        .piece_taps = (int)hd_divide_up(hd_class_taps(columns), pieces),
        .strip_columns = kind->strip_columns,
        .thread_rows = kind->thread_rows,
        .tap_stride = (int)l->weights.column,
        .source =
            box_of(&l->source, rows->source, columns->source, rows->stride > 1 ? 1 : rows->dilation,
                   columns->stride * columns->dilation),
        .destination = box_of(&l->destination, rows->destination, columns->destination,
                              classes_of(rows), classes_of(columns)),
    };
    if (hd_gpu_axis_is_absent(rows) && hd_gpu_axis_is_absent(&l->planes))
        give_rows(l, kind == &gathered && l->batch < 2 * kind->thread_rows, &t);
    while (!(kind->pieces >> t.piece_taps & 1))
        t.piece_taps++;
    return t;
}

static const char *propose(const hd_gpu_conv_search *search, const tile_kind *kind) {
    const hd_gpu_layer *l = search->layer;
    const bool is_gradient = hd_gpu_is_gradient(l);
    if ((int64_t)l->taps * l->source_channels > MOST_TERMS)
        return "would lose accuracy over so many taps";
    const char *declined = hd_gpu_far_reach_declines(l);
    if (declined)
        return declined;
    draft d = {search,
               l,
               kind,
               is_gradient,
               (int64_t)l->groups * l->destination_channels,
               1,
               tiling_of(l, kind),
               .offer.launch = {kind->module, .registers = is_gradient ? kind->gradient_registers
                                                                       : kind->registers}};
    if (is_gradient)
        d.pieces = (int64_t)l->rows.kernel * l->columns.stride * d.tiling.by_pieces.value;
    hd_name_kernel(&d.offer.launch, l->dtype, "%s%s%s", kind->name, is_gradient ? "_gradient" : "",
                   kind == &gathered  ? ""
                   : l->channels_last ? "_last"
                                      : "_first");
    offer_columns(&d);
    d.takes_slim_tiles = kind == &gathered && *search->refusal;
    if (d.takes_slim_tiles)
        offer_columns(&d);
    return NULL;
}

/* compute-sanitizer reports the copy of a vector's front if the rest lies past the allocation. */
static bool ends_with_a_vector(const hd_gpu_layer *l, const hd_gpu_strides *tensor) {
    return l->batch * tensor->image * hd_dtype_bytes(l->dtype) % HD_VECTOR_BYTES == 0;
}

static const char *propose_copied(const hd_gpu_conv_search *search) {
    const hd_gpu_layer *l = search->layer;
    if (l->source_channels > 1 || l->destination_channels > 1)
        return "needs one input and one output channel in a group";
    if (!is_dense(&l->rows) || !is_dense(&l->columns) || l->rows.dilation > 1 ||
        l->columns.dilation > 1 || l->planes.spread > 1)
        return "takes no stride or dilation";
    if (l->channels_last && (int64_t)l->groups * hd_dtype_bytes(l->dtype) % HD_VECTOR_BYTES)
        return "needs a multiple of 16 bytes in a pixel";
    if (!ends_with_a_vector(l, &l->source) || !ends_with_a_vector(l, &l->destination))
        return "needs a multiple of 16 bytes in each tensor";
    return propose(search, &copied);
}

static const char *propose_gathered(const hd_gpu_conv_search *search) {
    const hd_gpu_layer *l = search->layer;
    if (l->source_channels > 1 &&
        (l->destination_channels > 1 || l->pass != HEDDLE_CONV_BACKWARD_DATA))
        return "needs one input channel in a group";
    if ((l->columns.dilation > 1 && !is_dense(&l->columns)) ||
        (l->rows.dilation > 1 && l->rows.spread > 1))
        return "takes a stride or a dilation, but not both";
    return propose(search, &gathered);
}

#define SETTINGS "tile_channels", "tile_rows", "tile_strips", "row_threads", "teams"

const hd_gpu_conv_method hd_gpu_copied_tiles_method = {propose_copied, .settings = {SETTINGS}};
const hd_gpu_conv_method hd_gpu_gathered_tiles_method = {
    propose_gathered, .settings = {SETTINGS, "column_classes", "pairs"}};
