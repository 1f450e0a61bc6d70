#include "rows/problem.h"

#include "base/arithmetic.h"
#include "base/checks.h"

#include <string.h>

const char *heddle_rows_operation_name(heddle_rows_operation operation) {
    static const char *const names[] = {"softmax", "log_softmax", "layer_norm", "rms_norm"};
    return (size_t)operation < HD_COUNT(names) ? names[operation] : NULL;
}

static heddle_status check_sizes(const heddle_rows_problem *p) {
    const hd_axis axes[] = {{"outer", p->outer}, {"width", p->width}, {"inner", p->inner}};
    HD_TRY(hd_check_axes(axes, HD_COUNT(axes), HEDDLE_ROWS_MAX_ELEMENTS));
    if (hd_is_norm(p) && p->inner != 1)
        return HD_FAIL(HEDDLE_UNSUPPORTED, "inner is %" PRId64 ", but %s needs 1", p->inner,
                       heddle_rows_operation_name(p->operation));
    return HEDDLE_OK;
}

static heddle_status check(const heddle_rows_problem *p) {
    HD_TRY(hd_check_range("operation", p->operation, HEDDLE_SOFTMAX, HEDDLE_RMS_NORM));
    HD_TRY(hd_check_range("pass", p->pass, HEDDLE_ROWS_FORWARD, HEDDLE_ROWS_BACKWARD));
    HD_TRY(hd_check_float_dtype(p->dtype));
    if (hd_is_norm(p))
        HD_TRY(hd_check_eps(p->eps));
    if (!hd_is_norm(p) && !isfinite(p->scale))
        return HD_FAIL(HEDDLE_INVALID, "scale is %g, but must be finite", p->scale);
    if (p->zero_masked_rows && p->operation != HEDDLE_SOFTMAX)
        return HD_FAIL(HEDDLE_INVALID, "zero_masked_rows is for softmax, not %s",
                       heddle_rows_operation_name(p->operation));
    return check_sizes(p);
}

heddle_status hd_rows_import_problem(const void *theirs, void *ours) {
    heddle_rows_problem p = HEDDLE_ROWS_PROBLEM_INIT;
    HD_TRY(hd_import_struct("problem", &p, theirs));
    HD_TRY(check(&p));

    heddle_rows_problem *problem = memset(ours, 0, sizeof *problem);
    problem->struct_size = sizeof *problem;
    problem->operation = p.operation;
    problem->pass = p.pass;
    problem->dtype = p.dtype;
    problem->float32_parameters = p.float32_parameters || p.dtype == HEDDLE_FLOAT32;
    problem->zero_masked_rows = p.zero_masked_rows;
    problem->outer = p.outer;
    problem->width = p.width;
    problem->inner = p.inner;
    problem->scale = hd_is_norm(&p) ? 1 : p.scale;
    problem->eps = hd_is_norm(&p) ? p.eps : 0;
    return HEDDLE_OK;
}
