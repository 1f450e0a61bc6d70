#include "bench/regret/case.h"

#include "tune/any.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

void require(heddle_status status) {
    if (status != HEDDLE_OK)
        errx(EXIT_FAILURE, "%s", heddle_error_message());
}

void *allocate(size_t bytes) {
    void *memory = calloc(1, bytes);
    if (!memory)
        errx(EXIT_FAILURE, "out of memory");
    return memory;
}

void *grown(void *array, int count, size_t size) {
    array = reallocarray(array, (size_t)count + 1, size);
    if (!array)
        errx(EXIT_FAILURE, "out of memory");
    return array;
}

static void enter(void *visitor, const hd_plan *candidate) {
    field *f = visitor;
    const hd_words name = hd_choice_of(candidate);
    int place = 0;
    while (place < f->count && strcmp(f->contenders[place].name.text, name.text) != 0)
        place++;
    if (place == f->count)
        f->contenders = grown(f->contenders, f->count++, sizeof *f->contenders);
    memcpy(&f->contenders[place].plan, candidate, sizeof(heddle_conv_plan));
    f->contenders[place].name = name;
    f->contenders[place].index = f->offered++;
}

field field_of(const heddle_conv_problem *problem, const heddle_plan_options *options) {
    heddle_conv_plan *plan = NULL;
    require(heddle_conv_plan_create(problem, options, &plan));
    field f = {0};
    enter(&f, &plan->base);
    f.offered = 0;
    hd_conv_operation.offer(&plan->base, &(hd_offers){enter, &f});
    heddle_conv_plan_free(plan);
    return f;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
