/* --list: the limits of GPUs. */
#include "cli/occupancy/report.h"

#include "cli/support/json.h"
#include "cli/support/table.h"
#include "cli/support/text.h"

typedef const char *name_list(size_t index);

static heddle_gpu find(const char *name) {
    heddle_gpu gpu = HEDDLE_GPU_INIT;
    require(heddle_gpu_find(name, &gpu));
    return gpu;
}

static json_t *all_as_json(name_list *name) {
    json_t *gpus = json_array();
    for (size_t i = 0; name(i); i++) {
        const heddle_gpu gpu = find(name(i));
        json_array_append_new(gpus, gpu_as_json(&gpu));
    }
    return gpus;
}

static void print_capabilities(void) {
    table t = table_start("lrrrrrrr",
                          (const char *[]){"capability", "warps/SM", "blocks/SM", "registers/SM",
                                           "/block", "/thread", "shared/SM", "/block"});
    for (size_t i = 0; heddle_gpu_capability_name(i); i++) {
        const heddle_gpu gpu = find(heddle_gpu_capability_name(i));
        table_add(&t, "%s", heddle_gpu_capability_name(i));
        table_add(&t, "%d", gpu.warps_per_sm);
        table_add(&t, "%d", gpu.blocks_per_sm);
        table_add(&t, "%d", gpu.registers_per_sm);
        table_add(&t, "%d", gpu.registers_per_block);
        table_add(&t, "%d", gpu.registers_per_thread);
        table_add(&t, "%s", text_of_bytes(gpu.shared_bytes_per_sm).text);
        table_add(&t, "%s", text_of_bytes(gpu.shared_bytes_per_block).text);
    }
    table_print(&t);
}

static void print_products(void) {
    table t = table_start("lrr", (const char *[]){"product", "capability", "SMs"});
    for (size_t i = 0; heddle_gpu_product_name(i); i++) {
        const heddle_gpu gpu = find(heddle_gpu_product_name(i));
        table_add(&t, "%s", gpu.name);
        table_add(&t, "%d.%d", gpu.major, gpu.minor);
        if (gpu.sm_count)
            table_add(&t, "%d", gpu.sm_count);
        else
            table_add(&t, "varies");
    }
    table_print(&t);
}

/* A column for each GPU, and a row for each name that --limit takes. */
static void print_side_by_side(const heddle_gpu *gpus, size_t count) {
    char *alignments = allocated(calloc(count + 2, 1));
    for (size_t i = 0; i <= count; i++)
        alignments[i] = i ? 'r' : 'l';
    table t = table_start(alignments, NULL);
    table_add(&t, "limit");
    for (size_t g = 0; g < count; g++)
        table_add(&t, "%s", gpus[g].name);
    for (size_t i = 0; heddle_gpu_limit_name(i); i++) {
        table_add(&t, "%s", heddle_gpu_limit_name(i));
        for (size_t g = 0; g < count; g++) {
            int64_t value = 0;
            require(heddle_gpu_get_limit(&gpus[g], heddle_gpu_limit_name(i), &value));
            table_add(&t, "%d", (int)value);
        }
    }
    table_print(&t);
    free(alignments);
}

void list_gpus(const heddle_gpu *gpus, size_t count, bool json) {
    if (json && count) {
        json_t *chosen = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append_new(chosen, gpu_as_json(&gpus[i]));
        print_json(json_pack("{s:o}", "gpus", chosen));
    } else if (json) {
        print_json(json_pack("{s:o, s:o}", "capabilities", all_as_json(heddle_gpu_capability_name),
                             "products", all_as_json(heddle_gpu_product_name)));
    } else if (count) {
        print_side_by_side(gpus, count);
    } else {
        print_capabilities();
        putchar('\n');
        print_products();
    }
}
