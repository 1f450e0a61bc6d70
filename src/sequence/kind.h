/* A kind of node. To add one, write its file in nodes/, and give it a row in kinds.c. */
#ifndef HD_SEQUENCE_KIND_H
#define HD_SEQUENCE_KIND_H

#include "sequence/schedule.h"

enum {
    HD_MAX_KIND_OPERANDS = 5
};

/* Wherever one of these says float32, bfloat16 will do too. */
typedef enum {
    HD_FLOATS,   /* float32 */
    HD_NUMBERS,  /* of the first operand's type: float32, or any if all such operands are known */
    HD_ANY_TYPE, /* that is only moved about */
    HD_MASK,     /* float32 or bool */
    HD_KNOWN,
    HD_CASTABLE,   /* known; or float32, for a result of that type */
    HD_SIZES_ONLY, /* its elements are not read */
} hd_role;

typedef struct {
    const char *name;
    hd_role role;
    bool optional;
} hd_operand;

/* Which of the nodes after it a kind's step can take over. */
typedef enum {
    HD_NO_TAIL,
    HD_ACTIVATIONS, /* post-ops that read neither an addend nor slopes */
    HD_WHOLE_TAIL,
} hd_tail_kind;

typedef struct hd_kind {
    hd_operand operands[HD_MAX_KIND_OPERANDS];
    bool repeats; /* its one operand, any number of times */
    hd_tail_kind tail;

    /* Optional: checks the settings, when a node is added. */
    heddle_status (*check)(const heddle_node *node);

    /* Optional: checks the operands' sizes, and sets the type and the sizes of the value's tensor,
     * which begin as the first operand's. It may restate the value's own settings, such as an axis
     * that is negative. A failure's message gets the node's name and its operands' sizes added. */
    heddle_status (*shape)(hd_value *value);

    /* Optional: computes the element at an index, when all operands are known. */
    hd_number (*element)(const hd_value *value, const int64_t *index);

    /* Only for views: gives `view`, which has the value's sizes, its strides and offset within a
     * source that lies in any way. False if the source must be copied first. */
    bool (*view)(const hd_value *value, const hd_tensor *source, hd_tensor *view);

    /* Gives the value's tensor its place, and adds the steps that fill it. The operands have their
     * places. The tensor is not empty, but an operand may be. */
    heddle_status (*schedule)(hd_schedule *schedule, hd_value *value);
} hd_kind;

/* Whether known operands give a known result. */
static inline bool hd_folds(const hd_kind *kind) {
    return kind->element || kind->view;
}

/* NULL for a number that is no kind. */
const hd_kind *hd_kind_of_node(heddle_node_kind kind);

const hd_operand *hd_operand_of(const hd_kind *kind, int64_t index);

/* How many operands a node has, the absent ones included. */
int64_t hd_operand_count(const heddle_node *node);

/* Checks the type of a node's operand, beside that of its first. */
heddle_status hd_check_operand(const heddle_node *node, int64_t index, heddle_operand given,
                               heddle_dtype first, bool all_known);

/* A result's type begins as the first operand's. This gives it after another of the operands. */
heddle_dtype hd_result_dtype(const heddle_node *node, int64_t index, heddle_dtype given,
                             heddle_dtype so_far);

/* Takes in a caller's node, and checks all that does not depend on other values. */
heddle_status hd_import_node(const heddle_node *theirs, heddle_node *node);

#endif
