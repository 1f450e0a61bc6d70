#include "layout/convert.h"

#include "base/parallel.h"
#include "heddle/balance.h"
#include "plan/cost.h"

typedef struct {
    const hd_conversion *how;
    const void *from;
    void *to;
    int64_t count;
    bool widens;
    int workers;
} array_job;

static void convert_part(const void *argument, int64_t index, int worker) {
    (void)worker;
    const array_job *job = argument;
    const hd_convert_kernels *kernels = HD_KERNELS_FOR(hd_convert, job->how->target->cpu.isa);
    const heddle_range part = heddle_split_evenly(job->count, job->workers, index);
    if (job->widens)
        kernels->widen(job->how->dtype, (const uint16_t *)job->from + part.first, NULL,
                       (float *)job->to + part.first, part.count);
    else
        kernels->narrow(job->how->dtype, (const float *)job->from + part.first,
                        (uint16_t *)job->to + part.first, part.count);
}

static void convert(array_job job) {
    const hd_target *target = job.how->target;
    const double bytes = (double)job.count * (sizeof(float) + sizeof(uint16_t));
    job.workers = hd_useful_threads(target, bytes * hd_shared_byte_cycles(target, bytes));
    if (job.from && job.count)
        hd_parallel_for(job.how->context, job.workers, job.workers, convert_part, &job);
}

float *hd_widen_array(const hd_conversion *how, const void *from, float *to, int64_t count) {
    convert((array_job){how, from, to, count, .widens = true});
    return from ? to : NULL;
}

void hd_narrow_array(const hd_conversion *how, const float *from, void *to, int64_t count) {
    convert((array_job){how, from, to, count, .widens = false});
}
