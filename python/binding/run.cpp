#include "binding.h"

// OpenMP keeps a thread count for each thread. PyTorch hands that of torch.set_num_threads() to a
// new thread only when the thread first asks for it, so ask as its own operators do.
void follow_pytorch_threads() {
    static thread_local bool follows = false;
    if (follows)
        return;
    static const nb::handle name = PyUnicode_InternFromString("torch");
    const nb::object torch = nb::borrow(PyDict_GetItem(PyImport_GetModuleDict(), name.ptr()));
    if (!torch || !nb::hasattr(torch, "get_num_threads")) // it may be half imported
        return;
    torch.attr("get_num_threads")();
    follows = true;
}

void bind_run(nb::module_ &module) {
    module.def(
        "set_num_threads", [](int threads) { require(heddle_set_num_threads(threads)); },
        "threads"_a, "Sets how many threads calls use, in all threads. 0 restores the default.");
    module.def("get_num_threads", heddle_get_num_threads, Planning(),
               "How many threads calls use.");
    module.def("set_reproducible", heddle_set_reproducible, "reproducible"_a,
               "Makes later calls on the CPU give the same bits for any number of threads, and\n"
               "forward results that do not depend on the rest of the batch.");
    module.def("get_reproducible", heddle_get_reproducible, "Whether calls are reproducible.");
    module.def(
        "set_arithmetic",
        [](nb::handle name) {
            require(heddle_set_arithmetic(
                heddle_arithmetic(choice("arithmetic", name, names_of(heddle_arithmetic_name)))));
        },
        "arithmetic"_a,
        "Sets how later convolutions and matrix products on the CPU may multiply. \"auto\" keeps\n"
        "the bounds of the tensors' type, \"float32\" uses only float32's own multiply-adds, and\n"
        "\"bfloat16\" may round the operands to that type.");
    module.def(
        "get_arithmetic", [] { return heddle_arithmetic_name(heddle_get_arithmetic()); },
        "What set_arithmetic() has set.");
    module.def("release_workspace", heddle_release_workspace,
               "Frees the scratch memory that Heddle keeps for the calling thread.");
}
