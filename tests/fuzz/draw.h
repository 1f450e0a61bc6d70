/* Drawing numbers from a fuzzer's input, which is followed by zeros. */
#ifndef TESTS_FUZZ_DRAW_H
#define TESTS_FUZZ_DRAW_H

#include "heddle/plan.h"

void draw_from(const uint8_t *data, size_t size);

/* Below `count`, which is at most 256. */
int64_t draw(int64_t count);

unsigned draw_set(unsigned among);

/* Mostly below `usual`; else whole vectors, or near any power of two up to 2^bits. */
int64_t draw_size(int64_t usual, int bits);

/* They point to `cpu`, which is drawn too. */
heddle_plan_options draw_options(heddle_cpu *cpu);

#endif
