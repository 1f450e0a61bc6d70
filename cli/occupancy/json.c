/* The report as JSON. Its fields have the names of the C and Python interfaces. */
#include "cli/occupancy/phrases.h"

#include "cli/support/fail.h"
#include "cli/support/json.h"

/* Both NOT_REPORTED and NO_ANSWER give null, as does HEDDLE_NO_CARVEOUT. */
static json_t *optional(int64_t value) {
    return value < 0 ? json_null() : json_integer(value);
}

json_t *gpu_as_json(const heddle_gpu *gpu) {
    json_t *object = json_pack("{s:o}", "name", text_as_json(gpu->name));
    for (size_t i = 0; heddle_gpu_limit_name(i); i++) {
        int64_t value = 0;
        require(heddle_gpu_get_limit(gpu, heddle_gpu_limit_name(i), &value));
        json_object_set_new(object, heddle_gpu_limit_name(i), json_integer(value));
    }
    return object;
}

static json_t *kernel_as_json(const heddle_kernel *k) {
    return json_pack("{s:i, s:o, s:i, s:i, s:i, s:i, s:i, s:o, s:b}", "threads", (int)k->threads,
                     "max_threads", k->max_threads ? json_integer(k->max_threads) : json_null(),
                     "registers", (int)k->registers, "shared_bytes", (int)k->shared_bytes,
                     "shared_bytes_per_thread", (int)k->shared_bytes_per_thread,
                     "static_shared_bytes", (int)k->static_shared_bytes, "barriers",
                     (int)k->barriers, "carveout", optional(k->carveout), "opt_in", k->opt_in);
}

static json_t *occupancy_as_json(const heddle_occupancy *o) {
    json_t *limits = json_object(), *limited_by = json_array();
    for (heddle_resource each = 0; heddle_resource_name(each); each++) {
        json_object_set_new(limits, heddle_resource_name(each),
                            optional(o->limits[each] == HEDDLE_UNLIMITED ? -1 : o->limits[each]));
        if (binds(o, each))
            json_array_append_new(limited_by, json_string(heddle_resource_name(each)));
    }
    return json_pack("{s:i, s:i, s:f, s:o, s:o, s:i, s:i, s:i, s:b, s:o}", "blocks_per_sm",
                     o->blocks_per_sm, "warps_per_sm", o->warps_per_sm, "fraction", o->fraction,
                     "limits", limits, "limited_by", limited_by, "allocated_registers",
                     o->allocated_registers, "allocated_shared_bytes", o->allocated_shared_bytes,
                     "carveout_bytes", o->carveout_bytes, "needs_opt_in", o->needs_opt_in, "reason",
                     o->reason ? json_string(limit_words(o).text) : json_null());
}

static json_t *build_as_json(const build *b) {
    if (!b)
        return json_null();
    return json_pack("{s:o, s:o, s:s?, s:o, s:o, s:o}", "name", text_as_json(b->name), "symbol",
                     text_as_json(b->symbol), "arch", b->is_kernel ? b->target.name : NULL,
                     "stack_bytes", json_integer(b->stack_bytes), "spill_store_bytes",
                     optional(b->spill_store_bytes), "spill_load_bytes",
                     optional(b->spill_load_bytes));
}

static json_t *best_as_json(const heddle_block_size *best) {
    if (!best->threads)
        return json_null();
    return json_pack("{s:i, s:i, s:i, s:f, s:b}", "threads", best->threads, "blocks_per_sm",
                     best->blocks_per_sm, "warps_per_sm", best->warps_per_sm, "fraction",
                     best->fraction, "better", best->better);
}

static json_t *gain_as_json(const row *w) {
    if (!w->gained.blocks_per_sm)
        return json_null();
    return json_pack("{s:o, s:i, s:f}", "kernel", kernel_as_json(&w->changed), "blocks_per_sm",
                     w->gained.blocks_per_sm, "fraction", w->gained.fraction);
}

static json_t *waves_as_json(const heddle_waves *waves) {
    if (!waves->waves)
        return json_null();
    return json_pack("{s:o, s:o, s:o, s:f, s:f, s:b}", "waves", json_integer(waves->waves),
                     "blocks_per_wave", json_integer(waves->blocks_per_wave), "last_wave_blocks",
                     json_integer(waves->last_wave_blocks), "last_wave_idle", waves->last_wave_idle,
                     "fraction", waves->fraction, "too_few_blocks", waves->too_few_blocks);
}

static json_t *row_as_json(const row *w) {
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:{s:f, s:o, s:o}, s:o}", "gpu",
                     text_as_json(w->gpu.name), "function", build_as_json(w->source), "kernel",
                     kernel_as_json(&w->kernel), "occupancy", occupancy_as_json(&w->occupancy),
                     "best_block_size", best_as_json(&w->best), "gain_block", gain_as_json(w),
                     "target", "fraction", w->target, "max_registers", optional(w->max_registers),
                     "max_shared_bytes", optional(w->max_shared_bytes), "grid",
                     waves_as_json(&w->waves));
}

json_t *report_as_json(const report *r) {
    json_t *results = json_array(), *spilling = json_array();
    for (const row *w = r->rows; w < r->rows + r->count; w++)
        json_array_append_new(results, allocated(row_as_json(w)));
    for (size_t i = 0; i < r->spilling_count; i++)
        json_array_append_new(spilling, allocated(build_as_json(r->spilling[i])));
    return json_pack("{s:o, s:o, s:o}", "results", results, "spilling_functions", spilling,
                     "failures", gate_failures(r));
}
