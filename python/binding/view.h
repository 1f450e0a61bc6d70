// An array of any dtype and rank, on the CPU or a GPU, as heddle/_call.py sees it through DLPack.
#ifndef BINDING_VIEW_H
#define BINDING_VIEW_H

#include "binding.h"

#include <nanobind/ndarray.h>

#include <optional>
#include <vector>

constexpr int cpu_device = -1; // any other is a CUDA device's number

using Axes = std::vector<size_t>;

struct View {
    View(const char *name, nb::handle array, nb::handle exported);

    // Nothing but an address, for a caller that has checked the array and keeps it alive.
    explicit View(void *address) : data(address) {}

    // Whether it has no gaps with its axes in `order`, from the outermost, or else in their own.
    bool is_dense(const std::optional<Axes> &order) const;

    nb::ndarray<nb::ro> memory; // keeps it alive
    void *data;
    heddle_dtype dtype = HEDDLE_FLOAT32;
    int device = cpu_device;
    bool writable = false;
    nb::object shape = nb::none();
};

inline void *data_of(const View *view) {
    return view ? view->data : nullptr;
}

// Nothing, if Heddle lacks the type.
std::optional<heddle_dtype> dtype_of(nb::dlpack::dtype type);

// By its name in heddle_dtype_name().
heddle_dtype dtype_named(const char *name);

// Options for a device's number, a GPU's name or a Machine. They point into `gpu` or `device`.
heddle_plan_options options_for(nb::handle device, const char *algorithm, heddle_gpu &gpu);

heddle_context context_of(uintptr_t stream, const View *workspace);

#endif
