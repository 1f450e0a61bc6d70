/* A sequence's plan: steps, and the tensors that they read and write. */
#ifndef HD_SEQUENCE_PLAN_H
#define HD_SEQUENCE_PLAN_H

#include "plan/target.h"
#include "sequence/conv.h"

typedef enum {
    HD_IN_ARENA,
    HD_IN_INPUT,
    HD_IN_OUTPUT,
} hd_place;

typedef struct hd_tensor {
    heddle_shape shape;
    hd_place place;
    int64_t at;             /* the offset in the arena, or the number of the input or output */
    int64_t readers;        /* how many operands of steps it is */
    int64_t last_step;      /* that reads or writes it */
    struct hd_tensor *next; /* in the arena, while that is laid out */
} hd_tensor;

typedef enum {
    HD_STEP_CONV,
    HD_STEP_CHAIN,
    HD_STEP_POINTWISE,
    HD_STEP_POOL,
    HD_STEP_COPY, /* into some of the result's channels */
    HD_STEP_TO_CHANNELS_LAST,
    HD_STEP_TO_CHANNELS_FIRST,
} hd_step_kind;

typedef struct {
    hd_step_kind kind;
    hd_tensor *source, *addend, *result;
    heddle_value value;    /* that `layer` makes */
    heddle_layer layer;    /* unless the step only moves data */
    int64_t first_channel; /* of a copy */
    hd_packed_conv conv;
    struct hd_chain *chain;
} hd_step;

struct heddle_sequence_plan {
    heddle_sequence *sequence;
    hd_target target;
    hd_step *steps;
    hd_tensor *tensors;
    const hd_tensor **ends; /* the inputs, then the outputs */
    int64_t step_count, tensor_count, input_count, output_count;
    /* The workspace is the arena, and after it the convolutions' scratch memory. */
    int64_t arena_bytes, scratch_bytes;
};

/* Gives each tensor in the arena its offset, and returns the arena's size. */
int64_t hd_lay_out_arena(hd_step *steps, int64_t count);

#endif
