#include "plan.h"

#include <memory>

nb::tuple take_explanation(heddle_explanation *explanation) {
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
    return nb::make_tuple(text_of(heddle_explanation_text(explanation)), facts, rivals);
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
