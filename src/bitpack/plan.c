/* Planning and explaining the packing and unpacking of bits. */
#include "bitpack/plan.h"

#include "base/arithmetic.h"
#include "plan/choice.h"
#include "plan/cost.h"
#include "tune/solvers.h"

#include <stdio.h>

enum {
    TASK_BYTES = 256 << 10, /* of x */
    BYTES_PER_CYCLE = 14,   /* of a core or an SM */
    EXACT_SLOWDOWN = 20,
};

static hd_bitpack_task task_of(const hd_bitpack_request *request) {
    heddle_bitpack_problem p = request->problem;
    if (p.threshold_kind == HEDDLE_THRESHOLD_SCALAR && !request->device.on_gpu)
        p.threshold_kind = HEDDLE_THRESHOLD_HOST_SCALAR;
    if (p.width % 8 == 0 && p.threshold_kind != HEDDLE_THRESHOLD_PER_COLUMN) {
        p.width *= p.rows;
        p.rows = 1;
    }
    return (hd_bitpack_task){p, .row_bytes = hd_divide_up(p.width, 8)};
}

static int64_t traffic(const hd_bitpack_task *task) {
    const heddle_bitpack_problem *p = &task->problem;
    return p->rows * (p->width * hd_dtype_bytes(p->dtype) + task->row_bytes);
}

static heddle_status plan_launch(heddle_bitpack_plan *plan) {
    hd_bitpack_task *task = &plan->task;
    const heddle_bitpack_problem *p = &task->problem;
    const heddle_gpu *gpu = &plan->request.device.gpu;
    hd_launch *launch = &plan->launch;
    *launch = (hd_launch){"bitpack/cuda/bitpack.cu", .registers = HD_BITPACK_REGISTERS,
                          .threads = HD_BITPACK_THREADS};
    int64_t items = p->rows * task->row_bytes, items_per_block = HD_BITPACK_THREADS;
    if (plan->algorithm == HD_PACK_VECTOR) {
        const int block_bytes = HD_BITPACK_THREADS * HD_BITPACK_VECTORS * HD_VECTOR_BYTES;
        items_per_block = block_bytes / hd_dtype_bytes(p->dtype) / 8;
        const bool by_columns = p->threshold_kind == HEDDLE_THRESHOLD_PER_COLUMN;
        launch->static_shared_bytes = (int)items_per_block + (by_columns ? 6 : 2) * HD_VECTOR_BYTES;
        launch->registers = by_columns ? HD_BITPACK_COLUMN_REGISTERS : HD_BITPACK_REGISTERS;
        snprintf(launch->kernel, sizeof launch->kernel, "pack_%s%s", heddle_dtype_name(p->dtype),
                 by_columns ? "_by_columns" : "");
    } else if (plan->algorithm == HD_PACK_EXACT) {
        snprintf(launch->kernel, sizeof launch->kernel, "pack_exactly");
    } else {
        items = p->rows * p->width / HD_VECTOR_BYTES + 2; /* a misaligned tensor touches two more */
        items_per_block *= HD_UNPACK_VECTORS;
        snprintf(launch->kernel, sizeof launch->kernel, "unpack");
    }
    launch->blocks = hd_divide_up(items, items_per_block);
    if (!hd_resident_blocks(gpu, launch) || launch->blocks > gpu->blocks_per_grid)
        return HD_FAIL(HEDDLE_UNSUPPORTED, "%s cannot launch %" PRId64 " blocks of %s", gpu->name,
                       launch->blocks, launch->kernel);
    return HEDDLE_OK;
}

heddle_status hd_bitpack_make_plan(hd_plan *base) {
    heddle_bitpack_plan *plan = (heddle_bitpack_plan *)base;
    const hd_device *device = &plan->request.device;
    plan->task = task_of(&plan->request);
    const heddle_bitpack_problem *p = &plan->task.problem;
    const char *unpacks = p->pass == HEDDLE_BITPACK_UNPACK ? "it does not unpack" : NULL;
    const bool mixed =
        p->threshold_kind != HEDDLE_THRESHOLD_HOST_SCALAR && p->threshold_dtype != p->dtype;
    const double cycles = (double)traffic(&plan->task) /
                          (BYTES_PER_CYCLE * (device->on_gpu ? (double)device->gpu.sm_count : 1));
    plan->rivals[HD_PACK_VECTOR] = (heddle_rival){
        "vector", mixed ? "the threshold has another dtype than x" : unpacks, .cycles = cycles};
    plan->rivals[HD_PACK_EXACT] =
        (heddle_rival){"exact", unpacks, .cycles = EXACT_SLOWDOWN * cycles};
    plan->rivals[HD_UNPACK] =
        (heddle_rival){"unpack", unpacks ? NULL : "it does not pack", .cycles = cycles};
    size_t chosen = 0;
    HD_TRY(hd_choose(&device->target, plan->rivals, HD_BITPACK_ALGORITHMS, &chosen));
    plan->algorithm = (hd_bitpack_algorithm)chosen;
    if (device->on_gpu)
        return plan_launch(plan);
    plan->workers = hd_useful_threads(&device->target, plan->rivals[chosen].cycles);
    plan->tasks = hd_round_up(traffic(&plan->task) / TASK_BYTES + 1, plan->workers);
    return HEDDLE_OK;
}

heddle_status heddle_bitpack_plan_create(const heddle_bitpack_problem *problem,
                                         const heddle_plan_options *options,
                                         heddle_bitpack_plan **plan) {
    HD_REQUIRE(plan);
    heddle_status status = HEDDLE_OK;
    *plan = hd_plan_create(&hd_bitpack_operation, problem, options, &status);
    return status;
}

void heddle_bitpack_plan_free(heddle_bitpack_plan *plan) {
    hd_cache_release((hd_cached *)plan);
}

const char *heddle_bitpack_plan_algorithm(const heddle_bitpack_plan *plan) {
    return plan ? plan->rivals[plan->algorithm].algorithm : NULL;
}

size_t heddle_bitpack_plan_workspace_bytes(const heddle_bitpack_plan *plan) {
    (void)plan;
    return 0;
}

static void explain_blocking(const heddle_bitpack_plan *plan, heddle_explanation *explanation) {
    const heddle_bitpack_problem *p = &plan->request.problem;
    const hd_device *device = &plan->request.device;
    const int64_t vector =
        device->on_gpu ? HD_VECTOR_BYTES : device->target.simd.lanes * (int64_t)sizeof(float);
    hd_explain_section(explanation, "rows");
    hd_explain_value(explanation, "load_bytes",
                     plan->algorithm == HD_PACK_VECTOR ? vector : hd_dtype_bytes(p->dtype));
    hd_explain_value(explanation, "padding_bits", -p->width & 7);
    if (device->on_gpu) {
        hd_explain_noted(explanation, "rows_per_block",
                         hd_divide_up(p->rows, hd_max(plan->launch.blocks, 1)),
                         "blocks take equal stretches, across the ends of rows");
        hd_explain_launch(explanation, &device->gpu, &plan->launch);
    } else {
        hd_explain_section(explanation, "threads");
        hd_explain_value(explanation, "workers", plan->workers);
        hd_explain_value(explanation, "tasks", plan->tasks);
    }
}

heddle_status heddle_bitpack_plan_explain(const heddle_bitpack_plan *plan,
                                          heddle_explanation **explanation) {
    static const char *const kinds[] = {"on the host", "beside x", "for each column"};
    HD_REQUIRE(plan);
    HD_REQUIRE(explanation);
    const heddle_bitpack_problem *p = &plan->request.problem;
    const bool packs = p->pass == HEDDLE_BITPACK_PACK;
    HD_TRY(hd_explain_begin(&plan->request.device.target, explanation));
    hd_explain_headline(*explanation, "Problem:   %s %" PRId64 "x%" PRId64 " %s, bit order %s",
                        packs ? "pack" : "unpack", p->rows, p->width, heddle_dtype_name(p->dtype),
                        p->bit_order == HEDDLE_BIT_ORDER_BIG ? "big" : "little");
    if (packs)
        hd_explain_headline(*explanation, "           %s threshold %s",
                            heddle_dtype_name(p->threshold_dtype), kinds[p->threshold_kind]);
    hd_explain_choice(*explanation, &plan->base);
    explain_blocking(plan, *explanation);
    hd_explain_section(*explanation, "memory");
    hd_explain_value(*explanation, "least_traffic_bytes", traffic(&plan->task));
    hd_explain_rivals(*explanation, &plan->base);
    return HEDDLE_OK;
}
