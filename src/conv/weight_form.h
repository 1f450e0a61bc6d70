/* Forms: the ways in which one layer's weights can be packed, numbered so that a set of them is a
 * word of bits. They differ in size, by eight times among those of a 3x3 layer. */
#ifndef HD_CONV_WEIGHT_FORM_H
#define HD_CONV_WEIGHT_FORM_H

#include "conv/reductions/cut.h"
#include "matmul/split.h"

/* For a whole kernel: each order of float32 weights; Winograd's transforms for the tiles 2, 4 and 6
 * and for cubes; weights in 1, 2 and 3 bfloat16 pieces; and the transforms for 4 and 6 in three.
 * The same follow for each cut of a kernel into pieces. */
typedef int hd_form;
typedef uint64_t hd_form_set;

enum {
    HD_LAST_PLAIN_FORM = HD_PACK_BY_OUTPUT,
    HD_LAST_FLOAT32_FORM = HD_LAST_PLAIN_FORM + 4,
    HD_LAST_SPLIT_FORM = HD_LAST_FLOAT32_FORM + HD_MOST_PIECES,
    HD_WHOLE_FORMS = HD_LAST_SPLIT_FORM + 3,
    HD_FORMS = HD_CUTS * HD_WHOLE_FORMS,
};

static inline hd_form hd_form_of(hd_packing packing) {
    const hd_form plain =
        packing.split ? HD_LAST_FLOAT32_FORM + packing.split : (hd_form)packing.order;
    const hd_form before_tiles = packing.split ? HD_LAST_SPLIT_FORM - 1 : HD_LAST_PLAIN_FORM;
    return packing.cut * HD_WHOLE_FORMS + (packing.tile ? before_tiles + packing.tile / 2 : plain);
}

static inline hd_packing hd_packing_of(hd_form form) {
    const int whole = form % HD_WHOLE_FORMS, cut = form / HD_WHOLE_FORMS;
    if (whole > HD_LAST_SPLIT_FORM)
        return (hd_packing){HD_PACK_BY_CHANNEL, 2 * (whole - HD_LAST_SPLIT_FORM + 1), cut,
                            HD_MOST_PIECES};
    if (whole > HD_LAST_FLOAT32_FORM)
        return (hd_packing){HD_PACK_SPLIT, 0, cut, whole - HD_LAST_FLOAT32_FORM};
    return whole > HD_LAST_PLAIN_FORM
               ? (hd_packing){HD_PACK_BY_CHANNEL, 2 * (whole - HD_LAST_PLAIN_FORM), .cut = cut}
               : (hd_packing){(hd_weight_order)whole, .cut = cut};
}

static inline hd_form_set hd_just(hd_form form) {
    return (hd_form_set)1 << form;
}

/* The forms that a packing holds: transformed weights begin with those that they were made from. */
static inline hd_form_set hd_forms_within(hd_form form) {
    hd_packing plain = hd_packing_of(form);
    if (plain.tile)
        plain.tile = plain.split = 0;
    return hd_just(form) | hd_just(hd_form_of(plain));
}

/* As those of cpu/pack.h, for any form. */
int64_t hd_form_bytes(const hd_conv *conv, hd_simd_shape simd, hd_form form);
double hd_form_cycles(const hd_conv *conv, const hd_target *target, hd_form form);
void hd_pack_form(const hd_conv *conv, const hd_target *target, hd_form form, const float *plain,
                  const float *scale, float *packed, const heddle_context *context);

#endif
