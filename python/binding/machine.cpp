// Descriptions of CPUs, to plan for.
#include "binding.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

namespace {

void construct(heddle_cpu *self, const std::optional<std::filesystem::path> &source,
               const std::optional<nb::str> &isa, std::optional<int> threads) {
    *self = HEDDLE_CPU_INIT;
    require(source ? heddle_cpu_load(source->c_str(), self) : heddle_cpu_probe(self));
    if (isa)
        require(heddle_cpu_set_instructions(self, string("isa", *isa)));
    self->threads = threads.value_or(self->threads);
    if (self->threads < 1 || self->threads > HEDDLE_MAX_THREADS)
        throw_value_error("threads is ", self->threads, ", but must be from 1 to ",
                          HEDDLE_MAX_THREADS);
}

nb::str represent(const heddle_cpu &cpu) {
    return text_of(joined("<Machine: ", cpu.name, ", ", heddle_cpu_instructions(&cpu), ", ",
                          cpu.threads, " threads>")
                       .c_str());
}

} // namespace

void bind_machine(nb::module_ &module) {
    nb::class_<heddle_cpu>(module, "Machine",
                           "A CPU to explain plans for: this one, a file of save_machine() or of "
                           "lstopo, or an hwloc synthetic topology.")
        .def("__init__", construct, "source"_a = nb::none(), nb::kw_only(), "isa"_a = nb::none(),
             "threads"_a = nb::none())
        .def("__repr__", represent)
        .def_prop_ro("name", [](const heddle_cpu &cpu) { return text_of(cpu.name); })
        .def_prop_ro("isa", [](const heddle_cpu &cpu) { return heddle_isa_name(cpu.isa); })
        .def_prop_ro("instructions",
                     [](const heddle_cpu &cpu) { return heddle_cpu_instructions(&cpu); })
        .def_ro("cores", &heddle_cpu::cores)
        .def_ro("threads", &heddle_cpu::threads)
        .def_prop_ro("cache_bytes", [](const heddle_cpu &cpu) {
            return nb::make_tuple(cpu.l1.bytes, cpu.l2.bytes, cpu.l3.bytes);
        });
    module.def(
        "save_machine",
        [](const std::filesystem::path &path) { require(heddle_cpu_save(path.c_str())); }, "path"_a,
        "Records this machine in a file, for Machine() and `heddle plan --machine`.");
}
