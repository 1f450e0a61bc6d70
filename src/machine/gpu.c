/* The members of a GPU description, and the values that they may take. */
#include "machine/gpu.h"

#include "base/arithmetic.h"
#include "base/status.h"
#include "heddle/occupancy.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name;
    size_t offset;
    int32_t least, most;
} limit;

#define MEMBER(name) #name, offsetof(heddle_gpu, name)

/* The upper bounds are far beyond any chip, and keep occupancy's arithmetic within 32 bits. */
static const limit limits[] = {
    {MEMBER(major), 0, 999},
    {MEMBER(minor), 0, 99},
    {MEMBER(sm_count), 0, 1 << 20},
    {MEMBER(warps_per_sm), 1, 4096},
    {MEMBER(blocks_per_sm), 1, 4096},
    {MEMBER(barriers_per_sm), 0, 65536},
    {MEMBER(threads_per_block), 1, HEDDLE_KERNEL_MAX_THREADS},
    {MEMBER(blocks_per_grid), 1, INT32_MAX},
    {MEMBER(registers_per_sm), 1, 1 << 24},
    {MEMBER(registers_per_block), 1, 1 << 24},
    {MEMBER(registers_per_thread), 1, HEDDLE_KERNEL_MAX_REGISTERS},
    {MEMBER(register_unit), 1, 65536},
    {MEMBER(partitions), 1, 64},
    {MEMBER(warp_unit), 1, 64},
    {MEMBER(shared_bytes_per_sm), 0, HEDDLE_KERNEL_MAX_SHARED_BYTES},
    {MEMBER(least_carveout_bytes), 0, HEDDLE_KERNEL_MAX_SHARED_BYTES},
    {MEMBER(shared_bytes_per_block), 0, HEDDLE_KERNEL_MAX_SHARED_BYTES},
    {MEMBER(default_shared_bytes_per_block), 0, HEDDLE_KERNEL_MAX_SHARED_BYTES},
    {MEMBER(static_shared_bytes_per_block), 0, HEDDLE_KERNEL_MAX_SHARED_BYTES},
    {MEMBER(reserved_shared_bytes), 0, 65536},
    {MEMBER(shared_unit_bytes), 1, 65536},
};

static int32_t *member(heddle_gpu *gpu, const limit *which) {
    return (int32_t *)((char *)gpu + which->offset);
}

static heddle_status copy_gpu(const heddle_gpu *gpu, heddle_gpu *copy) {
    HD_REQUIRE(gpu);
    if (gpu->struct_size == sizeof *gpu) { /* several times faster, and this runs at every launch */
        *copy = *gpu;
        return HEDDLE_OK;
    }
    *copy = (heddle_gpu)HEDDLE_GPU_INIT;
    return hd_import_struct("gpu", copy, gpu);
}

heddle_status hd_import_gpu(const heddle_gpu *theirs, heddle_gpu *gpu) {
    HD_TRY(copy_gpu(theirs, gpu));
    gpu->name[sizeof gpu->name - 1] = '\0';
#pragma GCC unroll 32
    for (size_t i = 0; i < HD_COUNT(limits); i++) {
        const int32_t value = *member(gpu, &limits[i]);
        if (value < limits[i].least || value > limits[i].most)
            return hd_check_range(limits[i].name, value, limits[i].least, limits[i].most);
    }
    return HEDDLE_OK;
}

void hd_list_names(const char *(*name)(size_t), char *text, size_t bytes) {
    size_t used = 0;
    for (size_t i = 0; name(i) && used < bytes; i++)
        used += (size_t)snprintf(text + used, bytes - used, "%s%s", i ? ", " : "", name(i));
}

const char *heddle_gpu_limit_name(size_t index) {
    return index < HD_COUNT(limits) ? limits[index].name : NULL;
}

static heddle_status find_limit(const char *name, const limit **found) {
    HD_REQUIRE(name);
    for (*found = limits; *found < limits + HD_COUNT(limits); ++*found)
        if (strcmp(name, (*found)->name) == 0)
            return HEDDLE_OK;
    char known[HD_MESSAGE_BYTES];
    hd_list_names(heddle_gpu_limit_name, known, sizeof known);
    return HD_FAIL(HEDDLE_INVALID, "a GPU has no limit \"%.64s\"; it has %s", name, known);
}

heddle_status heddle_gpu_get_limit(const heddle_gpu *gpu, const char *name, int64_t *value) {
    heddle_gpu copy;
    const limit *which = NULL;
    HD_REQUIRE(value);
    HD_TRY(copy_gpu(gpu, &copy));
    HD_TRY(find_limit(name, &which));
    *value = *member(&copy, which);
    return HEDDLE_OK;
}

heddle_status heddle_gpu_set_limit(heddle_gpu *gpu, const char *name, int64_t value) {
    heddle_gpu copy;
    const limit *which = NULL;
    HD_TRY(copy_gpu(gpu, &copy));
    HD_TRY(find_limit(name, &which));
    HD_TRY(hd_check_range(name, value, which->least, which->most));
    *member(&copy, which) = (int32_t)value;
    return hd_export_struct("gpu", gpu, &copy);
}
