/* What the plans of all operations share: their options, their cache and their explanations. */
#ifndef HEDDLE_PLAN_H
#define HEDDLE_PLAN_H

#include "heddle/cpu.h"
#include "heddle/gpu.h"
#include "heddle/tune.h"

HEDDLE_BEGIN_DECLARATIONS

/* ---- Options ---- */

/* How a CPU may multiply in convolutions and in the matrix products of sequences. Sums are always
 * in float32. */
typedef enum heddle_arithmetic {
    /* Whatever is quickest within the bounds on the error for the tensors' type. On AMX, float32
     * may go as products of bfloat16 pieces. */
    HEDDLE_ARITHMETIC_AUTO = 0,
    /* Only the multiply-adds of float32. Such a plan never asks the system for AMX. */
    HEDDLE_ARITHMETIC_FLOAT32 = 1,
    /* Operands may be rounded to bfloat16 where that is quicker, for an error of about 2e-3. */
    HEDDLE_ARITHMETIC_BFLOAT16 = 2,
} heddle_arithmetic;

/* "auto", "float32" or "bfloat16"; NULL for a value that is no heddle_arithmetic. */
HEDDLE_API const char *heddle_arithmetic_name(heddle_arithmetic arithmetic);

/* Wherever options are asked for, NULL stands for HEDDLE_PLAN_OPTIONS_INIT. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): members only join at the end */
typedef struct heddle_plan_options {
    size_t struct_size;

    /* NULL or "auto" takes the cheapest algorithm that is accurate enough. A full name, such as
     * "winograd-f4-fused", forces that one. Its first words, such as "winograd" or "winograd-f4",
     * choose within that family. */
    const char *algorithm;

    const heddle_cpu *cpu;      /* the machine to plan for; NULL for this one */
    size_t max_workspace_bytes; /* plans that need more are passed over */
    int64_t threads; /* at most so many; 0 for heddle_get_num_threads(), or for `cpu`'s threads */

    /* On a CPU, results have the same bits for any number of threads, and what forward gives for
     * one image or row does not depend on the rest of the batch. heddle_set_reproducible() turns
     * this on for all plans. */
    bool reproducible;

    /* Each run finds its weights in memory and in no cache, as a layer of a large network does.
     * This affects the choice of the plan, and nothing else. */
    bool cold_weights;

    const heddle_gpu *gpu; /* unless NULL, the plan is for this GPU: see cuda.h */

    /* Measures candidates, unless a saved plan stands. NULL for that of heddle_set_tuning(). */
    const heddle_tuning *tuning;

    heddle_arithmetic arithmetic;

    /* A cap on the packed weights of a convolution, or on all that a sequence holds. The planner
     * takes smaller and slower forms of them to stay under it. Other operations ignore it. */
    size_t max_packed_bytes;
} heddle_plan_options;

/* clang-format off */
#define HEDDLE_PLAN_OPTIONS_INIT \
    {sizeof(heddle_plan_options), NULL, NULL, SIZE_MAX, 0, false, false, NULL, NULL, \
     HEDDLE_ARITHMETIC_AUTO, SIZE_MAX}
/* clang-format on */

/* While this is on, plans that are made anywhere in the process are `reproducible`, whatever their
 * options say. It is off at first. */
HEDDLE_API void heddle_set_reproducible(bool reproducible);
HEDDLE_API bool heddle_get_reproducible(void);

/* The arithmetic of all later plans in the process whose options say HEDDLE_ARITHMETIC_AUTO. */
HEDDLE_API heddle_status heddle_set_arithmetic(heddle_arithmetic arithmetic);
HEDDLE_API heddle_arithmetic heddle_get_arithmetic(void);

/* ---- The cache ---- */

/* Heddle remembers recent plans, so asking for the same one again costs a look-up. This caps their
 * memory (4 MiB at first) and drops the least recently used ones to fit. 0 turns the cache off.
 * Plans that callers hold stay valid. */
HEDDLE_API void heddle_set_plan_cache_limit(size_t bytes);

/* The memory that the cache holds now. */
HEDDLE_API size_t heddle_plan_cache_bytes(void);

/* ---- Explanations ---- */

/* Why a plan is as it is, as text and as data. Everything that it hands out lives until it is
 * freed. The wording and the set of facts follow the algorithms, and may change with them. */
typedef struct heddle_explanation heddle_explanation;

typedef struct heddle_fact {
    const char *section; /* such as "blocking", "working_sets" or "threads" */
    const char *name;    /* such as "tiles_per_task"; a size's name ends in "_bytes" */
    int64_t value;
    const char *note; /* such as "fits L2 (1 MiB)"; may be empty */
} heddle_fact;

/* An algorithm that the planner considered, with its best candidate. */
typedef struct heddle_rival {
    const char *algorithm;
    const char *declined; /* why it was not eligible; NULL if it was, and only then do costs hold */
    bool chosen;
    double cycles; /* the estimated run time, in core clock cycles */
    size_t workspace_bytes;
} heddle_rival;

/* Several lines, for people. */
HEDDLE_API const char *heddle_explanation_text(const heddle_explanation *explanation);

/* Both return NULL for an index past the last. Facts of one section are adjacent. */
HEDDLE_API const heddle_fact *heddle_explanation_fact(const heddle_explanation *explanation,
                                                      size_t index);
HEDDLE_API const heddle_rival *heddle_explanation_rival(const heddle_explanation *explanation,
                                                        size_t index);

HEDDLE_API void heddle_explanation_free(heddle_explanation *explanation);

HEDDLE_END_DECLARATIONS

#endif
