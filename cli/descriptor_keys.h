/* What all descriptors of oneDNN's benchdnn are made of: keys with numbers, then perhaps a name. */
#ifndef CLI_DESCRIPTOR_KEYS_H
#define CLI_DESCRIPTOR_KEYS_H

#include "cli/refusal.h"

#include <stdint.h>

enum {
    DESCRIPTOR_NAME_BYTES = 256
};

typedef struct {
    const char *const *names;
    int count;
    const char *expected; /* in words, for a message */
} descriptor_keys;

/* The key that `text` begins with, or -1. */
int descriptor_key_at(const descriptor_keys *keys, const char *text);

/* Gives each key its number, or NaN if it is absent, and leaves `*text` at the name's n or at the
 * end. Only a padding can be negative, and only eps a fraction. */
bool descriptor_read_keys(const descriptor_keys *keys, const char **text, double *values,
                          refusal *why);

/* Reads what follows the keys: nothing, or such as n"name*3", whose `count` is 3 and not 1. */
bool descriptor_read_name(const char *text, char name[DESCRIPTOR_NAME_BYTES], int64_t *count,
                          refusal *why);

#endif
