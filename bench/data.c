#include "bench/data.h"

#include "bench/support.h"
#include "check/reference/compare.h"

#include <err.h>
#include <math.h>
#include <string.h>

struct data_kind {
    const char *name;
    float least;       /* smaller values are raised to it */
    double blank;      /* the share of the columns, at the right, that are zero */
    uint64_t one_in;   /* of so many pixels, one is rare; 0 for none */
    float rare, usual; /* the factors of those and of the others */
};

const data_kind *data_named(const char *name) {
    static const data_kind kinds[] = {
        {"noise", -1, 0, 0, 1, 1},        {"relu", 0, 0, 0, 1, 1},
        {"half-blank", -1, 0.5, 0, 1, 1}, {"sparse", -1, 0, 20, 1, 0},
        {"outliers", -1, 0, 50, 1e6F, 1},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(name, kinds[i].name) == 0)
            return &kinds[i];
    errx(2, "there is no kind of data \"%s\": --help lists them", name);
}

static void shape_tensor(const data_kind *kind, const heddle_conv_problem *problem, float *values,
                         int64_t channels, int64_t rows, int64_t width, uint64_t *state) {
    const int64_t plane = rows * width;
    for (int64_t pixel = 0; pixel < problem->batch * plane; pixel++) {
        const bool rare = kind->one_in && reference_random(state) % kind->one_in == 0;
        const bool blank = (double)(pixel % width) >= (1 - kind->blank) * (double)width;
        const float factor = blank ? 0 : rare ? kind->rare : kind->usual;
        for (int64_t channel = 0; channel < channels; channel++) {
            float *value =
                values + (problem->layout == HEDDLE_NHWC
                              ? pixel * channels + channel
                              : (pixel / plane * channels + channel) * plane + pixel % plane);
            *value = fmaxf(*value, kind->least) * factor;
        }
    }
}

void shape_data(const data_kind *kind, const heddle_conv_problem *problem, float *x, float *dy,
                uint64_t *state) {
    int64_t outputs[3];
    require(heddle_conv_output_sizes(problem, outputs));
    shape_tensor(kind, problem, x, problem->in_channels,
                 problem->depth.input * problem->height.input, problem->width.input, state);
    shape_tensor(kind, problem, dy, problem->out_channels, outputs[0] * outputs[1], outputs[2],
                 state);
}
