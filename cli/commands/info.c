#include "cli/commands/commands.h"

#include "cli/support/flags.h"
#include "cli/support/json.h"
#include "cli/support/machine.h"
#include "cli/support/output.h"
#include "cli/support/table.h"
#include "cli/support/text.h"
#include "heddle/heddle.h"

static json_t *cache_as_json(const heddle_cache *cache) {
    if (!cache->bytes)
        return json_null();
    return json_pack("{s:I, s:i, s:i, s:f}", "bytes", (json_int_t)cache->bytes, "line_bytes",
                     cache->line_bytes, "cores", cache->cores, "bytes_per_cycle",
                     cache->bytes_per_cycle);
}

static json_t *cpu_as_json(const heddle_cpu *cpu) {
    json_t *available = json_array();
    for (heddle_isa isa = 0; heddle_isa_name(isa); isa++)
        if (machine_is_named() ? isa == cpu->isa : heddle_isa_available(isa))
            json_array_append_new(available, json_string(heddle_isa_name(isa)));
    return json_pack("{s:o, s:s, s:s, s:o, s:i, s:i, s:i, s:o, s:o, s:o, s:o}", "name",
                     text_as_json(cpu->name), "isa", heddle_isa_name(cpu->isa), "instructions",
                     heddle_cpu_instructions(cpu), "available_isas", available, "cores", cpu->cores,
                     "hardware_threads", cpu->hardware_threads, "threads", cpu->threads, "quota",
                     cpu->quota > 0 ? json_real(cpu->quota) : json_null(), "l1",
                     cache_as_json(&cpu->l1), "l2", cache_as_json(&cpu->l2), "l3",
                     cache_as_json(&cpu->l3));
}

static void add_cache(table *t, int level, const heddle_cache *cache) {
    table_add(t, "L%d cache", level);
    if (!cache->bytes)
        table_add(t, "none reported");
    else if (cache->cores == 1)
        table_add(t, "%s per core", text_of_bytes(cache->bytes).text);
    else
        table_add(t, "%s, shared by %d cores", text_of_bytes(cache->bytes).text, cache->cores);
}

static void print_cpu(const heddle_cpu *cpu) {
    table t = table_start("ll", (const char *[]){"Heddle", heddle_version()});
    table_add(&t, "CPU");
    table_add(&t, "%s", cpu->name);
    table_add(&t, "Instruction set");
    table_add(&t, "%s", heddle_cpu_instructions(cpu));
    table_add(&t, "Cores");
    table_add(&t, "%d (%d hardware threads)", cpu->cores, cpu->hardware_threads);
    if (cpu->quota > 0) {
        table_add(&t, "Quota");
        table_add(&t, "%g CPUs", cpu->quota);
    }
    table_add(&t, "Threads");
    table_add(&t, "%d", heddle_get_num_threads());
    add_cache(&t, 1, &cpu->l1);
    add_cache(&t, 2, &cpu->l2);
    add_cache(&t, 3, &cpu->l3);
    table_print(&t);
}

int command_info(int argc, char **argv) {
    command_line line = {
        .name = "info",
        .usage = "[options]",
        .about = "Describes this machine as the planner sees it: within the process's affinity\n"
                 "and cgroup quota, and with the instruction set that HEDDLE_ISA allows.\n"
                 "With --machine, it describes that one.",
        .examples = "  heddle info\n"
                    "  HEDDLE_ISA=avx2 heddle info --json\n"
                    "  heddle info --save server.xml",
    };
    bool json = false;
    add_switch(&line, "json", "print JSON", &json);
    const char *path = NULL;
    add_path(&line, "save", "record this machine too, for heddle plan --machine", true, &path);
    add_machine_flags(&line);
    const operands rest = parse_command_line(&line, argc, argv);
    if (rest.count)
        fail("info takes no arguments, but was given '%s'", rest.words[0]);
    if (path && machine_is_named())
        fail("--save records this machine as it is, so it cannot go with --machine or --isa");
    if (path) {
        require(heddle_cpu_save(path));
        output_keep_clear_of(path);
    }

    const heddle_cpu *cpu = machine_cpu();
    if (json)
        print_json(json_pack("{s:s, s:i, s:o}", "version", heddle_version(), "threads",
                             heddle_get_num_threads(), "cpu", cpu_as_json(cpu)));
    else
        print_cpu(cpu);
    return EXIT_SUCCESS;
}
