/* Forms: the ways in which one layer's weights can be packed, numbered so that a set of them is a
 * word of bits. They differ in size, by eight times among those of a 3x3 layer. */
#ifndef HD_CONV_WEIGHT_FORM_H
#define HD_CONV_WEIGHT_FORM_H

#include "conv/reductions/cut.h"

/* For a whole kernel: each order of weights, then Winograd's transforms for the tiles 2, 4 and 6
 * and for cubes. The same follow for each cut of a kernel into pieces. */
typedef int hd_form;
typedef uint64_t hd_form_set;

enum {
    HD_LAST_PLAIN_FORM = HD_PACK_BY_OUTPUT,
    HD_WHOLE_FORMS = HD_LAST_PLAIN_FORM + 5,
    HD_FORMS = HD_CUTS * HD_WHOLE_FORMS,
};

static inline hd_form hd_form_of(hd_packing packing) {
    return packing.cut * HD_WHOLE_FORMS +
           (packing.tile ? HD_LAST_PLAIN_FORM + packing.tile / 2 : (hd_form)packing.order);
}

static inline hd_packing hd_packing_of(hd_form form) {
    const int whole = form % HD_WHOLE_FORMS, cut = form / HD_WHOLE_FORMS;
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
    plain.tile = 0;
    return hd_just(form) | hd_just(hd_form_of(plain));
}

/* As those of cpu/pack.h, for any form. */
int64_t hd_form_bytes(const hd_conv *conv, hd_simd_shape simd, hd_form form);
double hd_form_cycles(const hd_conv *conv, const hd_target *target, hd_form form);
void hd_pack_form(const hd_conv *conv, const hd_target *target, hd_form form, const float *plain,
                  const float *scale, float *packed, const heddle_context *context);

#endif
