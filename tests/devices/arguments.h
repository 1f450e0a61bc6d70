/* The programs of this folder put one set of cases to either device:
 *
 *   test_devices_rows [cuda [brief]]
 *
 * `brief` thins the cases out, for compute-sanitizer. */
#ifndef TESTS_DEVICES_ARGUMENTS_H
#define TESTS_DEVICES_ARGUMENTS_H

#include "check/trial/tensor.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int device = DEVICE_CPU;
static bool brief;
static heddle_gpu gpu = HEDDLE_GPU_INIT;

/* Ends the program if it was asked for a GPU that is not there. */
static inline void choose_device(int argc, char **argv) {
    brief = is_emulated() || (argc > 2 && strcmp(argv[2], "brief") == 0);
    if (argc < 2 || strcmp(argv[1], "cuda") != 0)
        return;
    device = 0;
    if (heddle_cuda_check_device(device) || heddle_gpu_probe(device, &gpu)) {
        printf("skipped: %s\n", heddle_error_message());
        exit(EXIT_SUCCESS);
    }
}

#endif
