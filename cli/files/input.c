#include "cli/files/input.h"

#include "common/fail.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

input input_open(const char *path, size_t head_bytes) {
    const bool standard = strcmp(path, "-") == 0;
    input in = {standard ? "standard input" : path, allocated(malloc(head_bytes + 1)),
                .rest = standard ? stdin : fopen(path, "rb")};
    in.length = in.rest ? fread(in.head, 1, head_bytes, in.rest) : 0;
    if (!in.rest || ferror(in.rest))
        fail("cannot read %s: %s", in.name, strerror(errno));
    in.head[in.length] = '\0';
    return in;
}

int input_byte(input *in) {
    if (in->position < in->length)
        return (unsigned char)in->head[in->position++];
    const int byte = in->rest ? getc_unlocked(in->rest) : EOF;
    if (byte == EOF && in->rest && ferror_unlocked(in->rest))
        fail("cannot read %s: %s", in->name, strerror(errno));
    return byte;
}

void input_close(input *in) {
    if (in->rest != stdin)
        fclose(in->rest);
    free(in->head);
}
