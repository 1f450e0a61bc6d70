/* What ptxas, nvlink and cuobjdump print, as heddle occupancy reads it. */
#include "cli/occupancy/log.h"
#include "fuzz/fuzz.h"
#include "support/test.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input in = fuzz_input(data, size);
    catalog found = {0};
    refusal why;
    const bool read = compiler_log_parse(&in, parse_target(size % 2 ? "sm_90" : ""), &found, &why);
    for (size_t i = 0; read && i < found.count; i++) {
        const build *b = found.builds[i];
        assert_true(b->is_kernel ? *b->target.name != '\0' : build_spills(b));
        assert_true(b->registers >= 0 && b->static_shared_bytes >= 0 && b->stack_bytes >= 0);
        assert_non_null(catalog_find(&found, b->symbol));
    }
    catalog_free(&found);
    free(in.head);
    return 0;
}
