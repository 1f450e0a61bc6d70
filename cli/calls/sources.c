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

typedef struct {
    workload *w;
    const call *pattern;
} destination;

static bool resembles_descriptor(const char *word) {
    return descriptor_resembles(word) || isdigit((unsigned char)*word);
}

static bool add_descriptor(void *argument, const char *text, refusal *why) {
    const destination *to = argument;
    layer l = {*to->pattern, .name.count = 1};
    if (!l.call.operation->read_descriptor(text, &l.call, &l.name, why)) {
        if (!resembles_descriptor(text))
            TEXT_APPEND(
                why->reason,
                "; and if this is a log, it has no line of ONEDNN_VERBOSE=1 or HEDDLE_VERBOSE=1");
        return false;
    }
    sources_add_layer(to->w, &l);
    return true;
}

static void add_file(destination *to, const char *path) {
    input in = input_open(path, LOG_HEAD_BYTES);
    refusal why;
    if (!(log_resembles(&in) ? log_parse(&to->w->log, &in, &why)
                             : layer_file_read(&in, add_descriptor, to, &why)))
        fail("%s", why.reason);
    input_close(&in);
}

static _Noreturn void fail_unknown(const call *pattern, const char *word) {
    if (call_named(word, &(call){0}))
        fail("'%s' is an operation, so it must come right after the command", word);
    char names[256] = "";
    for (const network *n = pattern->operation->networks; n && n->name; n++)
        TEXT_APPEND(names, "%s%s%s", *names ? ", " : ", no network (", n->name,
                    n[1].name ? "" : ")");
    fail("'%.200s' is no file, no descriptor%s and no operation (%s)", word, names,
         operation_words());
}

static void add_or_fail(destination *to, const char *descriptor) {
    refusal why;
    if (!add_descriptor(to, descriptor, &why))
        fail("'%.100s': %s", descriptor, why.reason);
}

void sources_add_word(workload *w, const call *pattern, const char *word) {
    destination to = {w, pattern};
    const network *built_in = pattern->operation->networks ? network_named(word) : NULL;
    if (built_in)
        for (const char *const *descriptor = built_in->descriptors; *descriptor; descriptor++)
            add_or_fail(&to, *descriptor);
    else if (strcmp(word, "-") == 0 || access(word, F_OK) == 0)
        add_file(&to, word);
    else if (resembles_descriptor(word))
        add_or_fail(&to, word);
    else
        fail_unknown(pattern, word);
}
