/* An operation, as far as caching, tuning, saved plans and the log need to know it. To join them,
 * fill in a hd_operation, list it in src/operations.c, and make three calls: hd_plan_create(),
 * hd_explain_rivals() and hd_log_run(). */
#ifndef HD_TUNE_OPERATION_H
#define HD_TUNE_OPERATION_H

#include "plan/cache.h"
#include "plan/device.h"
#include "tune/words.h"

enum {
    HD_MAX_TENSORS = 12
};

typedef struct hd_operation hd_operation;

/* What is known of a saved plan beyond its choice. */
typedef struct {
    const char *path; /* of its file, for as long as the process lasts; or NULL */
    int64_t line;
    int64_t nanoseconds;       /* of a run */
    int64_t model_nanoseconds; /* of one as the cost model would have it */
    bool fresh;                /* this process has measured it */
} hd_provenance;

/* Every plan begins with this, and can be copied byte by byte. */
typedef struct {
    hd_cached cached;
    const hd_operation *operation;
    enum {
        HD_MODELLED,
        HD_TUNED,
        HD_ENTRY_REFUSED, /* modelled, as its saved plan is none of its candidates */
    } origin;
    hd_provenance saved;
} hd_plan;

/* Where the parts of a plan are. Its `request` is its key in the cache: a `problem`, and then a
 * hd_target, or a hd_device if the operation has GPU kernels. */
typedef struct {
    size_t bytes, request_at, request_bytes, target_at, rivals_at, most_rivals;
    bool has_device;
} hd_plan_layout;

/* clang-format off */
#define HD_PLAN_LAYOUT(type, target)                                                               \
    {sizeof(type), offsetof(type, request), sizeof(((type *)0)->request),                          \
     offsetof(type, request.target), offsetof(type, rivals),                                       \
     sizeof(((type *)0)->rivals) / sizeof(heddle_rival),                                           \
     sizeof(((type *)0)->request.target) == sizeof(hd_device)}
/* clang-format on */

/* Room for any operation's problem, or for its whole request. */
typedef union {
    size_t struct_size;
    max_align_t alignment;
    char bytes[1024];
} hd_any_request;

typedef struct hd_offers hd_offers;

/* What a plan runs on while it is measured, all in its device's memory. */
typedef struct {
    void *tensors[HD_MAX_TENSORS]; /* of small positive numbers; NULL if they have no bytes */
    heddle_context context;
    void *prepared;
} hd_trial;

struct hd_operation {
    const char *name;
    hd_plan_layout layout;

    const void *blank_problem; /* its _INIT value */
    /* Takes in and checks a caller's problem. Equal problems give equal bytes. */
    heddle_status (*import)(const void *theirs, void *problem);
    void (*spell)(hd_speller *speller, void *problem);

    /* Completes a plan that has only its request, as the cost model would have it. */
    heddle_status (*make)(hd_plan *plan);

    /* Optional, for solvers.h: gives the plan the candidate of the device's solver `index`, and
     * sets its rival. `wishes` are the operation's own, or NULL. Returns false past the last
     * solver. */
    bool (*propose)(hd_plan *plan, const hd_device *device, size_t index, const void *wishes,
                    heddle_rival *rival);

    /* Calls hd_offer() with a changed copy of the plan for each candidate, its own included. */
    void (*offer)(const hd_plan *plan, const hd_offers *offers);

    /* Adds the decisions that tell a plan from its algorithm's other candidates. Users' files hold
     * these words, so one must keep its name and meaning; but new ones may be added. */
    void (*list_settings)(const hd_plan *plan, hd_words *settings);

    void (*size_tensors)(const hd_plan *plan, int64_t bytes[HD_MAX_TENSORS]);
    /* Optional: does what callers do once for many runs, and leaves a block to free(). */
    heddle_status (*prepare)(const hd_plan *plan, hd_trial *trial);
    heddle_status (*run)(const hd_plan *plan, const hd_trial *trial);
};

/* Ended by NULL. */
extern const hd_operation *const hd_operations[];

/* ---- For operations ---- */

/* Gives the plan from the cache, a saved plan, tuning or the cost model, or else NULL and a status.
 * Release it with hd_cache_release(). */
void *hd_plan_create(const hd_operation *operation, const void *problem,
                     const heddle_plan_options *options, heddle_status *status);

/* Makes `rival`, which has the costs of `candidate`, the chosen one of its rivals, and hands it on
 * if the options allow it. */
void hd_offer(const hd_offers *offers, hd_plan *candidate, heddle_rival rival);

/* These enclose a run. The second returns `status`; `extras` are words on its optional tensors. */
int64_t hd_log_start(void);
heddle_status hd_log_run(const hd_plan *plan, int64_t start, const char *extras,
                         heddle_status status);

#endif
