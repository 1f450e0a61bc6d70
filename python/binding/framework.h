// What differs between NumPy, PyTorch, CuPy and JAX. heddle/_frameworks.py explains the members.
#ifndef BINDING_FRAMEWORK_H
#define BINDING_FRAMEWORK_H

#include "binding.h"

#include <nanobind/ndarray.h>

// DLPack's DLManagedTensorVersioned.
struct ManagedTensor {
    uint32_t major = 1, minor = 0;
    void *owner = nullptr;
    void (*release)(ManagedTensor *self) = nullptr;
    uint64_t flags = 0;
    nb::dlpack::dltensor tensor;
};

// DLPack's DLPackExchangeAPI, of major version 1. A function that fails sets Python's exception.
struct Exchange {
    uint32_t major, minor;
    void *older, *allocate, *export_managed;
    int (*adopt)(ManagedTensor *tensor, PyObject **array);
    int (*describe)(PyObject *array, nb::dlpack::dltensor *description);
    int (*current_stream)(int32_t device_type, int32_t device, void **stream);
};

// A function that the framework has no need of is not valid.
struct Framework {
    static const Framework &of(nb::handle array);

    explicit Framework(nb::handle description);

    void *current_stream(int device) const;

    bool is_numpy, is_immutable;
    const Exchange *exchange;
    nb::object export_array, adopt, stream, is_lazy, is_tracked, note_written;
    nb::object assign, empty, empty_like;
};

#endif
