/* Files of descriptors: words between blanks, and comments from a # on. */
#ifndef CLI_FILES_LAYER_FILE_H
#define CLI_FILES_LAYER_FILE_H

#include "cli/files/input.h"
#include "cli/refusal.h"

enum {
    MAX_LAYER_FILE_BYTES = 1 << 20
};

typedef bool descriptor_taker(void *list, const char *descriptor, refusal *why);

/* Hands each word to `take`. The input's head must be longer than the limit or hold the whole file,
 * and is cut up. A refusal names the file and the line. */
bool layer_file_read(input *in, descriptor_taker *take, void *list, refusal *why);

#endif
