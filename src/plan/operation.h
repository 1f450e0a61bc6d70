/* What an operation tells the planner. One that fills in a hd_operation and is listed in
 * src/operations.c gets the choice among its solvers, the plan cache, explanations, tuning, plan
 * files and the log. */
#ifndef HD_PLAN_OPERATION_H
#define HD_PLAN_OPERATION_H

#include "plan/solver.h"
#include "plan/words.h"

enum {
    HD_MAX_TENSORS = 12
};

/* Where the parts of a plan are. It has a hd_plan, a `request`, and the `chosen` candidate. The
 * request is its key in the cache: a `problem`, and then a `device`. Any members after those are
 * zero in a caller's request. */
typedef struct {
    size_t bytes, request_at, request_bytes, device_at, chosen_at, candidate_bytes;
} hd_plan_layout;

/* clang-format off */
#define HD_PLAN_LAYOUT(type)                                                                       \
    {sizeof(type), offsetof(type, request), sizeof(((type *)0)->request),                          \
     offsetof(type, request.device), offsetof(type, chosen), sizeof(((type *)0)->chosen)}
/* clang-format on */

/* Room for any operation's problem, or for its whole request. */
typedef union {
    size_t struct_size;
    max_align_t alignment;
    char bytes[1024];
} hd_any_request;

typedef union {
    hd_candidate base;
    char bytes[1280];
} hd_any_candidate;

/* What a plan runs on while it is measured, all in its device's memory. */
typedef struct {
    void *tensors[HD_MAX_TENSORS]; /* of small positive numbers; NULL if they have no bytes */
    heddle_context context;
    void *prepared;
} hd_trial;

typedef struct {
    const char *name;
    hd_plan_layout layout;
    bool runs_on_gpus;
    bool multiplies_matrices; /* so it may use a CPU's instructions for bfloat16 */

    /* ---- Problems ---- */

    const void *blank_problem; /* its _INIT value */
    /* Takes in and checks a caller's problem. Equal problems give equal bytes. */
    heddle_status (*import)(const void *theirs, void *problem);
    void (*spell)(hd_speller *speller, void *problem);

    /* ---- Planning ---- */

    /* Completes a plan that has only its request: hd_choose(), or a function that calls it. */
    heddle_status (*make)(hd_plan *plan);
    /* Optional: frees what `make` has allocated. Such a plan cannot be copied, and so not tuned. */
    void (*release)(hd_plan *plan);

    hd_solvers (*solvers)(const hd_plan *plan);
    /* Calls hd_offer() for each candidate of the search's solver and returns NULL, or returns why
     * there are none. */
    const char *(*propose)(hd_search *search);
    /* Its solvers try fewer threads themselves, so a thorough search need not do that for them. */
    bool varies_threads;

    /* ---- Explaining ---- */

    void (*explain_problem)(const hd_plan *plan, heddle_explanation *explanation); /* headlines */
    /* Adds sections, of which the last is "memory". The workspace is added to that one. */
    void (*explain_choice)(const hd_plan *plan, heddle_explanation *explanation);

    /* Adds the decisions that tell a plan from its algorithm's other candidates. Users' files hold
     * these words, so one must keep its name and meaning; but new ones may be added. */
    void (*list_settings)(const hd_plan *plan, hd_words *settings);
    /* Optional: whether an earlier release could offer a choice that is no candidate today. A saved
     * plan with it then gets the nearest candidate. */
    bool (*was_offered)(const hd_plan *plan, const hd_words *choice);

    /* ---- Measuring ---- */

    void (*size_tensors)(const hd_plan *plan, int64_t bytes[HD_MAX_TENSORS]);
    /* Optional: does what callers do once for many runs, and leaves a block to free(). */
    heddle_status (*prepare)(const hd_plan *plan, hd_trial *trial);
    heddle_status (*run)(const hd_plan *plan, const hd_trial *trial);
} hd_operation;

/* Ended by NULL. */
extern const hd_operation *const hd_operations[];

#endif
