#include "epilogue/post_ops.h"

#include "base/arithmetic.h"
#include "base/status.h"
#include "epilogue/table.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- From the table ---- */

#define NUMBER_ROW(kind, name, ...) ROW_OF_##name,
enum {
    HD_POST_OPS(NUMBER_ROW)
};

#define ASSERT_ORDER(kind, name, ...)                                                              \
    _Static_assert(ROW_OF_##name == (int)(kind), "the row of " #name " is out of order");
HD_POST_OPS(ASSERT_ORDER)

#define BAR_AND_NAME(kind, name, ...) "|" #name
const char *const hd_post_op_names = &HD_POST_OPS(BAR_AND_NAME)[1];

#define RETURN_INFO(kind, name, tensor, required, ...)                                             \
    case kind: {                                                                                   \
        static const heddle_post_op_info info = {#name,                                            \
                                                 {__VA_ARGS__},                                    \
                                                 required,                                         \
                                                 (tensor) == HD_READS_ADDEND,                      \
                                                 (tensor) == HD_READS_SLOPES};                     \
        return &info;                                                                              \
    }

const heddle_post_op_info *heddle_post_op_describe(int kind) {
    switch ((heddle_post_op_kind)kind) { HD_POST_OPS(RETURN_INFO) }
    return NULL;
}

static bool any_reads(hd_post_op_tensor tensor, const heddle_post_op *ops, int64_t count) {
    for (int64_t i = 0; ops && i < count; i++)
        if (hd_tensor_read_by(ops[i].kind) == tensor)
            return true;
    return false;
}

bool heddle_post_ops_read_addend(const heddle_post_op *ops, int64_t count) {
    return any_reads(HD_READS_ADDEND, ops, count);
}

bool heddle_post_ops_read_slopes(const heddle_post_op *ops, int64_t count) {
    return any_reads(HD_READS_SLOPES, ops, count);
}

/* ---- Numbers ---- */

static float *number_named(heddle_post_op *op, const char *name) {
    return strcmp(name, "slope") == 0  ? &op->slope
           : strcmp(name, "low") == 0  ? &op->low
           : strcmp(name, "high") == 0 ? &op->high
                                       : &op->scale;
}

heddle_post_op hd_default_post_op(heddle_post_op_kind kind) {
    return (heddle_post_op)HEDDLE_POST_OP_INIT(kind);
}

static heddle_status make_post_op(heddle_post_op_kind kind, const float *numbers, size_t count,
                                  heddle_post_op *op) {
    const heddle_post_op_info *info = heddle_post_op_describe(kind);
    size_t most = 0;
    while (info->numbers[most])
        most++;
    if (count < info->required || count > most)
        return HD_FAIL(HEDDLE_INVALID, "count is %zu, but %s takes from %zu to %zu numbers", count,
                       info->name, info->required, most);
    *op = hd_default_post_op(kind);
    for (size_t i = 0; i < count; i++)
        *number_named(op, info->numbers[i]) = numbers[i];
    return HEDDLE_OK;
}

static heddle_status find_kind(const char *name, heddle_post_op_kind *kind) {
    for (*kind = 0; heddle_post_op_describe(*kind); ++*kind)
        if (strcmp(name, heddle_post_op_describe(*kind)->name) == 0)
            return HEDDLE_OK;
    return HD_FAIL(HEDDLE_INVALID, "the post-op's name is \"%.60s\", but must be one of %s", name,
                   hd_post_op_names);
}

heddle_status heddle_post_op_from_name(const char *name, const float *numbers, size_t count,
                                       heddle_post_op *op) {
    HD_REQUIRE(name);
    HD_REQUIRE(op);
    if (count)
        HD_REQUIRE(numbers);
    heddle_post_op_kind kind = 0;
    HD_TRY(find_kind(name, &kind));
    return make_post_op(kind, numbers, count, op);
}

/* A clamp's bounds must make a range, which may be open. All other numbers must be finite. */
static heddle_status check_post_op(int index, heddle_post_op op) {
    const heddle_post_op_info *info = heddle_post_op_describe(op.kind);
    if (!info)
        return HD_FAIL(HEDDLE_INVALID, "post_ops[%d].kind is %d, which is unknown", index, op.kind);
    for (const char *const *name = info->numbers; *name; name++) {
        const float *number = number_named(&op, *name);
        const bool is_bound = op.kind == HEDDLE_POST_CLAMP;
        if (is_bound && !(op.low <= op.high))
            return HD_FAIL(HEDDLE_INVALID, "post_ops[%d] clamps from %g to %g, which is no range",
                           index, op.low, op.high);
        if (!is_bound && !isfinite(*number))
            return HD_FAIL(HEDDLE_INVALID, "post_ops[%d] is a %s of %s %g, which must be finite",
                           index, info->name, *name, *number);
    }
    if (op.kind == HEDDLE_POST_HARDSIGMOID && op.high <= 0)
        return HD_FAIL(HEDDLE_INVALID,
                       "post_ops[%d] is a hardsigmoid of high %g, which is its ramp's width and "
                       "must be positive",
                       index, op.high);
    if (op.kind == HEDDLE_POST_SOFTPLUS && op.scale == 0)
        return HD_FAIL(HEDDLE_INVALID,
                       "post_ops[%d] is a softplus of scale 0, by which it would divide", index);
    return HEDDLE_OK;
}

heddle_status hd_check_post_ops(const heddle_post_op *ops, int64_t count) {
    HD_TRY(hd_check_range("post_op_count", count, 0, HEDDLE_MAX_POST_OPS));
    for (int i = 0; i < count; i++)
        HD_TRY(check_post_op(i, ops[i]));
    return HEDDLE_OK;
}

/* ---- As words: "sum:0.5,clamp:0:1" ---- */

/* Six digits, or as many more as it takes to read the same float. */
static int write_number(char *text, size_t room, float number) {
    for (int digits = FLT_DIG;; digits++) {
        const int length = snprintf(text, room, ":%.*g", digits, number);
        if (digits == FLT_DECIMAL_DIG || strtof(text + 1, NULL) == number)
            return length;
    }
}

/* The longest list takes 312 bytes. A post-op whose numbers are all the defaults has none. */
static void write_list(const heddle_post_op *ops, int64_t count, bool numbers, hd_words *list) {
    char *end = stpcpy(list->text, "");
    for (int64_t i = 0; i < count; i++) {
        heddle_post_op op = ops[i], usual = hd_default_post_op(op.kind);
        const heddle_post_op_info *info = heddle_post_op_describe(op.kind);
        bool differs = false;
        for (const char *const *name = info->numbers; numbers && *name; name++)
            differs |= *number_named(&op, *name) != *number_named(&usual, *name);
        end = stpcpy(stpcpy(end, i ? "," : ""), info->name);
        for (const char *const *name = info->numbers; differs && *name; name++)
            end += write_number(end, (size_t)(list->text + sizeof list->text - end),
                                *number_named(&op, *name));
    }
}

static heddle_status read_post_op(char *text, heddle_post_op *op) {
    heddle_post_op_kind kind = 0;
    HD_TRY(find_kind(strsep(&text, ":"), &kind));
    *op = hd_default_post_op(kind);
    float numbers[HEDDLE_POST_OP_MAX_NUMBERS];
    size_t count = 0;
    for (const char *number = NULL; (number = strsep(&text, ":"));) {
        char *end = NULL;
        if (count < HD_COUNT(numbers))
            numbers[count++] = strtof(number, &end);
        if (!end || end == number || *end)
            return HD_FAIL(HEDDLE_INVALID, "'%.60s' is not a number that %s takes", number,
                           heddle_post_op_describe(kind)->name);
    }
    return count ? make_post_op(kind, numbers, count, op) : HEDDLE_OK;
}

static heddle_status read_list(char *text, heddle_post_op *ops, int64_t *count) {
    for (*count = 0; text; ++*count) {
        HD_TRY(hd_check_range("the number of post_ops", *count + 1, 1, HEDDLE_MAX_POST_OPS));
        HD_TRY(read_post_op(strsep(&text, ","), &ops[*count]));
    }
    return HEDDLE_OK;
}

/* The program's own locale may have a decimal comma. */
void hd_spell_post_ops(hd_speller *speller, heddle_post_op *ops, int64_t *count) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), theirs = uselocale(plain);
    hd_words list = {" "}; /* which no word has as its value */
    if (!speller->reading)
        write_list(ops, *count, !speller->as_key, &list);
    hd_spell_text(speller, "post_ops", list.text, sizeof list.text);
    if (speller->reading && *list.text != ' ')
        speller->status = read_list(list.text, ops, count);
    uselocale(theirs);
    if (plain)
        freelocale(plain);
}
