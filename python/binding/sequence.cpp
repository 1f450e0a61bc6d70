// Sequences, for heddle.torch. It passes tensors by their addresses, and keeps them alive.
#include "conv_settings.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <memory>

namespace {

using Window = std::array<int64_t, 5>;                                   // as heddle_window
using InputShape = std::tuple<int64_t, int64_t, int64_t, int64_t, bool>; // the last: channels last

heddle_layout layout_of(bool channels_last) {
    return channels_last ? HEDDLE_NHWC : HEDDLE_NCHW;
}

float *floats_at(uintptr_t address) {
    return reinterpret_cast<float *>(address); // NOLINT(performance-no-int-to-ptr)
}

heddle_window window_of(const Window &w) {
    return {w[0], w[1], w[2], w[3], w[4]};
}

class Sequence {
  public:
    Sequence() {
        heddle_sequence *created = nullptr;
        require(heddle_sequence_create(&created));
        sequence_.reset(created, heddle_sequence_free);
    }

    heddle_value add_input() {
        heddle_value input = HEDDLE_NO_VALUE;
        require(heddle_sequence_add_input(sequence_.get(), &input));
        return input;
    }

    heddle_value add_layer(int kind, const std::vector<heddle_value> &sources, heddle_value addend,
                           std::array<Window, 2> windows, bool ceil_mode, bool count_padding,
                           std::array<int64_t, 2> output_size, std::array<int64_t, 2> channels,
                           int64_t groups, bool channels_last, std::array<uintptr_t, 3> arrays,
                           const std::vector<PostOp> &post_ops) {
        heddle_layer layer = HEDDLE_LAYER_INIT;
        layer.kind = static_cast<heddle_layer_kind>(kind);
        layer.source = sources.at(0);
        layer.parts = sources.data();
        layer.part_count = static_cast<int64_t>(sources.size());
        layer.addend = addend;
        layer.height = window_of(windows[0]);
        layer.width = window_of(windows[1]);
        layer.ceil_mode = ceil_mode;
        layer.count_padding = count_padding;
        std::tie(layer.output_height, layer.output_width) = std::tuple_cat(output_size);
        std::tie(layer.in_channels, layer.out_channels) = std::tuple_cat(channels);
        layer.groups = groups;
        layer.weight_layout = layout_of(channels_last);
        layer.weight = floats_at(arrays[0]);
        layer.scale = floats_at(arrays[1]);
        layer.bias = floats_at(arrays[2]);
        layer.post_op_count = store_post_ops(post_ops, layer.post_ops);
        heddle_value result = HEDDLE_NO_VALUE;
        require(heddle_sequence_add_layer(sequence_.get(), &layer, &result));
        return result;
    }

    void add_output(heddle_value value, bool channels_last) {
        require(heddle_sequence_add_output(sequence_.get(), value, layout_of(channels_last)));
    }

  private:
    friend class SequencePlan;
    std::shared_ptr<heddle_sequence> sequence_; // shared with its plans
};

class SequencePlan {
  public:
    SequencePlan(const Sequence &sequence, const std::vector<InputShape> &inputs)
        : sequence_(sequence.sequence_) {
        std::vector<heddle_shape> shapes;
        shapes.reserve(inputs.size());
        for (const auto &[batch, channels, height, width, channels_last] : inputs)
            shapes.push_back({batch, channels, height, width, layout_of(channels_last)});
        const nb::gil_scoped_release unlocked;
        heddle_sequence_plan *plan = nullptr;
        require(heddle_sequence_plan_create(sequence_.get(), shapes.data(), nullptr, &plan));
        plan_.reset(plan);
    }

    std::tuple<int64_t, int64_t, int64_t, int64_t> output_shape(int64_t output) const {
        heddle_shape shape;
        require(heddle_sequence_plan_output_shape(plan_.get(), output, &shape));
        return {shape.batch, shape.channels, shape.height, shape.width};
    }

    nb::object explain(heddle_value value) const {
        const heddle_conv_plan *conv = heddle_sequence_plan_conv(plan_.get(), value);
        if (!conv)
            return nb::none();
        heddle_explanation *explanation = nullptr;
        require(heddle_conv_plan_explain(conv, &explanation));
        return take_explanation(explanation);
    }

    void run(const std::vector<uintptr_t> &inputs, const std::vector<uintptr_t> &outputs) const {
        std::vector<float *> tensors(inputs.size() + outputs.size());
        const auto first_output =
            std::transform(inputs.begin(), inputs.end(), tensors.begin(), floats_at);
        std::transform(outputs.begin(), outputs.end(), first_output, floats_at);
        const nb::gil_scoped_release unlocked;
        require(heddle_sequence_run(plan_.get(), tensors.data(), &*first_output, nullptr));
    }

  private:
    std::shared_ptr<heddle_sequence> sequence_;
    std::unique_ptr<heddle_sequence_plan, decltype(&heddle_sequence_plan_free)> plan_{
        nullptr, heddle_sequence_plan_free};
};

} // namespace

void bind_sequence(nb::module_ &module) {
    module.attr("MAX_POST_OPS") = HEDDLE_MAX_POST_OPS;
    nb::class_<Sequence>(module, "LayerSequence")
        .def(nb::init<>())
        .def("add_input", &Sequence::add_input)
        .def("add_layer", &Sequence::add_layer, "kind"_a, "sources"_a, "addend"_a, "windows"_a,
             "ceil_mode"_a, "count_padding"_a, "output_size"_a, "channels"_a, "groups"_a,
             "channels_last"_a, "arrays"_a, "post_ops"_a)
        .def("add_output", &Sequence::add_output);
    nb::class_<SequencePlan>(module, "SequencePlan")
        .def(nb::init<const Sequence &, const std::vector<InputShape> &>())
        .def("output_shape", &SequencePlan::output_shape)
        .def("explain", &SequencePlan::explain)
        .def("run", &SequencePlan::run);
}
