/* A whole chain of post-ops on values in memory. */
#ifndef HD_EPILOGUE_ACTIVATE_ALL_H
#define HD_EPILOGUE_ACTIVATE_ALL_H

#include "epilogue/activate.h"

/* None of the post-ops reads an addend or slopes. Without any, nothing is written. */
static inline void hd_activate_all(heddle_isa isa, const heddle_post_op *ops, int64_t op_count,
                                   const float *from, float *to, int64_t count) {
    for (int64_t i = 0; i < op_count; i++)
        HD_KERNELS_FOR(hd_activation, isa)->activate(&ops[i], i ? to : from, to, count);
}

#endif
