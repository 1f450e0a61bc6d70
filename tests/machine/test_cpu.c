/* Describing machines: synthetic ones, the control groups under roots/, and this one. */
#include "machine/cpu.h"
#include "support/test.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* 32 cores of two threads, in four complexes. */
static const char chiplets[] =
    "package:1 l3:4(size=32MiB) l2:8(size=1MiB) l1d:1(size=48KiB) core:1 pu:2";

static heddle_cpu describe(const char *synthetic, const char *allowed_cpus, double quota) {
    hwloc_topology_t topology = NULL;
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc();
    assert_int_equal(hwloc_topology_init(&topology), 0);
    assert_int_equal(hwloc_topology_set_synthetic(topology, synthetic), 0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    assert_int_equal(hwloc_bitmap_list_sscanf(allowed, allowed_cpus), 0);
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    hd_describe_cpu(topology, allowed, quota, &cpu);
    hwloc_bitmap_free(allowed);
    hwloc_topology_destroy(topology);
    return cpu;
}

TEST(caches_and_who_shares_them) {
    const heddle_cpu cpu = describe(chiplets, "0-63", 0);
    assert_int_equal(cpu.hardware_threads, 64);
    assert_int_equal(cpu.cores, 32);
    assert_int_equal(cpu.threads, 32);
    assert_int_equal(cpu.l1.bytes, 48 << 10);
    assert_int_equal(cpu.l2.cores, 1);
    assert_int_equal(cpu.l3.cores, 8);
    assert_int_equal(heddle_cache_share(&cpu, 3, 2), 16 << 20);
    assert_int_equal(heddle_cache_share(&cpu, 3, 32), 4 << 20);
    assert_int_equal(heddle_cache_share(&cpu, 2, 64), 512 << 10);
}

TEST(affinity_and_quota_limit_the_threads) {
    assert_int_equal(describe(chiplets, "0-63", 2).threads, 2);
    assert_int_equal(describe(chiplets, "0-63", 0.3).threads, 1);
    assert_int_equal(describe(chiplets, "5", 0).threads, 1);
    const heddle_cpu cpu = describe(chiplets, "0-3,16", 100);
    assert_int_equal(cpu.threads, 3);
    assert_int_equal(cpu.l3.cores, 2);
}

TEST(a_topology_without_caches_or_cores) {
    const heddle_cpu cpu = describe("pu:3", "0-2", 0);
    assert_int_equal(cpu.threads, 3);
    assert_int_equal(cpu.l1.bytes, 0);
    assert_int_equal(heddle_cache_share(&cpu, 3, 3), 32 << 10);
}

TEST(quotas_of_both_versions) {
    assert_true(hd_cgroup_quota("machine/roots/v1") == 1.5);
    assert_true(hd_cgroup_quota("machine/roots/v2") == 2);
    assert_true(hd_cgroup_quota("machine/roots/unlimited") == 0);
    assert_true(hd_cgroup_quota("machine/roots/absent") == 0);
}

static heddle_cpu under(const char *cap) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    assert_ok(hd_find_instructions(cap, &cpu));
    return cpu;
}

TEST(the_cap_on_the_instruction_set) {
    const heddle_isa widest = under(NULL).isa;
    assert_int_equal(under("portable").isa, HEDDLE_ISA_PORTABLE);
    assert_int_equal(under("AVX512").isa, widest == HEDDLE_ISA_NEON ? HEDDLE_ISA_PORTABLE : widest);
    assert_int_equal(under("amx").isa, under("avx512").isa);
    assert_int_equal(under("neon").isa, widest == HEDDLE_ISA_NEON ? widest : HEDDLE_ISA_PORTABLE);
    assert_int_equal(under("avx512").features | under("avx2").features, 0);
    assert_int_equal(under("avx512_bf16").features, under("amx").features & ~HEDDLE_CPU_AMX);
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    assert_fails(hd_find_instructions("sse9", &cpu), HEDDLE_INVALID, "HEDDLE_ISA is \"sse9\"");
}

TEST(instructions_have_names) {
    static const char *const names[] = {"amx", "avx2", "avx512_bf16", "avx512", "neon", "portable"};
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    for (size_t i = 0; i < HD_COUNT(names); i++) {
        assert_ok(heddle_cpu_set_instructions(&cpu, names[i]));
        assert_string_equal(heddle_cpu_instructions(&cpu), names[i]);
    }
    assert_fails(heddle_cpu_set_instructions(&cpu, "sse9"), HEDDLE_INVALID, "isa is \"sse9\"");
}

static int rebindings;

/* hwloc calls this in the place of the C library's. */
int count_rebinding(pid_t pid, size_t bytes, const cpu_set_t *cpus) __asm__("sched_setaffinity");
__attribute__((visibility("default"))) int count_rebinding(pid_t pid, size_t bytes,
                                                           const cpu_set_t *cpus) {
    rebindings++;
    return (int)syscall(SYS_sched_setaffinity, pid, bytes, cpus);
}

/* In a child, and before the other tests probe: a process probes only once. */
static bool holds_in_a_child(bool (*check)(void), const char *variable, const char *value) {
    const pid_t child = fork();
    if (child == 0) {
        if (variable)
            setenv(variable, value, true);
        _exit(!check());
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

static bool stays_on_one_cpu(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    double gflops = 0;
    return count_rebinding(0, sizeof one, &one) == 0 && heddle_cpu_probe(&cpu) == HEDDLE_OK &&
           cpu.threads == 1 && heddle_get_num_threads() == 1 &&
           heddle_cpu_save("/dev/null") == HEDDLE_OK &&
           heddle_cpu_load("machine/hosts/laptop.xml", &cpu) == HEDDLE_OK &&
           heddle_cpu_load(chiplets, &cpu) == HEDDLE_OK &&
           heddle_cpu_measure_peak(0, &gflops) == HEDDLE_OK &&
           (rebindings == 1 || sysconf(_SC_NPROCESSORS_ONLN) == 1);
}

TEST(a_process_bound_to_one_cpu_stays_there_and_gets_one_thread) {
    assert_true(holds_in_a_child(stays_on_one_cpu, NULL, NULL));
    assert_true(holds_in_a_child(stays_on_one_cpu, "HWLOC_SYNTHETIC", "core:64 pu:1"));
    assert_true(holds_in_a_child(stays_on_one_cpu, "HWLOC_COMPONENTS", "-linux"));
}

static bool finds_a_cache(void) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    return heddle_cpu_probe(&cpu) == HEDDLE_OK && cpu.l1.bytes > 0;
}

TEST(an_unbound_thread_asks_the_cpus_for_caches_that_linux_does_not_list) {
#ifndef __x86_64__
    skip();
#endif
    cpu_set_t allowed;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    if (CPU_COUNT(&allowed) < sysconf(_SC_NPROCESSORS_CONF))
        skip();
    assert_true(holds_in_a_child(finds_a_cache, "HWLOC_COMPONENTS", "-linux"));
}

TEST(setting_the_threads) {
    const int usual = heddle_get_num_threads();
    assert_ok(heddle_set_num_threads(5));
    assert_fails(heddle_set_num_threads(-1), HEDDLE_INVALID, "threads is -1");
    assert_int_equal(heddle_get_num_threads(), 5);
    assert_ok(heddle_set_num_threads(0));
    assert_int_equal(heddle_get_num_threads(), usual);
}

TEST(an_older_callers_struct_is_filled_only_as_far_as_it_goes) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    cpu.struct_size = offsetof(heddle_cpu, l1);
    cpu.l1.bytes = -7;
    cpu.threads = 0;
    assert_ok(heddle_cpu_probe(&cpu));
    assert_true(cpu.threads > 0);
    assert_int_equal(cpu.l1.bytes, -7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(caches_and_who_shares_them),
        cmocka_unit_test(affinity_and_quota_limit_the_threads),
        cmocka_unit_test(a_topology_without_caches_or_cores),
        cmocka_unit_test(quotas_of_both_versions),
        cmocka_unit_test(the_cap_on_the_instruction_set),
        cmocka_unit_test(instructions_have_names),
        cmocka_unit_test(a_process_bound_to_one_cpu_stays_there_and_gets_one_thread),
        cmocka_unit_test(an_unbound_thread_asks_the_cpus_for_caches_that_linux_does_not_list),
        cmocka_unit_test(setting_the_threads),
        cmocka_unit_test(an_older_callers_struct_is_filled_only_as_far_as_it_goes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
