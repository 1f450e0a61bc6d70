// Sixteen bytes at a time: loading and storing them at any address, and their values as floats.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

#define HD_DEVICE __device__ __forceinline__

// By the names of heddle_dtype_name(), from which the host makes up the names of kernels.
using float32 = float;
using float16 = __half;
using bfloat16 = __nv_bfloat16;

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xFFFFFFFF;

using Vector = uint4;
template <class T> constexpr int vector_length = sizeof(Vector) / sizeof(T);

template <int N> struct Floats { float at[N]; };

// ---- Memory ----

HD_DEVICE int misalignment(const void *address) {
    return reinterpret_cast<uintptr_t>(address) % sizeof(Vector);
}

// Both hide where a value came from. In a loop, the compiler would otherwise keep all that it can
// work out from it beforehand, in registers that the data needs.
HD_DEVICE int afresh(int value) {
    asm volatile("" : "+r"(value));
    return value;
}

template <class T> HD_DEVICE T *afresh(T *address) {
    asm volatile("" : "+l"(address));
    __builtin_assume(__isGlobal(address));
    return address;
}

// For data that is read once, and would only push other data out of L1.
HD_DEVICE Vector load_once(const void *from) {
    Vector v;
    asm volatile("ld.global.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(from));
    return v;
}

HD_DEVICE void prefetch_to_l2(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

HD_DEVICE unsigned shared_address(const void *address) {
    return static_cast<unsigned>(__cvta_generic_to_shared(address));
}

// For a whole warp. The assembler would work a place in shared memory out again at each use, in ten
// instructions or so, but it cannot see through a shuffle.
template <class T> HD_DEVICE T *pinned(T *shared) {
    return static_cast<T *>(
        __cvta_shared_to_generic(__shfl_sync(ALL_LANES, shared_address(shared), threadIdx.x)));
}

// Starts a copy that takes no registers. A thread sees its own copies after await_copies().
HD_DEVICE void copy_to_shared(Vector *to, const void *from) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(shared_address(to)),
                 "l"(from)
                 : "memory");
}

HD_DEVICE void await_copies() {
    asm volatile("cp.async.wait_all;" ::: "memory");
}

// For a launch that `starts_early`: waits until the one ahead has ended, and its stores are seen.
HD_DEVICE void await_launch_ahead() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Lets such a launch start once every block has called this or ended.
HD_DEVICE void admit_next_launch() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// The vector that begins `shift` bytes into two neighbours.
HD_DEVICE Vector cut_out(Vector low, Vector high, int shift) {
    uint32_t words[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int i = 0; i < 6; i++)
        words[i] = shift & 8 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < 5; i++)
        words[i] = shift & 4 ? words[i + 1] : words[i];
    const auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], shift * 8); };
    return {word(0), word(1), word(2), word(3)};
}

// ---- Values ----

// Good to one unit in the last place, for x from 2^-126 to 2^126.
HD_DEVICE float reciprocal(float x) {
    float y;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
}

// Makes a vector of element(0), element(1) and so on.
template <class T, class Function> HD_DEVICE Vector gather(Function element) {
    alignas(Vector) T values[vector_length<T>];
#pragma unroll
    for (int i = 0; i < vector_length<T>; i++)
        values[i] = element(i);
    return *reinterpret_cast<const Vector *>(values);
}

// From and to any element's address, without a call that would cost a kernel registers.
template <class T> HD_DEVICE Vector load_singly(const T *from) {
    return gather<T>([&](int i) { return from[i]; });
}

template <class T> HD_DEVICE void store_singly(T *to, Vector v) {
    T values[vector_length<T>];
    memcpy(values, &v, sizeof v);
#pragma unroll
    for (int i = 0; i < vector_length<T>; i++)
        to[i] = values[i];
}

HD_DEVICE float2 widen_pair(uint32_t bits, float16) {
    return __half22float2(reinterpret_cast<const __half2 &>(bits));
}

HD_DEVICE float2 widen_pair(uint32_t bits, bfloat16) {
    return {__uint_as_float(bits << 16), __uint_as_float(bits & 0xFFFF0000)};
}

HD_DEVICE uint32_t narrow_pair(float first, float second, float16) {
    const __half2 pair = __floats2half2_rn(first, second);
    return reinterpret_cast<const uint32_t &>(pair);
}

HD_DEVICE uint32_t narrow_pair(float first, float second, bfloat16) {
    const __nv_bfloat162 pair = __floats2bfloat162_rn(first, second);
    return reinterpret_cast<const uint32_t &>(pair);
}

// Each half is the larger one of the two pairs', and not NaN unless both are.
HD_DEVICE uint32_t larger_pair(uint32_t a, uint32_t b, float16) {
    asm("max.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

HD_DEVICE uint32_t larger_pair(uint32_t a, uint32_t b, bfloat16) {
    asm("max.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

template <class T> HD_DEVICE Floats<vector_length<T>> widen(Vector v) {
    if constexpr (sizeof(T) == 4) {
        return {__uint_as_float(v.x), __uint_as_float(v.y), __uint_as_float(v.z),
                __uint_as_float(v.w)};
    } else {
        const float2 a = widen_pair(v.x, T()), b = widen_pair(v.y, T());
        const float2 c = widen_pair(v.z, T()), d = widen_pair(v.w, T());
        return {a.x, a.y, b.x, b.y, c.x, c.y, d.x, d.y};
    }
}

template <class T> HD_DEVICE Vector narrow(const Floats<vector_length<T>> &values) {
    const float *at = values.at;
    if constexpr (sizeof(T) == 4)
        return {__float_as_uint(at[0]), __float_as_uint(at[1]), __float_as_uint(at[2]),
                __float_as_uint(at[3])};
    else
        return {narrow_pair(at[0], at[1], T()), narrow_pair(at[2], at[3], T()),
                narrow_pair(at[4], at[5], T()), narrow_pair(at[6], at[7], T())};
}

template <int N> HD_DEVICE float4 quad_of(const Floats<N> &values, int i) {
    return {values.at[4 * i], values.at[4 * i + 1], values.at[4 * i + 2], values.at[4 * i + 3]};
}

// Calls `function` on each value of one list, or on the matching values of several.
template <class Function, int N, class... Rest>
HD_DEVICE void for_values(Function function, const Floats<N> &first, const Rest &...rest) {
#pragma unroll
    for (int i = 0; i < N; i++)
        function(first.at[i], rest.at[i]...);
}

// The same, keeping the results.
template <class Function, int N, class... Rest>
HD_DEVICE Floats<N> map_values(Function function, const Floats<N> &first, const Rest &...rest) {
    Floats<N> results;
#pragma unroll
    for (int i = 0; i < N; i++)
        results.at[i] = function(first.at[i], rest.at[i]...);
    return results;
}
