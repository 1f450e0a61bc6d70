// Noticing that a model has changed. heddle.torch asks before every call, about thousands of
// attributes and hundreds of tensors, and the last call has pushed them all out of the caches. So
// the loops here keep their reads independent, which lets the misses overlap.
#include "binding.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>

namespace {

const void *at_address(uintptr_t address) {
    return reinterpret_cast<const void *>(address); // NOLINT(performance-no-int-to-ptr)
}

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
    explicit ObjectWatch(const nb::list &places) {
        for (const nb::handle place : places) {
            PyObject *object = place.ptr();
            kept_.append(place);
            if (PyDict_Check(object))
                dicts_.emplace_back(reinterpret_cast<PyDictObject *>(object), PyDict_Size(object));
            if (PyDict_Check(object) && PyDict_Size(object) == 0)
                continue;
            filled_.push_back(object);
            visit_contents(object, [&](PyObject *held) {
                held_.push_back(held);
                kept_.append(held ? nb::handle(held) : nb::none());
            });
        }
    }

    bool changed() const {
        bool same = true;
        for (const auto &[dict, size] : dicts_) {
            same &= PyDict_GET_SIZE(dict) == size;
            for (ptrdiff_t entry = 0; entry < size; entry += 4)
                __builtin_prefetch(reinterpret_cast<const char *>(dict->ma_keys) + 64 + 16 * entry);
        }
        size_t at = 0;
        for (PyObject *place : filled_)
            visit_contents(place, [&](PyObject *held) {
                same = same && at < held_.size() && held_[at++] == held;
            });
        return !same;
    }

    // A model holds its watch, which holds the model's parts: the collector must see that cycle.
    static int traverse(PyObject *self, visitproc visit, void *arg) {
        Py_VISIT(Py_TYPE(self));
        if (nb::inst_ready(self))
            Py_VISIT(nb::inst_ptr<ObjectWatch>(self)->kept_.ptr());
        return 0;
    }

  private:
    nb::list kept_; // all that the others point to, so that no new object takes an old address
    std::vector<std::pair<PyDictObject *, Py_ssize_t>> dicts_;
    std::vector<PyObject *> filled_, held_;
};

// Whether arrays of floats, each an address and a count, still hold what they held at a few places.
class MemoryWatch {
  public:
    explicit MemoryWatch(const std::vector<std::pair<uintptr_t, size_t>> &arrays) {
        constexpr size_t samples = 3;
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
        std::memcpy(&bits, at_address(place), sizeof bits);
        return bits;
    }

    std::vector<std::pair<uintptr_t, uint32_t>> samples_;
};

// Fetches the memory at some addresses into the cache.
struct Prefetch {
    std::vector<uintptr_t> addresses;

    void operator()() const {
        for (const uintptr_t address : addresses)
            __builtin_prefetch(at_address(address), 0, 2);
    }
};

} // namespace

void bind_watch(nb::module_ &module) {
    static const PyType_Slot collectable[] = {
        {Py_tp_traverse, reinterpret_cast<void *>(ObjectWatch::traverse)}, {0, nullptr}};
    nb::class_<ObjectWatch>(module, "ObjectWatch", nb::type_slots(collectable))
        .def(nb::init<const nb::list &>())
        .def("changed", &ObjectWatch::changed);
    nb::class_<MemoryWatch>(module, "MemoryWatch")
        .def(nb::init<const std::vector<std::pair<uintptr_t, size_t>> &>())
        .def("changed", &MemoryWatch::changed);
    nb::class_<Prefetch>(module, "Prefetch")
        .def(nb::init<std::vector<uintptr_t>>())
        .def("__call__", &Prefetch::operator());
}
