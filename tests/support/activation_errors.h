/* The activations' errors over the range of float32. */
#ifndef TESTS_SUPPORT_ACTIVATION_ERRORS_H
#define TESTS_SUPPORT_ACTIVATION_ERRORS_H

#include <stdint.h>

/* Takes every `stride`-th pattern of bits through each activation on each instruction set. Prints
 * the largest errors, and fails if one passes its bound in docs/accuracy.md. */
void check_activation_errors(int64_t stride);

#endif
