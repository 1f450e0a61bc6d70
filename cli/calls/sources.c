#include "cli/calls/sources.h"

#include "cli/files/layer_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void sources_add_layer(workload *w, const layer *l) {
    if (w->count == MAX_LAYERS)
        fail("there are more layers than the limit of %d", MAX_LAYERS);
    if (!w->layers)
        w->layers = allocated(calloc(MAX_LAYERS, sizeof *w->layers));
    w->layers[w->count++] = *l;
}

static bool resembles_descriptor(const char *word) {
    return descriptor_resembles(word) || isdigit((unsigned char)*word);
}

static bool read_layer(const call *pattern, const char *descriptor, layer *l, refusal *why) {
    *l = (layer){*pattern, .name.count = 1};
    return pattern->operation->read_descriptor(descriptor, &l->call, &l->name, why);
}

/* ---- Files ---- */

typedef struct {
    workload *w;
    const call *pattern;
    int first;           /* the index of the file's first layer */
    bool has_descriptor; /* or a word that was meant as one */
} file_reading;

static _Noreturn void fail_as_other_text(const file_reading *file) {
    const layer *first = &file->w->layers[file->first];
    fail("%s: '%.100s' is not a descriptor, and the file has no line of ONEDNN_VERBOSE=1 or "
         "HEDDLE_VERBOSE=1 either",
         first->place, first->label.shape);
}

/* A word that cannot be read becomes a skipped layer. If it is prose, so is the rest of its line.
 */
static bool add_word_of_file(void *argument, const char *word, const char *place) {
    file_reading *file = argument;
    layer l;
    refusal why;
    const bool read = read_layer(file->pattern, word, &l, &why),
               meant = read || resembles_descriptor(word);
    file->has_descriptor |= meant;
    if (!file->has_descriptor && file->w->count == MAX_LAYERS && file->first < MAX_LAYERS)
        fail_as_other_text(file);
    if (!read) {
        l = (layer){.name.count = 1, .label = call_kind_of(file->pattern)};
        TEXT_APPEND(l.label.shape, "%.100s", word);
    }
    l.place = allocated(strdup(place));
    if (!read)
        layer_skip(&l, why.reason);
    sources_add_layer(file->w, &l);
    return meant;
}

static void add_file(workload *w, const call *pattern, const char *path) {
    input in = input_open(path, LOG_HEAD_BYTES);
    file_reading file = {w, pattern, .first = w->count};
    const bool is_log = log_resembles(&in);
    refusal why;
    if (!(is_log ? log_parse(&w->log, &in, &why)
                 : layer_file_read(&in, add_word_of_file, &file, &why)))
        fail("%s", why.reason);
    if (!is_log && !file.has_descriptor)
        fail_as_other_text(&file);
    input_close(&in);
}

/* ---- Words ---- */

static _Noreturn void fail_unknown(const call *pattern, const char *word) {
    if (call_named(word, &(call){0}))
        fail("'%s' is an operation, so it must come right after the command", word);
    char names[256] = "";
    for (const network *n = pattern->operation->networks; n && n->name; n++)
        TEXT_APPEND(names, "%s%s%s", *names ? ", " : ", a network (", n->name,
                    n[1].name ? "" : ")");
    fail("'%.200s' is not a file, a descriptor%s or an operation (%s)", word, names,
         operation_words());
}

static void add_descriptor(workload *w, const call *pattern, const char *descriptor) {
    layer l;
    refusal why;
    if (!read_layer(pattern, descriptor, &l, &why))
        fail("'%.100s': %s", descriptor, why.reason);
    sources_add_layer(w, &l);
}

void sources_add_word(workload *w, const call *pattern, const char *word) {
    const network *built_in = pattern->operation->networks ? network_named(word) : NULL;
    if (built_in)
        for (const char *const *descriptor = built_in->descriptors; *descriptor; descriptor++)
            add_descriptor(w, pattern, *descriptor);
    else if (strcmp(word, "-") == 0 || access(word, F_OK) == 0)
        add_file(w, pattern, word);
    else if (resembles_descriptor(word))
        add_descriptor(w, pattern, word);
    else
        fail_unknown(pattern, word);
}
