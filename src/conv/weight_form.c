#include "conv/weight_form.h"

int64_t hd_form_bytes(const hd_conv *conv, hd_simd_shape simd, hd_form form) {
    const hd_packing packing = hd_packing_of(form);
    return (packing.cut ? hd_packed_pieces_bytes : hd_packed_bytes)(conv, simd, packing);
}

double hd_form_cycles(const hd_conv *conv, const hd_target *target, hd_form form) {
    const hd_packing packing = hd_packing_of(form);
    return (packing.cut ? hd_packing_pieces_cycles : hd_packing_cycles)(conv, target, packing);
}

void hd_pack_form(const hd_conv *conv, const hd_target *target, hd_form form, const float *plain,
                  const float *scale, float *packed, const heddle_context *context) {
    const hd_packing packing = hd_packing_of(form);
    (packing.cut ? hd_pack_pieces : hd_pack_weights)(conv, target, packing, plain, scale, packed,
                                                     context);
}
