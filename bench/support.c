#include "bench/support.h"

#include <err.h>
#include <stdlib.h>

void require(heddle_status status) {
    if (status != HEDDLE_OK)
        errx(EXIT_FAILURE, "%s", heddle_error_message());
}

static void *checked(void *memory) {
    if (!memory)
        errx(EXIT_FAILURE, "out of memory");
    return memory;
}

void *allocate(size_t bytes) {
    return checked(calloc(1, bytes));
}

void *grown(void *array, int count, size_t size) {
    return checked(reallocarray(array, (size_t)count + 1, size));
}

float *new_tensor(int64_t count) {
    const size_t line = 64;
    return checked(aligned_alloc(line, ((size_t)count * sizeof(float) / line + 1) * line));
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
