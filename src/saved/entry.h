/* A saved plan as a line of a plan file. docs/tuning.md gives the format. */
#ifndef HD_SAVED_ENTRY_H
#define HD_SAVED_ENTRY_H

#include "plan/plan.h"
#include "saved/problem.h"

#include <stdio.h>

/* What a plan is saved for. Equal keys have equal words. */
typedef struct {
    hd_words machine, options, problem;
} hd_key;

typedef struct {
    hd_key key;
    hd_words choice;
    hd_provenance provenance;
} hd_entry;

/* What a key's words stand for, but for its machine. */
typedef struct {
    const hd_operation *operation;
    hd_any_request problem;
    int64_t threads;                   /* 0 on a GPU */
    int64_t max_workspace, max_packed; /* -1 for no limit */
    char algorithm[48];
    bool cold_weights;
    heddle_arithmetic arithmetic;
} hd_subject;

hd_words hd_cpu_words(const heddle_cpu *cpu);
hd_words hd_gpu_words(const heddle_gpu *gpu);

/* `with_limits` includes the algorithm and the caps on memory of the plan's options. */
hd_words hd_options_words(const hd_plan *plan, bool with_limits);
hd_key hd_key_of(const hd_plan *plan, bool with_limits);

int hd_compare_keys(const hd_key *a, const hd_key *b);

heddle_status hd_read_entry(const char *line, size_t length, hd_entry *entry, hd_subject *subject);
void hd_write_entry(FILE *stream, const hd_entry *entry);

#endif
