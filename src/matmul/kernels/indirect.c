/* The float32 kernel for pixels that are read through a table. */
#include "epilogue/kernels/short_chain.h"
#include "matmul/kernels/tile.h"
#include "simd/math.h"

HD_INLINE void finish_as(const hd_indirect_product *product, const float *sums, int64_t pixel,
                         int rows, int vectors) {
    vec tile[TILE_SIZE];
    HD_UNROLL
    for (int64_t i = 0; i < (int64_t)HD_TILE_ROWS * vectors; i++)
        tile[i] = i / vectors < rows ? vec_load(sums + i * LANES) : vec_zero();
    const tile_shape shape = {.rows = HD_TILE_ROWS,
                              .vectors = vectors,
                              .end_row = rows,
                              .last_lanes = product->channels - (int64_t)(vectors - 1) * LANES,
                              .places = product->places + pixel,
                              .offset = product->channel};
    store_tile(tile, shape, product->sink);
}

/* Out of line, or the registers that post-ops need would be taken from the product's loop. */
__attribute__((noinline)) static void finish(const hd_indirect_product *product, const float *sums,
                                             int64_t pixel, int rows, int vectors) {
    if (vectors == TILE_VECTORS && rows == HD_TILE_ROWS)
        finish_as(product, sums, pixel, HD_TILE_ROWS, TILE_VECTORS);
    else if (TILE_VECTORS >= 4 && vectors == 4)
        finish_as(product, sums, pixel, rows, 4);
    else if (TILE_VECTORS >= 3 && vectors == 3)
        finish_as(product, sums, pixel, rows, 3);
    else if (vectors == 2)
        finish_as(product, sums, pixel, rows, 2);
    else
        finish_as(product, sums, pixel, rows, 1);
}

HD_INLINE void load_sources(const float **sources, const hd_indirect_product *product,
                            int64_t segment, int64_t pixel, int rows) {
    HD_UNROLL
    for (int r = 0; r < rows; r++)
        sources[r] = product->table[segment * product->table_stride + pixel + r] + product->offset;
}

HD_INLINE void multiply_pixels(const void *argument, int64_t first, int64_t end, int rows,
                               int vectors, prefetcher *ahead) {
    /* Copies, which the compiler need not read again after every store. */
    const hd_indirect_product copy = *(const hd_indirect_product *)argument, *product = &copy;
    const hd_sink sink = *product->sink;
    const int64_t width = (int64_t)vectors * LANES;
    const short_chain chain = short_chain_of(&sink);
    const bool simple = product->last && chain.whole;
    const int64_t last_lanes = product->channels - (width - LANES);
    for (int64_t pixel = first; pixel < end; pixel += rows) {
        const tile_shape shape = {
            rows, vectors, 0, rows, last_lanes, product->places + pixel, product->channel};
        if (product->last && product->fetch_destination) {
            HD_UNROLL
            for (int r = 0; r < rows; r++)
                prefetch_row(sink.data + shape.places[r] + shape.offset, vectors);
        }
        if (product->last && chain.sums) {
            HD_UNROLL
            for (int r = 0; r < rows; r++)
                prefetch_row(sink.addend + shape.places[r] + shape.offset, vectors);
        }
        vec tile[TILE_SIZE];
        begin_tile(tile, rows * vectors, ahead);
        for (int64_t segment = 0; segment < product->segments; segment++) {
            const float *sources[HD_TILE_ROWS];
            load_sources(sources, product, segment, pixel, rows);
            multiply_tile(tile, rows, vectors, sources, 1,
                          product->panel + segment * product->depth * width, product->depth, ahead,
                          FETCH_LIGHTLY);
        }
        /* A product of one piece keeps no sums, so all its tiles can pass through the same lines.
         */
        float *sums = product->partial + (product->first && product->last ? 0 : pixel * width);
        if (!product->first)
            add_sums(tile, rows, vectors, sums, width);
        if (simple) {
            store_tile_by_chain(tile, shape, &sink, &chain);
            continue;
        }
        store_sums(tile, rows, vectors, sums, width);
        if (product->last)
            finish(argument, sums, pixel, rows, vectors);
    }
}

/* The steps of a few tiles are too few to fetch every line of the next panel. So each tile begins
 * by fetching a part of the rest, in the place of the next source, which is small. For one or
 * two tiles such bursts are too long to gain anything. */
static void multiply(const hd_indirect_product *product) {
    const int64_t steps = product->segments * product->depth;
    const int64_t reached =
        hd_divide_up(product->pixels, HD_TILE_ROWS) * steps / STEPS_PER_TURN * HD_LINE_BYTES;
    hd_prefetch prefetch[HD_PREFETCHES] = {[HD_NEXT_PANEL] = product->prefetch[HD_NEXT_PANEL],
                                           [HD_NEXT_TENSOR] = product->prefetch[HD_NEXT_TENSOR]};
    hd_prefetch *panel = &prefetch[HD_NEXT_PANEL];
    if (panel->bytes > reached && product->pixels > 2 * (int64_t)HD_TILE_ROWS) {
        prefetch[HD_NEXT_TENSOR] =
            hd_whole_range((const char *)panel->start + reached, panel->bytes - reached);
        panel->bytes = reached;
    }
    for_each_tile(multiply_pixels, product, product->pixels, hd_divide_up(product->channels, LANES),
                  steps, prefetch, FETCH_LIGHTLY);
}

HD_INLINE void dot_step(vec *tile, int rows, int outputs, const float *const *sources, int64_t at,
                        int64_t lanes, const float *panel, int64_t output_stride) {
    vec weights[TILE_VECTORS];
    HD_UNROLL
    for (int o = 0; o < outputs; o++)
        weights[o] = vec_load(panel + o * output_stride + at);
    HD_UNROLL
    for (int r = 0; r < rows; r++) {
        const vec values = vec_load_first(sources[r] + at, lanes);
        HD_UNROLL
        for (int o = 0; o < outputs; o++)
            vec_accumulate(&tile[r * outputs + o], values, weights[o]);
    }
}

HD_INLINE void dot_pixels(const void *argument, int64_t first, int64_t end, int rows, int outputs,
                          prefetcher *ahead) {
    const hd_indirect_product *product = argument;
    const int64_t depth = product->depth, padded = hd_round_up(depth, LANES);
    for (int64_t pixel = first; pixel < end; pixel += rows) {
        vec tile[TILE_SIZE];
        begin_tile(tile, rows * outputs, ahead);
        for (int64_t segment = 0; segment < product->segments; segment++) {
            const float *sources[HD_TILE_ROWS], *panel = product->panel + segment * padded;
            load_sources(sources, product, segment, pixel, rows);
            int64_t at = 0;
            for (; at + LANES <= depth; at += LANES)
                dot_step(tile, rows, outputs, sources, at, LANES, panel, product->output_stride);
            if (at < depth)
                dot_step(tile, rows, outputs, sources, at, depth - at, panel,
                         product->output_stride);
        }
        HD_UNROLL
        for (int i = 0; i < rows * outputs; i++) {
            float *sum = &product->partial[(pixel + i / outputs) * LANES + i % outputs];
            *sum = product->first ? vec_sum(tile[i]) : *sum + vec_sum(tile[i]);
        }
    }
}

static void multiply_few(const hd_indirect_product *product) {
    hd_indirect_product some = *product;
    for (int64_t done = 0; done < product->channels; done += TILE_VECTORS) {
        some.panel = product->panel + done * product->output_stride;
        some.partial = product->partial + done;
        for_each_tile(dot_pixels, &some, product->pixels,
                      hd_min(TILE_VECTORS, product->channels - done), 1, some.prefetch,
                      FETCH_LIGHTLY);
        some.prefetch[HD_NEXT_TENSOR].bytes = 0;
    }
    for (int64_t pixel = 0; product->last && pixel < product->pixels; pixel += HD_TILE_ROWS)
        finish(product, product->partial + pixel * LANES, pixel,
               (int)hd_min(HD_TILE_ROWS, product->pixels - pixel), 1);
}

const hd_indirect_kernels HD_KERNEL(hd_indirect_product) = {multiply, multiply_few};
