#include "simd/peak.h"

#include "simd/simd.h"

/* More independent chains than any core has multiply-add units times their latency. */
enum {
    CHAINS = 12
};

static double spin(int64_t rounds) {
    volatile float opaque = 0.5F; /* hides the operands, and uses the result */
    const vec half = vec_splat(opaque);
    vec chains[CHAINS];
    HD_UNROLL
    for (int i = 0; i < CHAINS; i++)
        chains[i] = vec_splat(opaque);
    for (int64_t round = 0; round < rounds; round++) {
        HD_UNROLL
        for (int i = 0; i < CHAINS; i++)
            chains[i] = vec_fma(chains[i], half, half);
    }
    HD_UNROLL
    for (int i = 0; i < CHAINS; i++)
        opaque = opaque + chains[i][0];
    return 2.0 * LANES * CHAINS * (double)rounds;
}

const hd_peak_kernels HD_KERNEL(hd_peak) = {spin};
