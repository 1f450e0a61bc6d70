#include "plan.h"

#include "array.h"

#include <charconv>
#include <cstring>
#include <map>
#include <optional>

namespace {

// Of "cuda" or "cuda:1".
std::optional<int> cuda_index(std::string_view name) {
    constexpr std::string_view prefix = "cuda:";
    if (name == "cuda")
        return 0;
    if (name.substr(0, prefix.size()) != prefix)
        return std::nullopt;
    uint16_t index = 0;
    const auto [end, error] = std::from_chars(name.begin() + prefix.size(), name.end(), index);
    return error == std::errc() && end == name.end() ? std::optional<int>(index) : std::nullopt;
}

} // namespace

heddle_plan_options options_for(int device, const char *algorithm) {
    static std::map<int, heddle_gpu> probed; // under the GIL
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.algorithm = algorithm;
    if (device == cpu_device)
        return options;
    if (!probed.count(device)) {
        heddle_gpu gpu = HEDDLE_GPU_INIT;
        require(heddle_gpu_probe(device, &gpu));
        probed[device] = gpu;
    }
    options.gpu = &probed[device];
    return options;
}

heddle_plan_options options_for(nb::handle device, const char *algorithm) {
    heddle_plan_options options = options_for(cpu_device, algorithm);
    if (nb::try_cast(device, options.cpu) && options.cpu)
        return options;
    const char *name = string("device", device);
    if (std::strcmp(name, "cpu") == 0)
        return options;
    if (const std::optional<int> index = cuda_index(name))
        return options_for(*index, algorithm);
    static thread_local heddle_gpu found = HEDDLE_GPU_INIT;
    require(heddle_gpu_find(name, &found));
    options.gpu = &found;
    return options;
}

nb::object take_explanation(heddle_explanation *explanation) {
    const std::unique_ptr<heddle_explanation, decltype(&heddle_explanation_free)> owner(
        explanation, heddle_explanation_free);
    nb::list facts, rivals;
    for (size_t i = 0; const heddle_fact *fact = heddle_explanation_fact(explanation, i); i++)
        facts.append(nb::make_tuple(fact->section, fact->name, fact->value, fact->note));
    for (size_t i = 0; const heddle_rival *rival = heddle_explanation_rival(explanation, i); i++)
        rivals.append(rival->declined ? nb::make_tuple(rival->algorithm, false, rival->declined,
                                                       nb::none(), nb::none())
                                      : nb::make_tuple(rival->algorithm, rival->chosen, nb::none(),
                                                       rival->cycles, rival->workspace_bytes));
    return nb::module_::import_("heddle._explanation")
        .attr("explanation")(text_of(heddle_explanation_text(explanation)), facts, rivals);
}

void bind_plan(nb::module_ &module) {
    module.def(
        "set_plan_cache_limit",
        [](int64_t limit) {
            if (limit < 0)
                throw_value_error("limit is ", limit, ", but cannot be negative");
            heddle_set_plan_cache_limit(limit);
        },
        "limit"_a, "Caps the bytes of the plans that Heddle remembers. 0 turns the cache off.");
    module.def("plan_cache_bytes", heddle_plan_cache_bytes, "The memory that the cache holds.");
}
