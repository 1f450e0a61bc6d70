#include "cli/files/layer_file.h"

#include <ctype.h>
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
        return REFUSE(
            why,
            "%.400s contains NUL bytes, so it is not UTF-8 text; if it is UTF-16, save it as UTF-8",
            in->name);
    if (in->length > MAX_LAYER_FILE_BYTES)
        return REFUSE(why,
                      "%.400s is longer than the limit of %d bytes for a file of descriptors, and "
                      "no line near its start is from ONEDNN_VERBOSE=1 or HEDDLE_VERBOSE=1",
                      in->name, MAX_LAYER_FILE_BYTES);
    bool any = false;
    char *rest = in->head, *line = NULL;
    for (int number = 1; (line = next_line(&rest)); number++) {
        if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            line += strlen(BYTE_ORDER_MARK);
        char place[512];
        snprintf(place, sizeof place, "%.400s:%d", in->name, number);
        for (const char *word = NULL; (word = next_word(&line));) {
            if (word[0] == '-' && isalpha((unsigned char)word[1 + (word[1] == '-')]))
                return REFUSE(why,
                              "%s: '%.100s' is an option, but a file holds descriptors only; "
                              "give options on the command line",
                              place, word);
            any = true;
            if (!take(list, word, place))
                break;
        }
    }
    return any ||
           REFUSE(why, "%.400s holds no descriptor, such as mb1ic64ih56oc64kh3ph1", in->name);
}
