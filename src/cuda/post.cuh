// Handing a few floats to other blocks of a cooperative launch, through global memory.
//
// The host fills the places with bytes of 0xFF first, and each is written once. As every word tells
// by itself whether it has come, there is no flag, and no fence that would wait for the block's
// other stores.
#pragma once

#include "cuda/vectors.cuh"

constexpr uint32_t NOT_POSTED = 0xFFFFFFFF; // a NaN, for which another one is sent

template <class Value> HD_DEVICE void post(Value *place, const Value &value) {
    uint32_t words[sizeof value / 4];
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (int i = 0; i < sizeof value / 4; i++)
        asm volatile(
            "st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(reinterpret_cast<uint32_t *>(place) + i),
            "r"(min(words[i], NOT_POSTED - 1)));
}

template <class Value> HD_DEVICE Value await_post(const Value *place) {
    Value value;
    uint32_t words[sizeof value / 4], largest;
    do {
        largest = 0;
#pragma unroll
        for (int i = 0; i < sizeof value / 4; i++) {
            asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];"
                         : "=r"(words[i])
                         : "l"(reinterpret_cast<const uint32_t *>(place) + i));
            largest = max(largest, words[i]);
        }
    } while (largest == NOT_POSTED);
    memcpy(&value, words, sizeof value);
    return value;
}
