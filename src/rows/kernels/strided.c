#include "rows/strided.h"

#include "base/arithmetic.h"
#include "rows/problem.h"
#include "simd/halves.h"

#include <float.h>
#include <math.h>

enum {
    VECTORS = HD_STRIDED_ROWS / LANES,
    BLOCK_WIDTH = 256, /* sums go in blocks, as a long row's would otherwise lose its late terms */
};

typedef enum {
    FIND_TOP,
    ADD_EXPONENTIALS,
    WRITE_Y,
    ADD_GRADIENTS,
    WRITE_DX,
} pass;

typedef struct {
    heddle_rows_problem problem;
    hd_rows_tensors tensors;
    int64_t start, rows;
    vec tops[VECTORS], sums[VECTORS], block_sums[VECTORS];
} strip;

HD_INLINE void step(pass which, strip *s, int64_t at, int64_t i, int64_t lanes) {
    const heddle_dtype dtype = s->problem.dtype;
    const bool logarithmic = s->problem.operation == HEDDLE_LOG_SOFTMAX;
    const vec source = vec_load_as(dtype, s->tensors.source, at, lanes);
    const vec scale = vec_splat(s->problem.scale), t = vec_rounded(source * scale);
    const vec dy =
        which >= ADD_GRADIENTS ? vec_load_as(dtype, s->tensors.dy, at, lanes) : vec_zero();
    if (which == FIND_TOP) {
        s->tops[i] = vec_at_least(s->tops[i], t);
    } else if (which == ADD_EXPONENTIALS) {
        s->block_sums[i] += vec_exp(t - s->tops[i]);
    } else if (which == ADD_GRADIENTS) {
        s->block_sums[i] += logarithmic ? dy : dy * source;
    } else if (which == WRITE_Y) {
        const vec below = t - s->tops[i];
        vec_store_as(dtype, s->tensors.result, at,
                     logarithmic ? below - s->sums[i] : vec_exp(below) * s->sums[i], lanes);
    } else {
        const vec dx = logarithmic ? dy - vec_exp(source) * s->sums[i] : source * (dy - s->sums[i]);
        vec_store_as(dtype, s->tensors.result, at, scale * dx, lanes);
    }
}

HD_INLINE void sweep(pass which, strip *s) {
    const int64_t whole = s->rows / LANES, rest = s->rows % LANES, width = s->problem.width;
    for (int64_t block = 0; block < width; block += BLOCK_WIDTH) {
        for (int64_t column = block; column < hd_min(block + BLOCK_WIDTH, width); column++) {
            const int64_t at = s->start + column * s->problem.inner;
            for (int64_t i = 0; i < whole; i++)
                step(which, s, at + i * LANES, i, LANES);
            if (rest)
                step(which, s, at + whole * LANES, whole, rest);
        }
        for (int i = 0; i < VECTORS && (which == ADD_EXPONENTIALS || which == ADD_GRADIENTS); i++) {
            s->sums[i] += s->block_sums[i];
            s->block_sums[i] = vec_zero();
        }
    }
}

static void run(const heddle_rows_problem *problem, const hd_rows_tensors *tensors, int64_t start,
                int64_t rows) {
    strip s = {*problem, *tensors, start, .rows = rows};
    if (problem->pass == HEDDLE_ROWS_BACKWARD) {
        sweep(ADD_GRADIENTS, &s);
        sweep(WRITE_DX, &s);
        return;
    }
    for (int i = 0; i < VECTORS; i++)
        s.tops[i] = vec_splat(-FLT_MAX);
    sweep(FIND_TOP, &s);
    sweep(ADD_EXPONENTIALS, &s);
    for (int64_t row = 0; row < rows; row++)
        s.sums[row / LANES][row % LANES] =
            hd_softmax_finish(problem, s.sums[row / LANES][row % LANES]);
    sweep(WRITE_Y, &s);
}

const hd_strided_kernels HD_KERNEL(hd_strided) = {run};
