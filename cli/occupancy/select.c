#include "cli/occupancy/select.h"

#include "common/fail.h"

#include <string.h>

void change_limits(const gpu_choice *choice, heddle_gpu *gpu) {
    for (size_t i = 0; i < choice->change_count; i++)
        require(heddle_gpu_set_limit(gpu, choice->changes[i].name, choice->changes[i].value));
}

/* Machine code also runs on later chips of the same major version. */
static bool runs_on(const build *b, const heddle_gpu *gpu) {
    return b->target.major == gpu->major &&
           (b->target.specific ? b->target.minor == gpu->minor : b->target.minor <= gpu->minor);
}

static bool is_loaded_on(const catalog *found, const build *b, const heddle_gpu *gpu) {
    for (const build *other = catalog_find(found, b->symbol); other; other = other->earlier)
        if (runs_on(other, gpu) && other->target.minor > b->target.minor)
            return false;
    return runs_on(b, gpu);
}

static void add_build(report *r, const build *b, heddle_gpu gpu, heddle_kernel kernel) {
    kernel.registers = b->registers ? b->registers : 1; /* an empty kernel may report none */
    kernel.static_shared_bytes = b->static_shared_bytes;
    if (b->barriers != NOT_REPORTED)
        kernel.barriers = b->barriers;
    if (b->target.specific)
        gpu.static_shared_bytes_per_block = gpu.shared_bytes_per_block;
    report_add(r, &gpu, kernel, b);
}

static heddle_gpu gpu_of_target(const build *b, const gpu_choice *choice) {
    heddle_gpu gpu = HEDDLE_GPU_INIT;
    if (heddle_gpu_find(b->target.name, &gpu) != HEDDLE_OK)
        fail("the log has code for %s, which is none of the architectures that --list shows; "
             "choose others with --arch, or describe it with --arch and --limit",
             b->target.name);
    change_limits(choice, &gpu);
    return gpu;
}

void report_catalog(report *r, const catalog *found, const char *filter, const gpu_choice *choice,
                    heddle_kernel launch) {
    const build *example = NULL;
    bool any_kernel = false, served[MAX_GPUS] = {false};
    for (size_t i = 0; i < found->count; i++) {
        const build *b = found->builds[i];
        any_kernel |= b->is_kernel;
        if (!strstr(b->name, filter) && !strstr(b->symbol, filter))
            continue;
        if (!b->is_kernel) {
            report_add_spilling(r, b);
            continue;
        }
        example = b;
        if (!choice->count)
            add_build(r, b, gpu_of_target(b, choice), launch);
        for (size_t g = 0; g < choice->count; g++) {
            if (is_loaded_on(found, b, &choice->gpus[g])) {
                add_build(r, b, choice->gpus[g], launch);
                served[g] = true;
            }
        }
    }

    if (!any_kernel)
        fail(
            "the log has no kernel. Expected the lines \"Compiling entry function ...\" and \"Used "
            "N registers\", which nvcc --resource-usage or -Xptxas -v prints on stderr (so pipe "
            "with 2>&1), or the output of cuobjdump -res-usage. Without a log, give --registers");
    if (!example)
        fail("no kernel of the log has '%s' in its name", filter);
    for (size_t g = 0; g < choice->count; g++)
        if (!served[g])
            fail("the log has no code that runs on %s; it has code for %s, for example",
                 choice->gpus[g].name, example->target.name);
}
