// The GPU planner. GPUs come in as heddle.gpu.Gpu, kernels as dicts of keywords, and results go out
// as dicts of the C members, from which heddle/gpu.py makes its dataclasses.
#include "binding.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdio>
#include <exception>

namespace {

heddle_gpu import_gpu(nb::handle object) {
    heddle_gpu gpu = HEDDLE_GPU_INIT;
    std::snprintf(gpu.name, sizeof gpu.name, "%s", nb::str(object.attr("name")).c_str());
    for (size_t i = 0; const char *name = heddle_gpu_limit_name(i); i++)
        require(heddle_gpu_set_limit(&gpu, name, integer(name, object.attr(name))));
    return gpu;
}

nb::dict export_gpu(const heddle_gpu &gpu) {
    nb::dict members;
    members["name"] = nb::str(gpu.name);
    for (size_t i = 0; const char *name = heddle_gpu_limit_name(i); i++) {
        int64_t value = 0;
        require(heddle_gpu_get_limit(&gpu, name, &value));
        members[name] = value;
    }
    return members;
}

const std::pair<const char *, int64_t heddle_kernel::*> kernel_counts[] = {
    {"threads", &heddle_kernel::threads},
    {"max_threads", &heddle_kernel::max_threads},
    {"registers", &heddle_kernel::registers},
    {"shared_bytes", &heddle_kernel::shared_bytes},
    {"shared_bytes_per_thread", &heddle_kernel::shared_bytes_per_thread},
    {"static_shared_bytes", &heddle_kernel::static_shared_bytes},
    {"barriers", &heddle_kernel::barriers},
    {"carveout", &heddle_kernel::carveout},
};

// A keyword that is None keeps its default.
heddle_kernel import_kernel(const nb::dict &keywords) {
    heddle_kernel kernel = HEDDLE_KERNEL_INIT;
    const nb::object rest = keywords.attr("copy")();
    for (const auto &[name, member] : kernel_counts)
        if (const nb::object value = rest.attr("pop")(name, nb::none()); !value.is_none())
            kernel.*member = integer(name, value);
    if (const nb::object value = rest.attr("pop")("opt_in", nb::none()); !value.is_none())
        kernel.opt_in = static_cast<bool>(nb::bool_(value));
    if (kernel.threads == 0 && !keywords.attr("get")("threads").is_none()) // to C, 0 is "none"
        throw_value_error("threads is 0, but must be from 1 to ", HEDDLE_KERNEL_MAX_THREADS);
    for (const nb::handle name : rest)
        throw_type_error("unexpected keyword argument ", nb::repr(name).c_str());
    return kernel;
}

// A GPU and a kernel, as most calls take them.
struct KernelOnGpu {
    heddle_gpu gpu;
    heddle_kernel kernel;
    KernelOnGpu(nb::handle g, const nb::dict &k) : gpu(import_gpu(g)), kernel(import_kernel(k)) {}
};

template <typename... Keywords> nb::object dict_of(Keywords &&...keywords) {
    return nb::handle(reinterpret_cast<PyObject *>(&PyDict_Type))(
        std::forward<Keywords>(keywords)...);
}

nb::object occupancy(const KernelOnGpu &s) {
    heddle_occupancy o = HEDDLE_OCCUPANCY_INIT;
    require(heddle_kernel_occupancy(&s.gpu, &s.kernel, &o));
    nb::dict limits;
    for (int i = 0; const char *name = heddle_resource_name(static_cast<heddle_resource>(i)); i++)
        limits[name] = o.limits[i] == HEDDLE_UNLIMITED ? nb::none() : nb::cast(o.limits[i]);
    nb::object reason = nb::none();
    if (o.reason)
        reason = nb::str("{} ({}, at most {})").format(o.reason, o.needed, o.allowed);
    return dict_of("blocks_per_sm"_a = o.blocks_per_sm, "warps_per_sm"_a = o.warps_per_sm,
                   "fraction"_a = o.fraction, "limits"_a = limits,
                   "allocated_registers"_a = o.allocated_registers,
                   "allocated_shared_bytes"_a = o.allocated_shared_bytes,
                   "carveout_bytes"_a = o.carveout_bytes, "needs_opt_in"_a = o.needs_opt_in,
                   "reason"_a = reason);
}

// An exception may not pass through C, so it waits here while a negative size ends the search.
struct SharedBytesFunction {
    nb::handle function;
    std::exception_ptr raised;

    static int64_t call(int64_t threads, void *user) {
        auto *self = static_cast<SharedBytesFunction *>(user);
        try {
            return integer("shared_bytes", self->function(threads));
        } catch (...) {
            self->raised = std::current_exception();
            return -1;
        }
    }
};

nb::object best_block_size(const KernelOnGpu &s, nb::handle shared_bytes) {
    heddle_block_size best = HEDDLE_BLOCK_SIZE_INIT;
    SharedBytesFunction user{shared_bytes, nullptr};
    const heddle_status status = heddle_best_block_size(
        &s.gpu, &s.kernel, shared_bytes.is_none() ? nullptr : SharedBytesFunction::call, &user,
        &best);
    if (user.raised)
        std::rethrow_exception(user.raised);
    require(status);
    return dict_of("threads"_a = best.threads, "blocks_per_sm"_a = best.blocks_per_sm,
                   "warps_per_sm"_a = best.warps_per_sm, "fraction"_a = best.fraction,
                   "better"_a = best.better);
}

template <auto maximise> int64_t maximum(const KernelOnGpu &s, double target) {
    int64_t answer = 0;
    require(maximise(&s.gpu, &s.kernel, target, &answer));
    return answer;
}

nb::dict gain_block(const KernelOnGpu &s) {
    heddle_kernel changed = HEDDLE_KERNEL_INIT;
    require(heddle_gain_block(&s.gpu, &s.kernel, &changed));
    nb::dict changes;
    for (const auto &[name, member] : kernel_counts)
        if (changed.*member != s.kernel.*member)
            changes[name] = changed.*member;
    if (changed.opt_in != s.kernel.opt_in)
        changes["opt_in"] = changed.opt_in;
    return changes;
}

nb::object grid_waves(const KernelOnGpu &s, nb::handle blocks) {
    heddle_waves w = HEDDLE_WAVES_INIT;
    require(heddle_grid_waves(&s.gpu, &s.kernel, integer("blocks", blocks), &w));
    return dict_of("waves"_a = w.waves, "blocks_per_wave"_a = w.blocks_per_wave,
                   "last_wave_blocks"_a = w.last_wave_blocks, "last_wave_idle"_a = w.last_wave_idle,
                   "fraction"_a = w.fraction, "too_few_blocks"_a = w.too_few_blocks);
}

nb::object grid_stride_launch(const KernelOnGpu &s, nb::handle elements) {
    heddle_launch launch = HEDDLE_LAUNCH_INIT;
    require(heddle_grid_stride_launch(&s.gpu, &s.kernel, integer("elements", elements), &launch));
    return dict_of("blocks"_a = launch.blocks, "threads"_a = launch.threads,
                   "shared_bytes"_a = launch.shared_bytes,
                   "elements_per_thread"_a = launch.elements_per_thread);
}

int64_t widest_load(nb::handle row_bytes, const std::vector<uint64_t> &addresses) {
    int64_t bytes = 0;
    require(heddle_widest_load(integer("row_bytes", row_bytes), addresses.data(), addresses.size(),
                               &bytes));
    return bytes;
}

int64_t rows_per_block(nb::handle loads, nb::handle threads) {
    int64_t rows = 0;
    require(heddle_rows_per_block(integer("loads", loads), integer("threads", threads), &rows));
    return rows;
}

nb::dict find_gpu(const char *name) {
    heddle_gpu gpu = HEDDLE_GPU_INIT;
    require(heddle_gpu_find(name, &gpu));
    return export_gpu(gpu);
}

nb::dict probe_gpu(int device) {
    heddle_gpu gpu = HEDDLE_GPU_INIT;
    {
        const nb::gil_scoped_release unlocked;
        require(heddle_gpu_probe(device, &gpu));
    }
    return export_gpu(gpu);
}

template <auto name> nb::list names() {
    nb::list all;
    for (size_t i = 0; name(i); i++)
        all.append(name(i));
    return all;
}

} // namespace

void bind_gpu(nb::module_ &module) {
    module.def("find_gpu", find_gpu);
    module.def("probe_gpu", probe_gpu);
    module.def("gpu_capabilities", names<heddle_gpu_capability_name>);
    module.def("gpu_products", names<heddle_gpu_product_name>);
    module.def("widest_load", widest_load);
    module.def("rows_per_block", rows_per_block);
    nb::class_<KernelOnGpu>(module, "KernelOnGpu")
        .def(nb::init<nb::handle, const nb::dict &>())
        .def("occupancy", occupancy)
        .def("best_block_size", best_block_size, "shared_bytes"_a.none())
        .def("max_registers", maximum<heddle_max_registers>)
        .def("max_shared_bytes", maximum<heddle_max_shared_bytes>)
        .def("gain_block", gain_block)
        .def("grid_waves", grid_waves)
        .def("grid_stride_launch", grid_stride_launch);
}
