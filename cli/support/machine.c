#include "cli/support/machine.h"

#include "cli/support/fail.h"
#include "heddle/run.h"

static const command_line *flags;
static const char *source;
static int isa = -1;

void add_machine_flags(command_line *line) {
    flags = line;
    add_text(line, "machine", "FILE",
             "of heddle info --save or lstopo, or an hwloc synthetic topology", &source);
    add_choice(line, "isa", "portable|avx2|avx512|neon", "in place of the machine's own", &isa);
}

bool machine_is_named(void) {
    return source || isa >= 0;
}

const heddle_cpu *machine_cpu(void) {
    static heddle_cpu cpu = HEDDLE_CPU_INIT;
    static bool known;
    if (known)
        return &cpu;
    known = true;
    require(source ? heddle_cpu_load(source, &cpu) : heddle_cpu_probe(&cpu));
    if (isa >= 0)
        cpu.isa = (heddle_isa)isa;
    if (source && !flag_given(flags, "threads"))
        require(heddle_set_num_threads(cpu.threads));
    return &cpu;
}

heddle_plan_options machine_options(void) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = machine_cpu();
    options.threads = heddle_get_num_threads();
    return options;
}
