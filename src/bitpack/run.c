/* Running a plan for packing or unpacking bits. */
#include "base/parallel.h"
#include "bitpack/bound.h"
#include "bitpack/pack.h"
#include "bitpack/plan.h"
#include "tune/site.h"

static void pack_exactly(const hd_bitpack_task *task, hd_bit_patch patch) {
    for (int64_t row = patch.row; row < patch.row + patch.rows; row++)
        for (int64_t byte = patch.first; byte < patch.end; byte++)
            task->bits[row * task->row_bytes + byte] = hd_pack_exactly(task, row, byte);
}

static void unpack(const hd_bitpack_task *task, hd_bit_patch patch) {
    const int64_t width = task->problem.width, whole = hd_min(patch.end, width / 8);
    const heddle_bit_order order = task->problem.bit_order;
    for (int64_t row = patch.row; row < patch.row + patch.rows; row++) {
        const uint8_t *bits = task->bits + row * task->row_bytes;
        uint8_t *unpacked = task->unpacked + row * width;
        for (int64_t byte = patch.first; byte < whole; byte++)
            memcpy(unpacked + 8 * byte, &(uint64_t){hd_spread_bits(bits[byte], order)}, 8);
        if (whole < patch.end)
            memcpy(unpacked + 8 * whole, &(uint64_t){hd_spread_bits(bits[whole], order)},
                   (size_t)width % 8);
    }
}

typedef struct {
    const hd_bitpack_task *task;
    void (*kernel)(const hd_bitpack_task *task, hd_bit_patch patch);
    int64_t parts;
} cpu_job;

/* A stretch of the bits is the end of a row, whole rows, and the beginning of one. */
static void run_stretch(const void *argument, int64_t index, int worker) {
    (void)worker;
    const cpu_job *job = argument;
    const int64_t row_bytes = job->task->row_bytes;
    heddle_range left = heddle_split_evenly(job->task->problem.rows * row_bytes, job->parts, index);
    while (left.count) {
        const int64_t first = left.first % row_bytes, end = hd_min(first + left.count, row_bytes);
        const int64_t rows = end - first == row_bytes ? left.count / row_bytes : 1;
        job->kernel(job->task, (hd_bit_patch){left.first / row_bytes, rows, first, end});
        left.first += rows * (end - first);
        left.count -= rows * (end - first);
    }
}

static void run_on_cpu(const heddle_bitpack_plan *plan, const hd_bitpack_task *task,
                       const heddle_context *context) {
    const cpu_job job = {
        task,
        plan->algorithm == HD_UNPACK ? unpack
        : plan->algorithm == HD_PACK_EXACT
            ? pack_exactly
            : HD_KERNELS_FOR(hd_bitpack, plan->request.device.target.cpu.isa)->pack,
        plan->tasks};
    hd_parallel_for(context, plan->workers, plan->tasks, run_stretch, &job);
}

static heddle_status run(const heddle_bitpack_plan *plan, const heddle_bitpack_args *args,
                         const heddle_context *context) {
    const hd_device *device = &plan->request.device;
    heddle_bitpack_args given = HEDDLE_BITPACK_ARGS_INIT;
    heddle_context resources;
    HD_TRY(hd_context_for_device(device, context, &resources));
    HD_TRY(hd_import_struct("args", &given, args));

    hd_bitpack_task task = plan->task;
    const heddle_bitpack_problem *p = &task.problem;
    const bool packs = p->pass == HEDDLE_BITPACK_PACK;
    const bool on_host = p->threshold_kind == HEDDLE_THRESHOLD_HOST_SCALAR;
    const size_t element = heddle_dtype_bytes(p->dtype),
                 threshold = heddle_dtype_bytes(p->threshold_dtype);
    const size_t thresholds =
        p->threshold_kind == HEDDLE_THRESHOLD_PER_COLUMN ? (size_t)p->width : packs;
    const hd_buffer buffers[] = {
        {packs ? "x" : "unpacked", packs ? given.x : given.unpacked,
         (size_t)(p->rows * p->width) * element, element, false, !packs},
        {"bits", given.bits, (size_t)(p->rows * task.row_bytes), 1, false, packs},
        {"threshold", given.threshold, thresholds * threshold, threshold, false, false}};
    HD_TRY(hd_check_buffers(buffers, HD_COUNT(buffers)));
    if (!buffers[0].bytes)
        return HEDDLE_OK;

    task.x = given.x;
    task.threshold = given.threshold;
    task.bits = given.bits;
    task.unpacked = given.unpacked;
    if (packs && on_host)
        hd_set_bound(&task, given.threshold);
    hd_site site;
    heddle_status status =
        hd_enter_site(device, &resources, buffers, HD_COUNT(buffers) - on_host, 0, &site);
    if (!site.session)
        run_on_cpu(plan, &task, &resources);
    else if (status == HEDDLE_OK)
        status = hd_cuda_launch(site.session, &plan->launch, &task);
    return hd_leave_site(&site, status);
}

heddle_status heddle_bitpack_run(const heddle_bitpack_plan *plan, const heddle_bitpack_args *args,
                                 const heddle_context *context) {
    HD_REQUIRE(plan);
    HD_REQUIRE(args);
    const int64_t start = hd_log_start();
    return hd_log_run(&plan->base, start, "", run(plan, args, context));
}
