// Taking arrays in, and reading their strides.
#include "array.h"

#include <algorithm>
#include <numeric>
#include <optional>

namespace {

using Code = nb::dlpack::dtype_code;

std::optional<heddle_dtype> dtype_of(nb::dlpack::dtype type) {
    for (int dtype = 0; dtype <= HEDDLE_UINT64; dtype++)
        if (type == dlpack_dtype(heddle_dtype(dtype)))
            return heddle_dtype(dtype);
    return std::nullopt;
}

// NumPy's PyArrayInterface.
struct Interface {
    static constexpr int native_order = 0x200, writable = 0x400; // its flags

    int two, rank;
    char kind;
    int element_bytes, flags;
    const intptr_t *shape, *byte_strides;
    void *data;
};

std::optional<heddle_dtype> dtype_of(const Interface &array) {
    const Code code = !(array.flags & Interface::native_order) ? Code::Complex // which Heddle lacks
                      : array.kind == 'f'                      ? Code::Float
                      : array.kind == 'i'                      ? Code::Int
                      : array.kind == 'u'                      ? Code::UInt
                      : array.kind == 'b'                      ? Code::Bool
                                                               : Code::Complex;
    return dtype_of(nb::dlpack::dtype{uint8_t(code), uint8_t(8 * array.element_bytes), 1});
}

} // namespace

nb::dlpack::dtype dlpack_dtype(heddle_dtype dtype) {
    static constexpr Code codes[] = {
        Code::Float, Code::Float, Code::Bfloat, Code::Float, Code::Bool, Code::Int, Code::UInt,
        Code::Int,   Code::UInt,  Code::Int,    Code::UInt,  Code::Int,  Code::UInt};
    return {uint8_t(codes[dtype]), uint8_t(8 * heddle_dtype_bytes(dtype)), 1};
}

Order order_of(heddle_layout layout, size_t rank, size_t channel_axis) {
    if (layout == HEDDLE_NCHW)
        return {};
    Order order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::iota(order.begin() + ptrdiff_t(channel_axis), order.end(), channel_axis + 1);
    order.back() = channel_axis;
    return order;
}

Sizes Form::strides() const {
    Sizes strides(shape.size());
    int64_t stride = 1;
    for (size_t place = shape.size(); place-- > 0;) {
        const size_t axis = order.empty() ? place : order[place];
        strides[axis] = stride;
        stride *= std::max<int64_t>(shape[axis], 1);
    }
    return strides;
}

// ---- Taking arrays in ----

Array::Array(const char *argument, nb::handle array)
    : name(argument), object(nb::borrow(array)), framework(&Framework::of(array)) {
    follow_pytorch_threads(); // a call takes its arrays before it plans
    try {
        if (framework->is_numpy)
            take_interface();
        else if (framework->exchange)
            take_description();
        else
            take_capsule();
    } catch (nb::python_error &error) { // the framework's own message names no argument
        nb::raise_from(error, PyExc_ValueError,
                       "%s must be a strided array in the CPU's memory or a GPU's", name);
    }
}

Array Array::optional(const char *argument, nb::handle array) {
    return array.is_none() ? Array() : Array(argument, array);
}

void Array::take_interface() {
    static const nb::handle attribute = PyUnicode_InternFromString("__array_struct__");
    const auto capsule = nb::cast<nb::capsule>(nb::getattr(object, attribute));
    const auto &array = *static_cast<const Interface *>(capsule.data());
    const std::optional<heddle_dtype> known = dtype_of(array);
    if (!known)
        refuse_type();
    dtype = *known;
    data = array.data;
    read_only_ = !(array.flags & Interface::writable);
    shape.assign(array.shape, array.shape + array.rank);
    byte_strides_.assign(array.byte_strides, array.byte_strides + array.rank);
}

// DLPack promises the memory only for the moment. PyTorch keeps it until the tensor is resized.
void Array::take_description() {
    nb::dlpack::dltensor tensor;
    if (framework->exchange->describe(object.ptr(), &tensor))
        throw nb::python_error();
    take(tensor);
}

void Array::take_capsule() {
    const nb::object source = framework->export_array ? framework->export_array(object) : object;
    nb::ndarray<> writable;
    read_only_ = !nb::try_cast(source, writable, false) || !writable.is_valid();
    if (!read_only_)
        capsule_ = nb::ndarray<nb::ro>(writable);
    else if (!nb::try_cast(source, capsule_, false) || !capsule_.is_valid())
        refuse_type();
    take({capsule_.data_handle(),
          {capsule_.device_type(), capsule_.device_id()},
          int32_t(capsule_.ndim()),
          capsule_.dtype(),
          const_cast<int64_t *>(capsule_.shape_ptr()),
          const_cast<int64_t *>(capsule_.stride_ptr()),
          capsule_.byte_offset()});
}

void Array::take(const nb::dlpack::dltensor &tensor) {
    const std::optional<heddle_dtype> known = dtype_of(tensor.dtype);
    if (!known)
        refuse_type();
    dtype = *known;
    shape.assign(tensor.shape, tensor.shape + tensor.ndim);
    byte_strides_.assign(tensor.strides, tensor.strides + tensor.ndim);
    for (int64_t &stride : byte_strides_)
        stride *= tensor.dtype.bits / 8;

    const int place = tensor.device.device_type;
    const bool on_gpu =
        place == nb::device::cuda::value || place == nb::device::cuda_managed::value;
    const bool on_cpu = place == nb::device::cpu::value || place == nb::device::cuda_host::value;
    if (!(on_gpu || on_cpu) || (!tensor.data && product(shape) > 0))
        throw_value_error(name, " is neither in the CPU's memory nor in a CUDA device's");
    device = on_gpu ? tensor.device.device_id : cpu_device;
    data = static_cast<char *>(tensor.data) + tensor.byte_offset;
}

void Array::refuse_type() const {
    if (nb::hasattr(object, "dtype"))
        throw_type_error(name, " has the dtype ", nb::str(nb::getattr(object, "dtype")).c_str(),
                         ", which Heddle lacks or DLPack cannot pass");
    if (object.is_none())
        throw_type_error(name, " is None, but must be an array");
    throw_type_error(name, " must be an array that shares its memory through DLPack, such as ",
                     "NumPy's or PyTorch's; this ", nb::inst_name(object).c_str(), " does not");
}

void Array::require_device_of(const Array &other) const {
    const auto text = [](int of) { return of == cpu_device ? "the CPU" : joined("cuda:", of); };
    if (device != other.device)
        throw_value_error(name, " is on ", text(device), ", but ", other.name, " is on ",
                          text(other.device));
}

void Array::require_float() const {
    if (dtype > HEDDLE_BFLOAT16)
        throw_type_error(name, " has the dtype ", heddle_dtype_name(dtype),
                         ", but must be float32, float16 or bfloat16");
}

// ---- Strides ----

bool Array::is_dense(const Order &order) const {
    auto stride = int64_t(heddle_dtype_bytes(dtype));
    for (size_t place = rank(); place-- > 0;) {
        const size_t axis = order.empty() ? place : order[place];
        if (shape[axis] > 1 && byte_strides_[axis] != stride)
            return product(shape) == 0;
        stride *= shape[axis];
    }
    return true;
}

bool Array::is_usable(const Order &order) const {
    return is_dense(order) && reinterpret_cast<uintptr_t>(data) % heddle_dtype_bytes(dtype) == 0 &&
           !(framework->is_lazy && framework->is_lazy(object).is(Py_True));
}

bool Array::is_writable() const {
    for (size_t axis = 0; axis < rank(); axis++)
        if (byte_strides_[axis] == 0 && shape[axis] > 1 && product(shape) > 0)
            return false;
    return !read_only_ && !framework->is_immutable &&
           !(framework->is_tracked && framework->is_tracked(object).is(Py_True));
}

Order Array::own_order() const {
    if (is_dense({}))
        return {};
    Order order(rank());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](size_t a, size_t b) { return byte_strides_[a] > byte_strides_[b]; });
    return is_dense(order) ? order : Order();
}

heddle_layout Array::layout(size_t channel_axis) const {
    if (channel_axis + 1 >= rank())
        return HEDDLE_NCHW;
    const bool last = is_dense(order_of(HEDDLE_NHWC, rank(), channel_axis));
    if (last != is_dense({}))
        return last ? HEDDLE_NHWC : HEDDLE_NCHW;
    const int64_t channel = std::abs(byte_strides_[channel_axis]);
    const bool inside = channel != 0 && channel < std::abs(byte_strides_[channel_axis + 1]);
    return inside ? HEDDLE_NHWC : HEDDLE_NCHW;
}
