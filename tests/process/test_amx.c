/* AMX is the state of a process and of its threads: the system's permission, and tiles that signals
 * and other libraries use too. Each test runs in a child that has not asked for it yet. */
#include "machine/matrix_units.h"
#include "support/conv_case.h"

#if defined(__x86_64__) && !defined(HD_SANITIZE)
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_permitted(void) {
    const int get_permitted_state = 0x1022, tile_data = 18;
    uint64_t state = 0;
    assert_int_equal(syscall(SYS_arch_prctl, get_permitted_state, &state), 0);
    return state >> tile_data & 1;
}

static void in_a_child(void (*steps)(void)) {
    if (!(hd_present_features() & HEDDLE_CPU_AMX) || getenv("HEDDLE_ISA"))
        skip();
    const pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", true);
        steps();
        _exit(0);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void check_layer(const char *expected_algorithm, int runs, void (*before_each)(void)) {
    heddle_conv_problem layer = square_problem(256, 256, 14, 1, 0);
    layer.packed_weights = true;
    conv_case c = case_create(&layer, 1, false);
    case_expect(&c);
    heddle_conv_plan *plan = plan_for(&layer, NULL, 2);
    assert_string_equal(heddle_conv_plan_algorithm(plan), expected_algorithm);
    for (int run = 0; run < runs; run++) {
        if (before_each)
            before_each();
        case_run(&c, plan, NULL);
        case_compare(&c, plan, 1e-5);
    }
    heddle_conv_plan_free(plan);
    case_free(&c);
}

static void ask_late(void) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    assert_ok(heddle_cpu_probe(&cpu));
    assert_string_equal(heddle_cpu_instructions(&cpu), "amx");
    assert_ok(heddle_set_arithmetic(HEDDLE_ARITHMETIC_FLOAT32));
    check_layer("direct-1x1", 1, NULL);
    assert_false(is_permitted());
    assert_ok(heddle_set_arithmetic(HEDDLE_ARITHMETIC_AUTO));
    check_layer("split-general", 1, NULL);
    assert_true(is_permitted());
}

TEST(the_system_is_asked_only_by_a_plan_that_may_use_amx) {
    in_a_child(ask_late);
}

static void be_refused(void) {
    static char stack[4096];
    assert_int_equal(sigaltstack(&(stack_t){stack, .ss_size = sizeof stack}, NULL), 0);
    check_layer("direct-1x1", 1, NULL);
    assert_false(is_permitted());
}

TEST(planning_goes_on_without_it_after_a_refusal) {
    in_a_child(be_refused);
}

/* As another library may: one small tile, which it does not release. */
static void shape_other_tiles(void) {
    static const _Alignas(64) uint8_t shapes[64] = {1, [16] = 4, [48] = 1};
    __asm__ volatile("ldtilecfg %0\n\ttilezero %%tmm0" : : "m"(shapes));
}

static volatile sig_atomic_t signals;

static void interrupt(int number) {
    (void)number;
    shape_other_tiles();
    signals++;
}

static void check_once(void) {
    check_layer("split-general", 1, shape_other_tiles);
}

static void share_the_tiles(void) {
    assert_true(hd_claim_features(HEDDLE_CPU_AMX));
    check_once();
    in_a_child(check_once);
    signal(SIGALRM, interrupt);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    check_layer("split-general", 100, shape_other_tiles);
    assert_true(signals > 10);
}

TEST(forks_signal_handlers_and_other_libraries_use_the_tiles_too) {
    in_a_child(share_the_tiles);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_system_is_asked_only_by_a_plan_that_may_use_amx),
        cmocka_unit_test(planning_goes_on_without_it_after_a_refusal),
        cmocka_unit_test(forks_signal_handlers_and_other_libraries_use_the_tiles_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void) {
    print_message("This needs AMX itself, and not its twin.\n");
    return 0;
}
#endif
