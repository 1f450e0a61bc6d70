/* Making and checking post-ops. */
#ifndef HD_EPILOGUE_POST_OPS_H
#define HD_EPILOGUE_POST_OPS_H

#include "heddle/post_ops.h"
#include "plan/words.h"

/* The names of all kinds, in their order: "relu|clamp|..." */
extern const char *const hd_post_op_names;

heddle_post_op hd_default_post_op(heddle_post_op_kind kind);

/* `ops` is a public struct's array of HEDDLE_MAX_POST_OPS. */
heddle_status hd_check_post_ops(const heddle_post_op *ops, int64_t count);

/* For the log, and without their numbers for the keys of plan files. */
void hd_spell_post_ops(hd_speller *speller, heddle_post_op *ops, int64_t *count);

#endif
