#include "cli/occupancy/report.h"

#include "cli/support/text.h"
#include "common/fail.h"

#include <inttypes.h>
#include <stdarg.h>

PRINTF_LIKE(4)
static void add_failure(json_t *failures, const build *source, const heddle_gpu *gpu,
                        const char *format, ...) {
    char what[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    char *name = text_printable(source ? source->name : "the kernel");
    json_array_append_new(failures, allocated(json_sprintf("%s%s%s: %s", name, gpu ? " on " : "",
                                                           gpu ? gpu->name : "", what)));
    free(name);
}

static void check_spills(json_t *failures, const build *b, const heddle_gpu *gpu) {
    if (build_spills(b))
        add_failure(failures, b, gpu, "spills %" PRId64 " bytes", b->spill_store_bytes);
    else if (b->spill_store_bytes == NOT_REPORTED)
        add_failure(failures, b, gpu,
                    "may spill, which only the whole output of nvcc -Xptxas -v can rule out");
}

json_t *gate_failures(const report *r) {
    json_t *failures = json_array();
    for (const row *w = r->rows; w < r->rows + r->count; w++) {
        if (w->occupancy.fraction < r->asked.min_occupancy)
            add_failure(failures, w->source, &w->gpu, "occupancy is %g%%, below %g%%",
                        100 * w->occupancy.fraction, 100 * r->asked.min_occupancy);
        if (r->asked.no_spills)
            check_spills(failures, w->source, &w->gpu);
    }
    for (size_t i = 0; r->asked.no_spills && i < r->spilling_count; i++)
        check_spills(failures, r->spilling[i], NULL);
    return failures;
}
