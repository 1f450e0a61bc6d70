#include "cli/batch_norm/descriptor.h"

#include "cli/support/fail.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    BATCH,
    CHANNELS,
    DEPTH,
    HEIGHT,
    WIDTH,
    EPS,
    KEY_COUNT
};

static const char *const keys[KEY_COUNT] = {"mb", "ic", "id", "ih", "iw", "eps"};

#define REFUSE(format, ...) fail("'%.60s' is no batch norm: " format, text, __VA_ARGS__)

/* Leaves -1 for a key that is not given. All from an n on is a name. */
static void read_values(const char *text, double values[KEY_COUNT]) {
    for (int key = 0; key < KEY_COUNT; key++)
        values[key] = -1;
    for (const char *at = text; *(at += strspn(at, "_")) && *at != 'n';) {
        int key = 0;
        while (key < KEY_COUNT && strncmp(at, keys[key], strlen(keys[key])) != 0)
            key++;
        if (key == KEY_COUNT)
            REFUSE("expected mb, ic, id, ih, iw or eps at '%.20s'", at);
        if (values[key] >= 0)
            REFUSE("%s is given twice", keys[key]);
        at += strlen(keys[key]);
        if (!isdigit((unsigned char)*at))
            REFUSE("%s must be followed by digits", keys[key]);
        char *end = NULL;
        values[key] = key == EPS ? strtod(at, &end) : (double)strtoll(at, &end, 10);
        if (key != EPS && values[key] == 0)
            REFUSE("%s is 0, but must be at least 1", keys[key]);
        at = end;
    }
}

void read_batch_norm_descriptor(const char *text, heddle_batch_norm_problem *problem) {
    double values[KEY_COUNT];
    read_values(text, values);
    if (values[CHANNELS] < 0)
        REFUSE("%s is missing", keys[CHANNELS]);
    /* An axis that is not given is like the one before it; if there is none, it is absent. */
    double space = 1, size = 1;
    for (int key = DEPTH; key <= WIDTH; key++) {
        size = values[key] < 0 ? size : values[key];
        space *= size;
    }
    const double batch = values[BATCH] < 0 ? 2 : values[BATCH];
    if (batch * values[CHANNELS] * space > (double)HEDDLE_BATCH_NORM_MAX_ELEMENTS)
        REFUSE("it has more than %.0f elements", (double)HEDDLE_BATCH_NORM_MAX_ELEMENTS);
    problem->batch = (int64_t)batch;
    problem->channels = (int64_t)values[CHANNELS];
    problem->space = (int64_t)space;
    problem->eps = values[EPS] < 0 ? problem->eps : (float)values[EPS];
}
