#include "cli/batch_norm/descriptor.h"

#include "cli/descriptor_keys.h"

#include <math.h>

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

static const descriptor_keys norm_keys = {keys, KEY_COUNT, "mb, ic, id, ih, iw or eps"};

static double given_or(double value, double fallback) {
    return isnan(value) ? fallback : value;
}

bool batch_norm_descriptor_parse(const char *text, heddle_batch_norm_problem *problem,
                                 refusal *why) {
    double values[KEY_COUNT];
    if (!descriptor_read_keys(&norm_keys, &text, values, why))
        return false;
    for (int key = BATCH; key <= WIDTH; key++)
        if (values[key] == 0)
            return REFUSE(why, "%s is 0, but must be at least 1", keys[key]);
    if (isnan(values[CHANNELS]))
        return REFUSE(why, "%s is missing", keys[CHANNELS]);

    /* An axis that is not given is like the one before it; if there is none, it is absent. */
    double space = 1, size = 1;
    for (int key = DEPTH; key <= WIDTH; key++) {
        size = given_or(values[key], size);
        space *= size;
    }
    const double batch = given_or(values[BATCH], 2);
    if (batch * values[CHANNELS] * space > (double)HEDDLE_BATCH_NORM_MAX_ELEMENTS)
        return REFUSE(why, "it is past the limit of 2^40 elements");
    problem->batch = (int64_t)batch;
    problem->channels = (int64_t)values[CHANNELS];
    problem->space = (int64_t)space;
    problem->eps = (float)given_or(values[EPS], problem->eps);
    return true;
}
