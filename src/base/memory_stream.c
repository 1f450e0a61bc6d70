#include "base/memory_stream.h"

#include <stdlib.h>
#include <string.h>

static ssize_t append(void *cookie, const char *bytes, size_t count) {
    hd_contents *text = cookie;
    size_t room = BUFSIZ;
    while (room <= text->length + count)
        room *= 2;
    char *larger = realloc(text->bytes, room);
    if (!larger)
        return 0;
    memcpy(larger + text->length, bytes, count);
    *text = (hd_contents){larger, text->length + count};
    larger[text->length] = '\0';
    return (ssize_t)count;
}

FILE *hd_text_open(hd_contents *text) {
    *text = (hd_contents){calloc(1, 1), 0};
    return text->bytes ? fopencookie(text, "w", (cookie_io_functions_t){.write = append}) : NULL;
}

bool hd_text_close(FILE *stream) {
    const bool failed = !stream || ferror(stream);
    return stream && fclose(stream) == 0 && !failed;
}
