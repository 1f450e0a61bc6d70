// New arrays in the CPU's memory.
#include "array.h"

#include <sys/mman.h>

#include <memory>

namespace {

constexpr size_t line_bytes = 64, page_bytes = 4096;

char *round_up(void *address, size_t unit) {
    return static_cast<char *>(address) + -reinterpret_cast<uintptr_t>(address) % unit;
}

// Memory is taken as NumPy takes it, so that it is reused as often: by plain malloc(), which
// aligned_alloc() would fragment, and in huge pages from 4 MiB up.
struct Block {
    explicit Block(const Form &form) : shape(form.shape), strides(form.strides()) {
        const size_t bytes = product(shape) * heddle_dtype_bytes(form.dtype) + line_bytes;
        memory.reset(std::malloc(bytes));
        if (!memory) {
            PyErr_Format(PyExc_MemoryError, "cannot allocate an array of %zu bytes", bytes);
            throw nb::python_error();
        }
        if (bytes >= size_t{4} << 20)
            madvise(round_up(memory.get(), page_bytes), bytes - page_bytes, MADV_HUGEPAGE);
        managed.owner = this;
        managed.release = [](ManagedTensor *self) { delete static_cast<Block *>(self->owner); };
        managed.tensor = {round_up(memory.get(), line_bytes),
                          {nb::device::cpu::value, 0},
                          int32_t(shape.size()),
                          dlpack_dtype(form.dtype),
                          shape.data(),
                          strides.data(),
                          0};
    }

    Sizes shape, strides;
    std::unique_ptr<void, decltype(&std::free)> memory{nullptr, std::free};
    ManagedTensor managed;
};

// Both take the block over.
nb::object exchanged(const Exchange &exchange, Block *block) {
    PyObject *array = nullptr;
    if (exchange.adopt(&block->managed, &array))
        throw nb::python_error();
    return nb::steal(array);
}

template <typename Kind> nb::object wrapped(Block *block) {
    const nb::capsule owner(block, [](void *b) noexcept { delete static_cast<Block *>(b); });
    const nb::dlpack::dltensor &t = block->managed.tensor;
    return nb::ndarray<Kind>(t.data, t.ndim, reinterpret_cast<size_t *>(t.shape), owner, t.strides,
                             t.dtype, t.device.device_type)
        .cast();
}

} // namespace

Array Array::allocate(const Framework &framework, const Form &form) {
    auto *block = new Block(form);
    Array array;
    array.framework = &framework;
    array.take(block->managed.tensor);
    array.object = framework.exchange ? exchanged(*framework.exchange, block)
                   : framework.adopt  ? wrapped<nb::array_api>(block)
                                      : wrapped<nb::numpy>(block);
    if (!framework.exchange && framework.adopt && !framework.is_immutable)
        array.object = framework.adopt(array.object);
    return array;
}
