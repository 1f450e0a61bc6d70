/* Where the positions of a resized axis lie in its source, and the kernels that sample them. */
#ifndef HD_SEQUENCE_NODES_SAMPLES_H
#define HD_SEQUENCE_NODES_SAMPLES_H

#include "heddle/node.h"
#include "simd/shape.h"

typedef struct {
    heddle_sampling sampling;
    heddle_coordinates coordinates;
    bool as_pytorch;
    int64_t source, size;
    double scale; /* 0 if the size was given */
    bool unchanged;
} hd_resized_axis;

/* Linear sampling blends two positions. Any other takes the first. */
typedef struct {
    int32_t positions[2];
    float weights[2];
} hd_sample;

/* Completes an axis whose source, and size or scale, are set. The size is not checked. */
void hd_find_resized_size(hd_resized_axis *axis);

/* Once all `count` axes have their sizes: applies the shortcuts that the frameworks take. */
void hd_take_resize_shortcuts(hd_resized_axis *axes, int count);

hd_sample hd_sample_at(const hd_resized_axis *axis, int64_t position);

enum {
    HD_MOST_BLENDED_AXES = 3,
    HD_MOST_BLENDED_LINES = 1 << (HD_MOST_BLENDED_AXES - 1),
};

/* A segment of a line (lines.h). Steps count floats. */
typedef struct {
    const float *lines[HD_MOST_BLENDED_LINES]; /* of the source: one, two or four */
    float weights[HD_MOST_BLENDED_LINES];
    int line_count;

    const hd_sample *samples;
    int64_t count, unit, source_step, result_step;
    float *result;
} hd_sampled_segment;

typedef struct {
    void (*nearest)(const hd_sampled_segment *segment);
    void (*linear)(const hd_sampled_segment *segment);
} hd_sample_kernels;

HD_DECLARE_KERNELS(hd_sample_kernels, hd_samplers);

#endif
