#include "support/lone_node.h"

#include "base/status.h"

lone_node lone_node_of(heddle_node_kind kind, int rank, const int64_t *sizes, const float *data) {
    lone_node lone = {HEDDLE_NODE_INIT,
                      .input = heddle_dense_tensor(HEDDLE_FLOAT32, rank, sizes, data)};
    lone.node.kind = kind;
    return lone;
}

static heddle_status build(const lone_node *lone, heddle_sequence *sequence) {
    heddle_value operands[LONE_OPERANDS], result = HEDDLE_NO_VALUE;
    heddle_node node = lone->node;
    node.operands = operands;
    node.operand_count = 1;
    HD_TRY(heddle_sequence_add_input(sequence, &operands[0]));
    for (int i = 1; i < LONE_OPERANDS; i++) {
        operands[i] = HEDDLE_NO_VALUE;
        if (lone->constants[i].data) {
            HD_TRY(heddle_sequence_add_constant(sequence, &lone->constants[i], &operands[i]));
            node.operand_count = i + 1;
        }
    }
    HD_TRY(heddle_sequence_add_node(sequence, &node, &result));
    return heddle_sequence_add_output(sequence, result, HEDDLE_NCHW);
}

static heddle_status run(const heddle_sequence_plan *plan, const float *input, float *result,
                         int64_t count) {
    heddle_tensor output;
    assert_ok(heddle_sequence_plan_output(plan, 0, &output));
    int64_t elements = 1;
    for (int axis = 0; axis < output.rank; axis++)
        elements *= output.sizes[axis];
    assert_int_equal(elements, count);
    const heddle_context context = {sizeof context, .pool_function = last_job_first};
    return heddle_sequence_run(plan, &input, &result, &context);
}

heddle_status lone_node_run(const lone_node *lone, heddle_isa isa, int threads, float *result,
                            int64_t count) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    assert_ok(heddle_cpu_probe(&cpu));
    cpu.isa = isa;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = &cpu;
    options.threads = threads;
    heddle_sequence *sequence = NULL;
    heddle_sequence_plan *plan = NULL;
    assert_ok(heddle_sequence_create(&sequence));
    heddle_status status = build(lone, sequence);
    if (status == HEDDLE_OK)
        status = heddle_sequence_plan_tensors(sequence, &lone->input, &options, NULL, &plan);
    if (status == HEDDLE_OK)
        status = run(plan, lone->input.data, result, count);
    heddle_sequence_plan_free(plan);
    heddle_sequence_free(sequence);
    return status;
}
