/* Which of a graph's nodes Heddle runs, and in which regions. */
#ifndef PROVIDER_PARTITION_H
#define PROVIDER_PARTITION_H

#include "graph.h"

/* Puts each translated node into a region. No path leaves a region and comes back to it, not even
 * through other regions, so each can be one node of ONNX Runtime's. */
OrtStatus *form_regions(graph *self);

/* Gives back the regions that nothing reads, and unless `small_regions` is set, those in which
 * Heddle is not expected to be faster. */
OrtStatus *keep_gainful_regions(graph *self, bool small_regions);

#endif
