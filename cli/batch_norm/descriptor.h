/* A batch norm's shape in the notation of oneDNN's benchdnn, such as mb16ic64ih56. */
#ifndef CLI_BATCH_NORM_DESCRIPTOR_H
#define CLI_BATCH_NORM_DESCRIPTOR_H

#include "cli/refusal.h"
#include "heddle/batch_norm.h"

/* Sets the problem's sizes, and its eps if the text has one. */
bool batch_norm_descriptor_parse(const char *text, heddle_batch_norm_problem *problem,
                                 refusal *why);

#endif
