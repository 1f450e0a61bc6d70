/* Planning for the machines under hosts/, and machine files in general. */
#include "base/arithmetic.h"
#include "support/conv_case.h"
#include "support/scratch.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *file;
    heddle_isa isa;
    int cores, hardware_threads;
    int64_t kib[3]; /* each thread's share of the caches, with all cores busy */
} hosts[] = {
    {"laptop", HEDDLE_ISA_AVX2, 14, 20, {32, 512, 1755}}, /* of the small cores */
    {"two-sockets", HEDDLE_ISA_AVX512, 64, 128, {48, 2048, 2048}},
    {"chiplets", HEDDLE_ISA_AVX512, 84, 168, {32, 1024, 4681}},
    {"arm", HEDDLE_ISA_NEON, 64, 64, {64, 1024, 1024}},
    {"saved-format-1", HEDDLE_ISA_AVX2, 2, 2, {32, 512, 16384}},
};

static heddle_cpu host(size_t index) {
    char path[64];
    snprintf(path, sizeof path, "machine/hosts/%s.xml", hosts[index].file);
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    assert_ok(heddle_cpu_load(path, &cpu));
    return cpu;
}

static heddle_conv_plan *plan_on(const heddle_cpu *cpu, heddle_conv_problem problem, size_t cap) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = cpu;
    options.max_workspace_bytes = cap;
    heddle_conv_plan *plan = NULL;
    assert_ok(heddle_conv_plan_create(&problem, &options, &plan));
    return plan;
}

TEST(each_is_described_as_it_is) {
    for (size_t i = 0; i < HD_COUNT(hosts); i++) {
        const heddle_cpu cpu = host(i);
        assert_int_equal(cpu.isa, hosts[i].isa);
        assert_int_equal(cpu.threads, hosts[i].cores);
        assert_int_equal(cpu.hardware_threads, hosts[i].hardware_threads);
        for (int level = 1; level <= 3; level++)
            assert_int_equal(heddle_cache_share(&cpu, level, cpu.threads) >> 10,
                             hosts[i].kib[level - 1]);
    }
    assert_true(host(2).l3.bytes_per_cycle > host(1).l3.bytes_per_cycle);
}

TEST(large_layers_take_winograd_or_amx_and_most_cores) {
    for (size_t i = 0; i < HD_COUNT(hosts); i++) {
        const heddle_cpu cpu = host(i);
        for (int variant = 0; variant < 3 * 3; variant++) {
            heddle_conv_problem problem =
                square_problem(64 << variant / 3, 64 << variant / 3, 112 >> variant / 3, 3, 1);
            problem.pass = (heddle_conv_pass)(variant % 3);
            problem.batch = 32;
            heddle_conv_plan *plan = plan_on(&cpu, problem, SIZE_MAX);
            if (problem.pass != HEDDLE_CONV_BACKWARD_WEIGHTS &&
                conv_fact(plan, "bfloat16_products") < 0)
                assert_non_null(strstr(heddle_conv_plan_algorithm(plan), "winograd"));
            assert_in_range(conv_fact(plan, "threads"), 3 * cpu.threads / 4, cpu.threads);
            assert_in_range(conv_fact(plan, "weight_block_bytes") + 1, 0,
                            heddle_cache_share(&cpu, 2, cpu.threads));
            heddle_conv_plan_free(plan);
        }
    }
}

TEST(tiny_layers_take_one_core_and_caps_hold) {
    for (size_t i = 0; i < HD_COUNT(hosts); i++) {
        const heddle_cpu cpu = host(i);
        heddle_conv_plan *tiny = plan_on(&cpu, square_problem(16, 16, 4, 1, 0), SIZE_MAX),
                         *capped = plan_on(&cpu, square_problem(64, 64, 56, 3, 1), 256 << 10);
        assert_int_equal(conv_fact(tiny, "threads"), 1);
        assert_in_range(heddle_conv_plan_workspace_bytes(capped), 0, 256 << 10);
        heddle_conv_plan_free(tiny);
        heddle_conv_plan_free(capped);
    }
}

/* With this machine's instruction set where it lacks theirs, and with its few threads. */
TEST(their_plans_give_the_right_results) {
    for (heddle_conv_pass pass = 0; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
        heddle_conv_problem problem = square_problem(40, 72, 19, 3, 1);
        problem.pass = pass;
        conv_case c = case_create(&problem, 1, false);
        case_expect(&c);
        for (size_t i = 0; i < HD_COUNT(hosts); i++) {
            heddle_cpu cpu = host(i), own = HEDDLE_CPU_INIT;
            assert_ok(heddle_cpu_probe(&own));
            cpu.isa = heddle_isa_available(cpu.isa) ? cpu.isa : own.isa;
            cpu.features &= own.features;
            heddle_conv_plan *plan = plan_on(&cpu, problem, SIZE_MAX);
            heddle_context context = HEDDLE_CONTEXT_INIT;
            context.pool_function = last_job_first;
            case_run(&c, plan, &context);
            case_compare(&c, plan, 2e-5);
            heddle_conv_plan_free(plan);
        }
        case_free(&c);
    }
}

TEST(this_machine_is_read_back_as_it_was_saved) {
    const char *path = scratch_path();
    heddle_cpu own = HEDDLE_CPU_INIT, loaded = HEDDLE_CPU_INIT;
    assert_ok(heddle_cpu_probe(&own));
    assert_ok(heddle_cpu_save(path));
    assert_null(strstr(read_text(path), "HostName"));
    assert_ok(heddle_cpu_load(path, &loaded));
    assert_string_equal(loaded.name, own.name);
    assert_int_equal(loaded.isa, own.isa);
    assert_int_equal(loaded.features, own.features);
    assert_int_equal(loaded.threads, own.threads);
    assert_memory_equal(&loaded.l1, &own.l1, 3 * sizeof own.l1);
}

static heddle_status load_changed(const char *host_path, const char *old, const char *new,
                                  heddle_cpu *cpu) {
    static char changed[1 << 18];
    const char *text = read_text(host_path), *place = strstr(text, old), *path = scratch_path();
    assert_non_null(place);
    snprintf(changed, sizeof changed, "%.*s%s%s", (int)(place - text), text, new,
             place + strlen(old));
    write_text(path, changed);
    return heddle_cpu_load(path, cpu);
}

TEST(what_a_file_may_and_may_not_say) {
    const char *saved = "machine/hosts/saved-format-1.xml", *epyc = "machine/hosts/chiplets.xml";
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    assert_ok(load_changed(saved, "CPUs\" value=\"0", "CPUs\" value=\"500", &cpu));
    assert_int_equal(cpu.threads, 1);
    assert_ok(load_changed(saved, "<?xml", "\xEF\xBB\xBF\r\n<?xml", &cpu));
    assert_ok(load_changed(epyc, "Number\" value=\"17", "Number\" value=\"1", &cpu)); /* Zen 3 */
    assert_int_equal(cpu.isa, HEDDLE_ISA_AVX2);
    assert_int_equal(cpu.features, 0);
    assert_ok(load_changed(saved, "Model\" value=\"", "Model\" value=\"&lt;&#34;R&amp;D> ", &cpu));
    assert_string_equal(cpu.name, "<\"R&D> AMD EPYC");
    assert_fails(load_changed(saved, "\"avx2", "\"mmx", &cpu), HEDDLE_INVALID, "'mmx'");
    assert_fails(load_changed(saved, "Format\" value=\"1", "Format\" value=\"2", &cpu),
                 HEDDLE_UNSUPPORTED, "format 2");
    assert_fails(load_changed(saved, "</topology>", "", &cpu), HEDDLE_INVALID, "cut short");
    assert_fails(load_changed(saved, "</object>", "", &cpu), HEDDLE_INVALID, "damaged");
    assert_fails(heddle_cpu_load("machine/test_hosts.h", &cpu), HEDDLE_SYSTEM_ERROR,
                 "No such file");
    assert_fails(heddle_cpu_load("conftest.py", &cpu), HEDDLE_INVALID, "not a machine file");
}

/* Given to hwloc as they are, several of these crash it. */
TEST(damage_is_harmless_or_refused) {
    static const char *const changes[][3] = {
        {"complete_nodeset", "other"},
        {"complete_cpuset", "other"},
        {" SYSTEM \"hwloc2.dtd\"", ""},
        {"<cpukind cpuset=\"0x", "<cpukind cpuset=\",0x"},
        {"<support", "<distances2 type=\"PU\" nbobjs=\"4000000000\"/><support"},
        {"<object type=\"Core\"", "<!-- <object> --><object\ntype = 'Core'"},
        {"version=\"2.0\"", "version=\"3.0\""},
        {"\"L2Cache\"", "\"Cache\""},
        {"<object type=\"Core\"", "<![CDATA[<object>]]><object note=\"a>b\" type=\"&#67;ore\""},
        {"</topology>", "</topology>\n$ exit"},
        {"type=\"Core\"", "type=Core", ":26: not well-formed"},
        {"type=\"Core\"", "type=\"&core;\"", ":26: undefined entity"},
        {"type=\"Core\"", "", ":26: the object has no type"},
        {"<support", "<object type=\"Machine\"/><support", "outside the machine"},
        {" cpuset=\"0x00000001", " cpuset=\",0x1", ":22: the object's cpuset"},
        {" cpuset=\"0x00000003", " cpuset=\"0xf...f", ":4: the object's cpuset"},
        {"\"Core\"", "\"PU\"", ":27: the object lies inside a PU"},
        {"\"PU\" os_index=\"0", "\"PU\" os_index=\"4000000000", "damaged"},
        {"cache_size=\"524288", "cache_size=\"524,288", ":22: cache_size"},
    };
    for (size_t i = 0; i < HD_COUNT(changes); i++) {
        const char *const *change = changes[i];
        heddle_cpu cpu = HEDDLE_CPU_INIT;
        assert_fails(load_changed("machine/hosts/saved-format-1.xml", change[0], change[1], &cpu),
                     change[2] ? HEDDLE_INVALID : HEDDLE_OK, change[2] ? change[2] : "");
        assert_true(change[2] || (cpu.cores == 2 && cpu.l2.bytes == 512 << 10));
    }
}

TEST(synthetic_topologies) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    assert_ok(heddle_cpu_load("package:2 l2:8(size=1MiB) core:1 pu:2", &cpu));
    assert_int_equal(cpu.threads, 16);
    assert_int_equal(cpu.l2.bytes, 1 << 20);
    assert_fails(heddle_cpu_load("cores:many", &cpu), HEDDLE_INVALID, "nor a synthetic");
    assert_fails(heddle_cpu_load("core:99999 pu:99999", &cpu), HEDDLE_INVALID, "limit of 4096");
    assert_fails(heddle_cpu_load("l2:2(size=1)99999", &cpu), HEDDLE_INVALID, "limit of 4096");
    assert_fails(heddle_cpu_load("memcache:2 pu:2", &cpu), HEDDLE_INVALID, "nor a synthetic");
    assert_ok(heddle_cpu_load("2 3 2", &cpu));
    assert_int_equal(cpu.hardware_threads, 12);
    assert_ok(heddle_cpu_load("Package:1 [NUMANode(memory=9)] L2Cache:2(size=4096) Core:1 "
                              "PU:2(indexes=0,4000000000,2,3)",
                              &cpu));
    assert_true(cpu.threads == 2 && cpu.l2.bytes == 4096);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_is_described_as_it_is),
        cmocka_unit_test(large_layers_take_winograd_or_amx_and_most_cores),
        cmocka_unit_test(tiny_layers_take_one_core_and_caps_hold),
        cmocka_unit_test(their_plans_give_the_right_results),
        cmocka_unit_test(this_machine_is_read_back_as_it_was_saved),
        cmocka_unit_test(what_a_file_may_and_may_not_say),
        cmocka_unit_test(damage_is_harmless_or_refused),
        cmocka_unit_test(synthetic_topologies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
