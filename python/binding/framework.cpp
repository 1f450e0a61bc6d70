#include "framework.h"

#include <unordered_map>

namespace {

nb::object function(nb::handle description, const char *name) {
    const nb::object found = description.attr(name);
    return found.is_none() ? nb::object() : found;
}

const Exchange *exchange_in(nb::handle capsule) {
    constexpr const char *name = "dlpack_exchange_api";
    if (!PyCapsule_IsValid(capsule.ptr(), name))
        return nullptr;
    const auto *exchange = static_cast<const Exchange *>(PyCapsule_GetPointer(capsule.ptr(), name));
    return exchange->major == 1 && exchange->describe ? exchange : nullptr;
}

} // namespace

Framework::Framework(nb::handle d)
    : is_numpy(nb::cast<bool>(d.attr("is_numpy"))),
      is_immutable(nb::cast<bool>(d.attr("is_immutable"))),
      exchange(exchange_in(nb::getattr(d, "exchange"))), export_array(function(d, "export")),
      adopt(function(d, "adopt")), stream(function(d, "stream")), is_lazy(function(d, "is_lazy")),
      is_tracked(function(d, "is_tracked")), note_written(function(d, "note_written")),
      assign(function(d, "assign")), empty(function(d, "empty")),
      empty_like(function(d, "empty_like")) {}

// The GIL guards the table. It outlives the interpreter, and keeps its types alive.
const Framework &Framework::of(nb::handle array) {
    static auto &known = *new std::unordered_map<PyObject *, Framework>;
    const nb::handle type = array.type();
    if (const auto found = known.find(type.ptr()); found != known.end())
        return found->second;
    const nb::object description =
        nb::module_::import_("heddle._frameworks").attr("framework_of")(type);
    return known.try_emplace(type.inc_ref().ptr(), description).first->second;
}

void *Framework::current_stream(int device) const {
    if (!exchange)
        return PyLong_AsVoidPtr(nb::int_(stream(device)).ptr());
    void *current = nullptr;
    if (exchange->current_stream(nb::device::cuda::value, device, &current))
        throw nb::python_error();
    return current;
}
