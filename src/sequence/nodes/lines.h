/* How resizing and padding walk through their results. Both change some axes of a source, and keep
 * its order in memory.
 *
 * A *line* runs along the innermost axis that changes. Each of its positions holds a *unit* of
 * adjacent floats, such as a pixel's channels. An item is a segment of a line. */
#ifndef HD_SEQUENCE_NODES_LINES_H
#define HD_SEQUENCE_NODES_LINES_H

#include "sequence/schedule.h"

typedef struct {
    int axis;
    int64_t unit;
    int outer[HEDDLE_MAX_AXES], outer_count; /* the axes that tell lines apart, innermost first */
    int64_t segments, items;
} hd_lines;

typedef struct {
    int64_t index[HEDDLE_MAX_AXES]; /* of the line in the result, by axis; only the outer ones */
    heddle_range positions;
    float *result; /* at the line's position 0 */
} hd_segment;

/* Gives the step the value's first operand as its own, in an order that the result should have too,
 * with HD_ANY_ROWS. `changed` has a bit for each axis that changes. */
heddle_status hd_arrange_lines(hd_schedule *schedule, hd_value *value, unsigned changed,
                               hd_step *step, hd_order *order);

/* For a step whose source and result lie so. At least one axis changes. */
hd_lines hd_cut_lines(const hd_step *step, hd_order order, unsigned changed);

hd_segment hd_segment_of(const hd_step_job *job, const hd_lines *lines, int64_t item);

#endif
