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

auto optional(const char *name) {
    return nb::arg(name).none() = nb::none();
}

} // namespace

void bind_rows(nb::module_ &module) {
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
