#include "tune/testbed.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "cuda/driver.h"
#include "heddle/cuda.h"
#include "saved/entry.h"
#include "saved/log.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BALLAST_TASK_BYTES = 1 << 20
};

static heddle_status refuse_stranger(const hd_words *machine) {
    return HD_FAIL(HEDDLE_UNSUPPORTED,
                   "cannot tune for %s: tuning runs the plans, and this machine is another",
                   machine->text);
}

/* The search starts at the thread's current device, where a context exists already. */
static heddle_status find_gpu(const hd_words *machine, int *device) {
    const hd_cuda_driver *driver = NULL;
    HD_TRY(hd_cuda_load(&driver));
    HD_TRY(hd_cuda_check_runnable(driver));
    int count = 0, current = 0;
    HD_CUDA_TRY(driver, cuDeviceGetCount, &count);
    void *context = NULL;
    HD_CUDA_TRY(driver, cuCtxGetCurrent, &context);
    if (context)
        HD_CUDA_TRY(driver, cuCtxGetDevice, &current);
    for (int i = 0; i < count; i++) {
        heddle_gpu gpu = HEDDLE_GPU_INIT;
        *device = (current + i) % count;
        HD_TRY(heddle_gpu_probe(*device, &gpu));
        if (strcmp(hd_gpu_words(&gpu).text, machine->text) == 0)
            return HEDDLE_OK;
    }
    return refuse_stranger(machine);
}

heddle_status hd_find_device(const hd_plan *plan, int *device) {
    const hd_words machine = hd_key_of(plan, false).machine;
    if (hd_gpu_of(plan))
        return find_gpu(&machine, device);
    *device = HD_CPU;
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    HD_TRY(heddle_cpu_probe(&cpu));
    if (heddle_isa_available(hd_target_of(plan)->cpu.isa))
        cpu.isa = hd_target_of(plan)->cpu.isa;
    return strcmp(hd_cpu_words(&cpu).text, machine.text) == 0 ? HEDDLE_OK
                                                              : refuse_stranger(&machine);
}

/* ---- Memory ---- */

static heddle_status allocate(int device, int64_t bytes, void **memory) {
    if (!bytes)
        return HEDDLE_OK;
    return device == HD_CPU ? hd_allocate("a tensor to tune on", (size_t)bytes, memory)
                            : heddle_cuda_allocate(device, (size_t)bytes, memory);
}

static void release(int device, void *memory) {
    if (device == HD_CPU)
        free(memory);
    else if (memory)
        heddle_cuda_free(device, memory);
}

static heddle_status copy(int device, void *to, const void *from, int64_t bytes) {
    if (device != HD_CPU)
        return heddle_cuda_copy(device, to, from, (size_t)bytes);
    memcpy(to, from, (size_t)bytes);
    return HEDDLE_OK;
}

/* Every floating-point type reads 0x3C in each second byte as an ordinary positive number. */
static heddle_status fill(int device, char *tensor, int64_t bytes) {
    uint16_t pattern[2044];
    for (uint32_t i = 0; i < HD_COUNT(pattern); i++)
        pattern[i] = (uint16_t)(0x3C00 | (i * i * UINT32_C(0x9E3779B9)) >> 24);
    HD_TRY(copy(device, tensor, pattern, hd_min(bytes, sizeof pattern)));
    for (int64_t done = sizeof pattern; done < bytes; done *= 2)
        HD_TRY(copy(device, tensor + done, tensor, hd_min(done, bytes - done)));
    return HEDDLE_OK;
}

/* An allocation past the machine's memory might succeed, and the process be killed in fill(). */
static heddle_status check_memory(const int64_t *bytes, int64_t total) {
    for (int i = 0; i < HD_MAX_TENSORS; i++)
        total = hd_plus(total, bytes[i]);
    const int64_t present = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    if (total > present)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY,
                       "tuning needs %" PRId64 " bytes, but the machine has %" PRId64, total,
                       present);
    return HEDDLE_OK;
}

heddle_status hd_testbed_open(const hd_plan *plan, int device, size_t workspace_bytes,
                              hd_testbed *testbed) {
    *testbed = (hd_testbed){device, .trial = {.context = HEDDLE_CONTEXT_INIT}};
    hd_trial *trial = &testbed->trial;
    int64_t bytes[HD_MAX_TENSORS] = {0};
    plan->operation->size_tensors(plan, bytes);
    if (device == HD_CPU)
        HD_TRY(check_memory(bytes, (int64_t)workspace_bytes));
    for (int i = 0; i < HD_MAX_TENSORS; i++) {
        HD_TRY(allocate(device, bytes[i], &trial->tensors[i]));
        if (bytes[i])
            HD_TRY(fill(device, trial->tensors[i], bytes[i]));
    }
    const hd_target *target = hd_target_of(plan);
    if (target->cold_weights) {
        testbed->ballast_bytes = 2 * (target->l2 + target->l3) * target->threads;
        HD_TRY(allocate(HD_CPU, testbed->ballast_bytes, &testbed->ballast));
        HD_TRY(fill(HD_CPU, testbed->ballast, testbed->ballast_bytes));
    }
    trial->context.workspace_bytes = workspace_bytes;
    return allocate(device, (int64_t)workspace_bytes, &trial->context.workspace);
}

void hd_testbed_close(hd_testbed *testbed) {
    for (int i = 0; i < HD_MAX_TENSORS; i++)
        release(testbed->device, testbed->trial.tensors[i]);
    release(testbed->device, testbed->trial.context.workspace);
    free(testbed->ballast);
}

/* ---- Timing ---- */

typedef struct {
    const hd_plan *plan;
    hd_trial trial;
} lap;

static heddle_status run_lap(void *argument) {
    const lap *l = argument;
    hd_log_mute(true);
    const heddle_status status = l->plan->operation->run(l->plan, &l->trial);
    hd_log_mute(false);
    return status;
}

static void read_ballast(const void *argument, int64_t index, int worker) {
    (void)worker;
    const hd_testbed *testbed = argument;
    const int64_t end = hd_min((index + 1) * BALLAST_TASK_BYTES, testbed->ballast_bytes);
    for (int64_t at = index * BALLAST_TASK_BYTES; at < end; at += HD_LINE_BYTES)
        (void)((const volatile char *)testbed->ballast)[at];
}

heddle_status hd_testbed_time(const hd_testbed *testbed, const hd_plan *plan, void *prepared,
                              double *seconds) {
    lap l = {plan, testbed->trial};
    l.trial.prepared = prepared;
    if (testbed->device != HD_CPU)
        return heddle_cuda_time(testbed->device, run_lap, &l, seconds);
    hd_default_pool(&l.trial.context, &hd_target_of(plan)->threads);
    hd_parallel_for(&l.trial.context, hd_target_of(plan)->threads,
                    hd_divide_up(testbed->ballast_bytes, BALLAST_TASK_BYTES), read_ballast,
                    testbed);
    const int64_t start = hd_nanoseconds();
    HD_TRY(run_lap(&l));
    *seconds = 1e-9 * (double)(hd_nanoseconds() - start);
    return HEDDLE_OK;
}
