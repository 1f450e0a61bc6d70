/* Chains: convolutions that each feed only the next, run band by band.
 *
 * A 1x1 or depthwise layer does little arithmetic for each value, so on large images it waits for
 * the last cache. A chain instead takes a band of rows through all its layers, and the values
 * between them exist only as windows of a few rows in each thread's L2. A window slides: the rows
 * that the next band needs too move to its start. */
#ifndef HD_SEQUENCE_CHAIN_H
#define HD_SEQUENCE_CHAIN_H

#include "sequence/plan.h"

enum {
    HD_MAX_LINKS = 3 /* more make the bands so thin that MobileNetV2 loses 2% */
};

/* One layer's share of one band. Offsets and counts are in floats, within an image or a window. */
typedef struct {
    int64_t kept_from, kept; /* what first moves to the start of the result's window */
    int64_t source, result;
    hd_packed_conv conv; /* none if the band needs no new row */
} hd_piece;

typedef struct hd_chain {
    hd_step links[HD_MAX_LINKS];
    int64_t link_count;

    /* Each image is cut into parts of so many bands. A task is one part, from which the pieces of
     * each band follow one another. Parts compute the rows that they share twice. */
    int64_t parts, bands;
    hd_piece *pieces;

    /* A worker's scratch memory: the window of each link but the last, then the convolutions'. */
    int64_t windows[HD_MAX_LINKS];
    int64_t worker_bytes;
} hd_chain;

/* Replaces rows of steps by chains, where that pays. The steps must know their tensors' uses. */
heddle_status hd_link_chains(heddle_sequence_plan *plan);

heddle_status hd_plan_chain(heddle_sequence_plan *plan, hd_chain *chain,
                            const heddle_plan_options *options);
void hd_free_chain(heddle_sequence *sequence, hd_chain *chain);

/* The plan of a band of the link that makes `value`; NULL if none makes it. */
const heddle_conv_plan *hd_chain_conv(const hd_chain *chain, heddle_value value);

/* The context's workspace has `worker_bytes` for each of the target's threads. */
void hd_run_chain(const hd_chain *chain, const float *source, const float *addend, float *result,
                  const hd_target *target, const heddle_context *context);

#endif
