#include "check/trial/bitpack.h"

#include "check/reference/bitpack.h"
#include "check/reference/compare.h"
#include "check/reference/values.h"
#include "common/fail.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void fill(const tensor *t, uint64_t *state) {
    const size_t bytes = heddle_dtype_bytes(t->dtype);
    for (int64_t i = 0; i < t->count; i++) {
        const uint64_t choice = reference_random(state) % 10, bits = reference_random(state);
        if (choice < 5)
            reference_set(t->dtype, t->host, i, (long double)choice - 2);
        else
            memcpy(t->host + (size_t)i * bytes, &bits, bytes);
    }
}

bitpack_trial bitpack_trial_start(const bitpack_recipe *r, const heddle_bitpack_plan *plan) {
    const heddle_bitpack_problem *p = &r->problem;
    const bool packs = p->pass == HEDDLE_BITPACK_PACK;
    bitpack_trial trial = {*p, plan,
                           tensor_create(r->device, packs ? p->dtype : HEDDLE_BOOL,
                                         p->rows * p->width, r->values_offset, !packs),
                           .bits = tensor_create(r->device, HEDDLE_UINT8,
                                                 p->rows * ((p->width + 7) / 8), r->bits_offset,
                                                 packs)};
    uint64_t state = r->seed;
    fill(packs ? &trial.values : &trial.bits, &state);
    if (packs) {
        trial.threshold = tensor_create(
            p->threshold_kind == HEDDLE_THRESHOLD_HOST_SCALAR ? DEVICE_CPU : r->device,
            p->threshold_dtype, p->threshold_kind == HEDDLE_THRESHOLD_PER_COLUMN ? p->width : 1,
            r->threshold_offset, false);
        fill(&trial.threshold, &state);
    }
    return trial;
}

void bitpack_trial_free(bitpack_trial *trial) {
    tensor_free(&trial->values);
    tensor_free(&trial->threshold);
    tensor_free(&trial->bits);
}

static heddle_bitpack_args args_of(char *values, const char *threshold, char *bits) {
    return (heddle_bitpack_args){sizeof(heddle_bitpack_args), values, threshold, (uint8_t *)bits,
                                 (uint8_t *)values};
}

heddle_status bitpack_trial_run(void *argument) {
    const bitpack_trial *t = argument;
    const heddle_bitpack_args args = args_of(t->values.data, t->threshold.data, t->bits.data);
    return heddle_bitpack_run(t->plan, &args, NULL);
}

double bitpack_trial_check(bitpack_trial *t) {
    const bool packs = t->problem.pass == HEDDLE_BITPACK_PACK;
    const tensor *result = packs ? &t->bits : &t->values;
    tensor_upload(&t->values);
    tensor_upload(&t->threshold);
    tensor_upload(&t->bits);
    require(bitpack_trial_run(t));

    char *expected = allocated(malloc((size_t)result->count + 1));
    const heddle_bitpack_args args = args_of(packs ? t->values.host : expected, t->threshold.host,
                                             packs ? expected : t->bits.host);
    reference_bitpack(&t->problem, &args);
    double wrong = tensor_download(result) ? 0 : INFINITY;
    for (int64_t i = 0; i < result->count; i++)
        wrong += result->host[i] != expected[i];
    free(expected);
    return wrong ? wrong / (double)result->count : 0;
}
