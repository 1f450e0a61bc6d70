/* Pointwise programs: one value after another goes through a few instructions, in blocks that stay
 * in L1. A program does the work of a row of pointwise nodes with one trip through memory. */
#ifndef HD_SEQUENCE_NODES_POINTWISE_H
#define HD_SEQUENCE_NODES_POINTWISE_H

#include "sequence/schedule.h"
#include "simd/shape.h"

enum {
    HD_MAX_INSTRUCTIONS = 12
};

/* It does to the value so far what a node of its kind would. A batch norm stands for a product with
 * one operand, and a sum with the next. */
typedef struct {
    heddle_node_kind kind;
    int operand;   /* among the value's; the program begins with operand 0 */
    bool reversed; /* the value so far is the node's second operand */
    heddle_post_op activation;
} hd_instruction;

typedef struct hd_program {
    hd_instruction instructions[HD_MAX_INSTRUCTIONS];
    int count;
} hd_program;

/* Whether it is an activation or arithmetic. */
bool hd_is_pointwise_value(const hd_value *value);

hd_program hd_program_of(const hd_value *value);

/* The operands broadcast to the value's sizes. */
heddle_status hd_schedule_program(hd_schedule *schedule, hd_value *value, const hd_program *program,
                                  hd_value *const *operands, int64_t count);

bool hd_is_pointwise_step(const hd_step *step);

/* On the calling thread, computes some elements of such a step's result, which has no gaps. The
 * job's result is where the first of them goes. */
void hd_run_pointwise_part(const hd_step_job *job, heddle_range elements);

/* ---- Kernels ---- */

/* Element (r, c) is at data[r * row + c * column], where `column` is 0 or 1. */
typedef struct {
    const float *data;
    int64_t row, column;
} hd_block;

typedef struct {
    hd_block a, b, c; /* as many as the instruction reads */
    float *to;
    int64_t to_row, rows, columns;
} hd_blocks;

typedef struct {
    /* For any kind of instruction but an activation. The result may be one of the operands. */
    void (*compute)(heddle_node_kind kind, const hd_blocks *blocks);
} hd_pointwise_kernels;

HD_DECLARE_KERNELS(hd_pointwise_kernels, hd_pointwise);

#endif
