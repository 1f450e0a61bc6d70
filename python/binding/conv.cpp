// Running the passes of a convolution.
#include "call.h"
#include "conv_settings.h"

#include <nanobind/stl/array.h>

#include <algorithm>

namespace {

// ---- Arrays ----

Array on_cpu(const char *name, nb::handle object) {
    Array array(name, object);
    if (array.device != cpu_device)
        throw_value_error(name, " is on cuda:", array.device, ", but must be in the CPU's memory");
    return array;
}

Array image_input(const char *name, nb::handle object) {
    Array image = on_cpu(name, object);
    image_shape(name, image.shape);
    return image;
}

Array weight_input(nb::handle object) {
    Array weight = on_cpu("weight", object);
    weight_shape("weight", weight.shape);
    return weight;
}

// These two serve weights too.
heddle_layout layout_of(const Array &image) {
    return image.layout(image.rank() - 3);
}

Form form_of(const Sizes &image, heddle_layout layout) {
    return {image, HEDDLE_FLOAT32, order_of(layout, image.size(), image.size() - 3)};
}

float *floats(void *data) {
    return static_cast<float *>(data);
}

// Adds the source, the addend and the result of a forward or a backward-data run to `args`.
nb::object run_data_pass(Call &call, const heddle_conv_problem &problem, const ConvPlan &plan,
                         heddle_conv_args args, const Array &source, const Sizes &result_shape,
                         nb::handle addend) {
    const bool sums = std::any_of(problem.post_ops, problem.post_ops + problem.post_op_count,
                                  [](const auto &op) { return op.kind == HEDDLE_POST_SUM; });
    if (sums == addend.is_none())
        throw_value_error(sums ? "post_ops has a \"sum\", but no addend is given"
                               : "an addend is given, but post_ops has no \"sum\"");
    const Form result = form_of(result_shape, problem.layout);
    args.x = args.dy = floats(call.read(source, form_of(source.shape, problem.layout)));
    args.addend = floats(call.read(Array::optional("addend", addend), result));
    args.y = args.dx = floats(call.write(result));
    return call.run(plan, args);
}

// ---- On plain weights ----

nb::object run_plain(const ConvSettings &settings, heddle_conv_problem problem, const Array &source,
                     const Sizes &result_shape, const Array &weight, nb::handle bias,
                     nb::handle addend, nb::handle out) {
    problem.layout = layout_of(source);
    problem.weight_layout = layout_of(weight);
    const ConvPlan plan = settings.plan(problem);
    Call call(source, out);
    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.weight = floats(call.read(weight, form_of(weight.shape, problem.weight_layout)));
    args.bias = floats(call.read(Array::optional("bias", bias), {{result_shape.end()[-3]}}));
    return run_data_pass(call, problem, plan, args, source, result_shape, addend);
}

nb::object forward(const ConvSettings &settings, nb::handle x_object, nb::handle weight_object,
                   nb::handle bias, nb::handle addend, nb::handle out) {
    const Array x = image_input("x", x_object), weight = weight_input(weight_object);
    const auto problem = settings.describe(HEDDLE_CONV_FORWARD, x.shape, weight.shape);
    return run_plain(settings, problem, x, output_shape(problem, x.shape), weight, bias, addend,
                     out);
}

void check_gradient(const Array &dy, const heddle_conv_problem &problem, const Sizes &x) {
    if (const Sizes y = output_shape(problem, x); dy.shape != y)
        throw_value_error("dy has the shape ", text_of(dy.shape), ", but the forward pass gives ",
                          text_of(y));
}

nb::object backward_data(const ConvSettings &settings, nb::handle dy_object,
                         nb::handle weight_object, nb::handle input_shape, nb::handle addend,
                         nb::handle out) {
    const Array dy = image_input("dy", dy_object), weight = weight_input(weight_object);
    const Sizes dx = image_shape("the input", sizes("input_shape", input_shape));
    const auto problem = settings.describe(HEDDLE_CONV_BACKWARD_DATA, dx, weight.shape);
    check_gradient(dy, problem, dx);
    return run_plain(settings, problem, dy, dx, weight, nb::none(), addend, out);
}

// The size that transposed convolution gives. Output padding of a whole stride would add an output
// to the forward pass, unless it takes the place of padding.
int64_t transpose_axis(heddle_conv_axis &axis, int64_t size, int64_t kernel, int64_t extra) {
    const int64_t full = (size - 1) * axis.stride + (kernel - 1) * axis.dilation + 1;
    const int64_t result = full - axis.pad_before - axis.pad_after + extra;
    if (size < 1 || result < 1 || result > HEDDLE_CONV_MAX_SIZE)
        throw_value_error("x's size ", size, " would become ", result,
                          ", but both must be from 1 to ", HEDDLE_CONV_MAX_SIZE);
    axis.pad_after -= extra - extra % axis.stride;
    return result;
}

nb::object transposed(ConvSettings settings, nb::handle x_object, nb::handle weight_object,
                      nb::handle bias, std::array<int64_t, 2> output_padding, nb::handle addend,
                      nb::handle out) {
    const Array x = image_input("x", x_object), weight = weight_input(weight_object);
    const int64_t *image = &x.shape[x.rank() - 3]; // channels, height and width
    if (image[0] != weight.shape[0])
        throw_value_error("x has the shape ", text_of(x.shape),
                          ", but a transposed weight of shape ", text_of(weight.shape), " takes ",
                          weight.shape[0], " channels");
    heddle_conv_problem &layer = settings.problem;
    const Sizes y =
        resized(x.shape, weight.shape[1] * layer.groups,
                transpose_axis(layer.height, image[1], weight.shape[2], output_padding[0]),
                transpose_axis(layer.width, image[2], weight.shape[3], output_padding[1]));
    const auto problem = settings.describe(HEDDLE_CONV_BACKWARD_DATA, y, weight.shape);
    return run_plain(settings, problem, x, y, weight, bias, addend, out);
}

nb::object backward_weights(const ConvSettings &settings, nb::handle x_object, nb::handle dy_object,
                            nb::handle weight_sizes, bool weight_grad, bool bias_grad,
                            bool accumulate, nb::handle out) {
    const Array x = image_input("x", x_object), dy = image_input("dy", dy_object);
    const Sizes weight = weight_shape("the weight", sizes("weight_shape", weight_sizes));
    auto problem = settings.describe(HEDDLE_CONV_BACKWARD_WEIGHTS, x.shape, weight);
    check_gradient(dy, problem, x.shape);
    Call call(x, out);
    const Array given = call.next_out();
    problem.layout = layout_of(x);
    problem.weight_layout = given.rank() == 4 ? layout_of(given) : problem.layout;
    const ConvPlan plan = settings.plan(problem);

    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.x = floats(call.read(x, form_of(x.shape, problem.layout)));
    args.dy = floats(call.read(dy, form_of(dy.shape, problem.layout)));
    const Form dweight = form_of(weight, problem.weight_layout), dbias = {{weight[0]}};
    args.dweight = floats(weight_grad ? call.write(dweight, accumulate) : call.skip());
    args.dbias = floats(bias_grad ? call.write(dbias, accumulate) : call.skip());
    args.accumulate = accumulate;
    return call.run(plan, args);
}

// ---- On packed weights ----

// It is NumPy's.
Array copy_of(const Array &array, const Form &form) {
    if (!array)
        return {};
    Call call(array, nb::none());
    const void *values = call.read(array, form);
    Array copy = Array::allocate(Framework::of(nb::none()), form);
    std::copy_n(static_cast<const float *>(values), product(form.shape), floats(copy.data));
    return copy;
}

class PackedConv {
  public:
    PackedConv(ConvSettings settings, nb::handle weight_object, nb::handle bias)
        : settings_(std::move(settings)) {
        const Array weight = weight_input(weight_object);
        settings_.check(weight.shape);
        layout_ = layout_of(weight);
        weight_ = copy_of(weight, form_of(weight.shape, layout_));
        bias_ = copy_of(bias.is_none() ? Array() : on_cpu("bias", bias), {{weight.shape[0]}});
    }

    nb::tuple parameters() const {
        return nb::make_tuple(weight_.object, bias_ ? bias_.object : nb::none());
    }

    nb::object run(nb::handle x_object, nb::handle addend, nb::handle out) {
        const Array x = image_input("x", x_object);
        const heddle_conv_problem problem = describe(x);
        const ConvPlan plan = settings_.plan(problem);
        const Packed packed = packed_for(plan);
        Call call(x, out);
        heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
        args.packed = packed.get();
        args.bias = floats(bias_.data);
        return run_data_pass(call, problem, plan, args, x, output_shape(problem, x.shape), addend);
    }

    nb::object explain(nb::handle x) const {
        return settings_.plan(describe(image_input("x", x))).explain();
    }

  private:
    using Packed = std::shared_ptr<heddle_conv_packed>; // shared with the runs that read it
    static constexpr size_t max_packings = 4;

    heddle_conv_problem describe(const Array &x) const {
        auto problem = settings_.describe(HEDDLE_CONV_FORWARD, x.shape, weight_.shape);
        problem.layout = layout_of(x);
        problem.weight_layout = layout_;
        problem.packed_weights = true;
        return problem;
    }

    Packed pack(const ConvPlan &plan) const {
        const nb::gil_scoped_release unlocked;
        heddle_conv_packed *packed = nullptr;
        require(heddle_conv_pack(plan.get(), floats(weight_.data), nullptr, &packed));
        return {packed, heddle_conv_packed_free};
    }

    Packed packed_for(const ConvPlan &plan) {
        const auto found = std::find_if(packings_.begin(), packings_.end(), [&](const Packed &p) {
            return heddle_conv_packed_fits(p.get(), plan.get());
        });
        if (found != packings_.end()) {
            std::rotate(packings_.begin(), found, found + 1);
        } else {
            const Packed fresh = pack(plan);
            packings_.insert(packings_.begin(), fresh);
            packings_.resize(std::min(packings_.size(), max_packings));
        }
        return packings_.front();
    }

    ConvSettings settings_;
    Array weight_, bias_;
    heddle_layout layout_;
    std::vector<Packed> packings_; // the last used first; the GIL guards it
};

} // namespace

void bind_conv(nb::module_ &module) {
    define(module, "conv_forward", forward);
    define(module, "conv_backward_data", backward_data);
    define(module, "conv_transposed", transposed);
    define(module, "conv_backward_weights", backward_weights);
    const auto any = nb::arg().none();
    nb::class_<PackedConv>(module, "PackedConv")
        .def(nb::init<ConvSettings, nb::handle, nb::handle>(), nb::arg(), any, any)
        .def("parameters", &PackedConv::parameters)
        .def("run", &PackedConv::run, any, any, any)
        .def("explain", &PackedConv::explain, any);
}
