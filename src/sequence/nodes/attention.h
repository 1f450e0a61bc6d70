/* The softmax within attention, which meets its keys block by block. Each query keeps the largest
 * score so far, its *top*; the total of exp(score - top); and the sum of the values, weighted by
 * those exponentials. When the top rises, the other two shrink to match. */
#ifndef HD_SEQUENCE_NODES_ATTENTION_H
#define HD_SEQUENCE_NODES_ATTENTION_H

#include "heddle/dtype.h"
#include "simd/shape.h"

enum {
    HD_MOST_STRIP_QUERIES = 48,
    HD_MOST_BLOCK_KEYS = 512,
};

/* What some queries keep. */
typedef struct {
    int64_t queries;
    float *tops, *totals;
    float *sums;
    int64_t channels, stride; /* of the sums, whose rows are whole vectors */
} hd_attended;

/* The products of those queries with a block of keys, in rows of whole vectors. */
typedef struct {
    float *products;
    int64_t keys, stride;
    bool first; /* the queries keep nothing yet */
    float scale;
    int64_t visible; /* to the first query; each further one sees a key more. It may be negative. */

    const void *mask; /* or NULL */
    heddle_dtype mask_dtype;
    int64_t mask_query_stride, mask_key_stride;
} hd_scores;

typedef struct {
    /* Turns the products into exponentials, by which the caller then adds values to the sums. */
    void (*weigh)(const hd_scores *scores, const hd_attended *kept);
    /* Divides the sums by the totals. */
    void (*finish)(const hd_attended *kept, bool empty_rows_are_zero, float *to, int64_t stride);
} hd_attention_kernels;

HD_DECLARE_KERNELS(hd_attention_kernels, hd_attention);

#endif
