// heddle._core: the C interface as Python needs it, one subject to a file. heddle/_core.pyi gives
// its types, and the modules of heddle/ give it PyTorch's conventions.
#ifndef BINDING_BINDING_H
#define BINDING_BINDING_H

#include "heddle/heddle.h"

#include <nanobind/nanobind.h>

#include <sstream>
#include <vector>

namespace nb = nanobind;
using namespace nb::literals;

using Sizes = std::vector<int64_t>;

// What passes 64 bits saturates, here and below, so that the library's message gives the limit.
inline int64_t product(Sizes::const_iterator first, Sizes::const_iterator end) {
    int64_t result = 1;
    for (; first != end; ++first)
        if (__builtin_mul_overflow(result, *first, &result))
            result = INT64_MAX;
    return result;
}

inline int64_t product(const Sizes &sizes) {
    return product(sizes.begin(), sizes.end());
}

// ---- Errors ----

// Unless `status` is HEDDLE_OK, throws what Python sees as ValueError, heddle.UnsupportedError,
// MemoryError or OSError, with the library's message. It does not need the GIL.
void require(heddle_status status);

template <typename... Parts> std::string joined(const Parts &...parts) {
    std::ostringstream text;
    (text << ... << parts);
    return text.str();
}

template <typename... Parts> [[noreturn]] void throw_type_error(const Parts &...parts) {
    throw nb::type_error(joined(parts...).c_str());
}

template <typename... Parts> [[noreturn]] void throw_value_error(const Parts &...parts) {
    throw nb::value_error(joined(parts...).c_str());
}

// Bytes that are not UTF-8 are spelled \xNN.
nb::str text_of(const char *text);

// As Python prints a tuple.
std::string text_of(const Sizes &shape);

// ---- Arguments. Unlike nanobind's, these errors name the argument. ----

int64_t integer(const char *name, nb::handle value);
double number(const char *name, nb::handle value);
const char *string(const char *name, nb::handle value);
Sizes sizes(const char *name, nb::handle value);

// The index of `value` among the names, in which '-' and '_' are alike.
using Names = std::vector<const char *>;
int choice(const char *name, nb::handle value, const Names &names);

template <typename Enum> Names names_of(const char *(*name_of)(Enum)) {
    Names names;
    while (const char *name = name_of(Enum(names.size())))
        names.push_back(name);
    return names;
}

heddle_dtype dtype_named(nb::handle value);
heddle_layout layout_named(nb::handle value);

// ---- Threads ----

// Gives this thread PyTorch's thread count, if PyTorch has been imported. It needs the GIL.
void follow_pytorch_threads();

struct FollowPyTorchThreads {
    FollowPyTorchThreads() {
        follow_pytorch_threads();
    }
};

// For the definition of a function that may plan before it has taken any Array.
using Planning = nb::call_guard<FollowPyTorchThreads>;

// ---- Subjects ----

// Defines a function that takes its arguments by position, and None for any of them.
template <typename Result, typename... Arguments>
void define(nb::module_ &module, const char *name, Result (*function)(Arguments...)) {
    module.def(name, function, (void(sizeof(Arguments)), nb::arg().none())..., Planning());
}

void bind_batch_norm(nb::module_ &module);
void bind_bitpack(nb::module_ &module);
void bind_conv(nb::module_ &module);
void bind_conv_settings(nb::module_ &module);
void bind_errors(nb::module_ &module);
void bind_gpu(nb::module_ &module);
void bind_group_norm(nb::module_ &module);
void bind_machine(nb::module_ &module);
void bind_plan(nb::module_ &module);
void bind_post_ops(nb::module_ &module);
void bind_rows(nb::module_ &module);
void bind_run(nb::module_ &module);
void bind_sequence(nb::module_ &module);
void bind_snapshot(nb::module_ &module);
void bind_tune(nb::module_ &module);
void bind_digest(nb::module_ &module);

#endif
