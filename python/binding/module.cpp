#include "binding.h"

NB_MODULE(_core, module) {
    nb::set_leak_warnings(false); // at exit, other packages may still hold arrays and layers
    module.attr("__version__") = heddle_version();
    bind_errors(module);
    bind_array(module);
    bind_machine(module);
    bind_plan(module);
    bind_tune(module);
    bind_conv_plan(module);
    bind_conv(module);
    bind_view(module);
    bind_rows(module);
    bind_shortcuts(module);
    bind_batch_norm(module);
    bind_gpu(module);
    bind_run(module);
    bind_sequence(module);
    bind_watch(module);
}
