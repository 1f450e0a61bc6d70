/* The report as JSON. Its fields have the names of the C and Python interfaces. */
#include "cli/occupancy/phrases.h"

#include "cli/support/json.h"
#include "common/fail.h"

typedef struct {
    const char *name;
    json_t *value;
} field;

/* The list ends with a field that has no name. */
static json_t *object_of(const field *fields) {
    json_t *object = json_object();
    for (; fields->name; fields++)
        json_object_set_new(object, fields->name, allocated(fields->value));
    return object;
}

/* NOT_REPORTED, NO_ANSWER and HEDDLE_NO_CARVEOUT give null. */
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
    return object_of((field[]){
        {"threads", json_integer(k->threads)},
        {"max_threads", k->max_threads ? json_integer(k->max_threads) : json_null()},
        {"registers", json_integer(k->registers)},
        {"shared_bytes", json_integer(k->shared_bytes)},
        {"shared_bytes_per_thread", json_integer(k->shared_bytes_per_thread)},
        {"static_shared_bytes", json_integer(k->static_shared_bytes)},
        {"barriers", json_integer(k->barriers)},
        {"carveout", optional(k->carveout)},
        {"opt_in", json_boolean(k->opt_in)},
        {0},
    });
}

static json_t *occupancy_as_json(const heddle_occupancy *o) {
    json_t *limits = json_object(), *limited_by = json_array();
    for (heddle_resource each = 0; heddle_resource_name(each); each++) {
        const int32_t blocks = o->limits[each];
        json_object_set_new(limits, heddle_resource_name(each),
                            blocks == HEDDLE_UNLIMITED ? json_null() : json_integer(blocks));
        if (binds(o, each))
            json_array_append_new(limited_by, json_string(heddle_resource_name(each)));
    }
    return object_of((field[]){
        {"blocks_per_sm", json_integer(o->blocks_per_sm)},
        {"warps_per_sm", json_integer(o->warps_per_sm)},
        {"fraction", json_real(o->fraction)},
        {"limits", limits},
        {"limited_by", limited_by},
        {"allocated_registers", json_integer(o->allocated_registers)},
        {"allocated_shared_bytes", json_integer(o->allocated_shared_bytes)},
        {"carveout_bytes", json_integer(o->carveout_bytes)},
        {"needs_opt_in", json_boolean(o->needs_opt_in)},
        {"reason", o->reason ? json_string(limit_words(o).text) : json_null()},
        {0},
    });
}

static json_t *build_as_json(const build *b) {
    return object_of((field[]){
        {"name", text_as_json(b->name)},
        {"symbol", text_as_json(b->symbol)},
        {"arch", b->is_kernel ? json_string(b->target.name) : json_null()},
        {"stack_bytes", json_integer(b->stack_bytes)},
        {"spill_store_bytes", optional(b->spill_store_bytes)},
        {"spill_load_bytes", optional(b->spill_load_bytes)},
        {0},
    });
}

static json_t *best_as_json(const heddle_block_size *best) {
    return object_of((field[]){
        {"threads", json_integer(best->threads)},
        {"blocks_per_sm", json_integer(best->blocks_per_sm)},
        {"warps_per_sm", json_integer(best->warps_per_sm)},
        {"fraction", json_real(best->fraction)},
        {"better", json_boolean(best->better)},
        {0},
    });
}

static json_t *gain_as_json(const row *w) {
    return object_of((field[]){
        {"kernel", kernel_as_json(&w->changed)},
        {"blocks_per_sm", json_integer(w->gained.blocks_per_sm)},
        {"fraction", json_real(w->gained.fraction)},
        {0},
    });
}

static json_t *target_as_json(const row *w) {
    return object_of((field[]){
        {"fraction", json_real(w->target)},
        {"max_registers", optional(w->max_registers)},
        {"max_shared_bytes", optional(w->max_shared_bytes)},
        {0},
    });
}

static json_t *waves_as_json(const heddle_waves *waves) {
    return object_of((field[]){
        {"waves", json_integer(waves->waves)},
        {"blocks_per_wave", json_integer(waves->blocks_per_wave)},
        {"last_wave_blocks", json_integer(waves->last_wave_blocks)},
        {"last_wave_idle", json_real(waves->last_wave_idle)},
        {"fraction", json_real(waves->fraction)},
        {"too_few_blocks", json_boolean(waves->too_few_blocks)},
        {0},
    });
}

static json_t *row_as_json(const row *w) {
    return object_of((field[]){
        {"gpu", text_as_json(w->gpu.name)},
        {"function", w->source ? build_as_json(w->source) : json_null()},
        {"kernel", kernel_as_json(&w->kernel)},
        {"occupancy", occupancy_as_json(&w->occupancy)},
        {"best_block_size", w->best.threads ? best_as_json(&w->best) : json_null()},
        {"gain_block", w->gained.blocks_per_sm ? gain_as_json(w) : json_null()},
        {"target", target_as_json(w)},
        {"grid", w->waves.waves ? waves_as_json(&w->waves) : json_null()},
        {0},
    });
}

json_t *report_as_json(const report *r) {
    json_t *results = json_array(), *spilling = json_array();
    for (const row *w = r->rows; w < r->rows + r->count; w++)
        json_array_append_new(results, row_as_json(w));
    for (size_t i = 0; i < r->spilling_count; i++)
        json_array_append_new(spilling, build_as_json(r->spilling[i]));
    json_t *failures = gate_failures(r);
    return json_pack("{s:o, s:o, s:b, s:o}", "results", results, "spilling_functions", spilling,
                     "passed", json_array_size(failures) == 0, "failures", failures);
}
