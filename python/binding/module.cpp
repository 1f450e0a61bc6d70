#include "binding.h"

NB_MODULE(_core, module) {
    nb::set_leak_warnings(false); // at exit, other packages may still hold arrays and layers
    module.attr("__version__") = heddle_version();
    bind_errors(module);
    bind_machine(module);
    bind_gpu(module);
    bind_plan(module);
    bind_tune(module);
    bind_run(module);
    bind_post_ops(module);
    bind_conv_settings(module);
    bind_conv(module);
    bind_batch_norm(module);
    bind_group_norm(module);
    bind_rows(module);
    bind_bitpack(module);
    bind_sequence(module);
    bind_digest(module);
    bind_snapshot(module);
}
