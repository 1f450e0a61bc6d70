// Running the passes of a convolution.
#include "conv_plan.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace {

// The tensors of a forward or a backward-data run, other than the weights.
class DataPass {
  public:
    DataPass(const heddle_conv_problem &problem, Array source, const Shape &result_shape,
             nb::handle addend, nb::handle out)
        : layout_(problem.layout), source_(std::move(source)),
          addend_(Array::optional_input("addend", addend)),
          result_(Array::output("out", out, result_shape, layout_, source_)) {
        const bool sums = std::any_of(problem.post_ops, problem.post_ops + problem.post_op_count,
                                      [](const auto &op) { return op.kind == HEDDLE_POST_SUM; });
        if (sums != static_cast<bool>(addend_))
            throw_value_error(sums ? "post_ops has a \"sum\", but no addend is given"
                                   : "an addend is given, but post_ops has no \"sum\"");
        addend_.require_shape(result_shape, "the result has");
    }

    // Call it without the GIL. `args` has the weights and the bias.
    void run(const ConvPlan &plan, heddle_conv_args args) {
        args.x = args.dy = source_.read(layout_);
        args.addend = addend_.read(layout_);
        args.y = args.dx = result_.overwrite(layout_);
        require(heddle_conv_run(plan.get(), &args, nullptr));
        result_.write_back();
    }

    nb::object result() const {
        return result_.result();
    }

  private:
    heddle_layout layout_;
    Array source_, addend_, result_;
};

Array bias_input(nb::handle object, int64_t channels) {
    Array bias = Array::optional_input("bias", object);
    bias.require_shape({{1, 1, 1, channels}, 1}, "the result's channels call for");
    return bias;
}

// ---- On plain weights ----

nb::object run_plain(const ConvSettings &settings, heddle_conv_problem problem, Array source,
                     const Shape &result_shape, Array weight, nb::handle bias_object,
                     nb::handle addend, nb::handle out) {
    problem.layout = source.layout();
    problem.weight_layout = weight.layout();
    const ConvPlan plan = make_plan(settings, problem);
    Array bias = bias_input(bias_object, result_shape.sizes[1]);
    DataPass pass(problem, std::move(source), result_shape, addend, out);
    {
        const nb::gil_scoped_release unlocked;
        heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
        args.weight = weight.read(problem.weight_layout);
        args.bias = bias.read(HEDDLE_NCHW);
        pass.run(plan, args);
    }
    return pass.result();
}

nb::object forward(const ConvSettings &settings, nb::handle x_object, nb::handle weight_object,
                   nb::handle bias, nb::handle addend, nb::handle out) {
    Array x = image_input("x", x_object), weight = weight_input(weight_object);
    const auto problem = settings.describe(HEDDLE_CONV_FORWARD, x.shape(), weight.shape());
    const Shape y = output_shape(problem, x.shape());
    return run_plain(settings, problem, std::move(x), y, std::move(weight), bias, addend, out);
}

constexpr const char *shape_of_dy = "the forward pass gives";

nb::object backward_data(const ConvSettings &settings, nb::handle dy_object,
                         nb::handle weight_object, Sizes input_sizes, size_t input_rank,
                         nb::handle addend, nb::handle out) {
    Array dy = image_input("dy", dy_object), weight = weight_input(weight_object);
    const Shape dx = {input_sizes, input_rank};
    const auto problem = settings.describe(HEDDLE_CONV_BACKWARD_DATA, dx, weight.shape());
    dy.require_shape(output_shape(problem, dx), shape_of_dy);
    return run_plain(settings, problem, std::move(dy), dx, std::move(weight), nb::none(), addend,
                     out);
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
    Array x = image_input("x", x_object), weight = weight_input(weight_object);
    const Sizes &from = x.shape().sizes, &filter = weight.shape().sizes;
    if (from[1] != filter[0])
        throw_value_error("x has the shape ", x.shape().text(), ", but a transposed weight of ",
                          "shape ", weight.shape().text(), " takes ", filter[0], " channels");
    heddle_conv_problem &layer = settings.problem;
    const Shape y = {{from[0], filter[1] * layer.groups,
                      transpose_axis(layer.height, from[2], filter[2], output_padding[0]),
                      transpose_axis(layer.width, from[3], filter[3], output_padding[1])},
                     x.shape().rank};
    const auto problem = settings.describe(HEDDLE_CONV_BACKWARD_DATA, y, weight.shape());
    return run_plain(settings, problem, std::move(x), y, std::move(weight), bias, addend, out);
}

// Each of the last two arguments is False if its gradient is not wanted, None, or an array.
nb::tuple backward_weights(const ConvSettings &settings, nb::handle x_object, nb::handle dy_object,
                           Sizes weight_sizes, bool accumulate, nb::handle dweight_out,
                           nb::handle dbias_out) {
    Array x = image_input("x", x_object), dy = image_input("dy", dy_object), dweight, dbias;
    auto problem = settings.describe(HEDDLE_CONV_BACKWARD_WEIGHTS, x.shape(), {weight_sizes});
    dy.require_shape(output_shape(problem, x.shape()), shape_of_dy);
    problem.layout = x.layout();
    if (!dweight_out.is(Py_False))
        dweight = Array::output("out[0]", dweight_out, {weight_sizes}, problem.layout, x);
    if (!dbias_out.is(Py_False))
        dbias = Array::output("out[1]", dbias_out, {{1, 1, 1, weight_sizes[0]}, 1}, HEDDLE_NCHW, x);
    problem.weight_layout = dweight.layout();
    const ConvPlan plan = make_plan(settings, problem);
    {
        const nb::gil_scoped_release unlocked;
        const auto open = accumulate ? &Array::read : &Array::overwrite;
        heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
        args.x = x.read(problem.layout);
        args.dy = dy.read(problem.layout);
        args.dweight = (dweight.*open)(problem.weight_layout);
        args.dbias = (dbias.*open)(HEDDLE_NCHW);
        args.accumulate = accumulate;
        require(heddle_conv_run(plan.get(), &args, nullptr));
        dweight.write_back();
        dbias.write_back();
    }
    return nb::make_tuple(dweight.result(), dbias.result());
}

// ---- On packed weights ----

class PackedConv {
  public:
    // The weight and the bias must not change afterwards.
    PackedConv(ConvSettings settings, nb::handle weight, nb::handle bias)
        : settings_(std::move(settings)), weight_(weight_input(weight)),
          bias_(bias_input(bias, weight_.shape().sizes[0])), layout_(weight_.layout()),
          weight_values_(weight_.read(layout_)), bias_values_(bias_.read(HEDDLE_NCHW)) {
        settings_.check(weight_.shape());
    }

    nb::object run(nb::handle x_object, nb::handle addend, nb::handle out) {
        Array x = image_input("x", x_object);
        const heddle_conv_problem problem = describe(x);
        const ConvPlan plan = make_plan(settings_, problem);
        const Shape y = output_shape(problem, x.shape());
        DataPass pass(problem, std::move(x), y, addend, out);
        const Packed packed = packed_for(plan);
        {
            const nb::gil_scoped_release unlocked;
            heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
            args.packed = packed.get();
            args.bias = bias_values_;
            pass.run(plan, args);
        }
        return pass.result();
    }

    nb::tuple explain(nb::handle x) const {
        return ::explain(settings_, describe(image_input("x", x)));
    }

  private:
    using Packed = std::shared_ptr<heddle_conv_packed>; // shared with the runs that read it
    static constexpr size_t max_packings = 4;

    heddle_conv_problem describe(const Array &x) const {
        auto problem = settings_.describe(HEDDLE_CONV_FORWARD, x.shape(), weight_.shape());
        problem.layout = x.layout();
        problem.weight_layout = layout_;
        problem.packed_weights = true;
        return problem;
    }

    Packed pack(const ConvPlan &plan) const {
        const nb::gil_scoped_release unlocked;
        heddle_conv_packed *packed = nullptr;
        require(heddle_conv_pack(plan.get(), weight_values_, nullptr, &packed));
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
    const float *weight_values_, *bias_values_;
    std::vector<Packed> packings_; // the last used first; the GIL guards it
};

} // namespace

void bind_conv(nb::module_ &module) {
    const auto any = nb::arg().none();
    module.def("conv_forward", forward, nb::arg(), any, any, any, any, any);
    module.def("conv_backward_data", backward_data, nb::arg(), any, any, nb::arg(), nb::arg(), any,
               any);
    module.def("conv_transposed", transposed, nb::arg(), any, any, any, nb::arg(), any, any);
    module.def("conv_backward_weights", backward_weights, nb::arg(), any, any, nb::arg(), nb::arg(),
               any, any);
    nb::class_<PackedConv>(module, "PackedConv")
        .def(nb::init<ConvSettings, nb::handle, nb::handle>(), nb::arg(), any, any)
        .def("run", &PackedConv::run, any, any, any)
        .def("explain", &PackedConv::explain, any);
}
