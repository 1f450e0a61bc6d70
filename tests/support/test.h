/* cmocka, and assertions on Heddle's statuses. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include "base/arithmetic.h"
#include "heddle/heddle.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_ok(call) check_status((call), HEDDLE_OK, "", __FILE__, __LINE__)

/* The call must return `status`, and its message must contain `words`. */
#define assert_fails(call, status, words) check_status((call), status, words, __FILE__, __LINE__)

void check_status(heddle_status actual, heddle_status expected, const char *words, const char *file,
                  int line);

/* Whether HEDDLE_TEST_EMULATED is set. Arithmetic is then many times as slow, so the tests take
 * fewer cases, and leave out the portable kernels. */
bool is_emulated(void);

/* A long series of cases takes one in so many: all, unless emulation or sanitizers slow it. */
int thinning(void);

/* Steps through the instruction sets to test, and then past the last that has a name. */
heddle_isa first_isa(void);
heddle_isa next_isa(heddle_isa isa);

/* This machine, but with `isa`. With AVX-512 it has the twin of AMX, if that is built in. */
heddle_cpu cpu_with(heddle_isa isa);

/* Whether cpu_with(HEDDLE_ISA_AVX512) has AMX, or its twin. */
bool has_amx(void);

/* Whether an algorithm of convolution runs only on AMX or AVX512-BF16. */
bool needs_matrix_units(const char *algorithm);

/* A pool that runs the jobs one by one and backwards, so that they take each other's tasks. */
void last_job_first(void *pool, int count, heddle_job *job, void *argument);

#endif
