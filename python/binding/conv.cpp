// Running and explaining the passes of a convolution.
#include "call.h"
#include "conv_settings.h"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>

namespace {

// ---- Arrays ----

Array image_input(const ConvSettings &settings, const char *name, nb::handle object) {
    Array image(name, object);
    image.require_float();
    settings.image_shape(name, image.shape);
    return image;
}

Array weight_input(const ConvSettings &settings, nb::handle object) {
    Array weight("weight", object);
    weight.require_float();
    settings.weight_shape("weight", weight.shape);
    return weight;
}

// These two serve weights too.
heddle_layout layout_of(const ConvSettings &settings, const Array &image) {
    return image.layout(settings.channel_axis(image.shape));
}

Form form_of(const ConvSettings &settings, const Sizes &image, heddle_dtype dtype,
             heddle_layout layout) {
    return {image, dtype, order_of(layout, image.size(), settings.channel_axis(image))};
}

Form image_form(const ConvSettings &settings, const heddle_conv_problem &problem,
                const Sizes &shape) {
    return form_of(settings, shape, problem.dtype, problem.layout);
}

heddle_dtype parameter_dtype(const heddle_conv_problem &problem) {
    return problem.float32_parameters ? HEDDLE_FLOAT32 : problem.dtype;
}

// On a GPU, float32 weights also serve 16-bit images.
void take_types(heddle_conv_problem &problem, const Array &image, const Array &weight) {
    problem.dtype = image.dtype;
    problem.float32_parameters = image.device != cpu_device && weight.dtype == HEDDLE_FLOAT32;
}

Form weight_form(const ConvSettings &settings, const heddle_conv_problem &problem,
                 const Sizes &shape) {
    return form_of(settings, shape, parameter_dtype(problem), problem.weight_layout);
}

Array slopes_input(const heddle_conv_problem &problem, nb::handle slopes) {
    const bool sloped = heddle_post_ops_read_slopes(problem.post_ops, problem.post_op_count);
    if (sloped == slopes.is_none())
        throw_value_error(sloped ? "post_ops has a \"prelu\", but no slopes are given"
                                 : "slopes are given, but post_ops has no \"prelu\"");
    return sloped ? Array("slopes", slopes) : Array();
}

// Adds the source, the addend and the result of a forward or a backward-data run to `args`.
nb::object run_data_pass(const ConvSettings &settings, Call &call,
                         const heddle_conv_problem &problem, const ConvPlan &plan,
                         heddle_conv_tensors args, const Array &source, const Sizes &result_shape,
                         nb::handle addend) {
    const bool sums = heddle_post_ops_read_addend(problem.post_ops, problem.post_op_count);
    if (sums == addend.is_none())
        throw_value_error(sums ? "post_ops has a \"sum\" or a \"product\", but no addend is given"
                               : "an addend is given, but post_ops has no \"sum\" or \"product\"");
    const Form result = image_form(settings, problem, result_shape);
    args.x = args.dy = call.read(source, image_form(settings, problem, source.shape));
    args.addend = call.read(Array::optional("addend", addend), result);
    args.y = args.dx = call.write(result);
    return call.run(plan, args);
}

// ---- On plain weights ----

nb::object run_plain(const ConvSettings &settings, heddle_conv_problem problem, const Array &source,
                     const Sizes &result_shape, const Array &weight, nb::handle bias,
                     nb::handle slopes, nb::handle addend, nb::handle out) {
    take_types(problem, source, weight);
    problem.layout = layout_of(settings, source);
    problem.weight_layout = layout_of(settings, weight);
    const ConvPlan plan = settings.plan(problem, source);
    Call call(source, out);
    heddle_conv_tensors args = HEDDLE_CONV_TENSORS_INIT;
    args.weight = call.read(weight, weight_form(settings, problem, weight.shape));
    const Form by_channel = {{result_shape[settings.channel_axis(result_shape)]},
                             parameter_dtype(problem)};
    args.bias = call.read(Array::optional("bias", bias), by_channel);
    args.slopes = call.read(slopes_input(problem, slopes), by_channel);
    return run_data_pass(settings, call, problem, plan, args, source, result_shape, addend);
}

nb::object forward(const ConvSettings &settings, nb::handle x_object, nb::handle weight_object,
                   nb::handle bias, nb::handle slopes, nb::handle addend, nb::handle out) {
    const Array x = image_input(settings, "x", x_object),
                weight = weight_input(settings, weight_object);
    const auto problem = settings.describe(HEDDLE_CONV_FORWARD, x.shape, weight.shape);
    return run_plain(settings, problem, x, settings.output_shape(problem, x.shape), weight, bias,
                     slopes, addend, out);
}

void check_gradient(const ConvSettings &settings, const Array &dy,
                    const heddle_conv_problem &problem, const Sizes &x) {
    if (const Sizes y = settings.output_shape(problem, x); dy.shape != y)
        throw_value_error("dy has the shape ", text_of(dy.shape), ", but the forward pass gives ",
                          text_of(y));
}

nb::object backward_data(const ConvSettings &settings, nb::handle dy_object,
                         nb::handle weight_object, nb::handle input_shape, nb::handle slopes,
                         nb::handle addend, nb::handle out) {
    const Array dy = image_input(settings, "dy", dy_object),
                weight = weight_input(settings, weight_object);
    const Sizes dx = settings.image_shape("the input", sizes("input_shape", input_shape));
    const auto problem = settings.describe(HEDDLE_CONV_BACKWARD_DATA, dx, weight.shape);
    check_gradient(settings, dy, problem, dx);
    return run_plain(settings, problem, dy, dx, weight, nb::none(), slopes, addend, out);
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
                      nb::handle bias, const Sizes &output_padding, nb::handle slopes,
                      nb::handle addend, nb::handle out) {
    const Array x = image_input(settings, "x", x_object),
                weight = weight_input(settings, weight_object);
    const int64_t *image = &x.shape[settings.channel_axis(x.shape)]; // and then the spatial sizes
    if (image[0] != weight.shape[0])
        throw_value_error("x has the shape ", text_of(x.shape),
                          ", but a transposed weight of shape ", text_of(weight.shape), " takes ",
                          weight.shape[0], " channels");
    Sizes y(x.shape.begin(), x.shape.begin() + ptrdiff_t(settings.channel_axis(x.shape)));
    y.push_back(weight.shape[1] * settings.problem.groups);
    for (size_t i = 0; i < settings.rank; i++)
        y.push_back(transpose_axis(settings.axis(settings.problem, i), image[1 + i],
                                   weight.shape[2 + i], output_padding.at(i)));
    const auto problem = settings.describe(HEDDLE_CONV_BACKWARD_DATA, y, weight.shape);
    return run_plain(settings, problem, x, y, weight, bias, slopes, addend, out);
}

nb::object backward_weights(const ConvSettings &settings, nb::handle x_object, nb::handle dy_object,
                            nb::handle weight_sizes, bool weight_grad, bool bias_grad,
                            bool accumulate, nb::handle out) {
    const Array x = image_input(settings, "x", x_object),
                dy = image_input(settings, "dy", dy_object);
    const Sizes weight = settings.weight_shape("the weight", sizes("weight_shape", weight_sizes));
    auto problem = settings.describe(HEDDLE_CONV_BACKWARD_WEIGHTS, x.shape, weight);
    check_gradient(settings, dy, problem, x.shape);
    Call call(x, out);
    const Array given = call.next_out();
    problem.dtype = x.dtype;
    if (problem.float32_parameters && x.dtype != HEDDLE_FLOAT32 && x.device == cpu_device)
        throw_value_error("float32_gradients is for arrays on a GPU, but x is on the CPU");
    problem.layout = layout_of(settings, x);
    problem.weight_layout =
        given.rank() == weight.size() ? layout_of(settings, given) : problem.layout;
    const ConvPlan plan = settings.plan(problem, x);

    heddle_conv_tensors args = HEDDLE_CONV_TENSORS_INIT;
    args.x = call.read(x, image_form(settings, problem, x.shape));
    args.dy = call.read(dy, image_form(settings, problem, dy.shape));
    const Form dweight = weight_form(settings, problem, weight);
    const Form dbias = {{weight[0]}, dweight.dtype};
    args.dweight = weight_grad ? call.write(dweight, accumulate) : call.skip();
    args.dbias = bias_grad ? call.write(dbias, accumulate) : call.skip();
    args.accumulate = accumulate;
    return call.run(plan, args);
}

// ---- Explaining ----

// What runs on these plain weights, which may be masks or counters.
nb::object explain_on(const ConvPlan &plan, void *weight) {
    heddle_conv_tensors args = HEDDLE_CONV_TENSORS_INIT;
    args.weight = weight;
    heddle_conv_plan *running = nullptr;
    require(heddle_conv_plan_for_tensors(plan.get(), &args, &running));
    return ConvPlan(running).explain();
}

nb::object conv_explain(const ConvSettings &settings, nb::handle x, nb::handle weight_or_shape,
                        nb::handle layout, nb::handle pass, nb::handle dtype, nb::handle device) {
    const bool is_shape = nb::getattr(weight_or_shape, "ndim", nb::int_(1)).equal(nb::int_(1));
    const Array weight = is_shape ? Array() : weight_input(settings, weight_or_shape);
    heddle_conv_problem problem = settings.describe(
        conv_pass(pass), settings.image_shape("the input", sizes("input_shape", x)),
        is_shape ? settings.weight_shape("the weight", sizes("weight_shape", weight_or_shape))
                 : weight.shape);
    problem.dtype = !dtype.is_none() ? dtype_named(dtype) : weight.dtype;
    problem.layout = problem.weight_layout = layout_named(layout);
    const heddle_plan_options options = options_for(device, nullptr);
    if (is_shape || problem.pass == HEDDLE_CONV_BACKWARD_WEIGHTS || options.gpu)
        return settings.plan(problem, options).explain();
    if (weight.device != cpu_device)
        throw_value_error("weight is on cuda:", weight.device, ", but the device is a CPU");
    problem.weight_layout = layout_of(settings, weight);
    const ConvPlan plan = settings.plan(problem, options);
    Call call(weight, nb::none());
    return explain_on(plan, call.read(weight, weight_form(settings, problem, weight.shape)));
}

// ---- On packed weights ----

// On the CPU it is NumPy's, if NumPy has its type.
Array copy_of(const Array &array, const Form &form) {
    if (!array)
        return {};
    Call call(array, nb::none());
    if (array.device != cpu_device)
        return call.copy(array, form);
    const void *values = call.read(array, form);
    Array copy = Array::allocate(
        form.dtype == HEDDLE_BFLOAT16 ? *array.framework : Framework::of(nb::none()), form);
    std::memcpy(copy.data, values, product(form.shape) * heddle_dtype_bytes(form.dtype));
    if (copy.framework->is_immutable)
        return {array.name, copy.framework->adopt(copy.object)};
    return copy;
}

// A GPU's kernels read plain weights, so there the layer keeps only its copies.
class PackedConv {
  public:
    PackedConv(ConvSettings settings, nb::handle weight_object, nb::handle bias, nb::handle slopes)
        : settings_(std::move(settings)) {
        const Array weight = weight_input(settings_, weight_object);
        settings_.check(weight.shape, weight.device);
        layout_ = layout_of(settings_, weight);
        weight_ = copy_of(weight, form_of(settings_, weight.shape, weight.dtype, layout_));
        weight_.name = "weight";
        const Form by_channel = {{weight.shape[0]}, weight.dtype};
        bias_ = copy_of(beside_weight(Array::optional("bias", bias)), by_channel);
        slopes_ = copy_of(beside_weight(slopes_input(settings_.problem, slopes)), by_channel);
    }

    nb::tuple parameters() const {
        return nb::make_tuple(weight_.object, or_none(bias_), or_none(slopes_));
    }

    nb::object run(nb::handle x_object, nb::handle addend, nb::handle out) {
        if (weight_.device != cpu_device)
            return forward(settings_, x_object, weight_.object, or_none(bias_), or_none(slopes_),
                           addend, out);
        const Array x = image_input(settings_, "x", x_object);
        const heddle_conv_problem problem = describe(x);
        const ConvPlan plan = settings_.plan(problem, x);
        const Packed packed = packed_for(plan);
        Call call(x, out);
        heddle_conv_tensors args = HEDDLE_CONV_TENSORS_INIT;
        args.packed = packed.get();
        args.bias = bias_.data;
        args.slopes = slopes_.data;
        return run_data_pass(settings_, call, problem, plan, args, x,
                             settings_.output_shape(problem, x.shape), addend);
    }

    nb::object explain(nb::handle x_object) const {
        const Array x = image_input(settings_, "x", x_object);
        return explain_on(settings_.plan(describe(x), x), weight_.data);
    }

  private:
    using Packed = std::shared_ptr<heddle_conv_packed>; // shared with the runs that read it
    static constexpr size_t max_packings = 4;

    static nb::object or_none(const Array &array) {
        return array ? array.object : nb::none();
    }

    Array beside_weight(Array array) const {
        if (array)
            array.require_device_of(weight_);
        return array;
    }

    heddle_conv_problem describe(const Array &x) const {
        x.require_device_of(weight_);
        auto problem = settings_.describe(HEDDLE_CONV_FORWARD, x.shape, weight_.shape);
        problem.layout = layout_of(settings_, x);
        problem.dtype = weight_.dtype;
        problem.weight_layout = layout_;
        problem.packed_weights = x.device == cpu_device;
        if (!problem.packed_weights)
            take_types(problem, x, weight_);
        return problem;
    }

    Packed pack(const ConvPlan &plan) const {
        const nb::gil_scoped_release unlocked;
        heddle_conv_packed *packed = nullptr;
        require(heddle_conv_pack_tensor(plan.get(), weight_.data, nullptr, &packed));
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
    Array weight_, bias_, slopes_;
    heddle_layout layout_;
    std::vector<Packed> packings_; // the last used first; the GIL guards it
};

} // namespace

void bind_conv(nb::module_ &module) {
    define(module, "conv_forward", forward);
    define(module, "conv_backward_data", backward_data);
    define(module, "conv_transposed", transposed);
    define(module, "conv_backward_weights", backward_weights);
    define(module, "conv_explain", conv_explain);
    const auto any = nb::arg().none();
    nb::class_<PackedConv>(module, "PackedConv")
        .def(nb::init<ConvSettings, nb::handle, nb::handle, nb::handle>(), nb::arg(), any, any, any)
        .def("parameters", &PackedConv::parameters)
        .def("run", &PackedConv::run, any, any, any)
        .def("explain", &PackedConv::explain, any);
}
