#include "view.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

namespace {

[[noreturn]] void refuse_type(const char *name, nb::handle array) {
    if (nb::hasattr(array, "dtype"))
        throw_type_error(name, " has the dtype ", nb::str("{}").format(array.attr("dtype")).c_str(),
                         ", which Heddle lacks or DLPack cannot pass");
    throw_type_error(name, " must be an array that shares its memory through DLPack; this ",
                     nb::inst_name(array).c_str(), " does not");
}

Axes axes_by_stride(const View &view) {
    Axes axes(view.memory.ndim());
    std::iota(axes.begin(), axes.end(), 0);
    std::stable_sort(axes.begin(), axes.end(), [&](size_t a, size_t b) {
        return view.memory.stride(a) > view.memory.stride(b);
    });
    return axes;
}

bool is_broadcast(const View &view) {
    for (size_t axis = 0; axis < view.memory.ndim(); axis++)
        if (view.memory.stride(axis) == 0 && view.memory.shape(axis) > 1)
            return view.memory.size() > 0;
    return false;
}

} // namespace

View::View(const char *name, nb::handle array, nb::handle exported) {
    nb::ndarray<> writable_memory;
    writable = nb::try_cast(exported, writable_memory, false) && writable_memory.is_valid();
    if (writable)
        memory = nb::ndarray<nb::ro>(writable_memory);
    else if (!nb::try_cast(exported, memory, false) || !memory.is_valid())
        refuse_type(name, array);
    const std::optional<heddle_dtype> known = dtype_of(memory.dtype());
    if (!known)
        refuse_type(name, array);
    dtype = *known;

    const int place = memory.device_type();
    if (place == nb::device::cuda::value || place == nb::device::cuda_managed::value)
        device = memory.device_id();
    else if (place == nb::device::cpu::value || place == nb::device::cuda_host::value)
        device = cpu_device;
    else
        throw_value_error(name, " is neither in the CPU's memory nor in a CUDA device's");
    data = static_cast<char *>(memory.data_handle()) + memory.byte_offset();
    nb::list sizes;
    for (size_t axis = 0; axis < memory.ndim(); axis++)
        sizes.append(memory.shape(axis));
    shape = nb::tuple(sizes);
}

bool View::is_dense(const std::optional<Axes> &order) const {
    int64_t stride = 1;
    for (size_t i = memory.ndim(); i-- > 0 && memory.size() > 0;) {
        const size_t axis = order ? order->at(i) : i;
        if (memory.shape(axis) > 1 && memory.stride(axis) != stride)
            return false;
        stride *= static_cast<int64_t>(memory.shape(axis));
    }
    return reinterpret_cast<uintptr_t>(data) % heddle_dtype_bytes(dtype) == 0;
}

std::optional<heddle_dtype> dtype_of(nb::dlpack::dtype type) {
    using Code = nb::dlpack::dtype_code;
    static constexpr Code codes[] = {
        Code::Float, Code::Float, Code::Bfloat, Code::Float, Code::Bool, Code::Int, Code::UInt,
        Code::Int,   Code::UInt,  Code::Int,    Code::UInt,  Code::Int,  Code::UInt};
    for (size_t i = 0; i < std::size(codes) && type.lanes == 1; i++)
        if (type.code == uint8_t(codes[i]) && type.bits == 8 * heddle_dtype_bytes(heddle_dtype(i)))
            return heddle_dtype(i);
    return std::nullopt;
}

heddle_dtype dtype_named(const char *name) {
    for (int i = 0; i <= HEDDLE_UINT64; i++)
        if (std::strcmp(heddle_dtype_name(heddle_dtype(i)), name) == 0)
            return heddle_dtype(i);
    throw_type_error("the dtype is '", name, "', but must be a name such as 'float32'");
}

heddle_plan_options options_for(nb::handle device, const char *algorithm, heddle_gpu &gpu) {
    static std::map<int, heddle_gpu> probed; // under the GIL
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.algorithm = algorithm;
    options.gpu = &gpu;
    gpu = HEDDLE_GPU_INIT;
    if (nb::isinstance<nb::str>(device)) {
        require(heddle_gpu_find(nb::cast<const char *>(device), &gpu));
    } else if (nb::isinstance<heddle_cpu>(device)) {
        options.gpu = nullptr;
        options.cpu = nb::cast<const heddle_cpu *>(device);
    } else if (const int number = nb::cast<int>(device); number == cpu_device) {
        options.gpu = nullptr;
    } else if (probed.count(number)) {
        gpu = probed[number];
    } else {
        require(heddle_gpu_probe(number, &gpu));
        probed[number] = gpu;
    }
    return options;
}

heddle_context context_of(uintptr_t stream, const View *workspace) {
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.stream = reinterpret_cast<void *>(stream); // NOLINT(performance-no-int-to-ptr)
    context.workspace = data_of(workspace);
    context.workspace_bytes = workspace ? workspace->memory.nbytes() : 0;
    return context;
}

void bind_view(nb::module_ &module) {
    nb::class_<View>(module, "View")
        .def(nb::init<const char *, nb::handle, nb::handle>(), "name"_a, "array"_a.none(),
             "exported"_a.none())
        .def_ro("shape", &View::shape)
        .def_ro("device", &View::device)
        .def_prop_ro("dtype", [](const View &view) { return heddle_dtype_name(view.dtype); })
        .def_prop_ro("writable",
                     [](const View &view) { return view.writable && !is_broadcast(view); })
        .def("is_dense", &View::is_dense, "order"_a.none())
        .def("axes_by_stride", axes_by_stride);
    module.def("view_at", [](uintptr_t address) {
        return View(reinterpret_cast<void *>(address)); // NOLINT(performance-no-int-to-ptr)
    });
    module.def("synchronize", [](int device, uintptr_t stream) {
        const nb::gil_scoped_release release;
        require(heddle_cuda_synchronize(
            device, reinterpret_cast<void *>(stream))); // NOLINT(performance-no-int-to-ptr)
    });
}
