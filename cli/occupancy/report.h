/* What `heddle occupancy` finds out, and the forms in which it shows that. */
#ifndef CLI_OCCUPANCY_REPORT_H
#define CLI_OCCUPANCY_REPORT_H

#include "cli/occupancy/catalog.h"
#include "heddle/heddle.h"

#include <jansson.h>

enum {
    NO_ANSWER = -1,
    MAX_DRAWN_ROWS = 64,
};

/* What is asked of every kernel. A member that is 0 or false is not asked. */
typedef struct {
    int64_t grid_blocks;
    double target;
    double min_occupancy;
    bool no_spills;
} questions;

/* One kernel on one GPU. */
typedef struct {
    const build *source; /* NULL if the flags describe the kernel */
    heddle_gpu gpu;
    heddle_kernel kernel;
    heddle_occupancy occupancy;

    heddle_block_size best;  /* threads is 0 if no size can launch */
    heddle_kernel changed;   /* the smallest change that gains a block */
    heddle_occupancy gained; /* and its result, which is 0 blocks if there is no such change */
    double target;           /* the one asked for, or else the present occupancy */
    int64_t max_registers, max_shared_bytes; /* for that target, or NO_ANSWER */
    heddle_waves waves;                      /* waves is 0 without a grid or a launch */
} row;

typedef struct {
    questions asked;
    row *rows;
    size_t count, capacity;
    const build **spilling; /* functions that are no kernels */
    size_t spilling_count;
} report;

/* ---- report.c ---- */

/* Answers the questions for one more kernel. If its threads is 0, it gets its best block size. */
void report_add(report *r, const heddle_gpu *gpu, heddle_kernel kernel, const build *source);

/* Adds a function that spills but is no kernel. */
void report_add_spilling(report *r, const build *function);

void report_free(report *r);

bool binds(const heddle_occupancy *occupancy, heddle_resource resource);

/* ---- requirements.c ---- */

/* A line for each thing that fails --min-occupancy or --no-spills, as an array of strings. */
json_t *gate_failures(const report *r);

/* ---- The forms: print.c, json.c, svg.c and limits.c ---- */

void print_report(const report *r);

json_t *report_as_json(const report *r);
json_t *gpu_as_json(const heddle_gpu *gpu);

/* A hd_file_writer for a report of at most MAX_DRAWN_ROWS rows. */
void draw_report(FILE *stream, const void *contents);

/* The limits of these GPUs; or if there are none, of all capabilities, and then the products. */
void list_gpus(const heddle_gpu *gpus, size_t count, bool json);

#endif
