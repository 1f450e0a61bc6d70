// An array of any framework, dtype and strides, on the CPU or a GPU. All of this needs the GIL.
#ifndef BINDING_ARRAY_H
#define BINDING_ARRAY_H

#include "framework.h"

constexpr int cpu_device = -1; // any other is a CUDA device's number

// Axes, from the outermost in memory to the innermost. An empty order is the axes' own.
using Order = std::vector<size_t>;

// The order of a layout, for `rank` axes of which the channels' is `channel_axis`.
Order order_of(heddle_layout layout, size_t rank, size_t channel_axis = 1);

// A dense tensor, as the C interface takes it.
struct Form {
    Sizes shape;
    heddle_dtype dtype = HEDDLE_FLOAT32;
    Order order = {};

    Sizes strides() const; // in elements
};

class Array {
  public:
    Array() = default; // absent
    Array(const char *argument, nb::handle array);

    // None gives an absent array.
    static Array optional(const char *argument, nb::handle array);

    // A new array in the CPU's memory, which starts on a cache line. For an immutable framework its
    // object only speaks DLPack, until the framework adopts it.
    static Array allocate(const Framework &framework, const Form &form);

    explicit operator bool() const {
        return object.is_valid();
    }

    size_t rank() const {
        return shape.size();
    }

    // Whether its strides leave no gaps, with the axes in that order.
    bool is_dense(const Order &order) const;

    // Whether its memory can go to the library as it is.
    bool is_usable(const Order &order) const;

    bool is_writable() const;

    // The order in which it is dense, or else the axes' own.
    Order own_order() const;

    // The layout that its strides have, or are nearest to.
    heddle_layout layout(size_t channel_axis = 1) const;

    // Throws unless it is float32, float16 or bfloat16.
    void require_float() const;

    void require_device_of(const Array &other) const;

    const char *name = "";
    nb::object object;
    const Framework *framework = nullptr;
    void *data = nullptr;
    int device = cpu_device;
    heddle_dtype dtype = HEDDLE_FLOAT32;
    Sizes shape;

  private:
    void take_interface();
    void take_description();
    void take_capsule();
    void take(const nb::dlpack::dltensor &tensor);
    [[noreturn]] void refuse_type() const;

    Sizes byte_strides_;
    bool read_only_ = false;
    nb::ndarray<nb::ro> capsule_; // keeps the memory alive
};

// DLPack's name for a dtype.
nb::dlpack::dtype dlpack_dtype(heddle_dtype dtype);

#endif
