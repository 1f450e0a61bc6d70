#include "binding.h"

void bind_run(nb::module_ &module) {
    module.def(
        "set_num_threads", [](int threads) { require(heddle_set_num_threads(threads)); },
        "threads"_a, "Sets how many threads calls use, in all threads. 0 restores the default.");
    module.def("get_num_threads", heddle_get_num_threads, "How many threads calls use.");
    module.def("set_reproducible", heddle_set_reproducible, "reproducible"_a,
               "Makes later calls on the CPU give the same bits for any number of threads, and\n"
               "forward results that do not depend on the rest of the batch.");
    module.def("get_reproducible", heddle_get_reproducible, "Whether calls are reproducible.");
    module.def("release_workspace", heddle_release_workspace,
               "Frees the scratch memory that Heddle keeps for the calling thread.");
}
