/* The programs of this folder need up to 10 GB and minutes, so `make test-huge` alone runs them.
 * Their tensors are a small one many times over, and have no copy on the host. */
#ifndef TESTS_HUGE_MEMORY_H
#define TESTS_HUGE_MEMORY_H

#include "base/memory.h"
#include "devices/device.h"

static inline char *huge_allocate(size_t bytes) {
    void *memory = NULL;
    assert_ok(device == DEVICE_CPU ? hd_allocate("a test", bytes, &memory)
                                   : heddle_cuda_allocate(device, bytes, &memory));
    return memory;
}

static inline void huge_free(void *memory) {
    if (device == DEVICE_CPU)
        free(memory);
    else
        assert_ok(heddle_cuda_free(device, memory));
}

static inline void huge_copy(void *to, const void *from, size_t bytes) {
    if (device == DEVICE_CPU)
        memcpy(to, from, bytes);
    else
        assert_ok(heddle_cuda_copy(device, to, from, bytes));
}

/* Writes the host's values of `piece` so many times, one after another. */
static inline char *huge_repeat(char *to, const tensor *piece, int64_t times) {
    const size_t bytes = tensor_bytes(piece);
    huge_copy(to, piece->host, bytes);
    for (int64_t done = 1; done < times; done *= 2)
        huge_copy(to + (size_t)done * bytes, to, (size_t)hd_min(done, times - done) * bytes);
    return to;
}

static inline char *huge_create(const tensor *piece, int64_t times) {
    return huge_repeat(huge_allocate((size_t)times * tensor_bytes(piece)), piece, times);
}

/* Reads one of the pieces into the host's values of `piece`. */
static inline void huge_fetch(const tensor *piece, const char *from, int64_t index) {
    huge_copy(piece->host, from + (size_t)index * tensor_bytes(piece), tensor_bytes(piece));
}

static inline heddle_plan_options options_with(const char *algorithm) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.gpu = device == DEVICE_CPU ? NULL : &gpu;
    options.algorithm = algorithm;
    return options;
}

#endif
