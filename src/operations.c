/* The operations that plan files and logs can name. */
#include "batch_norm/plan.h"
#include "bitpack/plan.h"
#include "conv/plan.h"
#include "group_norm/plan.h"
#include "rows/plan.h"

const hd_operation *const hd_operations[] = {&hd_conv_operation,       &hd_batch_norm_operation,
                                             &hd_rows_operation,       &hd_bitpack_operation,
                                             &hd_group_norm_operation, NULL};
