/* What the reports of all commands on layers have in common. */
#ifndef CLI_CALLS_REPORT_H
#define CLI_CALLS_REPORT_H

#include "cli/calls/workload.h"
#include "cli/support/table.h"

/* Every table of layers begins with these columns. */
#define LAYER_ALIGNMENTS "lrll"
#define LAYER_HEADINGS "layer", "count", "shape", "algorithm"

/* Adds a layer's first cells. Returns false, and adds none, if it is skipped. */
bool report_start_row(table *t, const layer *l);

/* The same for a last row, which stands for `count` calls. */
void report_start_total(table *t, int64_t count);

/* Prints what the layers share, the table, and then the skipped layers. */
void report_print(const workload *w, table *t);
void report_print_skipped(const workload *w);

/* The most that any layer may use. */
int report_threads(const workload *w);

/* The members that a layer has in every command. */
json_t *layer_as_json(const layer *l);

/* Prints the document, which takes over the members of `summary`. Each layer that is not skipped
 * gets those of details(argument, its index) too. */
typedef json_t *layer_details(const void *argument, int index);
void report_print_json(const workload *w, layer_details *details, const void *argument,
                       json_t *summary);

#endif
