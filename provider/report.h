/* What a session runs on Heddle, for heddle.onnxruntime.report(). ONNX Runtime leads from a session
 * to none of its providers, so they are found by their labels. */
#ifndef PROVIDER_REPORT_H
#define PROVIDER_REPORT_H

#include "provider.h"

void start_reporting(provider *self);
void stop_reporting(provider *self);
void relabel(provider *self, const char *label);

/* Empty for a node that is in a region. */
const char *why_not(const node *self);

/* The rows of the newest provider with this label, or NULL; the caller frees them with free(). A
 * row has five fields, each of which ends with a zero byte:
 *
 *   node     its region, or -1   its name     its operator   why it is in no region
 *   region   its number          plans made   packed bytes   runs that fell back
 *   step     its region          its node     its algorithm  its seconds, if they were measured
 *
 * The steps are those of the plan that was used last. Graphs and regions come newest first. */
HEDDLE_API char *heddle_onnxruntime_report(const char *label, size_t *bytes);

#endif
