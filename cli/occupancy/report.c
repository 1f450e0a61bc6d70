#include "cli/occupancy/report.h"

#include "common/fail.h"

/* Whether a question had an answer. A bad one ends the command. */
static bool answered(const row *w, heddle_status status) {
    if (status != HEDDLE_OK && status != HEDDLE_UNSUPPORTED && w->source)
        fail("%.200s: %s", w->source->name, heddle_error_message());
    if (status != HEDDLE_UNSUPPORTED)
        require(status);
    return status == HEDDLE_OK;
}

static void answer(const questions *asked, row *w) {
    const heddle_gpu *gpu = &w->gpu;
    heddle_kernel *kernel = &w->kernel;
    const bool launches = answered(w, heddle_best_block_size(gpu, kernel, NULL, NULL, &w->best));
    if (!kernel->threads) {
        kernel->threads = launches ? w->best.threads : HEDDLE_WARP_THREADS;
        w->best.better = false;
    }
    require(heddle_kernel_occupancy(gpu, kernel, &w->occupancy));
    if (answered(w, heddle_gain_block(gpu, kernel, &w->changed)))
        require(heddle_kernel_occupancy(gpu, &w->changed, &w->gained));

    w->target = asked->target > 0 ? asked->target : w->occupancy.fraction;
    if (w->target > 0) {
        answered(w, heddle_max_registers(gpu, kernel, w->target, &w->max_registers));
        answered(w, heddle_max_shared_bytes(gpu, kernel, w->target, &w->max_shared_bytes));
    }
    if (asked->grid_blocks && !gpu->sm_count)
        fail("--grid needs the SM count, and GPUs of %s differ in it: give --sms, or a product "
             "such as "
             "--arch H100",
             gpu->name);
    if (asked->grid_blocks)
        answered(w, heddle_grid_waves(gpu, kernel, asked->grid_blocks, &w->waves));
}

void report_add(report *r, const heddle_gpu *gpu, heddle_kernel kernel, const build *source) {
    if (r->count == r->capacity) {
        r->capacity = 2 * r->capacity + 16;
        r->rows = allocated(reallocarray(r->rows, r->capacity, sizeof *r->rows));
    }
    row *w = &r->rows[r->count++];
    *w = (row){.source = source,
               .gpu = *gpu,
               .kernel = kernel,
               .occupancy = HEDDLE_OCCUPANCY_INIT,
               .best = HEDDLE_BLOCK_SIZE_INIT,
               .changed = HEDDLE_KERNEL_INIT,
               .gained = HEDDLE_OCCUPANCY_INIT,
               .max_registers = NO_ANSWER,
               .max_shared_bytes = NO_ANSWER,
               .waves = HEDDLE_WAVES_INIT};
    answer(&r->asked, w);
}

void report_add_spilling(report *r, const build *function) {
    r->spilling = allocated(reallocarray(r->spilling, r->spilling_count + 1, sizeof(build *)));
    r->spilling[r->spilling_count++] = function;
}

void report_free(report *r) {
    free(r->rows);
    free(r->spilling);
}

bool binds(const heddle_occupancy *occupancy, heddle_resource resource) {
    return occupancy->limits[resource] == occupancy->blocks_per_sm;
}
