// Tuning, plan files and the log.
#include "binding.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

namespace {

nb::handle progress_function; // owned, and changed under the GIL

// Where the warnings of a call go that will issue them itself, so that they can be exceptions.
thread_local nb::list *collected;

// An exception stays set, and errors.cpp lets it stand for HEDDLE_CANCELLED.
bool report_progress(void * /*argument*/, const heddle_tuning_progress *p) {
    const nb::gil_scoped_acquire locked;
    try {
        nb::borrow(progress_function)(p->problem, p->algorithm, p->seconds, p->model_algorithm,
                                      p->model_seconds, p->candidates, p->elapsed_seconds,
                                      p->finished);
        return true;
    } catch (nb::python_error &error) {
        error.restore();
        return false;
    }
}

void warn(const char *message) {
    const nb::gil_scoped_acquire locked;
    const nb::str text = text_of(message);
    if (collected)
        collected->append(text);
    else if (PyErr_WarnEx(PyExc_RuntimeWarning, text.c_str(), 1) != 0)
        PyErr_WriteUnraisable(nullptr);
}

template <typename Call> nb::list warnings_of(Call call) {
    nb::list warnings;
    collected = &warnings;
    const heddle_status status = call();
    collected = nullptr;
    require(status);
    return warnings;
}

nb::list start_tuning(const std::optional<std::filesystem::path> &path, double seconds,
                      int candidates, bool again, const nb::callable &progress) {
    const heddle_tuning tuning = {
        sizeof tuning,   seconds, candidates, again, path ? path->c_str() : nullptr,
        report_progress, nullptr};
    nb::list warnings = warnings_of([&] { return heddle_set_tuning(&tuning); });
    std::exchange(progress_function, progress.inc_ref()).dec_ref();
    return warnings;
}

} // namespace

void bind_tune(nb::module_ &module) {
    heddle_set_warning_handler(warn);
    module.def("start_tuning", start_tuning, "path"_a.none(), "seconds"_a, "candidates"_a,
               "again"_a, "progress"_a);
    module.def("stop_tuning", [] { require(heddle_set_tuning(nullptr)); });
    module.def("load_plans", [](const std::filesystem::path &path) {
        return warnings_of([&] { return heddle_load_plans(path.c_str()); });
    });
    module.def("forget_plans", heddle_forget_plans,
               "Drops the plans that were tuned or loaded. No file changes.");
    module.def("set_verbose", heddle_set_verbose, "verbose"_a,
               "Prints a line to stderr for each run, which `heddle bench` can replay.");
}
