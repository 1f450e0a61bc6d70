/* The vocabulary of AMX. There are eight *tiles*, each of 16 rows of 64 bytes, which are named by
 * constants from 0 to 7.
 *
 *   tiles_begin(), tiles_end()    around all others; a thread keeps no tile from one use to the
 * next tile_zero(t) tile_load(t, p)               from 16 adjacent lines; tile_stream() if they are
 * not read again tile_store(t, p, stride) tile_multiply(sums, a, b)     adds to 16 x 16 floats the
 * product of 16 x 32 bfloat16 and of 32 x 16, whose rows are interleaved in pairs
 *
 * With HD_EMULATE_AMX they are those of a twin in plain C. */
#ifndef HD_SIMD_TILES_H
#define HD_SIMD_TILES_H

#ifdef HD_EMULATE_AMX
#include "simd/tiles_twin.h"
#else
#include "simd/simd.h"

HD_INLINE void tiles_begin(void) {
    static const _Alignas(64) struct {
        uint8_t palette, start_row, reserved[14];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } shapes = {.palette = 1,
                .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
                .rows = {16, 16, 16, 16, 16, 16, 16, 16}};
    __asm__ volatile("ldtilecfg %0" : : "m"(shapes));
}

/* Tiles that are in use make each switch of threads save 8 KiB. */
HD_INLINE void tiles_end(void) {
    __asm__ volatile("tilerelease");
}

/* GCC's own functions for these do not say that they read or write memory. */
#define TILE_TRANSFER(operands, tile, address, stride)                                             \
    __asm__ volatile(operands : : "i"(tile), "r"(address), "r"((int64_t)(stride)) : "memory")

#define tile_zero(tile) __asm__ volatile("tilezero %%tmm%c0" : : "i"(tile))
#define tile_load(tile, from) TILE_TRANSFER("tileloadd (%1,%2,1), %%tmm%c0", tile, from, 64)
#define tile_stream(tile, from) TILE_TRANSFER("tileloaddt1 (%1,%2,1), %%tmm%c0", tile, from, 64)
#define tile_store(tile, to, stride)                                                               \
    TILE_TRANSFER("tilestored %%tmm%c0, (%1,%2,1)", tile, to, stride)
#define tile_multiply(sums, a, b)                                                                  \
    __asm__ volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(sums), "i"(a), "i"(b))
#endif

#endif
