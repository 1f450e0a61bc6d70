/* Machines' files and synthetic topologies. Whatever is taken must be fit to plan for. */
#include "fuzz/fuzz.h"
#include "support/conv_case.h"

#include <hwloc.h>
#include <stdlib.h>
#include <string.h>

/* hwloc loses a few bytes when it refuses a description. */
const char *foreign_leaks = "leak:libomp.so\nleak:libhwloc";

static void load(const char *source) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    if (heddle_cpu_load(source, &cpu) != HEDDLE_OK) {
        assert_true(*heddle_error_message());
        return;
    }
    assert_true(cpu.threads >= 1 && cpu.threads <= cpu.cores && cpu.quota >= 0);
    const heddle_conv_problem problem = square_problem(4, 4, 4, 1, 0);
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = &cpu;
    heddle_conv_plan *plan = NULL;
    assert_ok(heddle_conv_plan_create(&problem, &options, &plan));
    heddle_conv_plan_free(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* While one topology is open, hwloc need not load its plugins again for each input. */
    static hwloc_topology_t kept;
    if (!kept)
        hwloc_topology_init(&kept);
    char *text = fuzz_input(data, size).head;
    load(strpbrk(text, ": ") && !strpbrk(text, "/<") ? text : fuzz_file(data, size));
    free(text);
    return 0;
}
