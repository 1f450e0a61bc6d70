/* The second sweep: y or dx, with whatever is fused. */
#include "batch_norm/kernels/variants.h"

enum {
    LINE = HD_LINE_FLOATS,
    LEAST_STREAMED = 256, /* elements in a run, unless it is whole cache lines */

    /* Interleaved parts lie an odd number of KiB apart. Zen 3 takes five times as long to stream to
     * places that are whole pages apart. */
    PARTS = 4,
    SKEW = 256,
    LEAST_PART = 9 * SKEW,
    TURN = SKEW, /* elements */
};

typedef struct {
    vec center, scale, shift, slope;
} coefficients;

/* What to prefetch during a plane's run: its lines go round HD_PLANE_STREAMS streams. */
typedef struct {
    int64_t run;   /* the run's first element */
    int64_t first; /* the first stream's */
    int64_t apart, step;
} fetching;

/* Where a run stands. */
typedef struct {
    const hd_sweep *sweep;
    bool backward, planar;
    hd_coefficient_arrays arrays; /* for columns */
    int64_t column;
    coefficients k; /* for a plane */
    fetching fetch; /* likewise */
    mask_writer writer;
} cursor;

HD_INLINE coefficients coefficients_at(const cursor *c, int64_t column, int64_t lanes) {
    if (c->planar)
        return c->k;
    return (coefficients){vec_load_first(c->arrays.center + column, lanes),
                          vec_load_first(c->arrays.scale + column, lanes),
                          vec_load_first(c->arrays.shift + column, lanes),
                          c->backward ? vec_load_first(c->arrays.slope + column, lanes)
                                      : vec_zero()};
}

HD_INLINE vec forward_vector(cursor *c, coefficients k, int64_t index, int64_t lanes) {
    const hd_sweep *s = c->sweep;
    vec y = vec_fma(vec_load_as(s->dtype, s->x, index, lanes) - k.center, k.scale, k.shift);
    if (s->addend)
        y += vec_load_as(s->dtype, s->addend, index, lanes);
    if (s->mask)
        append_bits(&c->writer, passing_lanes(y, lanes), lanes);
    return s->relu ? vec_at_least(y, vec_zero()) : y;
}

HD_INLINE vec backward_vector(const hd_sweep *s, coefficients k, int64_t index, int64_t lanes) {
    const vec g = load_gradient(s, index, lanes);
    vec rest = k.shift;
    if (s->x)
        rest = vec_fma(vec_load_as(s->dtype, s->x, index, lanes) - k.center, k.slope, rest);
    if (s->daddend)
        vec_store_as(s->dtype, s->daddend, index, g, lanes);
    return vec_fma(g, k.scale, rest);
}

HD_INLINE void write_vector(cursor *c, int64_t index, int64_t column, int64_t lanes, bool stream) {
    const hd_sweep *s = c->sweep;
    const coefficients k = coefficients_at(c, column, lanes);
    const vec v =
        c->backward ? backward_vector(s, k, index, lanes) : forward_vector(c, k, index, lanes);
    if (stream)
        vec_stream((float *)s->result + index, v);
    else
        vec_store_as(s->dtype, s->result, index, v, lanes);
}

HD_INLINE void advance(cursor *c, int64_t count) {
    c->column += count;
    c->column -= c->column >= c->arrays.period ? c->arrays.period : 0;
}

/* Starts a line of the next round's inputs on its way. They need not exist. */
HD_INLINE void fetch_ahead(const cursor *c, int64_t index) {
    const hd_sweep *s = c->sweep;
    if (!c->planar || !s->ahead)
        return;
    const uint64_t line = (uint64_t)(index - c->fetch.run) / LINE;
    const int64_t element = c->fetch.first + (int64_t)(line % HD_PLANE_STREAMS) * c->fetch.apart +
                            (int64_t)(line / HD_PLANE_STREAMS) * c->fetch.step;
    const int64_t offset = (element + s->ahead) * hd_dtype_bytes(s->dtype);
    if (s->x)
        prefetch_to_l2((const char *)s->x + offset);
    if (c->backward)
        prefetch_to_l2((const char *)s->dy + offset);
}

/* Rows that are summed side by side are also fetched so, a share of them during each one's run. */
HD_INLINE fetching fetching_for(hd_patch patch, int64_t row, int64_t run) {
    const int64_t turn = row % HD_PLANE_STREAMS;
    if (row - turn + HD_PLANE_STREAMS > patch.rows)
        return (fetching){run, run, LINE, (int64_t)HD_PLANE_STREAMS * LINE};
    return (fetching){run, run - turn * patch.stride + turn * patch.length / HD_PLANE_STREAMS,
                      patch.stride, LINE};
}

/* `count` is whole lines. */
HD_INLINE void write_lines(cursor *c, int64_t at, int64_t count, bool stream) {
    for (int64_t length = 0; count > 0; at += length, count -= length) {
        length =
            c->planar ? count : hd_min(count, (c->arrays.period - c->column + LINE - 1) & -LINE);
        for (int64_t line = 0; line < length; line += LINE) {
            if (c->sweep->interleaved)
                lead_stream(c->sweep, c->backward, at + line);
            fetch_ahead(c, at + line);
            HD_UNROLL
            for (int64_t i = 0; i < LINE; i += LANES)
                write_vector(c, at + line + i, c->column + line + i, LANES, stream);
        }
        advance(c, length);
    }
}

/* Writes most of `count` elements as parts that take turns, and returns how many. */
HD_INLINE int64_t write_parts(cursor *c, int64_t at, int64_t count, bool stream) {
    const int64_t part = ((count / PARTS / SKEW - 1) | 1) * SKEW;
    if (part < LEAST_PART)
        return 0;
    int64_t columns[PARTS] = {0};
    for (int64_t i = 0; i < PARTS && !c->planar; i++)
        columns[i] = (c->column + i * part) % c->arrays.period;
    for (int64_t done = 0; done < part; done += TURN) {
        for (int64_t i = 0; i < PARTS; i++) {
            c->column = columns[i];
            write_lines(c, at + i * part + done, TURN, stream);
            columns[i] = c->column;
        }
    }
    return PARTS * part;
}

/* The elements before the first line to stream, or -1 if there is none. A short run that shares
 * lines with its neighbours is not worth it. */
HD_INLINE int64_t streaming_head(const hd_sweep *s, int64_t start, int64_t length) {
    if (!s->stream)
        return -1;
    const int64_t head = (int64_t)(-((uintptr_t)s->result / sizeof(float) + (size_t)start) % LINE);
    return length >= LEAST_STREAMED || (head == 0 && length % LINE == 0) ? head : -1;
}

/* A head, whole lines, and a tail. The loop has two turns, so that its first part serves for both
 * the head and the tail. */
HD_INLINE void write_run(cursor *c, int64_t at, int64_t length) {
    const hd_sweep *s = c->sweep;
    const int64_t head = streaming_head(s, at, length), end = at + length;
    /* A plane's last vector may overlap the one before, which is quicker than a part of one. */
    const bool overlaps = c->planar && s->repeatable && head < 0 && length >= LANES;
    if (s->mask && !c->backward)
        seek_bit(&c->writer, at);
    c->column = 0;
    for (int64_t stop = at + hd_max(head, 0);; stop = end) {
        while (at < stop) {
            const int64_t lanes = hd_min(stop - at, LANES);
            if (overlaps)
                write_vector(c, at + lanes - LANES, 0, LANES, false);
            else
                write_vector(c, at, c->column, lanes, false);
            advance(c, lanes);
            at += lanes;
        }
        if (at == end)
            break;
        if (s->interleaved)
            at += write_parts(c, at, end - at, head >= 0);
        write_lines(c, at, (end - at) & -LINE, head >= 0);
        at += (end - at) & -LINE;
    }
}

HD_INLINE void finish(cursor *c) {
    if (c->sweep->mask && !c->backward)
        flush_bits(&c->writer, c->writer.filled);
    if (c->sweep->stream)
        vec_stream_fence();
}

HD_INLINE void write_planes(hd_sweep s, bool backward, hd_patch patch, hd_coefficient_arrays k) {
    cursor c = {&s, backward, .planar = true, .writer = {.mask = s.mask}};
    for (int64_t row = 0; row < patch.rows; row++) {
        for (int64_t i = 0; i < patch.planes; i++) {
            c.k = (coefficients){vec_splat(k.center[i]), vec_splat(k.scale[i]),
                                 vec_splat(k.shift[i]), vec_splat(k.slope[i])};
            const int64_t run = patch.start + row * patch.stride + i * patch.plane;
            c.fetch = fetching_for(patch, row, run);
            write_run(&c, run, patch.length);
        }
    }
    finish(&c);
}

HD_INLINE void write_columns(hd_sweep s, bool backward, hd_patch patch, hd_coefficient_arrays k) {
    cursor c = {&s, backward, .arrays = k, .writer = {.mask = s.mask}};
    if (patch.length == patch.stride && patch.plane == 1)
        patch = (hd_patch){patch.start, 1, .length = patch.rows * patch.length};
    for (int64_t row = 0; row < patch.rows; row++)
        write_run(&c, patch.start + row * patch.stride, patch.length);
    finish(&c);
}

DEFINE_FORMS(long_planes, write_planes, hd_coefficient_arrays)
DEFINE_FORMS(columns, write_columns, hd_coefficient_arrays)

static void planes(const hd_sweep *s, const hd_patch *patch, const hd_coefficient_arrays *k) {
    if (!joins_planes(s, patch)) {
        long_planes(s, patch, k);
        return;
    }
    _Alignas(HD_LINE_BYTES) float arrays[4][HD_JOINED_COLUMNS + LINE];
    const float *const values[] = {k->center, k->scale, k->shift, k->slope};
    for (int64_t first = 0; first < patch->planes;) {
        hd_patch joined = join_planes(patch, first);
        for (int array = 0; array < (s->dy ? 4 : 3); array++)
            for (int64_t i = 0; i < joined.planes; i++)
                spread(arrays[array] + i * joined.plane, joined.plane, values[array][first + i]);
        columns(s, &joined,
                &(hd_coefficient_arrays){arrays[0], arrays[1], arrays[2], arrays[3],
                                         HD_JOINED_COLUMNS});
        first += joined.planes;
    }
}

const hd_writing_kernels HD_KERNEL(hd_batch_norm_write) = {planes, columns};
