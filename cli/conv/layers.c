#include "cli/conv/layers.h"

#include "cli/networks.h"
#include "cli/support/fail.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define BLANKS " \t\f\v"

void layers_add(layer_list *list, const conv_layer *layer) {
    if (list->count == MAX_LAYERS)
        fail("there are more layers than the limit of %d", MAX_LAYERS);
    if (!list->layers)
        list->layers = allocated(calloc(MAX_LAYERS, sizeof *list->layers));
    list->layers[list->count++] = *layer;
}

static bool add_descriptor(layer_list *list, const char *text, refusal *why) {
    conv_layer layer;
    if (!descriptor_parse(text, &layer, why))
        return false;
    layers_add(list, &layer);
    return true;
}

/* ---- Files ---- */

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

static void add_descriptors(layer_list *list, const input *in) {
    const char *path = in->name;
    if (strlen(in->head) != in->length)
        fail("%s has zero bytes, so it is not UTF-8 text", path);
    if (in->length > MAX_LAYER_FILE_BYTES)
        fail("%s is longer than the limit of %d bytes for descriptors, and its first %d bytes have "
             "no "
             "line of a log",
             path, MAX_LAYER_FILE_BYTES, LOG_HEAD_BYTES);
    const int count_before = list->count;
    char *rest = in->head, *line = NULL;
    for (int number = 1; (line = next_line(&rest)); number++) {
        if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            line += strlen(BYTE_ORDER_MARK);
        for (const char *word = NULL; (word = next_word(&line));) {
            refusal why;
            if (*word == '-')
                fail("%s:%d: '%.100s' is an option, but a file holds descriptors only", path,
                     number, word);
            if (!add_descriptor(list, word, &why))
                fail("%s:%d: '%.100s': %s%s", path, number, word, why.reason,
                     list->log && !descriptor_resembles(word)
                         ? "; and if this is a log, it has no "
                           "line of ONEDNN_VERBOSE=1 or HEDDLE_VERBOSE=1"
                         : "");
        }
    }
    if (list->count == count_before)
        fail("%s holds no descriptor, such as mb1ic64ih56oc64kh3ph1", path);
}

static void add_file(layer_list *list, const char *path) {
    input in = input_open(path, LOG_HEAD_BYTES);
    if (!log_resembles(&in))
        add_descriptors(list, &in);
    else if (list->log)
        log_read(list->log, &in);
    else
        fail("%s is a log, which is for heddle bench and heddle tune", in.name);
    input_close(&in);
}

/* ---- Words ---- */

static _Noreturn void fail_unknown(const char *word) {
    char names[256] = "", *end = names;
    for (const network *n = networks; n->name; n++)
        end = stpcpy(stpcpy(end, n == networks ? "" : ", "), n->name);
    fail("'%.200s' is no file, no descriptor and no network (%s)", word, names);
}

static void add_or_fail(layer_list *list, const char *descriptor) {
    refusal why;
    if (!add_descriptor(list, descriptor, &why))
        fail("'%.100s': %s", descriptor, why.reason);
}

void layers_add_word(layer_list *list, const char *word) {
    const network *built_in = network_named(word);
    if (built_in)
        for (const char *const *descriptor = built_in->descriptors; *descriptor; descriptor++)
            add_or_fail(list, *descriptor);
    else if (strcmp(word, "-") == 0 || access(word, F_OK) == 0)
        add_file(list, word);
    else if (descriptor_resembles(word))
        add_or_fail(list, word);
    else
        fail_unknown(word);
}
