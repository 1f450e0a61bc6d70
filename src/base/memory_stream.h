/* A stream that writes into memory. open_memstream()'s would not do: when memory runs out, it drops
 * text and reports no error. */
#ifndef HD_BASE_MEMORY_STREAM_H
#define HD_BASE_MEMORY_STREAM_H

#include "base/file.h"

#include <stdio.h>

/* NULL if memory lacks. */
FILE *hd_text_open(hd_contents *text);

/* Whether there was a stream, and `text` now has all that was written. Free its bytes either way.
 */
bool hd_text_close(FILE *stream);

#endif
