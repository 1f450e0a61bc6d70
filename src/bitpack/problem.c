#include "bitpack/problem.h"

#include "base/arithmetic.h"
#include "base/checks.h"

#include <string.h>

static heddle_status check(const heddle_bitpack_problem *p) {
    HD_TRY(hd_check_range("pass", p->pass, HEDDLE_BITPACK_PACK, HEDDLE_BITPACK_UNPACK));
    HD_TRY(
        hd_check_range("bit_order", p->bit_order, HEDDLE_BIT_ORDER_BIG, HEDDLE_BIT_ORDER_LITTLE));
    HD_TRY(hd_check_dtype("dtype", p->dtype));
    HD_TRY(hd_check_dtype("threshold_dtype", p->threshold_dtype));
    HD_TRY(hd_check_range("threshold_kind", p->threshold_kind, HEDDLE_THRESHOLD_HOST_SCALAR,
                          HEDDLE_THRESHOLD_PER_COLUMN));
    const hd_axis axes[] = {{"rows", p->rows}, {"width", p->width}};
    return hd_check_axes(axes, HD_COUNT(axes), HEDDLE_BITPACK_MAX_ELEMENTS);
}

heddle_status hd_bitpack_import_problem(const void *theirs, void *ours) {
    heddle_bitpack_problem p = HEDDLE_BITPACK_PROBLEM_INIT;
    HD_TRY(hd_import_struct("problem", &p, theirs));
    const bool packs = p.pass == HEDDLE_BITPACK_PACK;
    heddle_bitpack_problem *problem = memset(ours, 0, sizeof *problem);
    problem->struct_size = sizeof *problem;
    problem->pass = p.pass;
    problem->bit_order = p.bit_order;
    problem->dtype = packs ? p.dtype : HEDDLE_BOOL;
    problem->threshold_dtype = packs ? p.threshold_dtype : HEDDLE_BOOL;
    problem->threshold_kind = packs ? p.threshold_kind : HEDDLE_THRESHOLD_HOST_SCALAR;
    problem->rows = p.rows;
    problem->width = p.width;
    return check(problem);
}
