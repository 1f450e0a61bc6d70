/* Activations that are x times a gate. Exporters order the products and spell the gates' arguments
 * in many ways, so a product is read as a list of factors, and an argument as a polynomial. */
#include "sequence/fusion/patterns.h"

#include <math.h>

enum {
    TERMS = 4,     /* up to x^3 */
    MOST_DEPTH = 6 /* of an expression, which bounds the search */
};

/* Constants come rounded to float32, some of them twice. */
static bool is_near(double number, double wanted) {
    return fabs(number - wanted) <= 3e-7 * fabs(wanted);
}

/* ---- Polynomials ---- */

/* Its coefficients are NaN if the expression is none. */
typedef struct {
    double terms[TERMS];
} polynomial;

static const polynomial no_polynomial = {{NAN, NAN, NAN, NAN}};

static polynomial product_of(polynomial a, polynomial b) {
    polynomial product = {{0}};
    for (int i = 0; i < TERMS; i++) {
        for (int j = 0; j < TERMS; j++) {
            if (i + j < TERMS)
                product.terms[i + j] += a.terms[i] * b.terms[j];
            else if (a.terms[i] * b.terms[j] != 0)
                return no_polynomial;
        }
    }
    return product;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static polynomial polynomial_in(const hd_value *value, const hd_value *x, int depth) {
    if (value == x)
        return (polynomial){{0, 1}};
    if (!value->kind)
        return (polynomial){{hd_scalar_of(value)}};
    if (depth == MOST_DEPTH || value->operand_count != 2 || !value->operands[1])
        return no_polynomial;
    const double number = hd_scalar_of(value->operands[1]);
    polynomial a = polynomial_in(value->operands[0], x, depth + 1);
    if (hd_is(value, HEDDLE_NODE_DIVIDE))
        return product_of(a, (polynomial){{1 / number}});
    if (hd_is(value, HEDDLE_NODE_POWER) && (number == 2 || number == 3))
        return product_of(a, number == 2 ? a : product_of(a, a));
    const polynomial b = polynomial_in(value->operands[1], x, depth + 1);
    if (hd_is(value, HEDDLE_NODE_MULTIPLY))
        return product_of(a, b);
    for (int i = 0; i < TERMS; i++)
        a.terms[i] += b.terms[i];
    return hd_is(value, HEDDLE_NODE_ADD) ? a : no_polynomial;
}

static bool has_argument(const hd_value *function, const hd_value *x, polynomial wanted) {
    const polynomial found = polynomial_in(function->operands[0], x, 0);
    for (int i = 0; i < TERMS; i++)
        if (!is_near(found.terms[i], wanted.terms[i]))
            return false;
    return true;
}

/* ---- Gates ---- */

static bool is_activation(const hd_value *value, heddle_post_op_kind kind) {
    return hd_is(value, HEDDLE_NODE_ACTIVATION) && value->node.activation.kind == kind;
}

/* What 1 is added to; NULL if the value is no such sum. */
static const hd_value *beyond_one(const hd_value *value) {
    for (int i = 0; i < 2 && hd_is(value, HEDDLE_NODE_ADD); i++)
        if (hd_scalar_of(value->operands[i]) == 1)
            return value->operands[!i];
    return NULL;
}

/* Whether scale * x * gate is an activation of x, and which. */
static bool name_product(double scale, const hd_value *x, const hd_value *gate,
                         heddle_post_op_kind *kind) {
    const heddle_post_op *op = &gate->node.activation;
    const hd_value *inner = gate->kind ? gate->operands[0] : NULL, *curve = beyond_one(gate);
    const double root = sqrt(2 / M_PI);
    if (is_activation(gate, HEDDLE_POST_SIGMOID) && inner == x && scale == 1)
        *kind = HEDDLE_POST_SILU;
    else if ((is_activation(gate, HEDDLE_POST_HARDSIGMOID) && inner == x && is_near(op->high, 6) &&
              scale == 1) ||
             (is_activation(gate, HEDDLE_POST_CLAMP) && op->low == 0 && op->high == 6 &&
              has_argument(gate, x, (polynomial){{3, 1}}) && is_near(scale, 1.0 / 6)))
        *kind = HEDDLE_POST_HARDSWISH;
    else if (is_activation(gate, HEDDLE_POST_TANH) && is_activation(inner, HEDDLE_POST_SOFTPLUS) &&
             inner->node.activation.scale == 1 && inner->operands[0] == x && scale == 1)
        *kind = HEDDLE_POST_MISH;
    else if (hd_is(curve, HEDDLE_NODE_ERF) && scale == 0.5 &&
             has_argument(curve, x, (polynomial){{0, M_SQRT1_2}}))
        *kind = HEDDLE_POST_GELU;
    else if (is_activation(curve, HEDDLE_POST_TANH) && scale == 0.5 &&
             has_argument(curve, x, (polynomial){{0, root, 0, root * 0.044715}}))
        *kind = HEDDLE_POST_GELU_TANH;
    else
        return false;
    return true;
}

/* ---- Products ---- */

void hd_recognize_activation(hd_value *value) {
    double scale = 1;
    const hd_value *scaled = hd_multiple_of(value, &scale), *product = scaled ? scaled : value;
    if (!hd_is(product, HEDDLE_NODE_MULTIPLY) || (scaled && scaled->readers != 1))
        return;
    hd_value *factors[] = {hd_unscaled(product->operands[0], &scale),
                           hd_unscaled(product->operands[1], &scale)};
    heddle_node node = HEDDLE_NODE_INIT;
    node.kind = HEDDLE_NODE_ACTIVATION;
    for (int i = 0; i < 2; i++)
        if (name_product(scale, factors[i], factors[!i], &node.activation.kind) &&
            hd_become(value, node, &factors[i], 1))
            return;
}
