// Dense arrays of NumPy or PyTorch, for the shortcuts past heddle/_call.py.
//
// Between two kernels the interpreter runs from cold caches. heddle/_call.py and its capsules then
// cost more than half as much as a layer norm of 1 MiB.
#ifndef BINDING_PLAIN_H
#define BINDING_PLAIN_H

#include "view.h"

#include <cstring>

// The start of DLPack's DLPackExchangeAPI, of major version 1.
struct Exchange {
    uint32_t major, minor;
    void *older, *allocate, *export_managed, *import_managed;
    int (*describe)(void *array, nb::dlpack::dltensor *description);
    int (*current_stream)(int32_t device_type, int32_t device, void **stream);
};

// Null if the array's type has none, or has Python's buffer protocol: a failed look-up is slow.
inline const Exchange *exchange_of(nb::handle array) {
    if (PyObject_CheckBuffer(array.ptr()))
        return nullptr;
    const nb::object capsule = nb::getattr(array.type(), "__dlpack_c_exchange_api__", nb::none());
    if (!PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api"))
        return nullptr;
    const auto *exchange =
        static_cast<const Exchange *>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
    return exchange->major == 1 && exchange->describe ? exchange : nullptr;
}

// The type of a buffer's elements, by the struct module's letter.
inline nb::dlpack::dtype type_of(const Py_buffer &buffer) {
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
// dense with its channels first or last, aligned, and not empty.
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

    bool is_read_only() const {
        return buffer_.readonly;
    }

    void *data = nullptr;
    bool channels_last = false;
    int device = cpu_device;
    heddle_dtype dtype = HEDDLE_FLOAT32;
    std::vector<int64_t> shape;
    int64_t size = 1;

  private:
    static bool is_dense(const nb::dlpack::dltensor &tensor, bool channels_inside) {
        int64_t stride = 1;
        for (int place = tensor.ndim - 1; place >= 0 && tensor.strides; place--) {
            const int axis = !channels_inside || place == 0 ? place
                             : place == tensor.ndim - 1     ? 1
                                                            : place + 1;
            if (tensor.shape[axis] > 1 && tensor.strides[axis] != stride)
                return false;
            stride *= tensor.shape[axis];
        }
        return true;
    }

    void adopt(const nb::dlpack::dltensor &tensor) {
        const std::optional<heddle_dtype> known = dtype_of(tensor.dtype);
        const bool on_gpu = tensor.device.device_type == nb::device::cuda::value;
        if (!known || !tensor.data ||
            !(on_gpu || tensor.device.device_type == nb::device::cpu::value))
            return;
        device = on_gpu ? tensor.device.device_id : cpu_device;
        dtype = *known;
        shape.assign(tensor.shape, tensor.shape + tensor.ndim);
        channels_last = !is_dense(tensor, false);
        if (channels_last && (shape.size() < 3 || !is_dense(tensor, true)))
            return;
        for (const int64_t length : shape)
            size *= length;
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

    // For operations along the last axis, whose shortcuts are for the CPU.
    bool has_plain_rows() const {
        return is_plain() && !x.channels_last && x.device == cpu_device;
    }

    // The framework's current one, on x's GPU.
    void *stream() const {
        void *stream = nullptr;
        if (exchange_->current_stream(nb::device::cuda::value, x.device, &stream))
            throw nb::python_error();
        return stream;
    }

    // Returns whether the array is plain, and of x's framework and device.
    bool borrow(nb::handle array, std::optional<Plain> &taken) const {
        if (!nb::isinstance(array, array_.type()))
            return false;
        taken.emplace(array, exchange_);
        return taken->data && taken->device == x.device && !is_lazy(array);
    }

    // Returns whether the parameter is None, or plain and has a value for each of x's columns.
    bool take(nb::handle parameter, std::optional<Plain> &taken) const {
        return parameter.is_none() || (borrow(parameter, taken) && taken->dtype == x.dtype &&
                                       taken->shape.size() == 1 && taken->size == x.width());
    }

    // Makes an array that differs from x in its width and dtype at most, and calls run(its memory).
    template <class Run> nb::object result(int64_t width, heddle_dtype dtype, Run run) const {
        nb::object array = allocate(width, dtype);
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

#endif
