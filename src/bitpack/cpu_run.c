/* Packing and unpacking on a CPU, where each task takes a stretch of the bits. */
#include "base/arithmetic.h"
#include "base/parallel.h"
#include "bitpack/pack.h"
#include "bitpack/plan.h"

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

void hd_bitpack_run_tasks(const heddle_bitpack_plan *plan, const hd_bitpack_task *task,
                          const heddle_context *context) {
    const hd_bitpack_candidate *c = &plan->chosen;
    cpu_job job = {task, NULL, c->tasks};
    switch ((hd_bitpack_algorithm)c->solver->variant) {
    case HD_PACK_VECTOR:
        job.kernel = HD_KERNELS_FOR(hd_bitpack, plan->request.device.target.cpu.isa)->pack;
        break;
    case HD_PACK_EXACT:
        job.kernel = pack_exactly;
        break;
    case HD_UNPACK:
        job.kernel = unpack;
        break;
    }
    hd_parallel_for(context, c->workers, c->tasks, run_stretch, &job);
}
