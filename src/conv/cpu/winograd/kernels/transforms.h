/* The one-dimensional Winograd transforms F(m, r) on 4, 6 and 8 points, derived from those points.
 *
 * The m + r - 1 points are 0, then the pairs +p, -p, then infinity. With g the polynomial of the r
 * weights, d the inputs, and N(x) the product of (x^2 - p^2) over the pairs:
 *
 *   weights  u[a] = g(a) / (the product of a - b over the other finite points b);
 *            u[inf] = the last weight
 *   inputs   v[a] = the sum of d[k] * (coefficient k of x N(x) / (x - a));  for inf, of x N(x)
 *   outputs  y[j] = the sum of a^j * u[a] v[a] over the finite points, and for the last j of
 *            u[inf] v[inf] too
 *
 * For a = +p or -p the polynomial is (x^2 + a x) N_p(x), where N_p lacks that pair. So a pair
 * shares one sum over the even inputs and one over the odd. The input transform depends on the
 * points alone. On a single point, each transform is a copy.
 *
 * The hd_transform must be a constant: the compiler then folds all coefficients. Every one of them
 * in the input and output transforms is exact in float32. */
#ifndef HD_CONV_CPU_WINOGRAD_KERNELS_TRANSFORMS_H
#define HD_CONV_CPU_WINOGRAD_KERNELS_TRANSFORMS_H

#include "conv/cpu/winograd/winograd.h"
#include "simd/simd.h"

/* ---- Making a transform a constant ---- */

#define TRANSFORM(points, taps) ((hd_transform){points, taps, (points) - (taps) + 1})
#define TRANSFORM_KEY(points, taps) ((points)*HD_MAX_POINTS + (taps))
#define TRANSFORM_CASE(points, taps, function, ...)                                                \
    case TRANSFORM_KEY(points, taps):                                                              \
        function(TRANSFORM(points, taps), __VA_ARGS__);                                            \
        break;

/* clang-format off */
/* Calls function(transform, ...). Each has at least two outputs, or a single point. */
#define WITH_CONSTANT(transform, ...)                                                              \
    do switch (TRANSFORM_KEY((transform).points, (transform).taps)) {                              \
        TRANSFORM_CASE(1, 1, __VA_ARGS__)                                                          \
        TRANSFORM_CASE(4, 2, __VA_ARGS__) TRANSFORM_CASE(4, 3, __VA_ARGS__)                        \
        TRANSFORM_CASE(6, 2, __VA_ARGS__) TRANSFORM_CASE(6, 3, __VA_ARGS__)                        \
        TRANSFORM_CASE(6, 4, __VA_ARGS__) TRANSFORM_CASE(6, 5, __VA_ARGS__)                        \
        TRANSFORM_CASE(8, 2, __VA_ARGS__) TRANSFORM_CASE(8, 3, __VA_ARGS__)                        \
        TRANSFORM_CASE(8, 4, __VA_ARGS__) TRANSFORM_CASE(8, 5, __VA_ARGS__)                        \
    default: __builtin_unreachable();                                                              \
    } while (0)

/* The same, for a function that depends on the points alone. */
#define WITH_CONSTANT_POINTS(transform, function, ...)                                             \
    do switch ((transform).points) {                                                               \
    case 8: function(TRANSFORM(8, 3), __VA_ARGS__); break;                                         \
    case 6: function(TRANSFORM(6, 3), __VA_ARGS__); break;                                         \
    case 4: function(TRANSFORM(4, 3), __VA_ARGS__); break;                                         \
    default: function(TRANSFORM(1, 1), __VA_ARGS__); break;                                        \
    } while (0)
/* clang-format on */

/* ---- Coefficients ---- */

enum {
    MAX_PAIRS = HD_MAX_POINTS / 2 - 1,
    ALL_PAIRS = -1,
};

HD_INLINE int pairs_of(hd_transform t) {
    return (t.points - 1) / 2;
}

/* Among six points, 5/8 and 3/2 have half the rounding error of the usual 1 and 2. */
HD_INLINE float pair_point(hd_transform t, int pair) {
    static const float points[MAX_PAIRS][MAX_PAIRS] = {{1}, {0.625F, 1.5F}, {1, 2, 0.5F}};
    return points[pairs_of(t) - 1][pair];
}

HD_INLINE float point_power(hd_transform t, int pair, int exponent) {
    const float point = pair_point(t, pair), square = point * point;
    return (exponent & 1 ? point : 1) * (exponent & 2 ? square : 1) *
           (exponent & 4 ? square * square : 1);
}

/* The coefficient of x^2k in N(x), with the pair `without` left out. */
HD_INLINE float coefficient(hd_transform t, int without, int k) {
    float terms[MAX_PAIRS + 1] = {1};
    HD_UNROLL
    for (int pair = 0; pair < pairs_of(t); pair++) {
        HD_UNROLL
        for (int i = MAX_PAIRS; i >= 0; i--)
            if (pair != without)
                terms[i] = (i ? terms[i - 1] : 0) - terms[i] * point_power(t, pair, 2);
    }
    return terms[k];
}

/* What the weight transform multiplies a pair by. */
HD_INLINE float pair_scale(hd_transform t, int pair) {
    double divisor = 2 * point_power(t, pair, 2);
    HD_UNROLL
    for (int other = 0; other < pairs_of(t); other++)
        if (other != pair)
            divisor *= point_power(t, pair, 2) - point_power(t, other, 2);
    return (float)(1 / divisor);
}

/* ---- Transforms ---- */

typedef void transform_function(hd_transform t, const vec *from, vec *to);

HD_INLINE vec add_multiple(vec sum, float factor, vec v) {
    return factor == 1 ? sum + v : factor == -1 ? sum - v : vec_fma(vec_splat(factor), v, sum);
}

/* The sum of coefficient k times d[2k]. The leading one is 1. */
HD_INLINE vec even_sum(hd_transform t, int without, const vec *d) {
    const int64_t degree = pairs_of(t) - (without != ALL_PAIRS);
    vec sum = d[2 * degree];
    HD_UNROLL
    for (int64_t k = degree - 1; k >= 0; k--)
        sum = add_multiple(sum, coefficient(t, without, (int)k), d[2 * k]);
    return sum;
}

/* The sum of p^k times terms[k], over the even k below `count`. */
HD_INLINE vec even_value(hd_transform t, int pair, const vec *terms, int count) {
    vec sum = terms[0];
    HD_UNROLL
    for (int k = 2; k < count; k += 2)
        sum = add_multiple(sum, point_power(t, pair, k), terms[k]);
    return sum;
}

HD_INLINE void input_transform(hd_transform t, const vec *d, vec *v) {
    v[0] = even_sum(t, ALL_PAIRS, d);
    HD_UNROLL
    for (int pair = 0; pair < pairs_of(t); pair++) {
        const vec odd = even_sum(t, pair, d + 1), even = even_sum(t, pair, d + 2);
        v[2 * pair + 1] = add_multiple(even, pair_point(t, pair), odd);
        v[2 * pair + 2] = add_multiple(even, -pair_point(t, pair), odd);
    }
    if (t.points > 1)
        v[t.points - 1] = even_sum(t, ALL_PAIRS, d + 1);
}

HD_INLINE void output_transform(hd_transform t, const vec *products, vec *y) {
    HD_UNROLL
    for (int pair = 0; pair < pairs_of(t); pair++) {
        const vec plus = products[2 * pair + 1], minus = products[2 * pair + 2];
        const vec sum = plus + minus, difference = plus - minus;
        HD_UNROLL
        for (int j = 0; j < t.outputs; j++) {
            const vec term = j % 2 ? difference : sum;
            const float power = point_power(t, pair, j);
            y[j] = pair ? add_multiple(y[j], power, term) : term * power;
        }
    }
    y[0] = t.points > 1 ? y[0] + products[0] : products[0];
    if (t.points > 1)
        y[t.outputs - 1] += products[t.points - 1];
}

HD_INLINE void weight_transform(hd_transform t, const vec *g, vec *u) {
    u[0] = g[0] * (1 / coefficient(t, ALL_PAIRS, 0));
    HD_UNROLL
    for (int pair = 0; pair < pairs_of(t); pair++) {
        const float scale = pair_scale(t, pair);
        const vec even = even_value(t, pair, g, t.taps) * scale;
        const vec odd = even_value(t, pair, g + 1, t.taps - 1);
        u[2 * pair + 1] = add_multiple(even, scale * pair_point(t, pair), odd);
        u[2 * pair + 2] = add_multiple(even, -scale * pair_point(t, pair), odd);
    }
    u[t.points - 1] = g[t.taps - 1];
}

/* Backward weights runs the output and the weight transform in reverse: these are their transposes.
 */
HD_INLINE void dy_transform(hd_transform t, const vec *y, vec *products) {
    products[0] = y[0];
    HD_UNROLL
    for (int pair = 0; pair < pairs_of(t); pair++) {
        const vec even = even_value(t, pair, y, t.outputs);
        const vec odd = even_value(t, pair, y + 1, t.outputs - 1);
        products[2 * pair + 1] = add_multiple(even, pair_point(t, pair), odd);
        products[2 * pair + 2] = add_multiple(even, -pair_point(t, pair), odd);
    }
    products[t.points - 1] = y[t.outputs - 1];
}

HD_INLINE void weight_fold(hd_transform t, const vec *u, vec *g) {
    g[0] = u[0] * (1 / coefficient(t, ALL_PAIRS, 0));
    g[t.taps - 1] = u[t.points - 1];
    HD_UNROLL
    for (int pair = 0; pair < pairs_of(t); pair++) {
        const vec sum = u[2 * pair + 1] + u[2 * pair + 2];
        const vec difference = u[2 * pair + 1] - u[2 * pair + 2];
        HD_UNROLL
        for (int k = 0; k < t.taps; k++) {
            const float factor = pair_scale(t, pair) * point_power(t, pair, k);
            const vec term = k % 2 ? difference : sum;
            const bool begun = pair || k == 0 || k == t.taps - 1;
            g[k] = begun ? add_multiple(g[k], factor, term) : term * factor;
        }
    }
}

#endif
