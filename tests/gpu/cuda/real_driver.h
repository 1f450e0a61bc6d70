/* The tests' own calls to the CUDA driver. */
#ifndef TESTS_GPU_CUDA_REAL_DRIVER_H
#define TESTS_GPU_CUDA_REAL_DRIVER_H

#include "support/test.h"

#include <cuda.h>
#include <dlfcn.h>

/* Looks the function up when it is called, so that a program starts without a driver. */
#define DRIVER(function)                                                                           \
    ((__typeof__(function) *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), #function))
#define assert_driver(function, ...) assert_int_equal(DRIVER(function)(__VA_ARGS__), CUDA_SUCCESS)

#endif
