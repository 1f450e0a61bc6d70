/* Convolutions in the notation of oneDNN's benchdnn, such as mb1ic64ih56oc64oh56kh3ph1n"name".
 * docs/cli.md gives its rules. */
#ifndef CLI_CONV_DESCRIPTOR_H
#define CLI_CONV_DESCRIPTOR_H

#include "cli/descriptor_keys.h"
#include "heddle/conv.h"

typedef struct {
    heddle_conv_problem problem;      /* the shapes; all else is as in HEDDLE_CONV_PROBLEM_INIT */
    char name[DESCRIPTOR_NAME_BYTES]; /* empty if there is none */
    int64_t count;                    /* how often its network has it: 3 for n"name*3" */
} conv_layer;

/* Whether `text` begins as a descriptor does, with a key and a digit. */
bool descriptor_resembles(const char *text);

/* On success the problem has passed heddle_conv_output_sizes(). */
bool descriptor_parse(const char *text, conv_layer *layer, refusal *why);

typedef struct {
    char text[320];
} descriptor_text;

/* The descriptor of a valid problem, without a name. */
descriptor_text descriptor_format(const heddle_conv_problem *problem);

#endif
