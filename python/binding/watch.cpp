// Noticing that a model has changed. heddle.torch asks before every call, about thousands of
// attributes and hundreds of tensors, which would take Python as long as a small network does.
#include "binding.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <cstring>

namespace {

// Calls `visit` on what a place holds: the values of a dict or a list, the content of a cell, or
// for a pair of a dict and a key, that one value. Null marks the end.
template <typename Visit> void visit_contents(PyObject *place, const Visit &visit) {
    if (PyDict_Check(place)) {
        PyObject *value = nullptr;
        for (Py_ssize_t at = 0; PyDict_Next(place, &at, nullptr, &value);)
            visit(value);
    } else if (PyList_Check(place)) {
        for (Py_ssize_t i = 0; i < PyList_GET_SIZE(place); i++)
            visit(PyList_GET_ITEM(place, i));
    } else if (PyCell_Check(place)) {
        visit(PyCell_GET(place));
    } else {
        visit(PyDict_GetItem(PyTuple_GetItem(place, 0), PyTuple_GetItem(place, 1)));
    }
    visit(nullptr);
}

// Whether places still hold the very objects that they held.
class ObjectWatch {
  public:
    explicit ObjectWatch(nb::list places) : places_(std::move(places)) {
        for (const nb::handle place : places_)
            visit_contents(place.ptr(), [&](PyObject *held) {
                held_.append(nb::handle(held ? held : Py_Ellipsis));
            });
    }

    bool changed() const {
        const Py_ssize_t count = PyList_GET_SIZE(held_.ptr());
        Py_ssize_t at = 0;
        bool same = true;
        for (const nb::handle place : places_)
            visit_contents(place.ptr(), [&](PyObject *held) {
                same = same && at < count &&
                       PyList_GET_ITEM(held_.ptr(), at++) == (held ? held : Py_Ellipsis);
            });
        return !same;
    }

    // A model holds its watch, which holds the model's parts: the collector must see that cycle.
    static int traverse(PyObject *self, visitproc visit, void *arg) {
        Py_VISIT(Py_TYPE(self));
        if (nb::inst_ready(self)) {
            Py_VISIT(nb::inst_ptr<ObjectWatch>(self)->places_.ptr());
            Py_VISIT(nb::inst_ptr<ObjectWatch>(self)->held_.ptr());
        }
        return 0;
    }

  private:
    nb::list places_, held_;
};

// Whether arrays of floats, each an address and a count, still hold what they held at a few places.
class MemoryWatch {
  public:
    explicit MemoryWatch(const std::vector<std::pair<uintptr_t, size_t>> &arrays) {
        constexpr size_t samples = 5;
        for (const auto &[address, count] : arrays) {
            for (size_t i = 0; i < samples && count; i++) {
                const uintptr_t place = address + (count - 1) * i / (samples - 1) * sizeof(float);
                samples_.emplace_back(place, bits_at(place));
            }
        }
    }

    bool changed() const {
        uint32_t differences = 0;
        for (const auto &[place, bits] : samples_)
            differences |= bits_at(place) ^ bits;
        return differences != 0;
    }

  private:
    static uint32_t bits_at(uintptr_t place) {
        uint32_t bits = 0;
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        std::memcpy(&bits, reinterpret_cast<const void *>(place), sizeof bits);
        return bits;
    }

    std::vector<std::pair<uintptr_t, uint32_t>> samples_;
};

} // namespace

void bind_watch(nb::module_ &module) {
    static const PyType_Slot collectable[] = {
        {Py_tp_traverse, reinterpret_cast<void *>(ObjectWatch::traverse)}, {0, nullptr}};
    nb::class_<ObjectWatch>(module, "ObjectWatch", nb::type_slots(collectable))
        .def(nb::init<nb::list>())
        .def("changed", &ObjectWatch::changed);
    nb::class_<MemoryWatch>(module, "MemoryWatch")
        .def(nb::init<const std::vector<std::pair<uintptr_t, size_t>> &>())
        .def("changed", &MemoryWatch::changed);
}
