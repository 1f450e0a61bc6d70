/* Checking a problem of packing or unpacking bits. */
#ifndef HD_BITPACK_PROBLEM_H
#define HD_BITPACK_PROBLEM_H

#include "heddle/bitpack.h"

/* Problems that mean the same give equal bytes, so that one can be part of a cache key. */
heddle_status hd_bitpack_import_problem(const void *theirs, void *ours);

#endif
