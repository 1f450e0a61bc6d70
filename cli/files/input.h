/* A file or a pipe whose first bytes are in memory, to tell by them what it is. */
#ifndef CLI_FILES_INPUT_H
#define CLI_FILES_INPUT_H

#include <stdio.h>

typedef struct {
    const char *name; /* for messages */
    char *head;       /* a zero byte follows it */
    size_t length, position;
    FILE *rest; /* may be NULL */
} input;

/* Reads up to `head_bytes`, or fails. The path "-" is standard input. */
input input_open(const char *path, size_t head_bytes);

/* The next byte from the start of the head on, or EOF. Fails if it cannot be read. */
int input_byte(input *in);

void input_close(input *in);

#endif
