// heddle._core: the C interface as Python needs it, one subject to a file. heddle/_core.pyi gives
// its types, and the modules of heddle/ give it PyTorch's conventions.
#ifndef BINDING_BINDING_H
#define BINDING_BINDING_H

#include "heddle/heddle.h"

#include <nanobind/nanobind.h>

namespace nb = nanobind;
using namespace nb::literals;

// Unless `status` is HEDDLE_OK, throws what Python sees as ValueError, heddle.UnsupportedError,
// MemoryError or OSError, with the library's message. It does not need the GIL.
void require(heddle_status status);

void bind_errors(nb::module_ &module);
void bind_gpu(nb::module_ &module);
void bind_run(nb::module_ &module);

#endif
