// What the plans of all operations share.
#ifndef BINDING_PLAN_H
#define BINDING_PLAN_H

#include "binding.h"

// Frees an explanation, and gives its text, facts and rivals for heddle.Explanation.
nb::tuple take_explanation(heddle_explanation *explanation);

#endif
