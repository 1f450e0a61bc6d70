/* Descriptors of convolutions and batch norms, files of layers, and post-ops. A layer must come
 * back the same from the descriptor that is printed for it. */
#include "cli/batch_norm/descriptor.h"
#include "cli/conv/descriptor.h"
#include "cli/conv/post_ops.h"
#include "cli/files/layer_file.h"
#include "fuzz/fuzz.h"
#include "support/test.h"

#include <stdlib.h>

static void check_round_trip(const conv_layer *layer) {
    assert_true(layer->count >= 1);
    const descriptor_text text = descriptor_format(&layer->problem);
    conv_layer again;
    refusal why;
    if (!descriptor_parse(text.text, &again, &why))
        fail_msg("%s: %s", text.text, why.reason);
    const heddle_conv_problem *a = &layer->problem, *b = &again.problem;
    assert_memory_equal(&a->batch, &b->batch, (const char *)a->post_ops - (const char *)&a->batch);
    assert_memory_equal(&a->depth, &b->depth, sizeof a->depth);
}

static bool try_word(void *list, const char *word, const char *place) {
    (void)list, (void)place;
    refusal why;
    heddle_batch_norm_problem norm = HEDDLE_BATCH_NORM_PROBLEM_INIT;
    const bool is_norm = batch_norm_descriptor_parse(word, &norm, &why);
    if (is_norm) {
        assert_in_range(norm.batch * norm.channels * norm.space, 1, HEDDLE_BATCH_NORM_MAX_ELEMENTS);
        assert_true(norm.eps >= 0);
    }
    post_op_chain chain;
    const bool is_chain = post_ops_parse(word, &chain, &why);
    assert_in_range(chain.count, 0, HEDDLE_MAX_POST_OPS);

    conv_layer layer;
    const bool is_conv = descriptor_parse(word, &layer, &why);
    if (is_conv)
        check_round_trip(&layer);
    return is_norm || is_chain || is_conv;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input in = fuzz_input(data, size);
    refusal why;
    try_word(NULL, in.head, "");
    layer_file_read(&in, try_word, NULL, &why);
    free(in.head);
    return 0;
}
