// A flat list of facts about Python's objects, for heddle.torch to check before each call. A
// model's pass pushes them all out of the caches. Dynamo's guards then wait for one miss after
// another, as they follow pointers. Here every address is known beforehand, so that the misses
// overlap.
//
// A snapshot owns no object: its caller keeps them all alive, where the garbage collector can see.
#include "binding.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>

namespace {

using Objects = std::vector<nb::handle>;

// It changes with any item. Later Pythons have none to rely on, and then the items are compared.
std::optional<uint64_t> version_of([[maybe_unused]] nb::handle dict) {
#if PY_VERSION_HEX < 0x030c0000
    return reinterpret_cast<PyDictObject *>(dict.ptr())->ma_version_tag;
#else
    return std::nullopt;
#endif
}

// Whether a call that gives a new reference gave that object.
bool gave(PyObject *result, nb::handle expected) {
    if (!result)
        PyErr_Clear();
    return nb::steal(result).is(expected);
}

struct Typed {
    nb::handle object, type;

    bool holds() const {
        return object.type().is(type);
    }
};

struct Instance {
    nb::handle object, dict;

    bool holds() const {
        return gave(PyObject_GenericGetDict(object.ptr(), nullptr), dict);
    }
};

// A class gets another tag, or none, whenever it or one of its bases is changed.
struct Class {
    nb::handle object;
    unsigned tag;

    static unsigned tag_of(nb::handle type) {
        return reinterpret_cast<PyTypeObject *>(type.ptr())->tp_version_tag;
    }

    bool holds() const {
        return tag != 0 && tag_of(object) == tag;
    }
};

struct Attribute {
    nb::handle object, name, value;

    bool holds() const {
        const nb::object now = nb::steal(PyObject_GetAttr(object.ptr(), name.ptr()));
        if (!now)
            PyErr_Clear();
        const bool are_integers =
            now && PyLong_CheckExact(now.ptr()) && PyLong_CheckExact(value.ptr());
        return now.is(value) || (are_integers && now.equal(value));
    }
};

struct List {
    nb::handle object;
    Objects items;

    bool holds() const {
        PyObject **first = PySequence_Fast_ITEMS(object.ptr());
        return std::equal(first, first + PyList_GET_SIZE(object.ptr()), items.begin(), items.end(),
                          [](nb::handle a, nb::handle b) { return a.is(b); });
    }
};

struct Dict {
    struct Contents {
        std::optional<Objects> keys; // all of them in their order, if that matters
        std::vector<std::pair<nb::handle, nb::handle>> items;
    };

    nb::handle object;
    std::optional<uint64_t> version;    // at which the contents were last found
    std::shared_ptr<Contents> contents; // apart, so that the versions lie close together

    bool has_keys(const Objects &keys) const {
        Py_ssize_t place = 0;
        PyObject *key = nullptr;
        return size_t(PyDict_GET_SIZE(object.ptr())) == keys.size() &&
               std::all_of(keys.begin(), keys.end(), [&](nb::handle expected) {
                   return PyDict_Next(object.ptr(), &place, &key, nullptr) && expected.is(key);
               });
    }

    bool holds() {
        const std::optional<uint64_t> now = version_of(object);
        if (now && now == version)
            return true;
        const auto has = [&](const auto &item) {
            return item.second.is(PyDict_GetItem(object.ptr(), item.first.ptr()));
        };
        const auto &[keys, items] = *contents;
        if ((keys && !has_keys(*keys)) || !std::all_of(items.begin(), items.end(), has))
            return false;
        version = now;
        return true;
    }
};

// Memory that may be read only while the words before it hold: one of them points to it.
struct Words {
    const uint64_t *object;
    uint32_t first, count; // among all the words that were found
};

class Snapshot {
  public:
    void add_type(nb::handle object, nb::handle type) {
        types_.push_back({object, type});
    }

    void add_instance_dict(nb::handle object, nb::handle dict) {
        instances_.push_back({object, dict});
    }

    void add_class(const nb::type_object &type) {
        classes_.push_back({type, Class::tag_of(type)});
    }

    void add_attribute(nb::handle object, const nb::str &name, nb::handle value) {
        attributes_.push_back({object, name, value});
    }

    void add_list(const nb::list &list, const Objects &items) {
        lists_.push_back({list, items});
    }

    void add_dict(const nb::dict &dict, const decltype(Dict::Contents::keys) &keys,
                  const decltype(Dict::Contents::items) &items) {
        dicts_.push_back({dict, {}, std::make_shared<Dict::Contents>(Dict::Contents{keys, items})});
    }

    std::vector<uint64_t> add_words(uintptr_t address, uint32_t count) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const auto *words = reinterpret_cast<const uint64_t *>(address);
        memory_.push_back({words, static_cast<uint32_t>(found_.size()), count});
        found_.insert(found_.end(), words, words + count);
        return {words, words + count};
    }

    bool holds() {
        const auto is_unchanged = [&](const Words &words) {
            return std::memcmp(words.object, &found_[words.first],
                               words.count * sizeof(uint64_t)) == 0;
        };
        const auto holds = [](auto &fact) { return fact.holds(); };
        return all(types_, holds) && all(instances_, holds) && all(classes_, holds) &&
               all(dicts_, holds) && all(lists_, holds) && all(memory_, is_unchanged) &&
               all(attributes_, holds);
    }

  private:
    template <typename Fact> static void prefetch(const Fact &fact) {
        __builtin_prefetch(fact.object.ptr());
    }

    static void prefetch(const Words &words) {
        for (uint32_t i = 0; i < words.count; i += 8)
            __builtin_prefetch(words.object + i);
        __builtin_prefetch(words.object + words.count - 1);
    }

    template <typename Fact, typename Test> static bool all(std::vector<Fact> &facts, Test test) {
        constexpr size_t ahead = 24;
        for (size_t i = 0; i < facts.size(); i++) {
            if (i + ahead < facts.size())
                prefetch(facts[i + ahead]);
            if (!test(facts[i]))
                return false;
        }
        return true;
    }

    std::vector<Typed> types_;
    std::vector<Instance> instances_;
    std::vector<Class> classes_;
    std::vector<Dict> dicts_;
    std::vector<List> lists_;
    std::vector<Words> memory_;
    std::vector<uint64_t> found_;
    std::vector<Attribute> attributes_;
};

} // namespace

void bind_snapshot(nb::module_ &module) {
    nb::class_<Snapshot>(module, "Snapshot")
        .def(nb::init<>())
        .def("add_type", &Snapshot::add_type)
        .def("add_instance_dict", &Snapshot::add_instance_dict)
        .def("add_class", &Snapshot::add_class)
        .def("add_attribute", &Snapshot::add_attribute, "object"_a, "name"_a, "value"_a.none())
        .def("add_list", &Snapshot::add_list)
        .def("add_dict", &Snapshot::add_dict, "dict"_a, "keys"_a.none(), "items"_a)
        .def("add_words", &Snapshot::add_words)
        .def("holds", &Snapshot::holds);
}
