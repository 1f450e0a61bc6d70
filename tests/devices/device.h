/* Drawing algorithms and machines for the device under test. */
#ifndef TESTS_DEVICES_DEVICE_H
#define TESTS_DEVICES_DEVICE_H

#include "base/arithmetic.h"
#include "check/reference/compare.h"
#include "devices/arguments.h"

static uint64_t random_state = 1;

/* Both end with NULL. */
static inline const char *const *batch_norm_algorithms(void) {
    static const char *const on_cpu[] = {"balanced-private", "balanced-shared", "unbalanced", NULL};
    static const char *const on_gpu[] = {"block", "grid", "auto", NULL};
    return device == DEVICE_CPU ? on_cpu : on_gpu;
}

static inline const char *const *rows_algorithms(void) {
    static const char *const on_cpu[] = {"auto", "whole", "split", NULL};
    static const char *const on_gpu[] = {"auto", "warp", "block", "cluster", "grid", "split", NULL};
    return device == DEVICE_CPU ? on_cpu : on_gpu;
}

static inline int64_t pick(int64_t count) {
    return reference_below(&random_state, count);
}

/* One of the machines that the device can stand in for: any instruction set that the CPU has, with
 * any thread count and with caches that may be tiny; or a GPU with few SMs, or without clusters.
 * Each lasts until the next call. */
static inline heddle_plan_options pick_options(void) {
    static heddle_cpu cpu = HEDDLE_CPU_INIT;
    static heddle_gpu lesser;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    if (device == DEVICE_CPU) {
        assert_ok(heddle_cpu_probe(&cpu));
        const heddle_isa widest = cpu.isa;
        do
            cpu.isa = (heddle_isa)pick(widest + 1);
        while (cpu.isa < first_isa() || !heddle_isa_available(cpu.isa));
        if (pick(2))
            cpu.l1.bytes = cpu.l2.bytes = cpu.l3.bytes = 1024;
        options.cpu = &cpu;
        options.threads = 1 + pick(4);
    } else {
        lesser = gpu;
        lesser.sm_count = pick(2) ? gpu.sm_count : 1;
        lesser.major = pick(4) ? gpu.major : 8;
        options.gpu = &lesser;
    }
    return options;
}

#endif
