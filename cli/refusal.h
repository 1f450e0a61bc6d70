/* How a parser says why it refuses its input. No text makes a parser exit, so that any program can
 * call them. */
#ifndef CLI_REFUSAL_H
#define CLI_REFUSAL_H

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    char reason[1024];
} refusal;

/* Formats the reason, and has the value false. */
#define REFUSE(why, ...) (snprintf((why)->reason, sizeof(why)->reason, __VA_ARGS__), false)

#endif
