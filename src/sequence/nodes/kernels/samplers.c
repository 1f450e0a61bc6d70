#include "sequence/nodes/samples.h"

#include "simd/simd.h"

static void nearest(const hd_sampled_segment *given) {
    const hd_sampled_segment s = *given; /* which no store can change */
    if (s.unit == 1) {
        for (int64_t i = 0; i < s.count; i++)
            s.result[i * s.result_step] = s.lines[0][s.samples[i].positions[0] * s.source_step];
        return;
    }
    for (int64_t i = 0; i < s.count; i++) {
        const float *from = s.lines[0] + s.samples[i].positions[0] * s.source_step;
        float *to = s.result + i * s.result_step;
        int64_t at = 0;
        for (; at + LANES <= s.unit; at += LANES)
            vec_store(to + at, vec_load(from + at));
        if (at < s.unit)
            vec_store_first(to + at, vec_load_first(from + at, s.unit - at), s.unit - at);
    }
}

HD_INLINE vec blend_vector(const hd_sampled_segment *s, int lines, const hd_sample *sample,
                           int64_t at, int64_t lanes) {
    vec sum = vec_zero();
    HD_UNROLL
    for (int tap = 0; tap < 2 * lines; tap++) {
        const float *from = s->lines[tap / 2] + sample->positions[tap % 2] * s->source_step + at;
        const vec v = lanes == LANES ? vec_load(from) : vec_load_first(from, lanes);
        sum = vec_fma(v, vec_splat(s->weights[tap / 2] * sample->weights[tap % 2]), sum);
    }
    return sum;
}

HD_INLINE float blend_number(const hd_sampled_segment *s, int lines, const hd_sample *sample) {
    float sum = 0;
    HD_UNROLL
    for (int line = 0; line < lines; line++)
        sum += s->weights[line] *
               (sample->weights[0] * s->lines[line][sample->positions[0] * s->source_step] +
                sample->weights[1] * s->lines[line][sample->positions[1] * s->source_step]);
    return sum;
}

HD_INLINE void blend(const hd_sampled_segment *given, int lines) {
    const hd_sampled_segment s = *given;
    if (s.unit == 1) {
        for (int64_t i = 0; i < s.count; i++)
            s.result[i * s.result_step] = blend_number(&s, lines, &s.samples[i]);
        return;
    }
    for (int64_t i = 0; i < s.count; i++) {
        const hd_sample sample = s.samples[i];
        float *to = s.result + i * s.result_step;
        int64_t at = 0;
        for (; at + LANES <= s.unit; at += LANES)
            vec_store(to + at, blend_vector(&s, lines, &sample, at, LANES));
        if (at < s.unit)
            vec_store_first(to + at, blend_vector(&s, lines, &sample, at, s.unit - at),
                            s.unit - at);
    }
}

static void linear(const hd_sampled_segment *segment) {
    if (segment->line_count == 1)
        blend(segment, 1);
    else if (segment->line_count == 2)
        blend(segment, 2);
    else
        blend(segment, HD_MOST_BLENDED_LINES);
}

const hd_sample_kernels HD_KERNEL(hd_samplers) = {nearest, linear};
