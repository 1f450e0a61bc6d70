/* GPU descriptions: the known ones, and checks on those that callers pass. */
#ifndef HD_MACHINE_GPU_H
#define HD_MACHINE_GPU_H

#include "heddle/gpu.h"

enum {
    HD_VECTOR_BYTES = 16 /* a thread's widest load */
};

/* Copies a caller's description, and checks that the planner's arithmetic is safe on it. */
heddle_status hd_import_gpu(const heddle_gpu *theirs, heddle_gpu *gpu);

/* The newest known capability that is not newer than major.minor, or else the oldest. */
heddle_gpu hd_nearest_capability(int major, int minor);

/* Lifts the limit that portable code has on static shared memory, where the chip allows that. */
void hd_allow_chip_specific_code(heddle_gpu *gpu);

/* Writes name(0), name(1) and so on up to the first NULL, with commas, for a message. */
void hd_list_names(const char *(*name)(size_t), char *text, size_t bytes);

#endif
