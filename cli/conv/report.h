/* The parts that the reports of plan, check and bench have in common. */
#ifndef CLI_CONV_REPORT_H
#define CLI_CONV_REPORT_H

#include "cli/conv/workload.h"
#include "cli/support/json.h"
#include "cli/support/table.h"

typedef struct {
    char text[160];
} shape_text;

/* Such as "1x64x56x56 -> 128 k3 s2": the input, then the output channels and the kernel. */
shape_text conv_shape_text(const heddle_conv_problem *problem);

/* Every table of layers begins with these columns. */
#define LAYER_ALIGNMENTS "lrll"
#define LAYER_HEADINGS "layer", "count", "shape", "algorithm"

/* Adds a layer's first cells. Returns false, with the row complete, if it has no plan. */
bool conv_start_row(table *t, const planned_layer *planned);

/* Prints what the layers share, as a line above the table. */
void conv_print_title(const workload *w);

/* Prints why layers have no plan, below it. */
void conv_print_declined(const workload *w);

/* The JSON document, with `layers` as its list of layers. */
json_t *conv_report_as_json(const workload *w, json_t *layers);

/* An entry of that list. The members of `details`, which may be NULL, are moved into it. */
json_t *conv_layer_as_json(const planned_layer *planned, json_t *details);

#endif
