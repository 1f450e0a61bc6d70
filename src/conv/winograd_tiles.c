/* Cutting images into Winograd tiles of mixed sizes. */
#include "conv/winograd.h"

static int64_t tiles_along(const hd_axis *axis, int size) {
    return hd_divide_up(axis->destination, size);
}

static hd_span span_at(const hd_axis *axis, int size, int64_t index) {
    const heddle_range outputs =
        heddle_split_evenly(axis->destination, tiles_along(axis, size), index);
    const int first = outputs.count <= size - 2;
    return (hd_span){outputs.first - first, first, first + (int)outputs.count};
}

int64_t hd_tile_count(const hd_conv *conv, int size) {
    return conv->batch * tiles_along(&conv->rows, size) * tiles_along(&conv->columns, size);
}

static void take_slots(hd_tile *tile, int size, hd_tile_list *list) {
    const int last_row = hd_kind_of(hd_end_point(tile->row, size) - 1, size);
    const int last_column = hd_kind_of(hd_end_point(tile->column, size) - 1, size);
    for (int row = tile->row.first; row <= last_row; row++)
        for (int column = tile->column.first; column <= last_column; column++)
            tile->slots[row][column] = list->rows[row][column]++;
}

void hd_list_tiles(const hd_conv *conv, int size, heddle_range numbers, hd_tile_list *list) {
    const int64_t down = tiles_along(&conv->rows, size), across = tiles_along(&conv->columns, size);
    *list = (hd_tile_list){.tiles = list->tiles};
    int64_t row = numbers.first / across, column = numbers.first % across;
    for (; list->count < numbers.count; row++, column = 0) {
        hd_tile tile = {.image = row / down, .row = span_at(&conv->rows, size, row % down)};
        for (; column < across && list->count < numbers.count; column++) {
            tile.column = span_at(&conv->columns, size, column);
            take_slots(&tile, size, list);
            list->tiles[list->count++] = tile;
        }
    }
}

/* The mean over an axis's tiles. Each uses two points more than it has outputs, but never fewer
 * than `size`. */
static double points_multiplied(const hd_axis *axis, int size) {
    const double outputs = (double)axis->destination / (double)tiles_along(axis, size);
    return outputs + 2 > size ? outputs + 2 : size;
}

double hd_positions_multiplied(const hd_conv *conv, int size) {
    return points_multiplied(&conv->rows, size) * points_multiplied(&conv->columns, size) /
           (double)hd_winograd_positions(size);
}

static int points_needed(const hd_axis *axis, int size) {
    const hd_span largest = span_at(axis, size, 0);
    return hd_end_point(largest, size) - largest.first;
}

int hd_rows_needed(const hd_conv *conv, int size) {
    return points_needed(&conv->rows, size);
}

double hd_positions_needed(const hd_conv *conv, int size) {
    return points_needed(&conv->rows, size) * points_needed(&conv->columns, size) /
           (double)hd_winograd_positions(size);
}

static void explain_axis(const char *name, const hd_axis *axis, int size,
                         heddle_explanation *explanation) {
    const int64_t tiles = tiles_along(axis, size);
    const int64_t small = axis->destination / tiles, large = axis->destination % tiles;
    if (large)
        hd_explain_noted(explanation, name, tiles,
                         "%" PRId64 " of F(%" PRId64 ",3) and %" PRId64 " of F(%" PRId64 ",3)",
                         large, small + 1, tiles - large, small);
    else
        hd_explain_noted(explanation, name, tiles, "all F(%" PRId64 ",3)", small);
}

void hd_explain_tiles(const hd_conv *conv, int size, heddle_explanation *explanation) {
    const double products = (double)hd_tile_count(conv, size) *
                            (double)hd_winograd_positions(size) *
                            hd_positions_multiplied(conv, size);
    explain_axis("tiles_down", &conv->rows, size, explanation);
    explain_axis("tiles_across", &conv->columns, size, explanation);
    hd_explain_noted(explanation, "tiles", hd_tile_count(conv, size),
                     "%.2f times fewer multiplications than direct",
                     9 * (double)hd_destination_pixels(conv) / products);
}
