#include "cli/support/placement.h"

#include "cli/support/fail.h"
#include "cli/support/machine.h"

#include <string.h>

enum {
    MAX_DEVICE = 255
};

static void read_device(const flag *f, const char *text) {
    int *device = f->target;
    if (strcmp(text, "cpu") == 0)
        *device = DEVICE_CPU;
    else if (strcmp(text, "cuda") == 0)
        *device = 0;
    else if (strncmp(text, "cuda:", strlen("cuda:")) == 0)
        *device = (int)flag_integer(f, text + strlen("cuda:"));
    else
        fail("--device is '%s', but must be cpu, cuda or cuda:N", text);
}

void add_placement_flags(command_line *line, placement *p) {
    *p = (placement){DEVICE_CPU, .max_workspace = -1};
    add_flag(line, (flag){"device", "DEVICE", "cpu (default), cuda or cuda:N", read_device,
                          &p->device, .most = MAX_DEVICE});
    add_text(line, "algorithm", "NAME", "auto (default), or a name from a plan", &p->algorithm);
    add_threads_flag(line);
    add_bytes(line, "max-workspace", "pass over plans that need more, such as 4MiB",
              &p->max_workspace);
}

void add_planning_flags(command_line *line, placement *p) {
    add_text(line, "arch", "GPU", "plan for a capability or product, such as sm_80 or H100",
             &p->arch);
    add_machine_flags(line);
}

void check_placement(const command_line *line, const placement *p) {
    if (p->arch && flag_given(line, "device"))
        fail("--arch and --device both name a machine; give only one");
    if (machine_is_named() && (p->arch || p->device != DEVICE_CPU))
        fail("--machine and --isa are about a CPU, so they cannot go with a GPU");
    if (p->device != DEVICE_CPU)
        require(heddle_cuda_check_device(p->device));
}

heddle_plan_options placement_options(const placement *p, heddle_gpu *gpu) {
    *gpu = (heddle_gpu)HEDDLE_GPU_INIT;
    heddle_plan_options options = options_for(p->device, machine_options(), gpu);
    options.algorithm = p->algorithm;
    if (p->max_workspace >= 0)
        options.max_workspace_bytes = (size_t)p->max_workspace;
    if (p->arch) {
        require(heddle_gpu_find(p->arch, gpu));
        options.gpu = gpu;
    }
    return options;
}

const char *placement_kind(const placement *p) {
    return p->arch || p->device != DEVICE_CPU ? "cuda" : "cpu";
}
