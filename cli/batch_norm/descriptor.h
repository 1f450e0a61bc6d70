/* A batch norm's shape in the notation of oneDNN's benchdnn, such as mb16ic64ih56. */
#ifndef CLI_BATCH_NORM_DESCRIPTOR_H
#define CLI_BATCH_NORM_DESCRIPTOR_H

#include "heddle/batch_norm.h"

/* Sets the problem's sizes, and its eps if the text has one, or else ends the command. */
void read_batch_norm_descriptor(const char *text, heddle_batch_norm_problem *problem);

#endif
