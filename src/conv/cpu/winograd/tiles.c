#include "conv/cpu/winograd/tiles.h"

static int64_t tiles_along(const hd_axis *axis, hd_transform transform) {
    return hd_divide_up(axis->destination, transform.outputs);
}

/* An axis's tiles: the first `large` of them have one output more than the others. */
typedef struct {
    int64_t tiles, large;
    int small, most; /* outputs of the others, and of the transform */
} cut;

static cut cut_of(const hd_axis *axis, hd_transform transform) {
    const int64_t tiles = tiles_along(axis, transform);
    return (cut){tiles, axis->destination % tiles, (int)(axis->destination / tiles),
                 transform.outputs};
}

static hd_span span_at(const cut *c, int64_t index) {
    const int outputs = c->small + (index < c->large), first = outputs <= c->most - 2;
    return (hd_span){index * c->small + hd_min(index, c->large) - first, first, first + outputs};
}

int64_t hd_tile_count(const hd_conv *conv, hd_tiling tiling) {
    return conv->batch * tiles_along(&conv->rows, tiling.rows) *
           tiles_along(&conv->columns, tiling.columns);
}

hd_block_extent hd_block_at(const hd_conv *conv, hd_tiling tiling, const hd_tile_blocks *blocks,
                            int64_t number) {
    const int64_t in_layer = blocks->count / blocks->layers;
    if (number >= blocks->count)
        return (hd_block_extent){0};
    const int64_t unit = hd_plane_unit(tiling), planes = conv->planes.destination;
    const heddle_range units =
        heddle_split_evenly(hd_divide_up(planes, unit), blocks->layers, number / in_layer);
    return (hd_block_extent){
        heddle_split_evenly(hd_tile_count(conv, tiling), in_layer, number % in_layer),
        hd_clipped(units.first * unit, (units.first + units.count) * unit, planes)};
}

void hd_list_tiles(const hd_conv *conv, hd_tiling tiling, hd_block_extent block,
                   hd_tile_list *list) {
    const cut down = cut_of(&conv->rows, tiling.rows);
    const cut across = cut_of(&conv->columns, tiling.columns);
    const heddle_range numbers = block.tiles;
    *list = (hd_tile_list){.tiles = list->tiles, .planes = block.planes};
    int64_t row = numbers.first / across.tiles, column = numbers.first % across.tiles;
    for (; list->count < numbers.count; row++, column = 0) {
        hd_tile tile = {row / down.tiles, block.planes.first,
                        .row = span_at(&down, row % down.tiles)};
        for (; column < across.tiles && list->count < numbers.count; column++) {
            tile.column = span_at(&across, column);
            list->tiles[list->count++] = tile;
        }
    }
}

static heddle_range outputs_of(const cut *c, int64_t first, int64_t count) {
    const hd_span start = span_at(c, first), last = span_at(c, first + count - 1);
    return (heddle_range){start.origin + start.first,
                          last.origin + last.end - start.origin - start.first};
}

int64_t hd_take_rectangle(const hd_conv *conv, hd_tiling tiling, heddle_range *numbers,
                          heddle_range *rows, heddle_range *columns) {
    const cut down = cut_of(&conv->rows, tiling.rows);
    const cut across = cut_of(&conv->columns, tiling.columns);
    const int64_t row = numbers->first / across.tiles, first = numbers->first % across.tiles;
    const int64_t width = hd_min(numbers->count, across.tiles - first);
    const int64_t height =
        width < across.tiles ? 1 : hd_min(numbers->count / width, down.tiles - row % down.tiles);
    *rows = outputs_of(&down, row % down.tiles, height);
    *columns = outputs_of(&across, first, width);
    *numbers = (heddle_range){numbers->first + height * width, numbers->count - height * width};
    return row / down.tiles;
}

static void take_slots(hd_tile *tile, hd_tiling tiling, hd_tile_list *list) {
    const hd_transform down = tiling.rows, across = tiling.columns;
    const int last_row = hd_kind_of(hd_end_point(tile->row, down) - 1, down);
    const int last_column = hd_kind_of(hd_end_point(tile->column, across) - 1, across);
    for (int row = hd_kind_of(tile->row.first, down); row <= last_row; row++)
        for (int column = hd_kind_of(tile->column.first, across); column <= last_column; column++)
            tile->slots[row][column] = list->rows[row][column]++;
}

/* Moves the tiles that go direct in at most so many planes' bits to the front, and counts them. */
static int64_t keep_first(hd_tile *tiles, int64_t count, uint32_t most) {
    hd_tile *kept = tiles;
    for (hd_tile *tile = tiles; tile < tiles + count; tile++) {
        if (tile->direct > most)
            continue;
        if (tile != kept) {
            const hd_tile other = *kept;
            *kept = *tile;
            *tile = other;
        }
        kept++;
    }
    return kept - tiles;
}

void hd_set_tiles_aside(hd_tile_list *list, hd_tiling tiling) {
    const int64_t clear = keep_first(list->tiles, list->count, 0);
    list->aside = (heddle_range){clear, list->count - clear};
    list->count =
        clear + keep_first(list->tiles + clear, list->aside.count, hd_all_planes(list) - 1);
    for (int64_t i = 0; i < list->count; i++)
        take_slots(&list->tiles[i], tiling, list);
    int32_t *rows = list->rows_at;
    for (int i = 0; i < tiling.rows.points; i++)
        for (int j = 0; j < tiling.columns.points; j++)
            *rows++ = list->rows[hd_kind_of(i, tiling.rows)][hd_kind_of(j, tiling.columns)];
}

static bool follows(const hd_tile *tile, const hd_tile *before) {
    return tile->image == before->image && tile->plane == before->plane &&
           tile->row.origin == before->row.origin &&
           tile->column.origin + tile->column.first == before->column.origin + before->column.end;
}

int64_t hd_strip_length(const hd_tile *first, const hd_tile *end, hd_tiling tiling) {
    const hd_tile *tile = first + 1;
    while (tile < end && follows(tile, tile - 1) &&
           tile->column.origin - first->column.origin + tiling.columns.points <= HD_STRIP_COLUMNS)
        tile++;
    return tile - first;
}

/* The mean over an axis's tiles. Each can do without two points at most. */
static double points_multiplied(const hd_axis *axis, hd_transform transform) {
    const double points =
        (double)axis->destination / (double)tiles_along(axis, transform) + transform.taps - 1;
    return points > transform.points - 2 ? points : transform.points - 2;
}

double hd_positions_multiplied(const hd_conv *conv, hd_tiling tiling) {
    return points_multiplied(&conv->rows, tiling.rows) *
           points_multiplied(&conv->columns, tiling.columns);
}

int hd_points_needed(const hd_axis *axis, hd_transform transform) {
    const cut c = cut_of(axis, transform);
    const hd_span largest = span_at(&c, 0);
    return hd_end_point(largest, transform) - largest.first;
}

int64_t hd_positions_needed(const hd_conv *conv, hd_tiling tiling) {
    return (int64_t)hd_points_needed(&conv->rows, tiling.rows) *
           hd_points_needed(&conv->columns, tiling.columns);
}

static void explain_axis(const char *name, const hd_axis *axis, hd_transform transform,
                         heddle_explanation *explanation) {
    const cut c = cut_of(axis, transform);
    if (transform.taps == 1)
        hd_explain_noted(explanation, name, c.tiles, "one tap needs no transform");
    else if (c.large)
        hd_explain_noted(explanation, name, c.tiles,
                         "%" PRId64 " of F(%d,%d) and %" PRId64 " of F(%d,%d)", c.large,
                         c.small + 1, transform.taps, c.tiles - c.large, c.small, transform.taps);
    else
        hd_explain_noted(explanation, name, c.tiles, "all F(%d,%d)", c.small, transform.taps);
}

void hd_explain_tiles(const hd_conv *conv, hd_tiling tiling, heddle_explanation *explanation) {
    const int64_t deep = hd_divide_up(conv->planes.destination, hd_plane_unit(tiling));
    const int64_t tiles = hd_tile_count(conv, tiling) * deep;
    const double direct = (double)conv->taps * (double)hd_destination_pixels(conv) /
                          (double)hd_weight_planes(conv, tiling);
    if (tiling.cubic)
        hd_explain_noted(explanation, "tiles_deep", deep, "all F(%d,3)", HD_CUBE_PLANES);
    explain_axis("tiles_down", &conv->rows, tiling.rows, explanation);
    explain_axis("tiles_across", &conv->columns, tiling.columns, explanation);
    hd_explain_noted(explanation, "tiles", tiles, "%.2f times fewer multiplications than direct",
                     direct / ((double)tiles * hd_positions_multiplied(conv, tiling)));
}
