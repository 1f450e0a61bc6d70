/* The protocol between the planner and the solvers of any operation.
 *
 * A *solver* is one algorithm. Asked about a problem, it offers *candidates* or declines with a
 * reason. A candidate holds all the decisions of a run, and what that run would cost. It may leave
 * parts of its work to *child plans*, which are plans for other problems. */
#ifndef HD_PLAN_SOLVER_H
#define HD_PLAN_SOLVER_H

#include "plan/device.h"

typedef struct hd_plan hd_plan;

/* ---- Solvers ---- */

enum {
    HD_MAX_SOLVERS = 32, /* for one problem on one device */
    HD_SHORT_SUM = 225,  /* see `error_bound` */
};

typedef struct {
    const char *name;
    const void *method; /* its functions, in the struct that its operation defines */
    int variant;        /* tells the solvers of one method apart: a form, or a tile size */

    /* On whole numbers its results have no error, while all sums stay below 2^24. */
    bool exact;

    /* The most that a float32 result's relative L2 error can be on random data, if no value passes
     * through more than HD_SHORT_SUM additions. It grows with the root of a larger number. */
    double error_bound;
} hd_solver;

typedef struct {
    const hd_solver *first;
    size_t count;
} hd_solvers;

typedef uint32_t hd_solver_set; /* a bit for each place in their table */

#define HD_SOLVERS(table) ((hd_solvers){table, sizeof(table) / sizeof(hd_solver)})

/* For a solver whose sums grow with the problem: why "auto" must not take it if a value passes
 * through so many additions, or NULL. */
const char *hd_accuracy_declines(const hd_solver *solver, const hd_target *target,
                                 int64_t additions);

/* ---- Child plans ---- */

typedef struct {
    hd_plan *plan;
    char role[64];            /* what it does for its parent, as explanations say it */
    double runs;              /* one after another, in a run of its parent */
    int64_t workspace_offset; /* the bytes of its parent's workspace that lie before its own */
} hd_child;

/* A list that never changes, so candidates and plans can share it. NULL is the empty one. */
typedef struct hd_children {
    hd_child child;
    struct hd_children *next;
    _Atomic long holders;
} hd_children;

/* Puts a child at the front of a list that the caller holds. The list holds the child's plan too,
 * beside the caller. */
heddle_status hd_add_child(hd_children **list, const hd_child *child);
hd_children *hd_hold_children(hd_children *list);
void hd_release_children(hd_children *list);

/* ---- Candidates ---- */

#define HD_CANDIDATE_MEMBERS                                                                       \
    const hd_solver *solver;                                                                       \
    double cycles;           /* of a run */                                                        \
    double risk;             /* the share of them by which it must beat its solver's others */     \
    int64_t workspace_bytes; /* from hd_workspace_bytes() */                                       \
    hd_children *children

typedef struct {
    HD_CANDIDATE_MEMBERS;
} hd_candidate;

/* An operation's candidate begins with this, and so has those members, and a `base` to pass on. */
#define HD_CANDIDATE                                                                               \
    union {                                                                                        \
        struct {                                                                                   \
            HD_CANDIDATE_MEMBERS;                                                                  \
        };                                                                                         \
        hd_candidate base;                                                                         \
    }

/* Adds the children's cycles to a candidate's, and makes room for their workspaces in its own. */
void hd_add_up(hd_candidate *candidate, const hd_children *children);

/* ---- Searches ---- */

/* One solver is asked about one problem. */
typedef struct {
    hd_plan *plan;           /* whose request it is */
    const hd_device *device; /* the request's, perhaps with fewer threads */
    const hd_solver *solver;
    bool thorough; /* for tuning: offer also the variants that the cost model cannot tell apart */

    void (*visit)(void *visitor, const hd_candidate *candidate);
    void *visitor;
    heddle_status status; /* a solver sets it if planning itself fails, as for lack of memory */
} hd_search;

/* Hands a candidate, which has its own costs, to the visitor with its children's added. The solver
 * still holds the children afterwards, and releases them before it returns. */
void hd_offer(const hd_search *search, hd_candidate *candidate);

#endif
