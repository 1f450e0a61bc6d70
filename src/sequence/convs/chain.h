/* Chains: convolutions that each feed only the next, run band by band.
 *
 * A 1x1 or depthwise layer does little arithmetic for each value, so on large images it waits for
 * the last cache. A chain instead takes a band of rows through all its layers, and the values
 * between them exist only as windows of a few rows in each thread's L2. A window slides: the rows
 * that the next band needs too move to its start.
 *
 * The first link may be a pointwise step instead, such as squeeze-and-excite's product, or the
 * batch norm and ReLU before a layer of a dense block. */
#ifndef HD_SEQUENCE_CONVS_CHAIN_H
#define HD_SEQUENCE_CONVS_CHAIN_H

#include "sequence/convs/layer.h"

enum {
    HD_MAX_CHAINED_LAYERS = 3, /* more make the bands so thin that MobileNetV2 loses 2% */
    HD_MAX_LINKS = HD_MAX_CHAINED_LAYERS + 1,
};

/* An image of a link's source or result. */
typedef struct {
    int64_t rows, row_floats; /* from one row to the next */
} hd_link_image;

typedef struct {
    hd_value *value;
    hd_conv_layer *layer;        /* NULL for the pointwise link, whose problem is a 1x1 layer's */
    heddle_conv_problem problem; /* a linear layer's rows are those of one image */
    hd_link_image source, result;
} hd_link;

/* One layer's share of one band. Offsets and counts are in floats, within an image or a window. */
typedef struct {
    int64_t kept_from, kept; /* what first moves to the start of the result's window */
    int64_t source, result, count;
    hd_packed_conv conv; /* none if the count is 0, as the band needs no new row */
} hd_piece;

typedef struct hd_chain {
    hd_link links[HD_MAX_LINKS];
    int64_t link_count;
    hd_step pointwise; /* as it was before it became a link */

    /* Each image is cut into parts of so many bands. A task is one part, from which the pieces of
     * each band follow one another. Parts compute the rows that they share twice. */
    int64_t parts, bands;
    hd_piece *pieces;

    /* A worker's scratch memory: the window of each link but the last, then the convolutions'. */
    int64_t windows[HD_MAX_LINKS];
} hd_chain;

/* Replaces rows of steps by chains, where that pays. */
heddle_status hd_link_chains(hd_schedule *schedule);

heddle_status hd_plan_chain(const hd_schedule *schedule, hd_chain *chain,
                            const heddle_plan_options *options);

/* Of one worker, once the convolutions' plans are final. */
int64_t hd_size_chain_scratch(const hd_chain *chain);

/* The step's settings are the chain. */
void hd_run_chain(const hd_step_job *job);

#endif
