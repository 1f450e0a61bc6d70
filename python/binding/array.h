// Float32 arrays of any framework, as the dense tensors that the C interface takes.
#ifndef BINDING_ARRAY_H
#define BINDING_ARRAY_H

#include "binding.h"

#include <nanobind/ndarray.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <string>

// One number for each of the axes N, C, H and W.
using Sizes = std::array<int64_t, 4>;

struct Shape {
    Sizes sizes; // a shape of fewer axes has ones in front
    size_t rank = 4;

    std::string text() const; // as Python prints a tuple
};

// An argument or a result of one call. Its destructor needs the GIL, as do its factories.
class Array {
  public:
    // An argument that is only read. The optional form takes None, and gives an absent array.
    static Array input(const char *name, nb::handle object);
    static Array optional_input(const char *name, nb::handle object);

    // `out`, which must have that shape; or if it is None, a new array of `like`'s framework.
    static Array output(const char *name, nb::handle out, const Shape &shape, heddle_layout layout,
                        const Array &like);

    // A dense NumPy copy.
    static nb::object copy_of(const char *name, nb::handle object);

    Array() = default; // absent
    explicit operator bool() const {
        return object_.is_valid();
    }

    const char *name() const {
        return name_;
    }
    const Shape &shape() const {
        return shape_;
    }

    // Unless it is absent, throws if the array has another shape. `why` says where `shape` is from.
    void require_shape(const Shape &shape, const char *why) const;

    // The layout that its strides have, or are nearest to.
    heddle_layout layout() const;

    // These three need no GIL. The first two give the array's own memory if it is dense in that
    // layout, a buffer if not, and null if the array is absent. Only read() fills the buffer.
    // write_back() copies it into the array.
    float *read(heddle_layout layout);
    float *overwrite(heddle_layout layout);
    void write_back();

    // What the caller gets back for an output: None if it is absent.
    nb::object result() const;

  private:
    using Buffer = std::unique_ptr<float, decltype(&std::free)>;

    Array(const char *name, nb::handle object, bool writable);
    Array(const Shape &shape, heddle_layout layout); // a new NumPy array

    void require_writable(bool by_dlpack) const;
    bool is_dense(heddle_layout layout) const;
    void copy(bool to_buffer);

    const char *name_ = "";
    nb::object object_, framework_;
    nb::object adopt_ = nb::none(); // turns a new array into the caller's kind
    nb::ndarray<nb::ro> view_;      // keeps the memory alive
    char *data_ = nullptr;          // may be misaligned
    Shape shape_{};
    Sizes strides_{};
    Buffer buffer_{nullptr, std::free};
    heddle_layout buffer_layout_ = HEDDLE_NCHW;
};

#endif
