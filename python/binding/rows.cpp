// The plans of row operations and of bit packing, on views that heddle/_call.py has checked.
#include "plan.h"
#include "view.h"

#include <nanobind/stl/array.h>

#include <memory>

namespace {

struct RowsPlan {
    std::unique_ptr<heddle_rows_plan, decltype(&heddle_rows_plan_free)> plan{nullptr,
                                                                             heddle_rows_plan_free};

    RowsPlan(nb::handle device, const char *algorithm, int operation, bool backward,
             const char *dtype, std::array<int64_t, 3> sizes, bool float32_parameters,
             bool zero_masked_rows, double scale, double eps) {
        heddle_rows_problem problem = HEDDLE_ROWS_PROBLEM_INIT;
        problem.operation = heddle_rows_operation(operation);
        problem.pass = backward ? HEDDLE_ROWS_BACKWARD : HEDDLE_ROWS_FORWARD;
        problem.dtype = dtype_named(dtype);
        problem.float32_parameters = float32_parameters;
        problem.zero_masked_rows = zero_masked_rows;
        problem.outer = sizes[0];
        problem.width = sizes[1];
        problem.inner = sizes[2];
        problem.scale = float(scale);
        problem.eps = float(eps);
        heddle_gpu gpu;
        const heddle_plan_options options = options_for(device, algorithm, gpu);
        heddle_rows_plan *made = nullptr;
        require(heddle_rows_plan_create(&problem, &options, &made));
        plan.reset(made);
    }

    void run(uintptr_t stream, const View *workspace, const View *x, const View *residual,
             const View *dy, const View *dsum, const View *weight, const View *bias, const View *y,
             const View *sum, const View *dx, const View *dweight, const View *dbias) const {
        const heddle_rows_args args = {sizeof args,   data_of(x),       data_of(residual),
                                       data_of(dy),   data_of(dsum),    data_of(weight),
                                       data_of(bias), data_of(y),       data_of(sum),
                                       data_of(dx),   data_of(dweight), data_of(dbias)};
        const heddle_context context = context_of(stream, workspace);
        const nb::gil_scoped_release release;
        require(heddle_rows_run(plan.get(), &args, &context));
    }

    nb::tuple explain() const {
        heddle_explanation *explanation = nullptr;
        require(heddle_rows_plan_explain(plan.get(), &explanation));
        return take_explanation(explanation);
    }
};

struct BitpackPlan {
    std::unique_ptr<heddle_bitpack_plan, decltype(&heddle_bitpack_plan_free)> plan{
        nullptr, heddle_bitpack_plan_free};

    BitpackPlan(nb::handle device, bool unpack, bool little, int64_t rows, int64_t width,
                const char *dtype, const char *threshold_dtype, int threshold_kind) {
        heddle_bitpack_problem problem = HEDDLE_BITPACK_PROBLEM_INIT;
        problem.pass = unpack ? HEDDLE_BITPACK_UNPACK : HEDDLE_BITPACK_PACK;
        problem.bit_order = little ? HEDDLE_BIT_ORDER_LITTLE : HEDDLE_BIT_ORDER_BIG;
        problem.dtype = dtype_named(dtype);
        problem.threshold_dtype = dtype_named(threshold_dtype);
        problem.threshold_kind = heddle_threshold_kind(threshold_kind);
        problem.rows = rows;
        problem.width = width;
        heddle_gpu gpu;
        const heddle_plan_options options = options_for(device, nullptr, gpu);
        heddle_bitpack_plan *made = nullptr;
        require(heddle_bitpack_plan_create(&problem, &options, &made));
        plan.reset(made);
    }

    // `values` is x, or the unpacked bits.
    void run(uintptr_t stream, const View &values, const View *threshold, const View &bits) const {
        const heddle_bitpack_args args = {sizeof args, values.data, data_of(threshold),
                                          static_cast<uint8_t *>(bits.data),
                                          static_cast<uint8_t *>(values.data)};
        const heddle_context context = context_of(stream, nullptr);
        const nb::gil_scoped_release release;
        require(heddle_bitpack_run(plan.get(), &args, &context));
    }

    nb::tuple explain() const {
        heddle_explanation *explanation = nullptr;
        require(heddle_bitpack_plan_explain(plan.get(), &explanation));
        return take_explanation(explanation);
    }
};

// ---- Shortcuts ----
//
// Between two kernels the interpreter runs from cold caches, and heddle/_call.py then costs a third
// as much as a layer norm of 1 MiB. These take the commonest calls, on dense arrays of one
// framework in the CPU's memory. For any other they return None, and leave it to the general path
// to run or refuse.

class PlainCall {
  public:
    PlainCall(nb::handle allocator, nb::handle x)
        : allocator_(allocator), array_(x), export_(allocator.attr("export_own")),
          x_(view("x", x)) {}

    const View &x() const {
        return x_;
    }
    bool is_plain() const {
        return is_plain(x_) && x_.memory.ndim() > 0 && x_.memory.size() > 0;
    }
    int64_t width() const {
        return int64_t(x_.memory.shape(x_.memory.ndim() - 1));
    }
    int64_t rows() const {
        return int64_t(x_.memory.size()) / width();
    }

    // Returns whether the parameter is None, or one of x's kind that has a value for each column.
    bool take(const char *name, nb::handle parameter, std::optional<View> &taken) const {
        if (!parameter.type().is(array_.type()))
            return parameter.is_none();
        taken = view(name, parameter);
        return is_plain(*taken) && taken->dtype == x_.dtype && taken->memory.ndim() == 1 &&
               int64_t(taken->memory.size()) == width();
    }

    std::pair<nb::object, View> result(nb::handle shape, heddle_dtype dtype) const {
        const nb::object array = allocator_.attr("empty")(array_, shape, heddle_dtype_name(dtype));
        return {array, view("out", array)};
    }

  private:
    static bool is_plain(const View &view) {
        return view.device == cpu_device && view.is_dense(std::nullopt);
    }

    View view(const char *name, nb::handle array) const {
        return {name, array, export_.is_none() ? nb::borrow(array) : export_(array)};
    }

    nb::handle allocator_, array_;
    nb::object export_;
    View x_;
};

// `number` is a softmax's scale, or a norm's eps.
nb::object plain_rows(nb::handle allocator, int operation, nb::handle x, nb::handle weight,
                      nb::handle bias, double number) {
    const PlainCall call(allocator, x);
    const heddle_dtype dtype = call.x().dtype;
    std::optional<View> w, b;
    if (!call.is_plain() || dtype > HEDDLE_BFLOAT16 || !call.take("weight", weight, w) ||
        !call.take("bias", bias, b))
        return nb::none();
    const RowsPlan plan(nb::int_(cpu_device), nullptr, operation, false, heddle_dtype_name(dtype),
                        {call.rows(), call.width(), 1}, false, false, number, number);
    const auto [array, y] = call.result(call.x().shape, dtype);
    plan.run(0, nullptr, &call.x(), nullptr, nullptr, nullptr, w ? &*w : nullptr, b ? &*b : nullptr,
             &y, nullptr, nullptr, nullptr, nullptr);
    return array;
}

// `as_array(number, dtype)` gives the threshold.
nb::object plain_bitpack(nb::handle allocator, nb::handle x, nb::handle number, nb::handle as_array,
                         bool little) {
    const PlainCall call(allocator, x);
    if (!call.is_plain())
        return nb::none();
    const char *dtype = heddle_dtype_name(call.x().dtype);
    const nb::object scalar = as_array(number, dtype);
    const View threshold("threshold", scalar, scalar);
    const BitpackPlan plan(nb::int_(cpu_device), false, little, call.rows(), call.width(), dtype,
                           heddle_dtype_name(threshold.dtype), HEDDLE_THRESHOLD_HOST_SCALAR);
    nb::list shape(call.x().shape);
    shape[call.x().memory.ndim() - 1] = (call.width() + 7) / 8;
    const auto [array, bits] = call.result(nb::tuple(shape), HEDDLE_UINT8);
    plan.run(0, call.x(), &threshold, bits);
    return array;
}

auto optional(const char *name) {
    return nb::arg(name).none() = nb::none();
}

} // namespace

void bind_rows(nb::module_ &module) {
    module.def("plain_rows", plain_rows, "allocator"_a, "operation"_a, "x"_a.none(),
               "weight"_a.none(), "bias"_a.none(), "number"_a);
    module.def("plain_bitpack", plain_bitpack, "allocator"_a, "x"_a.none(), "number"_a,
               "as_array"_a, "little"_a);
    nb::class_<RowsPlan>(module, "RowsPlan")
        .def(nb::init<nb::handle, const char *, int, bool, const char *, std::array<int64_t, 3>,
                      bool, bool, double, double>())
        .def_prop_ro(
            "workspace_bytes",
            [](const RowsPlan &p) { return heddle_rows_plan_workspace_bytes(p.plan.get()); })
        .def("run", &RowsPlan::run, "stream"_a, optional("workspace"), optional("x"),
             optional("residual"), optional("dy"), optional("dsum"), optional("weight"),
             optional("bias"), optional("y"), optional("sum"), optional("dx"), optional("dweight"),
             optional("dbias"))
        .def("explain", &RowsPlan::explain);
    nb::class_<BitpackPlan>(module, "BitpackPlan")
        .def(nb::init<nb::handle, bool, bool, int64_t, int64_t, const char *, const char *, int>())
        .def("run", &BitpackPlan::run, "stream"_a, "values"_a, "threshold"_a.none(), "bits"_a)
        .def("explain", &BitpackPlan::explain);
}
