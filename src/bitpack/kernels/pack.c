/* Compares 64 elements at a time into a word of bits. */
#include "bitpack/pack.h"

#include "base/memory.h"
#include "simd/compare.h"

enum {
    WORD = 64,
    MAX_WORD_BYTES = WORD * sizeof(uint64_t), /* of the elements behind one word */
    PREFETCH_BYTES = 2048,
};

HD_INLINE uint64_t compare_word(heddle_dtype dtype, const char *x, const char *thresholds) {
    const int bytes = hd_dtype_bytes(dtype);
    uint64_t bits = 0;
#pragma GCC unroll 8
    for (int at = 0; at < WORD * bytes; at += (int)sizeof(vec)) {
        vec_bytes a, b;
        memcpy(&a, x + at, sizeof a);
        memcpy(&b, thresholds + at, sizeof b);
        if (at % HD_LINE_BYTES == 0)
            prefetch_to_l1(x + at + PREFETCH_BYTES);
        bits |= vec_greater(dtype, a, b) << at / bytes;
    }
    return bits;
}

/* The last elements of a patch's rows, fewer than a word's, which are compared as a whole word. */
typedef struct {
    int64_t column, count;
    char thresholds[MAX_WORD_BYTES]; /* for a scalar, they serve the other words too */
    char x[MAX_WORD_BYTES];          /* a copy, where a whole word would pass the tensor's end */
} row_end;

HD_INLINE void pack_rows(heddle_dtype dtype, const hd_bitpack_task *task, hd_bit_patch patch,
                         row_end *end) {
    const int64_t bytes = hd_dtype_bytes(dtype), width = task->problem.width;
    const char *tensor_end = (const char *)task->x + task->problem.rows * width * bytes;
    const char *thresholds = task->threshold ? task->threshold : end->thresholds;
    const int64_t threshold_step = task->threshold ? bytes : 0, last = end->column,
                  count = end->count;
    const uint64_t flip = task->inverted ? UINT64_MAX : 0;
    const bool mirror = task->problem.bit_order == HEDDLE_BIT_ORDER_BIG;

    for (int64_t row = patch.row; row < patch.row + patch.rows; row++) {
        const char *x = (const char *)task->x + (row * width + 8 * patch.first) * bytes;
        uint8_t *to = task->bits + row * task->row_bytes + patch.first;
        for (int64_t column = 8 * patch.first; column < last; column += WORD) {
            const uint64_t bits =
                compare_word(dtype, x, thresholds + column * threshold_step) ^ flip;
            memcpy(to, &(uint64_t){mirror ? hd_mirror_bytes(bits) : bits}, sizeof bits);
            x += WORD * bytes;
            to += sizeof bits;
        }
        if (!count)
            continue;
        if (tensor_end - x < WORD * bytes)
            x = memcpy(end->x, x, (size_t)(count * bytes));
        uint64_t bits = (compare_word(dtype, x, end->thresholds) ^ flip) & ~(UINT64_MAX << count);
        bits = mirror ? hd_mirror_bytes(bits) : bits;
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
}

const hd_bitpack_kernels HD_KERNEL(hd_bitpack) = {pack};
