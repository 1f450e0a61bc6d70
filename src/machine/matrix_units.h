/* The instructions for bfloat16 that this CPU has, and the system's permission to use AMX. Features
 * are those of heddle_cpu_feature. */
#ifndef HD_MACHINE_MATRIX_UNITS_H
#define HD_MACHINE_MATRIX_UNITS_H

#include "heddle/cpu.h"

uint64_t hd_present_features(void);

/* Those that plans get unless HEDDLE_ISA or their caller names others. */
uint64_t hd_usual_features(void);

/* Whether this process may run kernels that need these. Asking about AMX asks the system for it.
 * That lasts for the life of the process, and raises the least size of a stack for signals. */
bool hd_claim_features(uint64_t features);

/* Whether this process would have AMX, but for the system's refusal. That asks for it too. */
bool hd_is_amx_refused(void);

#endif
