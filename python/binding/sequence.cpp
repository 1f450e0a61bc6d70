// Sequences, for heddle.torch. It passes tensors by their addresses, and keeps them alive.
#include "plan.h"
#include "post_ops.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <memory>

namespace {

using Addresses = std::vector<uintptr_t>;
using TensorAt = std::tuple<nb::str, Sizes, Sizes, uintptr_t>; // dtype, sizes, strides and address

void *pointer_to(uintptr_t address) {
    return reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr)
}

// Fills a struct's array, and gives the count.
template <typename Item, size_t Room>
int fill(const char *name, const std::vector<Item> &items, Item (&array)[Room]) {
    if (items.size() > Room)
        throw_value_error("there are ", items.size(), " ", name, ", but the limit is ", Room);
    std::copy(items.begin(), items.end(), array);
    return static_cast<int>(items.size());
}

heddle_tensor tensor_at(const TensorAt &given) {
    const auto &[dtype, shape, strides, address] = given;
    heddle_tensor tensor = {dtype_named(dtype), 0, {}, {}, pointer_to(address)};
    tensor.rank = fill("axes", shape, tensor.sizes);
    if (fill("strides", strides, tensor.strides) != tensor.rank)
        throw_value_error("a tensor has ", shape.size(), " axes, but ", strides.size(), " strides");
    return tensor;
}

// ---- Nodes ----

std::vector<heddle_window> windows_of(nb::handle value) {
    std::vector<heddle_window> windows;
    for (const auto &w : nb::cast<std::vector<std::array<int64_t, 5>>>(value))
        windows.push_back({w[0], w[1], w[2], w[3], w[4]});
    return windows;
}

template <typename Type> struct Setting {
    const char *name;
    Type heddle_node::*member;
};

template <typename Type>
bool set_among(std::initializer_list<Setting<Type>> settings, heddle_node &node,
               const std::string &name, nb::handle value) {
    const auto found = std::find_if(settings.begin(), settings.end(),
                                    [&](const auto &setting) { return name == setting.name; });
    if (found != settings.end())
        node.*found->member = nb::cast<Type>(value);
    return found != settings.end();
}

bool set_plain(heddle_node &node, const std::string &name, nb::handle value) {
    return set_among<int64_t>({{"axis", &heddle_node::axis},
                               {"groups", &heddle_node::groups},
                               {"factor", &heddle_node::factor}},
                              node, name, value) ||
           set_among<float>({{"epsilon", &heddle_node::epsilon}, {"scale", &heddle_node::scale}},
                            node, name, value) ||
           set_among<bool>({{"as_pytorch", &heddle_node::as_pytorch},
                            {"keep_axes", &heddle_node::keep_axes},
                            {"ceil_mode", &heddle_node::ceil_mode},
                            {"count_padding", &heddle_node::count_padding},
                            {"causal", &heddle_node::causal},
                            {"empty_rows_are_zero", &heddle_node::empty_rows_are_zero}},
                           node, name, value);
}

void set(heddle_node &node, const std::string &name, nb::handle value) {
    if (name == "axes")
        node.axis_count = fill("axes", nb::cast<Sizes>(value), node.axes);
    else if (name == "windows")
        node.window_count = fill("windows", windows_of(value), node.windows);
    else if (name == "activation")
        store_post_ops({nb::cast<PostOp>(value)}, &node.activation);
    else if (name == "dtype")
        node.dtype = dtype_named(value);
    else if (name == "fill")
        node.fill = heddle_fill(choice("fill", value, {"constant", "reflect", "replicate"}));
    else if (name == "sampling")
        node.sampling = heddle_sampling(
            choice("sampling", value, {"linear", "floor", "ceil", "half_down", "half_up"}));
    else if (name == "coordinates")
        node.coordinates = heddle_coordinates(
            choice("coordinates", value,
                   {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"}));
    else if (!set_plain(node, name, value))
        throw_value_error("a node has no setting '", name, "'");
}

// The settings have the names of heddle_node's members. The result borrows the operands.
heddle_node node_of(nb::handle kind, const Sizes &operands, const nb::dict &settings) {
    heddle_node node = HEDDLE_NODE_INIT;
    node.kind = heddle_node_kind(choice("kind", kind, names_of(heddle_node_kind_name)));
    node.operands = operands.data();
    node.operand_count = static_cast<int64_t>(operands.size());
    for (const auto [name, value] : settings)
        set(node, string("a setting", name), value);
    return node;
}

// Each operand is a dtype and whether it is known, or None. Gives the result's dtype.
const char *check_node(nb::handle kind,
                       const std::vector<std::optional<std::tuple<nb::str, bool>>> &operands,
                       const nb::dict &settings) {
    Sizes values;
    std::vector<heddle_operand> described;
    for (const auto &operand : operands) {
        values.push_back(operand ? 0 : HEDDLE_NO_VALUE);
        described.emplace_back();
        if (operand)
            described.back() = {dtype_named(std::get<0>(*operand)), std::get<1>(*operand)};
    }
    const heddle_node node = node_of(kind, values, settings);
    heddle_operand result;
    require(heddle_node_supported(&node, described.data(), &result));
    return heddle_dtype_name(result.dtype);
}

// ---- Sequences and their plans ----

class Sequence {
  public:
    Sequence() {
        heddle_sequence *created = nullptr;
        require(heddle_sequence_create(&created));
        sequence_.reset(created, heddle_sequence_free);
    }

    heddle_value add_input(bool known) {
        const auto add = known ? heddle_sequence_add_known_input : heddle_sequence_add_input;
        heddle_value input = HEDDLE_NO_VALUE;
        require(add(sequence_.get(), &input));
        return input;
    }

    heddle_value add_constant(const TensorAt &given) {
        const heddle_tensor tensor = tensor_at(given);
        heddle_value constant = HEDDLE_NO_VALUE;
        require(heddle_sequence_add_constant(sequence_.get(), &tensor, &constant));
        return constant;
    }

    heddle_value add_node(nb::handle kind, const Sizes &operands, const nb::dict &settings,
                          const std::string &name) {
        heddle_node node = node_of(kind, operands, settings);
        node.name = name.empty() ? nullptr : name.c_str();
        heddle_value result = HEDDLE_NO_VALUE;
        require(heddle_sequence_add_node(sequence_.get(), &node, &result));
        return result;
    }

    void add_output(heddle_value value, const std::optional<std::vector<int>> &order) {
        require(heddle_sequence_add_output_in_order(sequence_.get(), value,
                                                    order ? order->data() : nullptr,
                                                    order ? static_cast<int>(order->size()) : 0));
    }

    size_t packed_bytes() const {
        return heddle_sequence_packed_bytes(sequence_.get());
    }

    size_t least_packed_bytes() const {
        size_t bytes = 0;
        require(heddle_sequence_least_packed_bytes(sequence_.get(), nullptr, &bytes));
        return bytes;
    }

  private:
    friend class SequencePlan;
    std::shared_ptr<heddle_sequence> sequence_; // shared with its plans
};

class SequencePlan {
  public:
    SequencePlan(const Sequence &sequence, const std::vector<TensorAt> &inputs,
                 const std::string &algorithm, std::optional<size_t> max_packed_bytes)
        : sequence_(sequence.sequence_) {
        std::vector<heddle_tensor> tensors;
        for (const TensorAt &input : inputs) {
            tensors.push_back(tensor_at(input));
            inputs_.push_back(pointer_to(std::get<uintptr_t>(input)));
        }
        heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
        options.algorithm = algorithm.c_str();
        options.max_packed_bytes = max_packed_bytes.value_or(SIZE_MAX);
        const nb::gil_scoped_release unlocked;
        heddle_sequence_plan *plan = nullptr;
        require(heddle_sequence_plan_tensors(sequence_.get(), tensors.data(), &options, nullptr,
                                             &plan));
        plan_.reset(plan);
    }

    std::tuple<Sizes, Sizes> output(int64_t index) const {
        heddle_tensor y;
        require(heddle_sequence_plan_output(plan_.get(), index, &y));
        return {Sizes(y.sizes, y.sizes + y.rank), Sizes(y.strides, y.strides + y.rank)};
    }

    nb::object explain(heddle_value value) const {
        const heddle_conv_plan *conv = heddle_sequence_plan_conv(plan_.get(), value);
        if (!conv)
            return nb::none();
        heddle_explanation *explanation = nullptr;
        require(heddle_conv_plan_explain(conv, &explanation));
        return take_explanation(explanation);
    }

    nb::list steps() const {
        nb::list all;
        while (const auto *step = heddle_sequence_plan_step(plan_.get(), int64_t(all.size())))
            all.append(
                nb::make_tuple(step->algorithm, step->value, step->multiply_adds, step->bytes));
        return all;
    }

    int64_t step_of(heddle_value value) const {
        return heddle_sequence_plan_step_of(plan_.get(), value);
    }

    void run(const Addresses &inputs, const Addresses &outputs) const {
        const Pointers from = pointers(inputs, inputs_), to = pointers(outputs, {});
        const nb::gil_scoped_release unlocked;
        require(heddle_sequence_run_tensors(plan_.get(), from.data(), to.data(), nullptr));
    }

    std::vector<double> profile(const Addresses &inputs, const Addresses &outputs) const {
        const Pointers from = pointers(inputs, inputs_), to = pointers(outputs, {});
        std::vector<double> seconds(steps().size());
        const nb::gil_scoped_release unlocked;
        require(
            heddle_sequence_profile(plan_.get(), from.data(), to.data(), nullptr, seconds.data()));
        return seconds;
    }

  private:
    using Pointers = std::vector<void *>;

    // The addresses take the first places of `all`.
    static Pointers pointers(const Addresses &addresses, Pointers all) {
        all.resize(std::max(all.size(), addresses.size()));
        std::transform(addresses.begin(), addresses.end(), all.begin(), pointer_to);
        return all;
    }

    std::shared_ptr<heddle_sequence> sequence_;
    std::unique_ptr<heddle_sequence_plan, decltype(&heddle_sequence_plan_free)> plan_{
        nullptr, heddle_sequence_plan_free};
    Pointers inputs_; // as they were planned, for those that a run leaves off the end
};

} // namespace

void bind_sequence(nb::module_ &module) {
    module.attr("MAX_AXES") = HEDDLE_MAX_AXES;
    module.attr("SEQUENCE_MAX_ENTRIES") = HEDDLE_SEQUENCE_MAX_ENTRIES;
    module.def("check_node", check_node, "kind"_a, "operands"_a, "settings"_a);
    nb::class_<Sequence>(module, "NodeSequence")
        .def(nb::init<>())
        .def("add_input", &Sequence::add_input, "known"_a = false)
        .def("add_constant", &Sequence::add_constant)
        .def("add_node", &Sequence::add_node, "kind"_a, "operands"_a, "settings"_a, "name"_a = "")
        .def("add_output", &Sequence::add_output, "value"_a, "order"_a.none())
        .def("packed_bytes", &Sequence::packed_bytes)
        .def("least_packed_bytes", &Sequence::least_packed_bytes);
    nb::class_<SequencePlan>(module, "SequencePlan")
        .def(nb::init<const Sequence &, const std::vector<TensorAt> &, const std::string &,
                      std::optional<size_t>>(),
             "sequence"_a, "inputs"_a, "algorithm"_a = "auto", "max_packed_bytes"_a = nb::none())
        .def("output", &SequencePlan::output)
        .def("explain", &SequencePlan::explain)
        .def("steps", &SequencePlan::steps)
        .def("step_of", &SequencePlan::step_of)
        .def("run", &SequencePlan::run)
        .def("profile", &SequencePlan::profile);
}
