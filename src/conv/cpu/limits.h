/* What none of the CPU's solvers takes. */
#ifndef HD_CONV_CPU_LIMITS_H
#define HD_CONV_CPU_LIMITS_H

#include "conv/geometry.h"

/* The reason, or NULL. Each solver asks this before it looks at its own conditions. */
const char *hd_cpu_declines(const hd_conv *conv);

/* The same for a solver that takes a depth too. */
const char *hd_cpu_declines_tensors(const hd_conv *conv);

/* The same for one that takes any type as well. */
const char *hd_cpu_declines_views(const hd_conv *conv);

#endif
