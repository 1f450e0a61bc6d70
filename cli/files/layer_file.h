/* Files of descriptors: words between blanks, and comments from a # on. */
#ifndef CLI_FILES_LAYER_FILE_H
#define CLI_FILES_LAYER_FILE_H

#include "cli/files/input.h"
#include "cli/refusal.h"

enum {
    MAX_LAYER_FILE_BYTES = 1 << 20
};

/* `place` is such as "layers.txt:12". Returns false to leave out the rest of the line. */
typedef bool descriptor_taker(void *list, const char *word, const char *place);

/* Hands each word to `take`. The input's head must be longer than the limit or hold the whole file,
 * and is cut up. A file with options is refused, as they would change what its other words mean. */
bool layer_file_read(input *in, descriptor_taker *take, void *list, refusal *why);

#endif
