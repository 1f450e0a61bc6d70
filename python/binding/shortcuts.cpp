// The commonest calls of the row operations and of bit packing: on dense arrays of NumPy or PyTorch
// in the CPU's memory. For any other these return None, and leave it to the general path to run or
// refuse.
//
// Between two kernels the interpreter runs from cold caches. heddle/_call.py and its capsules then
// cost more than half as much as a layer norm of 1 MiB.
#include "view.h"

#include <cstring>
#include <memory>

namespace {

// The start of DLPack's DLPackExchangeAPI, of major version 1.
struct Exchange {
    uint32_t major, minor;
    void *older, *allocate, *export_managed, *import_managed;
    int (*describe)(void *array, nb::dlpack::dltensor *description);
};

// Null if the array's type has none.
const Exchange *exchange_of(nb::handle array) {
    const nb::object capsule = nb::getattr(array.type(), "__dlpack_c_exchange_api__", nb::none());
    if (!PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api"))
        return nullptr;
    const auto *exchange =
        static_cast<const Exchange *>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
    return exchange->major == 1 && exchange->describe ? exchange : nullptr;
}

// The type of a buffer's elements, by the struct module's letter.
nb::dlpack::dtype type_of(const Py_buffer &buffer) {
    using Code = nb::dlpack::dtype_code;
    const char letter = std::strlen(buffer.format) == 1 ? buffer.format[0] : ' ';
    const Code code = std::strchr("efd", letter)     ? Code::Float
                      : std::strchr("bhilq", letter) ? Code::Int
                      : std::strchr("BHILQ", letter) ? Code::UInt
                      : letter == '?'                ? Code::Bool
                                                     : Code::Complex; // which Heddle lacks
    return {uint8_t(code), uint8_t(8 * buffer.itemsize), 1};
}

// An array's memory, borrowed for the length of a call. `data` is null unless the array is plain:
// dense, aligned, not empty, and on the CPU.
class Plain {
  public:
    Plain(nb::handle array, const Exchange *exchange) {
        nb::dlpack::dltensor tensor;
        if (exchange ? exchange->describe(array.ptr(), &tensor)
                     : PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT))
            PyErr_Clear();
        else if (exchange)
            adopt(tensor);
        else
            adopt({buffer_.buf,
                   {nb::device::cpu::value, 0},
                   buffer_.ndim,
                   type_of(buffer_),
                   buffer_.shape,
                   nullptr,
                   0});
    }
    Plain(const Plain &) = delete;
    ~Plain() {
        PyBuffer_Release(&buffer_);
    }

    int64_t width() const {
        return shape.empty() ? 1 : shape.back();
    }

    void *data = nullptr;
    heddle_dtype dtype = HEDDLE_FLOAT32;
    std::vector<int64_t> shape;
    int64_t size = 1;

  private:
    void adopt(const nb::dlpack::dltensor &tensor) {
        const std::optional<heddle_dtype> known = dtype_of(tensor.dtype);
        if (!known || !tensor.data || tensor.device.device_type != nb::device::cpu::value)
            return;
        dtype = *known;
        shape.assign(tensor.shape, tensor.shape + tensor.ndim);
        for (size_t axis = shape.size(); axis-- > 0; size *= shape[axis])
            if (tensor.strides && shape[axis] > 1 && tensor.strides[axis] != size)
                return;
        char *start = static_cast<char *>(tensor.data) + tensor.byte_offset;
        if (size > 0 && reinterpret_cast<uintptr_t>(start) % heddle_dtype_bytes(dtype) == 0)
            data = start;
    }

    Py_buffer buffer_{};
};

// The arrays of one call, which are all of x's framework.
class PlainCall {
  public:
    PlainCall(nb::handle allocator, nb::handle array)
        : allocator_(allocator), array_(array), is_lazy_(allocator.attr("is_lazy")),
          exchange_(exchange_of(array)), x(array, exchange_) {}

    bool is_plain() const {
        return x.data && !x.shape.empty() && allocator_.attr("waits").is(Py_False) &&
               !is_lazy(array_);
    }

    // Returns whether the parameter is None, or plain and has a value for each of x's columns.
    bool take(nb::handle parameter, std::optional<Plain> &taken) const {
        if (parameter.is_none())
            return true;
        if (!nb::isinstance(parameter, array_.type()))
            return false;
        taken.emplace(parameter, exchange_);
        return taken->data && taken->dtype == x.dtype && taken->shape.size() == 1 &&
               taken->size == x.width() && !is_lazy(parameter);
    }

    // Makes an array that differs from x in its width and dtype at most, and calls run(its memory).
    template <class Run> nb::object result(int64_t width, heddle_dtype dtype, Run run) const {
        const nb::object array = allocate(width, dtype);
        const Plain memory(array, exchange_of(array));
        if (!memory.data)
            return nb::none();
        {
            const nb::gil_scoped_release release;
            require(run(memory.data));
        }
        return array;
    }

  private:
    bool is_lazy(nb::handle array) const {
        return !is_lazy_.is_none() && is_lazy_(array).is(Py_True);
    }

    nb::object allocate(int64_t width, heddle_dtype dtype) const {
        const nb::object empty_like = allocator_.attr("empty_like");
        if (width == x.width() && dtype == x.dtype && !empty_like.is_none())
            return empty_like(array_);
        nb::list shape;
        for (size_t axis = 0; axis < x.shape.size(); axis++)
            shape.append(axis + 1 < x.shape.size() ? x.shape[axis] : width);
        return allocator_.attr("empty")(array_, nb::tuple(shape), heddle_dtype_name(dtype));
    }

    nb::handle allocator_, array_;
    nb::object is_lazy_;
    const Exchange *exchange_;

  public:
    const Plain x;
};

// `number` is a softmax's scale, or a norm's eps.
nb::object plain_rows(nb::handle allocator, int operation, nb::handle array, nb::handle weight,
                      nb::handle bias, double number) {
    const PlainCall call(allocator, array);
    const Plain &x = call.x;
    std::optional<Plain> w, b;
    if (!call.is_plain() || x.dtype > HEDDLE_BFLOAT16 || !call.take(weight, w) ||
        !call.take(bias, b))
        return nb::none();
    heddle_rows_problem problem = HEDDLE_ROWS_PROBLEM_INIT;
    problem.operation = heddle_rows_operation(operation);
    problem.dtype = x.dtype;
    problem.outer = x.size / x.width();
    problem.width = x.width();
    problem.scale = problem.eps = float(number);
    heddle_rows_plan *made = nullptr;
    require(heddle_rows_plan_create(&problem, nullptr, &made));
    const std::unique_ptr<heddle_rows_plan, decltype(&heddle_rows_plan_free)> plan(
        made, heddle_rows_plan_free);

    return call.result(x.width(), x.dtype, [&](void *y) {
        heddle_rows_args args = HEDDLE_ROWS_ARGS_INIT;
        args.x = x.data;
        args.weight = w ? w->data : nullptr;
        args.bias = b ? b->data : nullptr;
        args.y = y;
        return heddle_rows_run(plan.get(), &args, nullptr);
    });
}

// `as_array(number, dtype)` gives the threshold, as an array of NumPy's.
nb::object plain_bitpack(nb::handle allocator, nb::handle array, nb::handle number,
                         nb::handle as_array, bool little) {
    const PlainCall call(allocator, array);
    const Plain &x = call.x;
    if (!call.is_plain())
        return nb::none();
    const Plain threshold(as_array(number, heddle_dtype_name(x.dtype)), nullptr);
    heddle_bitpack_problem problem = HEDDLE_BITPACK_PROBLEM_INIT;
    problem.bit_order = little ? HEDDLE_BIT_ORDER_LITTLE : HEDDLE_BIT_ORDER_BIG;
    problem.dtype = x.dtype;
    problem.threshold_dtype = threshold.dtype;
    problem.threshold_kind = HEDDLE_THRESHOLD_HOST_SCALAR;
    problem.rows = x.size / x.width();
    problem.width = x.width();
    heddle_bitpack_plan *made = nullptr;
    require(heddle_bitpack_plan_create(&problem, nullptr, &made));
    const std::unique_ptr<heddle_bitpack_plan, decltype(&heddle_bitpack_plan_free)> plan(
        made, heddle_bitpack_plan_free);

    return call.result((x.width() + 7) / 8, HEDDLE_UINT8, [&](void *bits) {
        const heddle_bitpack_args args = {sizeof args, x.data, threshold.data,
                                          static_cast<uint8_t *>(bits), nullptr};
        return heddle_bitpack_run(plan.get(), &args, nullptr);
    });
}

} // namespace

void bind_shortcuts(nb::module_ &module) {
    module.def("plain_rows", plain_rows, "allocator"_a, "operation"_a, "x"_a.none(),
               "weight"_a.none(), "bias"_a.none(), "number"_a);
    module.def("plain_bitpack", plain_bitpack, "allocator"_a, "x"_a.none(), "number"_a,
               "as_array"_a, "little"_a);
}
