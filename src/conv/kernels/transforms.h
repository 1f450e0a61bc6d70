/* The one-dimensional Winograd transforms F(m, 3) for m = 2, 4 and 6, derived from their points.
 *
 * The m + 2 points are 0, then the pairs +p, -p, then infinity. With g the three weights, d the
 * m + 2 inputs, and N(x) the product of (x^2 - p^2) over the pairs:
 *
 *   weights  u[a] = g(a) / (the product of a - b over the other finite points b);  u[inf] = g[2]
 *   inputs   v[a] = the sum of d[k] * (coefficient k of x N(x) / (x - a));  for inf, of x N(x)
 *   outputs  y[j] = the sum of a^j * u[a] v[a] over the finite points, and for the last j of
 *            u[inf] v[inf] too
 *
 * For a = +p or -p the polynomial is (x^2 + a x) N_p(x), where N_p lacks that pair. So a pair
 * shares one sum over the even inputs and one over the odd.
 *
 * `size` is m and must be a constant: the compiler then folds all coefficients. Every one of them
 * in the input and output transforms is exact in float32. */
#ifndef HD_CONV_KERNELS_TRANSFORMS_H
#define HD_CONV_KERNELS_TRANSFORMS_H

#include "simd/simd.h"

enum {
    MAX_PAIRS = 3,
    ALL_PAIRS = -1,
};

/* For m = 4, the points 5/8 and 3/2 have half the rounding error of the usual 1 and 2. */
HD_INLINE float pair_point(int size, int pair) {
    static const float points[MAX_PAIRS][MAX_PAIRS] = {{1}, {0.625F, 1.5F}, {1, 2, 0.5F}};
    return points[size / 2 - 1][pair];
}

HD_INLINE float point_power(int size, int pair, int exponent) {
    float power = 1;
    HD_UNROLL
    for (int i = 0; i < exponent; i++)
        power *= pair_point(size, pair);
    return power;
}

/* The coefficient of x^2k in N(x), with the pair `without` left out. */
HD_INLINE float coefficient(int size, int without, int k) {
    float terms[MAX_PAIRS + 1] = {1};
    HD_UNROLL
    for (int pair = 0; pair < size / 2; pair++) {
        HD_UNROLL
        for (int i = MAX_PAIRS; i >= 0; i--)
            if (pair != without)
                terms[i] = (i ? terms[i - 1] : 0) - terms[i] * point_power(size, pair, 2);
    }
    return terms[k];
}

/* What the weight transform multiplies a pair by. */
HD_INLINE float pair_scale(int size, int pair) {
    double divisor = 2 * point_power(size, pair, 2);
    HD_UNROLL
    for (int other = 0; other < size / 2; other++)
        if (other != pair)
            divisor *= point_power(size, pair, 2) - point_power(size, other, 2);
    return (float)(1 / divisor);
}

HD_INLINE vec add_multiple(vec sum, float factor, vec v) {
    return factor == 1 ? sum + v : factor == -1 ? sum - v : vec_fma(vec_splat(factor), v, sum);
}

/* The sum of coefficient k times d[2k]. The leading one is 1. */
HD_INLINE vec even_sum(int size, int without, const vec *d) {
    const int64_t degree = size / 2 - (without != ALL_PAIRS);
    vec sum = d[2 * degree];
    HD_UNROLL
    for (int64_t k = degree - 1; k >= 0; k--)
        sum = add_multiple(sum, coefficient(size, without, (int)k), d[2 * k]);
    return sum;
}

HD_INLINE void input_transform(int size, const vec *d, vec *v) {
    v[0] = even_sum(size, ALL_PAIRS, d);
    HD_UNROLL
    for (int pair = 0; pair < size / 2; pair++) {
        const vec odd = even_sum(size, pair, d + 1), even = even_sum(size, pair, d + 2);
        v[2 * pair + 1] = add_multiple(even, pair_point(size, pair), odd);
        v[2 * pair + 2] = add_multiple(even, -pair_point(size, pair), odd);
    }
    v[size + 1] = even_sum(size, ALL_PAIRS, d + 1);
}

HD_INLINE void output_transform(int size, const vec *products, vec *y) {
    HD_UNROLL
    for (int pair = 0; pair < size / 2; pair++) {
        const vec plus = products[2 * pair + 1], minus = products[2 * pair + 2];
        const vec sum = plus + minus, difference = plus - minus;
        HD_UNROLL
        for (int j = 0; j < size; j++) {
            const vec term = j % 2 ? difference : sum;
            const float power = point_power(size, pair, j);
            y[j] = pair ? add_multiple(y[j], power, term) : term * power;
        }
    }
    y[0] += products[0];
    y[size - 1] += products[size + 1];
}

HD_INLINE void weight_transform(int size, const vec g[3], vec *u) {
    u[0] = g[0] * (1 / coefficient(size, ALL_PAIRS, 0));
    HD_UNROLL
    for (int pair = 0; pair < size / 2; pair++) {
        const float scale = pair_scale(size, pair);
        const vec even = add_multiple(g[0], point_power(size, pair, 2), g[2]) * scale;
        u[2 * pair + 1] = add_multiple(even, scale * pair_point(size, pair), g[1]);
        u[2 * pair + 2] = add_multiple(even, -scale * pair_point(size, pair), g[1]);
    }
    u[size + 1] = g[2];
}

/* Backward weights runs the output and the weight transform in reverse: these are their transposes.
 */
HD_INLINE void dy_transform(int size, const vec *y, vec *products) {
    products[0] = y[0];
    HD_UNROLL
    for (int pair = 0; pair < size / 2; pair++) {
        vec even = y[0], odd = y[1];
        HD_UNROLL
        for (int j = 2; j < size; j += 2) {
            even = add_multiple(even, point_power(size, pair, j), y[j]);
            odd = add_multiple(odd, point_power(size, pair, j), y[j + 1]);
        }
        products[2 * pair + 1] = add_multiple(even, pair_point(size, pair), odd);
        products[2 * pair + 2] = add_multiple(even, -pair_point(size, pair), odd);
    }
    products[size + 1] = y[size - 1];
}

HD_INLINE void weight_fold(int size, const vec *u, vec g[3]) {
    g[0] = u[0] * (1 / coefficient(size, ALL_PAIRS, 0));
    g[2] = u[size + 1];
    HD_UNROLL
    for (int pair = 0; pair < size / 2; pair++) {
        const float scale = pair_scale(size, pair), odd_scale = scale * pair_point(size, pair);
        const vec sum = u[2 * pair + 1] + u[2 * pair + 2];
        const vec difference = u[2 * pair + 1] - u[2 * pair + 2];
        g[0] = add_multiple(g[0], scale, sum);
        g[1] = pair ? add_multiple(g[1], odd_scale, difference) : difference * odd_scale;
        g[2] = add_multiple(g[2], scale * point_power(size, pair, 2), sum);
    }
}

#endif
