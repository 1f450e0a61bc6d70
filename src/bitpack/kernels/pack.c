/* Compares 64 elements at a time into a word of bits. */
#include "bitpack/pack.h"

#include "base/memory.h"
#include "simd/compare.h"

enum {
    WORD = 64,
    MAX_WORD_BYTES = WORD * sizeof(uint64_t), /* of the elements behind one word */
    PREFETCH_BYTES = 1024,

    /* A long row is read in parts that take turns, which draws a quarter more from memory. */
    STREAMS = 4,
    LEAST_STREAM_BYTES = 8192,
};

HD_INLINE uint64_t compare_word(heddle_dtype dtype, const char *x, const char *thresholds) {
    const int64_t bytes = hd_dtype_bytes(dtype);
    uint64_t bits = 0;
    HD_UNROLL
    for (int64_t at = 0; at < WORD * bytes; at += HD_LINE_BYTES)
        prefetch_to_l1(x + at + PREFETCH_BYTES);
    HD_UNROLL
    for (int64_t i = 0; i < WORD; i += sizeof(vec))
        bits |= vec_greater(dtype, x + i * bytes, thresholds + i * bytes) << i;
    return bits;
}

/* The last elements of a patch's rows, fewer than a word's, which are compared as a whole word. */
typedef struct {
    int64_t column, count;
    char thresholds[MAX_WORD_BYTES]; /* for a scalar, they serve the other words too */
    char x[MAX_WORD_BYTES];          /* a copy, where a whole word would pass the tensor's end */
} row_end;

/* A patch is part of one row, or whole rows, so its bits have no gaps. */
static uint8_t *end_of(const hd_bitpack_task *task, hd_bit_patch patch) {
    return task->bits + (patch.row + patch.rows - 1) * task->row_bytes + patch.end;
}

/* A pass of its own, which the compiler can make of vectors. */
static void mirror(uint8_t *bits, const uint8_t *end) {
    const int64_t words = (end - bits) / (int64_t)sizeof(uint64_t);
    for (int64_t i = 0; i < words; i++, bits += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bits, sizeof word);
        memcpy(bits, &(uint64_t){hd_mirror_bytes(word)}, sizeof word);
    }
    for (; bits < end; bits++)
        *bits = (uint8_t)hd_mirror_bytes(*bits);
}

HD_INLINE void pack_rows(heddle_dtype dtype, const hd_bitpack_task *task, hd_bit_patch patch,
                         row_end *end) {
    const int64_t bytes = hd_dtype_bytes(dtype), width = task->problem.width;
    const char *tensor_end = (const char *)task->x + task->problem.rows * width * bytes;
    const char *thresholds =
        task->threshold ? (const char *)task->threshold + 8 * patch.first * bytes : end->thresholds;
    const int64_t threshold_step = task->threshold ? bytes : 0, count = end->count;
    const int64_t words = (end->column - 8 * patch.first) / WORD;
    const int64_t part = words / STREAMS * WORD * bytes >= LEAST_STREAM_BYTES ? words / STREAMS : 0;
    const uint64_t flip = task->inverted ? UINT64_MAX : 0;
    const hd_bitpack_task own = *task; /* which no store can then change */
    const uint8_t *bits_end = end_of(task, patch);

    for (int64_t row = patch.row; row < patch.row + patch.rows; row++) {
        const char *x = (const char *)own.x + (row * width + 8 * patch.first) * bytes;
        uint8_t *to = own.bits + row * own.row_bytes + patch.first;
        for (int64_t turn = 0; turn < words; turn++) {
            const int64_t word =
                turn < STREAMS * part ? turn % STREAMS * part + turn / STREAMS : turn;
            const uint64_t bits = compare_word(dtype, x + word * WORD * bytes,
                                               thresholds + word * WORD * threshold_step);
            memcpy(to + word * sizeof bits, &(uint64_t){bits ^ flip}, sizeof bits);
        }
        x += words * WORD * bytes;
        to += words * sizeof(uint64_t);
        if (!count)
            continue;
        if (tensor_end - x < WORD * bytes)
            x = memcpy(end->x, x, (size_t)(count * bytes));
        uint64_t bits = (compare_word(dtype, x, end->thresholds) ^ flip) & ~(UINT64_MAX << count);
        if (bits_end - to >= (int64_t)sizeof bits) /* the rows after it overwrite the excess */
            memcpy(to, &bits, sizeof bits);
        else
            for (int64_t done = 0; done < count; done += 8, bits >>= 8)
                *to++ = (uint8_t)bits;
    }
}

static void pack(const hd_bitpack_task *task, hd_bit_patch patch) {
    const size_t bytes = heddle_dtype_bytes(task->problem.dtype);
    const int64_t columns = hd_min(8 * patch.end, task->problem.width) - 8 * patch.first;
    row_end end = {8 * patch.first + hd_round_down(columns, WORD), .count = columns % WORD};
    if (task->threshold)
        memcpy(end.thresholds, (const char *)task->threshold + (size_t)end.column * bytes,
               (size_t)end.count * bytes);
    else
        for (size_t at = 0; at < WORD * bytes; at++)
            end.thresholds[at] = (char)(task->bound >> 8 * (at & (bytes - 1)));

    switch (task->problem.dtype) {
#define PACK_AS(dtype)                                                                             \
    case dtype:                                                                                    \
        pack_rows(dtype, task, patch, &end);                                                       \
        break
        PACK_AS(HEDDLE_FLOAT32);
        PACK_AS(HEDDLE_FLOAT16);
        PACK_AS(HEDDLE_BFLOAT16);
        PACK_AS(HEDDLE_FLOAT64);
        PACK_AS(HEDDLE_BOOL);
        PACK_AS(HEDDLE_INT8);
        PACK_AS(HEDDLE_UINT8);
        PACK_AS(HEDDLE_INT16);
        PACK_AS(HEDDLE_UINT16);
        PACK_AS(HEDDLE_INT32);
        PACK_AS(HEDDLE_UINT32);
        PACK_AS(HEDDLE_INT64);
        PACK_AS(HEDDLE_UINT64);
#undef PACK_AS
    }
    if (task->problem.bit_order == HEDDLE_BIT_ORDER_BIG)
        mirror(task->bits + patch.row * task->row_bytes + patch.first, end_of(task, patch));
}

const hd_bitpack_kernels HD_KERNEL(hd_bitpack) = {pack};
