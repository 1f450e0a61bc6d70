#include "epilogue/second_pass.h"

#include "base/arithmetic.h"
#include "epilogue/activate.h"
#include "epilogue/table.h"

enum {
    PART_FLOATS = 4096 /* that stay in L1 from one post-op to the next */
};

hd_sink hd_defer_post_ops(hd_sink *sink) {
    const int64_t kept = hd_short_chain_length(sink);
    hd_sink later = *sink;
    later.post_op_count -= kept;
    if (!later.post_op_count)
        return later;
    later.post_ops += kept;
    if (sink->addend == sink->data &&
        heddle_post_ops_read_addend(later.post_ops, later.post_op_count))
        return (hd_sink){0};
    sink->post_op_count = kept;
    sink->stream = false;
    return later;
}

static void apply(heddle_isa isa, const hd_sink *sink, const heddle_post_op *op, int64_t place,
                  hd_value_rows rows) {
    const hd_post_op_tensor tensor = hd_tensor_read_by(op->kind);
    rows.from = rows.to = sink->data + place;
    rows.with = tensor == HD_READS_ADDEND ? sink->addend + place : sink->slopes;
    rows.with_pitch = tensor == HD_READS_ADDEND ? rows.pitch : 0;
    if (rows.pitch == rows.length && tensor != HD_READS_SLOPES) {
        rows.length *= rows.count;
        rows.count = 1;
    }
    HD_KERNELS_FOR(hd_activation, isa)->map_rows(op, &rows);
}

void hd_run_second_pass(heddle_isa isa, const hd_sink *sink, int64_t place, int64_t pixels,
                        int64_t pitch, int64_t channels) {
    const int64_t part = sink->post_op_count > 1 ? hd_divide_up(PART_FLOATS, channels) : pixels;
    for (int64_t done = 0; done < pixels; done += part) {
        const hd_value_rows rows = {
            .count = hd_min(part, pixels - done), .length = channels, .pitch = pitch};
        for (int64_t i = 0; i < sink->post_op_count; i++)
            apply(isa, sink, &sink->post_ops[i], place + done * pitch, rows);
    }
}
