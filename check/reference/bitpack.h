/* Packing and unpacking, a bit at a time. */
#ifndef CHECK_REFERENCE_BITPACK_H
#define CHECK_REFERENCE_BITPACK_H

#include "heddle/bitpack.h"

/* As heddle_bitpack_run(), on the host's memory. */
void reference_bitpack(const heddle_bitpack_problem *problem, const heddle_bitpack_args *args);

#endif
