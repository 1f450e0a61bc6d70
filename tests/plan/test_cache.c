/* The plan cache never gives one request the plan of another. */
#include "support/samples.h"

#include <string.h>

/* Once they are checked, these two problems have the same bytes. */
TEST(softmax_and_batch_norm_get_their_own_plans) {
    heddle_rows_problem softmax = HEDDLE_ROWS_PROBLEM_INIT;
    heddle_batch_norm_problem norm = HEDDLE_BATCH_NORM_PROBLEM_INIT;
    softmax.outer = norm.batch = 8;
    softmax.width = norm.channels = 16;
    softmax.inner = norm.space = 25;
    softmax.scale = norm.eps = 0.125F;

    heddle_rows_plan *softmax_plan = NULL;
    heddle_batch_norm_plan *norm_plan = NULL;
    assert_ok(heddle_rows_plan_create(&softmax, NULL, &softmax_plan));
    assert_ok(heddle_batch_norm_plan_create(&norm, NULL, &norm_plan));
    assert_string_equal(((hd_plan *)softmax_plan)->operation->name, "rows");
    assert_string_equal(((hd_plan *)norm_plan)->operation->name, "batch-norm");
    heddle_rows_plan_free(softmax_plan);
    heddle_batch_norm_plan_free(norm_plan);
}

static hd_plan *plan_of(const char *sample, const heddle_plan_options *options) {
    sample_plan plan;
    assert_ok(sample_plan_create(sample, options, &plan));
    return plan.plan;
}

TEST(a_plan_is_found_under_its_own_operation_only) {
    const heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    for (const char *const *sample = samples; *sample; sample++) {
        if (strcmp(*sample, "sequence") == 0)
            continue;
        hd_plan *plan = plan_of(*sample, &options);
        for (const hd_operation *const *operation = hd_operations; *operation; operation++) {
            hd_any_request request = {.bytes = ""};
            memcpy(&request, hd_problem_of(plan), plan->operation->layout.request_bytes);
            uint64_t era = 0;
            hd_plan *found = hd_cache_find(*operation, &request, &era);
            assert_ptr_equal(found, *operation == plan->operation ? plan : NULL);
            hd_plan_release(found);
        }
        hd_plan_release(plan);
    }
}

TEST(each_option_is_part_of_the_key) {
    enum {
        VARIANTS = 7
    };
    heddle_plan_options options[VARIANTS];
    for (int i = 0; i < VARIANTS; i++)
        options[i] = cramped_options();
    heddle_cpu other_cpu = *options[0].cpu;
    other_cpu.l2.bytes *= 2;
    options[1].cpu = &other_cpu;
    options[2].threads = 3;
    options[3].max_workspace_bytes = 1 << 30;
    options[4].reproducible = true;
    options[5].cold_weights = true;

    for (const hd_operation *const *operation = hd_operations; *operation; operation++) {
        const char *sample = sample_named((*operation)->name);
        hd_plan *plans[VARIANTS];
        for (int i = 0; i < VARIANTS; i++) {
            plans[i] = plan_of(sample, &options[i]);
            options[6].algorithm = hd_plan_algorithm(plans[0]);
            for (int j = 0; j < i; j++)
                assert_ptr_not_equal(plans[i], plans[j]);
        }
        for (int i = 0; i < VARIANTS; i++)
            hd_plan_release(plans[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(softmax_and_batch_norm_get_their_own_plans),
        cmocka_unit_test(a_plan_is_found_under_its_own_operation_only),
        cmocka_unit_test(each_option_is_part_of_the_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
