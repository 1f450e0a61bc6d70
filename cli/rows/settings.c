#include "cli/rows/settings.h"

#include "cli/support/fail.h"
#include "cli/support/machine.h"

#include <string.h>

enum {
    MAX_DEVICE = 255,
    MAX_REAL = 1000000000,
};

const char *row_operation_name(int operation) {
    return (const char *[]){
        "softmax", "log-softmax", "layer-norm", "rms-norm", "bitpack", "unpack"}[operation];
}

int row_operation_named(const char *word) {
    for (int operation = 0; operation < OPERATION_COUNT; operation++)
        if (strcmp(word, row_operation_name(operation)) == 0)
            return operation;
    return -1;
}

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

static void add_operation_flags(command_line *line, row_settings *s) {
    if (is_bitwise(s)) {
        add_choice(line, "bit-order", "big|little", "big, the default, starts at a byte's top bit",
                   &s->bit_order);
        return;
    }
    add_choice(line, "pass", "forward|backward", "default forward", &s->pass);
    if (is_norm(s))
        add_real(line, "eps", "E", "default 1e-5 for layer-norm, 1e-6 for rms-norm", &s->eps, 0,
                 MAX_REAL);
    else
        add_real(line, "scale", "S", "multiplies x first; default 1", &s->scale, -MAX_REAL,
                 MAX_REAL);
    if (s->operation == HEDDLE_SOFTMAX)
        add_switch(line, "zero-masked-rows", "a row of nothing but -inf gives zeros, not NaN",
                   &s->rows.zero_masked_rows);
}

void row_add_flags(command_line *line, int operation, row_settings *s) {
    *s = (row_settings){operation,
                        DEVICE_CPU,
                        .max_workspace = -1,
                        HEDDLE_ROWS_PROBLEM_INIT,
                        HEDDLE_BITPACK_PROBLEM_INIT,
                        .scale = 1,
                        .eps = operation == HEDDLE_RMS_NORM ? 1e-6 : 1e-5};
    add_operation_flags(line, s);
    add_flag(line, (flag){"device", "DEVICE", "cpu (default), cuda or cuda:N", read_device,
                          &s->device, .most = MAX_DEVICE});
    add_text(line, "algorithm", "NAME", "auto (default), or a name from a plan", &s->algorithm);
    add_threads_flag(line);
    add_bytes(line, "max-workspace", "pass over plans that need more, such as 4MiB",
              &s->max_workspace);
}

void row_parse(command_line *line, int argc, char **argv, row_settings *s) {
    const operands rest = parse_command_line(line, argc, argv);
    if (rest.count)
        fail("'%s' needs a flag before it; --help lists the options", rest.words[0]);
    if (s->arch && flag_given(line, "device"))
        fail("--arch and --device both name a machine; give only one");
    if (machine_is_named() && (s->arch || s->device != DEVICE_CPU))
        fail("--machine and --isa are about a CPU, so they cannot go with a GPU");
    if (s->device != DEVICE_CPU)
        require(heddle_cuda_check_device(s->device));
    s->rows.operation = (heddle_rows_operation)s->operation;
    s->rows.pass = (heddle_rows_pass)s->pass;
    s->rows.scale = (float)s->scale;
    s->rows.eps = (float)s->eps;
    s->bits.pass = s->operation == OPERATION_UNPACK ? HEDDLE_BITPACK_UNPACK : HEDDLE_BITPACK_PACK;
    s->bits.bit_order = (heddle_bit_order)s->bit_order;
}

row_plan row_plan_create(const row_settings *s) {
    heddle_gpu gpu = HEDDLE_GPU_INIT;
    heddle_plan_options options = options_for(s->device, machine_options(), &gpu);
    options.algorithm = s->algorithm;
    if (s->max_workspace >= 0)
        options.max_workspace_bytes = (size_t)s->max_workspace;
    if (s->arch) {
        require(heddle_gpu_find(s->arch, &gpu));
        options.gpu = &gpu;
    }
    row_plan plan = {0};
    require(is_bitwise(s) ? heddle_bitpack_plan_create(&s->bits, &options, &plan.bits)
                          : heddle_rows_plan_create(&s->rows, &options, &plan.rows));
    return plan;
}

void row_plan_free(row_plan plan) {
    heddle_rows_plan_free(plan.rows);
    heddle_bitpack_plan_free(plan.bits);
}

const char *row_plan_algorithm(row_plan plan) {
    return plan.rows ? heddle_rows_plan_algorithm(plan.rows)
                     : heddle_bitpack_plan_algorithm(plan.bits);
}
