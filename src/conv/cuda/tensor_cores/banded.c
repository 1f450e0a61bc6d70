/* The solver for the banded products of banded.h: its choices, their layouts, and their costs. */
#include "conv/cuda/tensor_cores/banded.h"

#include "conv/cuda/tensor_cores/cost.h"
#include "conv/cuda/tensor_cores/tiling_plan.h"

#include <string.h>

_Static_assert(sizeof(hd_banded) <= sizeof(int[HD_GPU_CONV_SETTINGS]), "the settings hold one");

enum {
    LEAST_TAPS = 25, /* in a kernel: with fewer, the products would be mostly zeros */
    LINE_BYTES = 16, /* of a Line */
    SLOT_BYTES = 8,  /* of a Slot */
    STRIPS = HD_BANDED_STRIPS,
    COLUMNS = HD_BANDED_COLUMNS,
};

/* ---- Layouts ---- */

typedef struct {
    int64_t first, count;
} span;

/* What a tile reads of an axis, from `before` its own positions. A lone tile leaves out the
 * padding. */
static span reach_of(int64_t tile, int64_t tiles, int kernel, int before, int size) {
    const span all = {-before, tile + kernel - 1};
    const int64_t first = hd_max(all.first, 0);
    return tiles > 1 ? all : (span){first, hd_max(1, hd_min(all.first + all.count, size) - first)};
}

/* `pair_axis` is the one along which a word has two 16-bit values. */
static bool set_box(const hd_gpu_layer *layer, const hd_banded *b, bool source, span rows,
                    span columns, int pair_axis, hd_box *box) {
    const span spans[] = {{0, b->choice.images}, {0, 1}, rows, columns};
    const int advances[] = {b->choice.images, 1, b->choice.rows, b->choice.columns};
    const int sizes[] = {layer->batch, 1, source ? layer->rows.source : layer->rows.destination,
                         source ? layer->columns.source : layer->columns.destination};
    int64_t extents[HD_BOX_AXES];
    for (int i = 0; i < HD_BOX_AXES; i++) {
        box->axes[i].scale = i == pair_axis ? hd_chunk_length(layer) / 4 : 1;
        box->axes[i].advance = advances[i];
        box->axes[i].first = (int)spans[i].first;
        box->axes[i].size = sizes[i];
        extents[i] = hd_divide_up(spans[i].count, box->axes[i].scale);
    }
    return hd_size_box(box, extents, source ? &layer->source : &layer->destination);
}

static void reserve_sheets(const hd_gpu_layer *layer, const hd_banded *b, const hd_box *box,
                           int64_t sheet_bytes, hd_sheets *sheets, int64_t *total) {
    sheets->lines = box->axes[HD_BOX_IMAGES].extent.value * box->axes[HD_BOX_ROWS].extent.value;
    sheets->words = sheets->lines * box->axes[HD_BOX_COLUMNS].extent.value;
    sheets->vectors = layer->channels_last && layer->groups % hd_chunk_length(layer) == 0;
    sheets->sheet_bytes = (int)hd_round_up(sheet_bytes, 32);
    sheets->start = hd_reserve_shared(total, b->choice.channels * hd_round_up(sheet_bytes, 32) +
                                                 INT64_C(64) * b->chunks.value);
    sheets->table = hd_reserve_shared(total, (int64_t)sheets->lines * LINE_BYTES);
}

/* The products that a row of taps makes in a tile, if its sheets have these columns. */
static int64_t count_products(const hd_gpu_layer *layer, const hd_banded *b, span columns) {
    const int64_t depth = INT64_C(2) * hd_chunk_length(layer);
    int64_t products = 0;
    for (int64_t column = 0; column < b->choice.columns; column += COLUMNS) {
        const int64_t start = column - layer->columns.pad - columns.first;
        const int64_t end = hd_clamp(start + COLUMNS + layer->columns.kernel - 1, 0, columns.count);
        products += hd_max(0, hd_divide_up(end, depth) - hd_max(start, 0) / depth);
    }
    return products;
}

/* So that they do not meet in a bank, strips are an odd multiple of 16 bytes apart, modulo 128.
 * That holds from one image to the next too. */
static bool lay_out_convolution(const hd_gpu_layer *layer, hd_banded *b, int64_t *total) {
    const hd_gpu_axis *down = &layer->rows, *across = &layer->columns;
    const int64_t tiles[] = {hd_divide_up(layer->batch, b->choice.images), 1,
                             hd_divide_up(down->destination, b->choice.rows),
                             hd_divide_up(across->destination, b->choice.columns)};
    const span rows =
        reach_of(b->choice.rows, tiles[HD_BOX_ROWS], down->kernel, down->pad, down->source);
    span columns = reach_of(b->choice.columns, tiles[HD_BOX_COLUMNS], across->kernel, across->pad,
                            across->source);
    const span padded = {-across->pad, columns.first + columns.count + across->pad};
    if (count_products(layer, b, padded) < count_products(layer, b, columns) &&
        padded.first < columns.first)
        columns = padded;
    if (!set_box(layer, b, true, rows, columns, HD_BOX_COLUMNS, &b->tiling.source) ||
        !set_box(layer, b, false, (span){0, b->choice.rows}, (span){0, b->choice.columns},
                 HD_BOX_AXES, &b->tiling.destination) ||
        !hd_count_tiles(&b->tiling, tiles, hd_divide_up(layer->groups, b->choice.channels)))
        return false;
    const int64_t strip_rows = b->choice.strip_rows, strips = b->choice.rows / strip_rows;
    const int64_t row_bytes = hd_round_up(columns.count * hd_dtype_bytes(layer->dtype), 32);
    const int64_t least = rows.count * row_bytes + rows.count / strip_rows * 16;
    const int64_t image_bytes = least + ((strips * (strip_rows * row_bytes + 16) - least) & 127);
    b->column_products = (int)count_products(layer, b, columns);
    b->strip_rows = hd_divisor_of(strip_rows);
    b->image_strips = hd_divisor_of(strips);
    b->band_words = hd_divisor_of(across->kernel + 2);
    b->source.row_bytes = (int)row_bytes;
    b->source.image_bytes = (int)image_bytes;
    b->source.zeros = (int)(b->choice.images * image_bytes);
    b->band_bytes = (down->kernel + 1) * b->band_words.value * 4;
    b->stage_bytes = (int)strip_rows * STRIPS * COLUMNS * 4;
    reserve_sheets(layer, b, &b->tiling.source, b->choice.images * image_bytes + row_bytes,
                   &b->source, total);
    b->bands = hd_reserve_shared(total, (int64_t)b->choice.channels * b->band_bytes);
    b->stages = hd_reserve_shared(total, (int64_t)b->choice.channels * b->stage_bytes);
    b->strip_offsets =
        hd_reserve_shared(total, (int64_t)(down->kernel + HD_BANDED_STRIP_ROWS - 1) * STRIPS * 4);
    b->strip_slots = hd_reserve_shared(total, strip_rows * STRIPS * SLOT_BYTES);
    return true;
}

/* The sheets of x end with a row of zeros, and each row of dy with one zero. */
static bool lay_out_gradient(const hd_gpu_layer *layer, hd_banded *b, int64_t *total) {
    const hd_gpu_axis *down = &layer->rows, *across = &layer->columns;
    const int64_t tiles[] = {
        hd_divide_up(layer->batch, b->choice.images), 1,
        hd_divide_up(down->destination, b->choice.rows),
        hd_divide_up(hd_max(across->source, across->destination), b->choice.columns)};
    const span rows =
        reach_of(b->choice.rows, tiles[HD_BOX_ROWS], down->kernel, down->pad, down->source);
    const span columns = reach_of(b->choice.columns, tiles[HD_BOX_COLUMNS], across->kernel,
                                  across->kernel - 1 - across->pad, across->destination);
    b->tap_ranges[0] = hd_divisor_of(hd_divide_up(down->kernel, HD_BANDED_TAPS));
    b->tap_ranges[1] = hd_divisor_of(hd_divide_up(across->kernel, HD_BANDED_TAPS));
    if (!set_box(layer, b, true, rows, (span){0, hd_min(b->choice.columns, across->source)},
                 HD_BOX_IMAGES, &b->tiling.source) ||
        !set_box(layer, b, false, (span){0, b->choice.rows}, columns, HD_BOX_IMAGES,
                 &b->tiling.destination) ||
        !hd_count_tiles(&b->tiling, tiles,
                        hd_divide_up(layer->groups, b->choice.channels) * b->tap_ranges[0].value *
                            b->tap_ranges[1].value))
        return false;
    b->source.row_bytes = 4 * b->choice.columns + 16;
    b->dy.row_bytes = 4 * (int)(columns.count + 1);
    reserve_sheets(layer, b, &b->tiling.source, (rows.count + 1) * b->source.row_bytes, &b->source,
                   total);
    reserve_sheets(layer, b, &b->tiling.destination, (int64_t)b->choice.rows * b->dy.row_bytes,
                   &b->dy, total);
    return true;
}

/* ---- Choices ---- */

static void offer(const hd_gpu_conv_search *search, int64_t images, int64_t rows, int64_t columns,
                  int64_t strip_rows) {
    const hd_gpu_layer *layer = search->layer;
    const bool gradient = hd_gpu_is_gradient(layer),
               wide = gradient || layer->dtype == HEDDLE_FLOAT32;
    for (int chunks = 1; chunks <= 2; chunks++) {
        const int channels = chunks * hd_chunk_length(layer);
        hd_banded b = {{channels, (int)images, (int)rows, (int)columns, (int)strip_rows},
                       .chunks = hd_divisor_of(chunks)};
        int64_t bytes = 0;
        b.tiling.ring = hd_reserve_shared(&bytes, HD_RING_BYTES);
        if (!(gradient ? lay_out_gradient : lay_out_convolution)(layer, &b, &bytes))
            return;
        hd_conv_launch l = {
            .launch = {gradient ? "conv/cuda/tensor_cores/banded_gradient.cu"
                                : "conv/cuda/tensor_cores/banded.cu",
                       .registers = wide ? HD_BANDED_WIDE_REGISTERS : HD_BANDED_REGISTERS,
                       .threads = channels * HEDDLE_WARP_THREADS, .shared_bytes = (int)bytes}};
        const int resident = hd_spread_tiles(search, "banded", &b.tiling, &l);
        if (!resident)
            return;
        l.cycles = hd_banded_cycles(search, &b, &l.launch, resident);
        memcpy(l.settings, &b, sizeof b);
        hd_offer_launch(search, &l);
    }
}

/* Forward, the strips go to one image, or to 2, 4 or 8. */
static void try_rows(const hd_gpu_conv_search *search, int64_t columns) {
    const hd_gpu_layer *layer = search->layer;
    const int64_t height = layer->rows.destination;
    for (int64_t strips = 1; strips <= STRIPS && strips < 2 * height; strips *= 2) {
        const int64_t rows = hd_even_part(height, strips * HD_BANDED_STRIP_ROWS);
        if (!hd_gpu_is_gradient(layer)) {
            const int64_t strip_rows = hd_divide_up(rows, strips);
            offer(search, hd_min(STRIPS / strips, layer->batch), strips * strip_rows, columns,
                  strip_rows);
            continue;
        }
        offer(search, hd_chunk_length(layer) / 4, rows, columns, 0);
        if (rows == height)
            break;
    }
}

static const char *propose(const hd_gpu_conv_search *search) {
    const hd_gpu_layer *layer = search->layer;
    const hd_gpu_axis *across = &layer->columns;
    if (layer->source_channels > 1 || layer->destination_channels > 1)
        return "needs a depthwise layer";
    if (!hd_is_flat(layer))
        return "needs one or two dimensions";
    if (!hd_is_plain(&layer->rows) || !hd_is_plain(across))
        return "needs a stride and a dilation of 1";
    if (layer->taps < LEAST_TAPS)
        return "needs a kernel of at least 25 taps";
    if (hd_gpu_is_gradient(layer) && (across->pad < 0 || across->pad >= across->kernel))
        return "needs the columns' padding to be from 0 to less than the kernel";
    if (hd_gpu_long_images_decline(layer))
        return hd_gpu_long_images_decline(layer);
    const int64_t width =
        hd_max(across->destination, hd_gpu_is_gradient(layer) ? across->source : 0);
    for (int64_t most = COLUMNS, last = 0; most <= INT64_C(8) * COLUMNS; most *= 2) {
        const int64_t columns = hd_round_up(hd_even_part(width, most), COLUMNS);
        if (columns != last)
            try_rows(search, columns);
        last = columns;
    }
    return NULL;
}

const hd_gpu_conv_method hd_gpu_banded_method = {
    propose,
    .settings = {"block_channels", "tile_images", "tile_rows", "tile_columns", "strip_rows"}};
