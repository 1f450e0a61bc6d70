/* From a square's sums to the sink: the pieces' scale, earlier sums, bias, post-ops, the store. */
#include "epilogue/second_pass.h"
#include "matmul/bfloat16/pieces.h"
#include "matmul/bfloat16/square.h"

/* One row of a square. */
typedef struct {
    vec low, high;
} row_values;

HD_INLINE row_values load_row(heddle_dtype dtype, const void *tensor, int64_t at, int64_t count) {
    if (dtype == HEDDLE_BFLOAT16 && count == HD_SPLIT_WIDTH)
        return (row_values){vec_load_as(dtype, tensor, at, LANES),
                            vec_load_as(dtype, tensor, at + LANES, LANES)};
    if (dtype == HEDDLE_BFLOAT16) {
        const vec_pairs both = pairs_load_first((const uint16_t *)tensor + at, count);
        return (row_values){pairs_widen(both, 0), pairs_widen(both, 1)};
    }
    const float *from = (const float *)tensor + at;
    return (row_values){vec_load_first(from, hd_min(count, LANES)),
                        count > LANES ? vec_load_first(from + LANES, count - LANES) : vec_zero()};
}

HD_INLINE void store_row(heddle_dtype dtype, void *tensor, int64_t at, row_values v, int64_t count,
                         bool stream) {
    float *to = (float *)((char *)tensor + at * hd_dtype_bytes(dtype));
    if (dtype == HEDDLE_BFLOAT16 && stream) {
        vec_stream(to, (vec)pairs_of_rounded(v.low, v.high));
    } else if (dtype == HEDDLE_BFLOAT16) {
        pairs_store_first(to, pairs_of_rounded(v.low, v.high), count);
    } else if (stream) {
        vec_stream(to, v.low);
        vec_stream(to + LANES, v.high);
    } else {
        vec_store_first(to, v.low, hd_min(count, LANES));
        if (count > LANES)
            vec_store_first(to + LANES, v.high, count - LANES);
    }
}

HD_INLINE row_values load_sums(const float *row) {
    return load_row(HEDDLE_FLOAT32, row, 0, HD_SPLIT_WIDTH);
}

HD_INLINE void store_sums_row(float *row, row_values v) {
    store_row(HEDDLE_FLOAT32, row, 0, v, HD_SPLIT_WIDTH, false);
}

HD_INLINE row_values add_rows(row_values a, row_values b) {
    return (row_values){a.low + b.low, a.high + b.high};
}

HD_INLINE int64_t place_of(const hd_split_product *product, int64_t row) {
    return product->places ? product->places[row] : row * product->stride;
}

/* ---- The sums of a row ---- */

/* Only the sums that are not finite change, so a result's bits depend on no other. */
HD_INLINE vec repaired(vec sums, vec plain, float scale) {
    return vec_choose(((vec_int)sums & EXPONENT_BITS) == EXPONENT_BITS, plain, sums * scale);
}

__attribute__((noinline, cold)) static void repair(hd_outlet *outlet, int64_t row) {
    if (!outlet->repaired)
        hd_sum_plainly(outlet->pieces, outlet->product, &outlet->square, outlet->plain_sums);
    outlet->repaired = true;
    const row_values own = load_sums(outlet->sums[row]), plain = load_sums(outlet->plain_sums[row]);
    store_sums_row(outlet->sums[row], (row_values){repaired(own.low, plain.low, outlet->scale),
                                                   repaired(own.high, plain.high, outlet->scale)});
}

HD_INLINE row_values sums_of(hd_outlet *outlet, bool checked, bool first, int64_t row) {
    row_values v = load_sums(outlet->sums[row]);
    if (checked && __builtin_expect(vec_all_finite(v.low + v.high), true)) {
        v = (row_values){v.low * outlet->scale, v.high * outlet->scale};
    } else if (checked) {
        repair(outlet, row);
        v = load_sums(outlet->sums[row]);
    }
    return first ? v : add_rows(v, load_sums(outlet->square.partial + row * HD_SPLIT_WIDTH));
}

/* ---- Ways out ---- */

static void keep_rows(hd_outlet *outlet, int64_t first, int64_t end) {
    const hd_square *square = &outlet->square;
    for (int64_t row = first; row < end; row++)
        if (place_of(outlet->product, square->row + row) >= 0)
            store_sums_row(square->partial + row * HD_SPLIT_WIDTH,
                           sums_of(outlet, outlet->checks, square->first, row));
}

HD_INLINE row_values bias_of(const hd_outlet *outlet, int64_t columns) {
    const float *bias = outlet->product->sink->bias;
    return bias ? load_row(HEDDLE_FLOAT32, bias, outlet->square.column, columns)
                : (row_values){vec_zero(), vec_zero()};
}

/* A sink's rows are far apart, so the CPU does not fetch the next panel's part of them by itself.
 * The last panel fetches its own. */
HD_INLINE int64_t next_panel(const hd_outlet *outlet) {
    return outlet->square.column + HD_SPLIT_WIDTH < outlet->product->columns ? HD_SPLIT_WIDTH : 0;
}

HD_INLINE void fetch_row(heddle_dtype dtype, const void *tensor, int64_t at) {
    const int64_t bytes = hd_dtype_bytes(dtype);
    for (int64_t line = 0; line < HD_SPLIT_WIDTH * bytes; line += HD_LINE_BYTES)
        prefetch_to_l2((const char *)tensor + at * bytes + line);
}

/* What the loop over rows decides. Its branches would take longer than its work. */
typedef struct {
    heddle_dtype dtype;
    int64_t columns;
    bool checked, first, adds, streams, has_places;
} way_out;

HD_INLINE void store_by_chain(hd_outlet *outlet, int64_t first, int64_t end, way_out way) {
    /* Copies, which the compiler need not read again after every store. */
    const int64_t *places = outlet->product->places, stride = outlet->product->stride;
    const hd_sink sink = *outlet->product->sink;
    const hd_square square = outlet->square;
    const short_chain chain = outlet->chain;
    const post_operands bounds = {.low = vec_splat(chain.low), .high = vec_splat(chain.high)};
    const row_values bias = bias_of(outlet, way.columns);
    const int64_t ahead = next_panel(outlet);
    for (int64_t row = first; row < end; row++) {
        const int64_t place =
            way.has_places ? places[square.row + row] : (square.row + row) * stride;
        const int64_t at = place + square.column;
        if (__builtin_expect(place < 0, false))
            continue;
        row_values v = add_rows(sums_of(outlet, way.checked, way.first, row), bias);
        if (way.adds) {
            const row_values addend = load_row(way.dtype, sink.addend, at, way.columns);
            const vec scale = vec_splat(chain.scale);
            v = (row_values){vec_fma(addend.low, scale, v.low),
                             vec_fma(addend.high, scale, v.high)};
            fetch_row(way.dtype, sink.addend, at + ahead);
        }
        if (!way.streams)
            fetch_row(way.dtype, sink.data, at + ahead);
        v = (row_values){post_clamp(v.low, bounds), post_clamp(v.high, bounds)};
        store_row(way.dtype, sink.data, at, v, way.columns, way.streams);
    }
}

HD_INLINE void store_usually(hd_outlet *outlet, int64_t first, int64_t end, heddle_dtype dtype,
                             bool checked) {
    if (outlet->chain.sums)
        store_by_chain(outlet, first, end,
                       (way_out){dtype, HD_SPLIT_WIDTH, checked, true, true, false, true});
    else
        store_by_chain(outlet, first, end,
                       (way_out){dtype, HD_SPLIT_WIDTH, checked, true, false, false, true});
}

HD_INLINE void store_as(hd_outlet *outlet, int64_t first, int64_t end, heddle_dtype dtype) {
    const hd_square *square = &outlet->square;
    const bool whole = square->columns == HD_SPLIT_WIDTH;
    way_out way = {dtype,
                   square->columns,
                   outlet->checks,
                   square->first,
                   outlet->chain.sums,
                   outlet->product->sink->stream && whole,
                   outlet->product->places != NULL};
    if (!whole) {
        store_by_chain(outlet, first, end, way);
    } else if (!way.first || way.streams || !way.has_places) {
        way.columns = HD_SPLIT_WIDTH;
        store_by_chain(outlet, first, end, way);
    } else if (way.checked) {
        store_usually(outlet, first, end, dtype, true);
    } else {
        store_usually(outlet, first, end, dtype, false);
    }
}

/* The rows take their post-ops where they are, as if that were the sink. */
static void store_by_passes(hd_outlet *outlet, int64_t first, int64_t end) {
    const hd_split_product *product = outlet->product;
    const hd_square *square = &outlet->square;
    const hd_sink *sink = product->sink;
    const row_values bias = bias_of(outlet, square->columns);
    _Alignas(HD_LINE_BYTES) hd_square_sums addends;
    for (int64_t row = first; row < end; row++) {
        const int64_t place = place_of(product, square->row + row);
        store_sums_row(
            outlet->sums[row],
            place < 0 ? bias : add_rows(sums_of(outlet, outlet->checks, square->first, row), bias));
        if (sink->addend)
            store_sums_row(addends[row], place < 0
                                             ? bias
                                             : load_row(product->dtype, sink->addend,
                                                        place + square->column, square->columns));
    }
    const hd_sink own = {.data = (float *)outlet->sums,
                         .addend = (float *)addends,
                         .post_ops = sink->post_ops,
                         .post_op_count = sink->post_op_count,
                         .slopes = sink->slopes ? sink->slopes + square->column : NULL};
    hd_run_second_pass(HD_ISA, &own, first * HD_SPLIT_WIDTH, end - first, HD_SPLIT_WIDTH,
                       square->columns);
    for (int64_t row = first; row < end; row++) {
        const int64_t place = place_of(product, square->row + row);
        if (place >= 0 && !sink->stream)
            fetch_row(product->dtype, sink->data, place + square->column + next_panel(outlet));
        if (place >= 0)
            store_row(product->dtype, sink->data, place + square->column,
                      load_sums(outlet->sums[row]), square->columns,
                      sink->stream && square->columns == HD_SPLIT_WIDTH);
    }
}

void hd_drain(hd_outlet *outlet, int64_t rows) {
    const int64_t first = outlet->done, end = hd_min(first + rows, outlet->square.rows);
    if (first == end)
        return;
    outlet->done = end;
    if (!outlet->square.last)
        keep_rows(outlet, first, end);
    else if (!outlet->chain.whole)
        store_by_passes(outlet, first, end);
    else if (outlet->product->dtype == HEDDLE_FLOAT32)
        store_as(outlet, first, end, HEDDLE_FLOAT32);
    else
        store_as(outlet, first, end, HEDDLE_BFLOAT16);
}
