#include "binding.h"

#include <cstring>
#include <stdexcept>

namespace {

struct Failure : std::runtime_error {
    heddle_status status;
    explicit Failure(heddle_status s) : std::runtime_error(heddle_error_message()), status(s) {}
};

PyObject *exception_type(heddle_status status, PyObject *unsupported) {
    switch (status) {
    case HEDDLE_INVALID:
        return PyExc_ValueError;
    case HEDDLE_UNSUPPORTED:
        return unsupported;
    case HEDDLE_OUT_OF_MEMORY:
        return PyExc_MemoryError;
    default:
        return PyExc_OSError;
    }
}

void translate(const std::exception_ptr &thrown, void *unsupported) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Failure &failure) {
        if (failure.status == HEDDLE_CANCELLED && PyErr_Occurred())
            return; // what the progress function has raised
        PyErr_Format(exception_type(failure.status, static_cast<PyObject *>(unsupported)), "%s",
                     failure.what());
    }
}

} // namespace

nb::str text_of(const char *text) {
    const auto length = static_cast<Py_ssize_t>(std::strlen(text));
    return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text, length, "backslashreplace"));
}

std::string text_of(const Sizes &shape) {
    nb::list axes;
    for (const int64_t size : shape)
        axes.append(size);
    return nb::repr(nb::tuple(axes)).c_str();
}

void require(heddle_status status) {
    if (status != HEDDLE_OK)
        throw Failure(status);
}

void bind_errors(nb::module_ &module) {
    PyObject *unsupported = PyErr_NewExceptionWithDoc(
        "heddle.UnsupportedError",
        "The request makes sense, but not with this algorithm, limit or machine.", PyExc_ValueError,
        nullptr);
    module.attr("UnsupportedError") = nb::handle(unsupported);
    nb::register_exception_translator(translate, unsupported);
}
