/* Planning and explaining the packing and unpacking of bits. */
#include "bitpack/plan.h"

#include "base/arithmetic.h"
#include "plan/cost.h"

#include <stdio.h>

enum {
    TASK_BYTES = 256 << 10, /* of x */
    BYTES_PER_CYCLE = 14,   /* of a core or an SM */
    EXACT_SLOWDOWN = 20,
};

static const hd_solver solvers[] = {
    {"vector", .variant = HD_PACK_VECTOR, .exact = true},
    {"exact", .variant = HD_PACK_EXACT, .exact = true},
    {"unpack", .variant = HD_UNPACK, .exact = true},
};

hd_solvers hd_bitpack_solvers(const hd_plan *base) {
    (void)base;
    return HD_SOLVERS(solvers);
}

/* ---- Candidates ---- */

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

static const char *declines(hd_bitpack_algorithm algorithm, const heddle_bitpack_problem *p) {
    if (algorithm == HD_UNPACK)
        return p->pass == HEDDLE_BITPACK_UNPACK ? NULL : "it only unpacks";
    if (p->pass == HEDDLE_BITPACK_UNPACK)
        return "it only packs";
    const bool mixed =
        p->threshold_kind != HEDDLE_THRESHOLD_HOST_SCALAR && p->threshold_dtype != p->dtype;
    return mixed && algorithm == HD_PACK_VECTOR ? "the threshold has another dtype than x" : NULL;
}

/* A GPU's kernels are compiled for one launch shape. */
static const char *offer_launch(const hd_search *search, hd_bitpack_candidate *c) {
    const hd_bitpack_task *task = &c->task;
    const heddle_bitpack_problem *p = &task->problem;
    const heddle_gpu *gpu = &search->device->gpu;
    hd_launch *launch = &c->launch;
    *launch = (hd_launch){"bitpack/cuda/bitpack.cu", .registers = HD_BITPACK_REGISTERS,
                          .threads = HD_BITPACK_THREADS};
    int64_t items = p->rows * task->row_bytes, items_per_block = HD_BITPACK_THREADS;
    if (search->solver->variant == HD_PACK_VECTOR) {
        const int block_bytes = HD_BITPACK_THREADS * HD_BITPACK_VECTORS * HD_VECTOR_BYTES;
        items_per_block = block_bytes / hd_dtype_bytes(p->dtype) / 8;
        const bool by_columns = p->threshold_kind == HEDDLE_THRESHOLD_PER_COLUMN;
        launch->static_shared_bytes = (int)items_per_block + (by_columns ? 6 : 2) * HD_VECTOR_BYTES;
        launch->registers = by_columns ? HD_BITPACK_COLUMN_REGISTERS : HD_BITPACK_REGISTERS;
        snprintf(launch->kernel, sizeof launch->kernel, "pack_%s%s", heddle_dtype_name(p->dtype),
                 by_columns ? "_by_columns" : "");
    } else if (search->solver->variant == HD_PACK_EXACT) {
        snprintf(launch->kernel, sizeof launch->kernel, "pack_exactly");
    } else {
        items = p->rows * p->width / HD_VECTOR_BYTES + 2; /* a misaligned tensor touches two more */
        items_per_block *= HD_UNPACK_VECTORS;
        snprintf(launch->kernel, sizeof launch->kernel, "unpack");
    }
    launch->blocks = hd_divide_up(items, items_per_block);
    if (!hd_resident_blocks(gpu, launch))
        return "its block does not fit on an SM";
    if (launch->blocks > gpu->blocks_per_grid)
        return "it needs more blocks than a grid of this GPU can have";
    hd_offer(search, &c->base);
    return NULL;
}

/* On a CPU any number of tasks will do. */
static const char *offer_tasks(const hd_search *search, hd_bitpack_candidate *c) {
    c->workers = hd_useful_threads(hd_target_of(search->plan), c->cycles);
    c->tasks = hd_round_up(traffic(&c->task) / TASK_BYTES + 1, c->workers);
    hd_offer(search, &c->base);
    if (search->thorough) {
        c->workers = search->device->target.threads;
        c->tasks = hd_round_up(c->tasks, c->workers);
        hd_offer(search, &c->base);
        c->tasks = c->workers;
        hd_offer(search, &c->base);
    }
    return NULL;
}

const char *hd_bitpack_propose(hd_search *search) {
    const hd_device *device = search->device;
    const hd_bitpack_algorithm algorithm = (hd_bitpack_algorithm)search->solver->variant;
    hd_bitpack_candidate c = {.task = task_of(hd_problem_of(search->plan))};
    const char *declined = declines(algorithm, &c.task.problem);
    if (declined)
        return declined;
    c.cycles = (double)traffic(&c.task) * (algorithm == HD_PACK_EXACT ? EXACT_SLOWDOWN : 1) /
               (BYTES_PER_CYCLE * (device->on_gpu ? (double)device->gpu.sm_count : 1));
    return device->on_gpu ? offer_launch(search, &c) : offer_tasks(search, &c);
}

/* ---- Explanations ---- */

void hd_bitpack_explain_problem(const hd_plan *base, heddle_explanation *explanation) {
    static const char *const kinds[] = {"in the host's memory", "on x's device", "for each column"};
    const heddle_bitpack_problem *p = hd_problem_of(base);
    const bool packs = p->pass == HEDDLE_BITPACK_PACK;
    hd_explain_headline(explanation, "Problem:   %s %" PRId64 "x%" PRId64 " %s, bit order %s",
                        packs ? "pack" : "unpack", p->rows, p->width, heddle_dtype_name(p->dtype),
                        p->bit_order == HEDDLE_BIT_ORDER_BIG ? "big" : "little");
    if (packs)
        hd_explain_headline(explanation, "           %s threshold %s",
                            heddle_dtype_name(p->threshold_dtype), kinds[p->threshold_kind]);
}

void hd_bitpack_explain_choice(const hd_plan *base, heddle_explanation *explanation) {
    const hd_bitpack_candidate *c = &((const heddle_bitpack_plan *)base)->chosen;
    const heddle_bitpack_problem *p = hd_problem_of(base);
    const hd_device *device = hd_device_of(base);
    const int64_t vector =
        device->on_gpu ? HD_VECTOR_BYTES : device->target.simd.lanes * (int64_t)sizeof(float);
    hd_explain_section(explanation, "rows");
    hd_explain_value(explanation, "load_bytes",
                     c->solver->variant == HD_PACK_VECTOR ? vector : hd_dtype_bytes(p->dtype));
    hd_explain_value(explanation, "padding_bits", -p->width & 7);
    if (device->on_gpu) {
        hd_explain_noted(explanation, "rows_per_block",
                         hd_divide_up(p->rows, hd_max(c->launch.blocks, 1)),
                         "on average: a block may start and end within a row");
        hd_explain_launch(explanation, &device->gpu, &c->launch);
    } else {
        hd_explain_section(explanation, "threads");
        hd_explain_value(explanation, "workers", c->workers);
        hd_explain_value(explanation, "tasks", c->tasks);
    }
    hd_explain_section(explanation, "memory");
    hd_explain_value(explanation, "least_traffic_bytes", traffic(&c->task));
}

/* ---- The public calls ---- */

heddle_status heddle_bitpack_plan_create(const heddle_bitpack_problem *problem,
                                         const heddle_plan_options *options,
                                         heddle_bitpack_plan **plan) {
    return hd_plan_create(&hd_bitpack_operation, problem, options, plan);
}

void heddle_bitpack_plan_free(heddle_bitpack_plan *plan) {
    hd_plan_release((hd_plan *)plan);
}

const char *heddle_bitpack_plan_algorithm(const heddle_bitpack_plan *plan) {
    return hd_plan_algorithm((const hd_plan *)plan);
}

size_t heddle_bitpack_plan_workspace_bytes(const heddle_bitpack_plan *plan) {
    return hd_plan_workspace_bytes((const hd_plan *)plan);
}

heddle_status heddle_bitpack_plan_explain(const heddle_bitpack_plan *plan,
                                          heddle_explanation **explanation) {
    return hd_plan_explain((const hd_plan *)plan, explanation);
}
