#include "call.h"

#include <nanobind/stl/vector.h>

namespace {

constexpr size_t most_arrays = 12;
constexpr const char *out_names[] = {"out", "out[1]", "out[2]", "out[3]"};

bool is_several(nb::handle out) {
    return PyTuple_Check(out.ptr()) || PyList_Check(out.ptr());
}

bool has_form(const Array &array, const Form &form) {
    return array.dtype == form.dtype && array.shape == form.shape && array.is_dense(form.order);
}

} // namespace

Call::Call(const Array &first, nb::handle out) : first_(first), out_(out) {
    kept_.reserve(most_arrays);
    if (first.device != cpu_device)
        stream_ = first.framework->current_stream(first.device);
}

// ---- Arguments ----

void Call::check(const Array &array, const Form &form) {
    array.require_device_of(first_);
    if (array.dtype != form.dtype)
        throw_type_error(array.name, " has the dtype ", heddle_dtype_name(array.dtype),
                         ", but must be ", heddle_dtype_name(form.dtype));
    if (array.shape != form.shape)
        throw_value_error(array.name, " has the shape ", text_of(array.shape), ", but must have ",
                          text_of(form.shape));
    if (array.device == cpu_device)
        return;
    void *stream = array.framework == first_.framework
                       ? stream_
                       : array.framework->current_stream(array.device);
    if (stream != stream_)
        other_streams_.push_back(stream);
    must_wait_ |= stream != stream_ || array.framework->is_immutable;
}

void *Call::keep(Array array) {
    return kept_.emplace_back(std::move(array)).data;
}

Array Call::allocate(const Array &like, const Form &form) const {
    const Framework &framework = *like.framework;
    if (like.device == cpu_device)
        return Array::allocate(framework, form);
    for (const Array &model : kept_)
        if (framework.empty_like && model.framework == &framework && has_form(model, form))
            return {"a new array", framework.empty_like(model.object)};

    const char *dtype = heddle_dtype_name(form.dtype);
    Array array("a new array", framework.empty(like.object, form.shape, dtype, form.strides()));
    if (!has_form(array, form))
        throw_type_error("the framework of ", like.name, " cannot make the array of ", dtype,
                         " that this call needs");
    return array;
}

Array Call::dense_copy(const Array &array, const Form &form) const {
    Array dense = allocate(array, form);
    array.framework->assign(dense.object, array.object);
    return dense;
}

void *Call::read(Array array, const Form &form) {
    if (!array)
        return nullptr;
    check(array, form);
    if (array.is_usable(form.order))
        return keep(std::move(array));
    return keep(dense_copy(array, form));
}

Array Call::copy(const Array &array, const Form &form) {
    check(array, form);
    return array.framework->is_immutable ? array : dense_copy(array, form);
}

void *Call::writable(Array array, const Form &form, bool with_values) {
    check(array, form);
    if (!array.is_writable())
        throw_value_error(array.name, " must be writable: not read-only, broadcast, immutable, ",
                          "or tracked by autograd");
    if (array.is_usable(form.order))
        return keep(std::move(array));
    Array dense = allocate(array, form);
    if (with_values)
        array.framework->assign(dense.object, array.object);
    write_backs_.emplace_back(std::move(array), dense.object);
    return keep(std::move(dense));
}

void *Call::update(Array array, const Form &form) {
    return array ? writable(std::move(array), form, true) : nullptr;
}

// ---- Results ----

Array Call::next_out() const {
    const size_t index = results_.size();
    if (is_several(out_))
        return index < nb::len(out_) ? Array::optional(out_names[index], out_[index]) : Array();
    return index == 0 ? Array::optional("out", out_) : Array();
}

void *Call::write(const Form &form, bool accumulates) {
    if (Array out = next_out()) {
        results_.push_back({out.object, out.framework});
        return writable(std::move(out), form, accumulates);
    }
    if (accumulates)
        throw_value_error("accumulate adds to out[", results_.size(), "], but that is None");
    Array fresh = allocate(first_, form);
    results_.push_back({fresh.object, nullptr});
    return keep(std::move(fresh));
}

void *Call::skip() {
    if (const Array out = next_out())
        throw_value_error(out.name, " is given, but that result is turned off");
    results_.push_back({nb::none(), nullptr});
    return nullptr;
}

// ---- Running ----

// On a GPU the workspace comes from the framework's pool. On the CPU the library keeps its own.
heddle_context Call::prepare(size_t workspace_bytes) {
    if (is_several(out_) && nb::len(out_) != results_.size())
        throw_value_error("out has ", nb::len(out_), " entries, but the call has ", results_.size(),
                          " results");
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.stream = stream_;
    if (first_.device != cpu_device && workspace_bytes > 0) {
        context.workspace = keep(allocate(first_, {{int64_t(workspace_bytes)}, HEDDLE_UINT8}));
        context.workspace_bytes = workspace_bytes;
    }
    return context;
}

void Call::wait_for_other_streams() const {
    for (void *stream : other_streams_)
        require(heddle_cuda_synchronize(first_.device, stream));
}

void Call::wait_for_the_run() const {
    if (must_wait_)
        require(heddle_cuda_synchronize(first_.device, stream_));
}

nb::object Call::finish() {
    for (const auto &[array, dense] : write_backs_)
        array.framework->assign(array.object, dense);
    const bool adopts = first_.framework->is_immutable && first_.device == cpu_device;
    for (auto &[array, given] : results_) {
        if (given && given->note_written)
            given->note_written(array);
        else if (!given && adopts && !array.is_none())
            array = first_.framework->adopt(array);
    }
    if (results_.size() == 1)
        return results_[0].array;
    nb::list all;
    for (const Result &result : results_)
        all.append(result.array);
    return nb::tuple(all);
}
