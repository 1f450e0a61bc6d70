#include "array.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace {

constexpr size_t line_bytes = 64, page_bytes = 4096;

nb::handle framework_of; // from heddle._frameworks

// The axes from the outermost in memory to the innermost.
std::array<int, 4> axis_order(heddle_layout layout) {
    return layout == HEDDLE_NHWC ? std::array{0, 2, 3, 1} : std::array{0, 1, 2, 3};
}

Sizes dense_strides(const Sizes &sizes, heddle_layout layout) {
    Sizes strides{};
    int64_t stride = 1;
    for (int i = 3; i >= 0; i--) {
        const int axis = axis_order(layout)[i];
        strides[axis] = stride;
        stride *= std::max<int64_t>(sizes[axis], 1);
    }
    return strides;
}

size_t element_count(const Sizes &sizes) {
    return sizes[0] * sizes[1] * sizes[2] * sizes[3];
}

// Memory with room to start on a cache line. It is taken as NumPy takes it, so that it is reused as
// often: by plain malloc(), which aligned_alloc() would fragment, and in huge pages from 4 MiB up.
float *allocate(size_t count) {
    const size_t bytes = count * sizeof(float) + line_bytes;
    auto *memory = static_cast<char *>(std::malloc(bytes));
    if (!memory) {
        const nb::gil_scoped_acquire locked;
        PyErr_Format(PyExc_MemoryError, "cannot allocate an array of %zu floats", count);
        throw nb::python_error();
    }
    if (bytes >= size_t{4} << 20)
        madvise(memory + (-reinterpret_cast<uintptr_t>(memory) % page_bytes), bytes - page_bytes,
                MADV_HUGEPAGE);
    return reinterpret_cast<float *>(memory);
}

float *next_line(float *memory) {
    return memory + (-reinterpret_cast<uintptr_t>(memory) % line_bytes) / sizeof(float);
}

std::string attribute_text(nb::handle object, const char *attribute) {
    return nb::str(nb::getattr(object, attribute, nb::str("another"))).c_str();
}

[[noreturn]] void refuse_type(const char *name, nb::handle object) {
    const std::string dtype = attribute_text(object, "dtype");
    if (nb::hasattr(object, "dtype") && dtype != "float32")
        throw_type_error(name, " has the dtype ", dtype, ", but must be float32");
    throw_type_error(name, " must be an array that shares its memory through DLPack, such as ",
                     "NumPy's, PyTorch's or JAX's; this ", nb::inst_name(object).c_str(),
                     " does not");
}

// The framework's own message does not say which argument it is about.
nb::object export_array(const char *name, nb::handle object, nb::handle exporter) {
    try {
        return exporter.is_none() ? nb::borrow(object) : exporter(object);
    } catch (nb::python_error &error) {
        nb::raise_from(error, PyExc_ValueError, "%s must be a strided array in the CPU's memory",
                       name);
    }
}

} // namespace

std::string Shape::text() const {
    nb::list axes;
    for (size_t axis = 4 - rank; axis < 4; axis++)
        axes.append(sizes[axis]);
    return nb::repr(nb::tuple(axes)).c_str();
}

// ---- Taking arrays in ----

Array::Array(const char *name, nb::handle object, bool writable)
    : name_(name), object_(nb::borrow(object)), framework_(framework_of(object.type())) {
    const nb::object exported = export_array(name, object, framework_.attr("export"));
    nb::ndarray<> writable_view;
    if (writable && nb::try_cast(exported, writable_view, false))
        view_ = nb::ndarray<nb::ro>(writable_view);
    else if (!nb::try_cast(exported, view_, false) || !view_.is_valid())
        refuse_type(name, object);
    if (view_.dtype() != nb::dtype<float>())
        refuse_type(name, object);
    if (view_.device_type() != nb::device::cpu::value &&
        view_.device_type() != nb::device::cuda_host::value)
        throw_value_error(name, " is on the device ", attribute_text(object, "device"),
                          ", but must be in the CPU's memory");
    if (view_.ndim() > 4)
        throw_value_error(name, " has ", view_.ndim(), " axes, but at most 4 are possible");

    data_ = static_cast<char *>(view_.data_handle()) + view_.byte_offset();
    shape_ = {{1, 1, 1, 1}, view_.ndim()};
    for (size_t i = 0, axis = 4 - view_.ndim(); axis < 4; i++, axis++) {
        shape_.sizes[axis] = static_cast<int64_t>(view_.shape(i));
        strides_[axis] = view_.stride(i);
    }
    if (writable)
        require_writable(writable_view.is_valid());
}

void Array::require_writable(bool by_dlpack) const {
    const nb::object is_writable = framework_.attr("is_writable");
    if (!by_dlpack || !(is_writable.is_none() || nb::bool_(is_writable(object_))))
        throw_value_error(name_, " must be writable: not read-only, immutable, or tracked by ",
                          "autograd");
    for (int axis = 0; axis < 4; axis++)
        if (strides_[axis] == 0 && shape_.sizes[axis] > 1 && view_.size() > 0)
            throw_value_error(name_, " is broadcast, so its elements share memory");
}

Array::Array(const Shape &shape, heddle_layout layout)
    : shape_(shape), strides_(dense_strides(shape.sizes, layout)) {
    float *memory = allocate(element_count(shape.sizes));
    const nb::capsule owner(memory, [](void *m) noexcept { std::free(m); });
    const size_t first = 4 - shape.rank;
    const std::array<size_t, 4> sizes = {size_t(shape.sizes[0]), size_t(shape.sizes[1]),
                                         size_t(shape.sizes[2]), size_t(shape.sizes[3])};
    data_ = reinterpret_cast<char *>(next_line(memory));
    object_ = nb::ndarray<nb::numpy, float>(data_, shape.rank, sizes.data() + first, owner,
                                            strides_.data() + first)
                  .cast();
}

Array Array::input(const char *name, nb::handle object) {
    return {name, object, false};
}

Array Array::optional_input(const char *name, nb::handle object) {
    return object.is_none() ? Array() : input(name, object);
}

Array Array::output(const char *name, nb::handle out, const Shape &shape, heddle_layout layout,
                    const Array &like) {
    if (!out.is_none()) {
        Array given(name, out, true);
        given.require_shape(shape, "the result has");
        return given;
    }
    Array fresh(shape, layout);
    fresh.adopt_ = like.framework_.attr("adopt");
    return fresh;
}

nb::object Array::copy_of(const char *name, nb::handle object) {
    Array source = input(name, object);
    const Array copy(source.shape_, source.layout());
    std::copy_n(source.read(source.layout()), element_count(source.shape_.sizes),
                reinterpret_cast<float *>(copy.data_));
    return copy.object_;
}

nb::object Array::result() const {
    if (!*this)
        return nb::none();
    return adopt_.is_none() ? object_ : adopt_(object_);
}

void Array::require_shape(const Shape &shape, const char *why) const {
    if (*this && (shape.rank != shape_.rank || shape.sizes != shape_.sizes))
        throw_value_error(name_, " has the shape ", shape_.text(), ", but ", why, " ",
                          shape.text());
}

// ---- Layouts ----

bool Array::is_dense(heddle_layout layout) const {
    const Sizes dense = dense_strides(shape_.sizes, layout);
    for (int axis = 0; axis < 4; axis++)
        if (shape_.sizes[axis] > 1 && strides_[axis] != dense[axis])
            return false;
    return true;
}

heddle_layout Array::layout() const {
    const bool nhwc = is_dense(HEDDLE_NHWC);
    if (nhwc != is_dense(HEDDLE_NCHW))
        return nhwc ? HEDDLE_NHWC : HEDDLE_NCHW;
    const bool channels_inside = strides_[1] != 0 && std::abs(strides_[1]) < std::abs(strides_[2]);
    return channels_inside ? HEDDLE_NHWC : HEDDLE_NCHW;
}

void Array::copy(bool to_buffer) {
    const auto [a, b, c, d] = axis_order(buffer_layout_);
    const Sizes size = shape_.sizes, stride = strides_;
    float *dense = next_line(buffer_.get());
    for (int64_t i = 0; i < size[a]; i++) {
        for (int64_t j = 0; j < size[b]; j++) {
            for (int64_t k = 0; k < size[c]; k++) {
                const int64_t row = i * stride[a] + j * stride[b] + k * stride[c];
                for (int64_t l = 0; l < size[d]; l++, dense++) {
                    char *element = data_ + (row + l * stride[d]) * int64_t{sizeof(float)};
                    if (to_buffer)
                        std::memcpy(dense, element, sizeof(float));
                    else
                        std::memcpy(element, dense, sizeof(float));
                }
            }
        }
    }
}

float *Array::overwrite(heddle_layout layout) {
    if (is_dense(layout) && reinterpret_cast<uintptr_t>(data_) % alignof(float) == 0)
        return reinterpret_cast<float *>(data_);
    buffer_.reset(allocate(element_count(shape_.sizes)));
    buffer_layout_ = layout;
    return next_line(buffer_.get());
}

float *Array::read(heddle_layout layout) {
    float *values = overwrite(layout);
    if (buffer_)
        copy(true);
    return values;
}

void Array::write_back() {
    if (buffer_)
        copy(false);
}

void bind_array(nb::module_ &module) {
    framework_of =
        nb::object(nb::module_::import_("heddle._frameworks").attr("framework_of")).release();
    module.def("copy_of", &Array::copy_of, "name"_a, "array"_a.none());
}
