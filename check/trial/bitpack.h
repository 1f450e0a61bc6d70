/* Packing or unpacking random tensors, compared with the reference. */
#ifndef CHECK_TRIAL_BITPACK_H
#define CHECK_TRIAL_BITPACK_H

#include "check/trial/tensor.h"

enum {
    BITPACK_CHECK_BYTES_PER_ELEMENT = 10 /* at most */
};

typedef struct {
    heddle_bitpack_problem problem;
    int device;
    int values_offset, threshold_offset, bits_offset; /* in elements, past a cache line */
    uint64_t seed;
} bitpack_recipe;

typedef struct {
    heddle_bitpack_problem problem;
    const heddle_bitpack_plan *plan;
    tensor values; /* x, or the unpacked bits */
    tensor threshold, bits;
} bitpack_trial;

/* Makes the tensors, and fills the inputs' host copies, which the caller may then change. Elements
 * are small numbers, which often equal their threshold, or any bit pattern at all. */
bitpack_trial bitpack_trial_start(const bitpack_recipe *recipe, const heddle_bitpack_plan *plan);
void bitpack_trial_free(bitpack_trial *trial);

/* Only runs the plan of a trial. It is a heddle_cuda_work. */
heddle_status bitpack_trial_run(void *argument);

/* Uploads, runs, downloads, and returns the share of the result's bytes that are wrong: infinite if
 * a guard is broken. */
double bitpack_trial_check(bitpack_trial *trial);

#endif
