// heddle._core: the C interface as Python needs it, one subject to a file. heddle/_core.pyi gives
// its types, and the modules of heddle/ give it PyTorch's conventions.
#ifndef BINDING_BINDING_H
#define BINDING_BINDING_H

#include "heddle/heddle.h"

#include <nanobind/nanobind.h>

#include <sstream>

namespace nb = nanobind;
using namespace nb::literals;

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

void bind_array(nb::module_ &module);
void bind_batch_norm(nb::module_ &module);
void bind_conv(nb::module_ &module);
void bind_conv_plan(nb::module_ &module);
void bind_errors(nb::module_ &module);
void bind_gpu(nb::module_ &module);
void bind_machine(nb::module_ &module);
void bind_plan(nb::module_ &module);
void bind_rows(nb::module_ &module);
void bind_run(nb::module_ &module);
void bind_tune(nb::module_ &module);
void bind_shortcuts(nb::module_ &module);
void bind_sequence(nb::module_ &module);
void bind_view(nb::module_ &module);
void bind_watch(nb::module_ &module);

#endif
