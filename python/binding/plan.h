// What the plans of all operations share.
#ifndef BINDING_PLAN_H
#define BINDING_PLAN_H

#include "binding.h"

#include <memory>

// Options for the device of an array.
heddle_plan_options options_for(int device, const char *algorithm);

// Options for "cpu", "cuda:1", a GPU's name or a Machine. They hold until the thread's next call.
heddle_plan_options options_for(nb::handle device, const char *algorithm);

// Frees an explanation, and gives it as a heddle.Explanation.
nb::object take_explanation(heddle_explanation *explanation);

// A plan of the operation that has these functions.
template <typename Handle, auto create, auto release, auto workspace_of, auto explain_plan,
          auto run_plan>
class Plan {
  public:
    template <typename Problem> Plan(const Problem &problem, const heddle_plan_options &options) {
        Handle *made = nullptr;
        require(create(&problem, &options, &made));
        handle_.reset(made);
    }

    explicit Plan(Handle *owned) {
        handle_.reset(owned);
    }

    const Handle *get() const {
        return handle_.get();
    }

    size_t workspace_bytes() const {
        return workspace_of(get());
    }

    nb::object explain() const {
        heddle_explanation *explanation = nullptr;
        require(explain_plan(get(), &explanation));
        return take_explanation(explanation);
    }

    template <typename Args> void run(const Args &args, const heddle_context &context) const {
        require(run_plan(get(), &args, &context));
    }

  private:
    std::unique_ptr<Handle, decltype(release)> handle_{nullptr, release};
};

#define PLAN_OF(operation)                                                                         \
    Plan<operation##_plan, operation##_plan_create, operation##_plan_free,                         \
         operation##_plan_workspace_bytes, operation##_plan_explain, operation##_run>

#endif
