#include "cli/support/machine.h"

#include "check/trial/tensor.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEVICE = 255
};

static const command_line *flags;
static const char *source, *isa, *arch;

void add_machine_flags(command_line *line) {
    flags = line;
    add_text(line, "machine", "FILE", "of heddle info --save or lstopo, or a synthetic topology",
             &source);
    add_text(line, "isa", "NAME", "portable, avx2, avx512, avx512_bf16, amx or neon", &isa);
}

void add_arch_flag(command_line *line) {
    add_text(line, "arch", "GPU", "plan for a capability or product, such as sm_80 or H100", &arch);
}

bool machine_is_named(void) {
    return source || isa;
}

const heddle_cpu *machine_cpu(void) {
    static heddle_cpu cpu = HEDDLE_CPU_INIT;
    static bool known;
    if (known)
        return &cpu;
    known = true;
    require(source ? heddle_cpu_load(source, &cpu) : heddle_cpu_probe(&cpu));
    if (isa)
        require(heddle_cpu_set_instructions(&cpu, isa));
    if (source && !flag_given(flags, "threads"))
        require(heddle_set_num_threads(cpu.threads));
    return &cpu;
}

const heddle_gpu *machine_gpu(int device) {
    static heddle_gpu gpu = HEDDLE_GPU_INIT;
    if (!arch && heddle_cuda_check_device(device) != HEDDLE_OK)
        return NULL;
    require(arch ? heddle_gpu_find(arch, &gpu) : heddle_gpu_probe(device, &gpu));
    return &gpu;
}

int device_named(const char *text) {
    if (strcmp(text, "cpu") == 0)
        return DEVICE_CPU;
    if (strcmp(text, "cuda") == 0)
        return 0;
    const char *number =
        strncmp(text, "cuda:", strlen("cuda:")) == 0 ? text + strlen("cuda:") : text;
    char *end = NULL;
    const long device = strtol(number, &end, 10);
    if (!isdigit((unsigned char)*number) || *end || device > MAX_DEVICE)
        fail("--device is '%s', but must be cpu, cuda or cuda:N", text);
    return (int)device;
}
