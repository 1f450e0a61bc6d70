#include "cli/files/layer_file.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define BLANKS " \t\f\v"

/* Cuts the next word off a line; NULL at its end or its comment. Quotes protect blanks and #. */
static char *next_word(char **line) {
    char *word = *line + strspn(*line, BLANKS), *end = word;
    for (bool quoted = false; *end && (quoted || !strchr(BLANKS "#", *end)); end++)
        quoted ^= *end == '"';
    *line = *end && *end != '#' ? end + 1 : end;
    *end = '\0';
    return *word ? word : NULL;
}

/* Cuts the next line off a text; NULL at its end. */
static char *next_line(char **text) {
    char *line = *text, *end = line + strcspn(line, "\r\n");
    if (!*line)
        return NULL;
    *text = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
    *end = '\0';
    return line;
}

bool layer_file_read(input *in, descriptor_taker *take, void *list, refusal *why) {
    if (strlen(in->head) != in->length)
        return REFUSE(why, "%.400s has zero bytes, so it is not UTF-8 text", in->name);
    if (in->length > MAX_LAYER_FILE_BYTES)
        return REFUSE(why,
                      "%.400s is longer than the limit of %d bytes for descriptors, and does not "
                      "begin as a log does",
                      in->name, MAX_LAYER_FILE_BYTES);
    bool any = false;
    char *rest = in->head, *line = NULL;
    for (int number = 1; (line = next_line(&rest)); number++) {
        if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            line += strlen(BYTE_ORDER_MARK);
        for (const char *word = NULL; (word = next_word(&line)); any = true) {
            refusal fault = {"it is an option, but a file holds descriptors only"};
            if (*word == '-' || !take(list, word, &fault))
                return REFUSE(why, "%.400s:%d: '%.100s': %.400s", in->name, number, word,
                              fault.reason);
        }
    }
    return any ||
           REFUSE(why, "%.400s holds no descriptor, such as mb1ic64ih56oc64kh3ph1", in->name);
}
