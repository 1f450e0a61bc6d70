#include "binding.h"

NB_MODULE(_core, module) {
    module.attr("__version__") = heddle_version();
    bind_errors(module);
    bind_gpu(module);
    bind_run(module);
}
