/* Every float32 through every activation. An argument sets a stride, for a shorter run. */
#include "support/activation_errors.h"
#include "support/test.h"

#include <stdlib.h>

static int64_t stride = 1;

TEST(activations_keep_their_bounds_on_every_float) {
    check_activation_errors(stride);
}

int main(int argc, char **argv) {
    if (argc > 1 && strtoll(argv[1], NULL, 10) > 0)
        stride = strtoll(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(activations_keep_their_bounds_on_every_float),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
