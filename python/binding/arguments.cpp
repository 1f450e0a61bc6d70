// Numbers and names among a call's arguments.
#include "binding.h"

#include <algorithm>
#include <string_view>

namespace {

[[noreturn]] void refuse(const char *name, nb::handle value, const char *kind) {
    PyErr_Clear();
    throw_type_error(name, " is ", nb::repr(value).c_str(), ", but must be ", kind);
}

bool is_spelled(std::string_view a, std::string_view b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [](char x, char y) { return (x == '_' ? '-' : x) == (y == '_' ? '-' : y); });
}

} // namespace

int64_t integer(const char *name, nb::handle value) {
    const int64_t result = PyNumber_AsSsize_t(value.ptr(), nullptr);
    if (PyErr_Occurred())
        refuse(name, value, "an integer");
    return result;
}

double number(const char *name, nb::handle value) {
    const double result = PyFloat_AsDouble(value.ptr());
    if (PyErr_Occurred())
        refuse(name, value, "a number");
    return result;
}

const char *string(const char *name, nb::handle value) {
    const char *result = PyUnicode_Check(value.ptr()) ? PyUnicode_AsUTF8(value.ptr()) : nullptr;
    if (!result)
        refuse(name, value, "a name");
    return result;
}

Sizes sizes(const char *name, nb::handle value) {
    if (!PySequence_Check(value.ptr()))
        refuse(name, value, "a sequence of sizes");
    Sizes result;
    for (const nb::handle size : value)
        if (result.emplace_back(integer(name, size)) < 0)
            throw_value_error(name, " is ", nb::repr(value).c_str(),
                              ", but no size may be negative");
    return result;
}

int choice(const char *name, nb::handle value, const Names &names) {
    const std::string_view given = string(name, value);
    for (size_t index = 0; index < names.size(); index++)
        if (is_spelled(given, names[index]))
            return int(index);
    std::string known;
    for (const char *each : names)
        known += joined(known.empty() ? "" : ", ", each);
    throw_value_error(name, " is '", given, "', but must be one of ", known);
}

heddle_dtype dtype_named(nb::handle value) {
    return heddle_dtype(choice("dtype", value, names_of(heddle_dtype_name)));
}

heddle_layout layout_named(nb::handle value) {
    return heddle_layout(choice("layout", value, {"nchw", "nhwc"}));
}
