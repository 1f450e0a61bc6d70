/* Choosing plans by measurement, and saving them.
 *
 * The cost model chooses a plan unless a *saved plan* stands for the problem, the machine and the
 * thread count. Saved plans come from tuning and from plan files, and serve the whole process:
 *
 *   heddle_tuning tuning = HEDDLE_TUNING_INIT;      heddle_load_plans("plans.txt");
 *   tuning.path = "plans.txt";
 *   options.tuning = &tuning;
 *
 * A saved plan only names one of the candidates that the planner offers anyway, so no file can make
 * a result wrong. It is passed over if it breaks the options' algorithm or workspace limit, and
 * reproducible plans are neither tuned nor taken from files. Existing plans never change. */
#ifndef HEDDLE_TUNE_H
#define HEDDLE_TUNE_H

#include "heddle/base.h"

HEDDLE_BEGIN_DECLARATIONS

/* ---- Tuning ---- */

#define HEDDLE_MAX_TUNING_CANDIDATES 64

typedef struct heddle_tuning_progress {
    const char *problem;   /* as a plan file spells it */
    const char *algorithm; /* of the quickest candidate so far */
    const char *model_algorithm;
    double seconds, model_seconds; /* of one run of each; 0 until they are known */
    double elapsed_seconds;
    int32_t candidates;
    bool finished; /* this is the problem's last report, and its winner is saved */
} heddle_tuning_progress;

/* Returning false ends the call with HEDDLE_CANCELLED. Before the last report, nothing is saved. */
typedef bool heddle_progress_function(void *argument, const heddle_tuning_progress *progress);

typedef struct heddle_tuning {
    size_t struct_size;

    /* For each problem; 0 turns tuning off. Two candidates run at least twice each. */
    double seconds;
    int32_t candidates; /* at most so many are measured, the cost model's choice among them */
    bool again;         /* measure what the file has an entry for, too: once in this process */

    /* The plan file. It is created or loaded first, and gets each winner as soon as that is known.
     * Many processes may share one. With NULL, winners last until the process ends. */
    const char *path;

    heddle_progress_function *progress; /* about ten times a second, on the planning thread */
    void *argument;
} heddle_tuning;

/* clang-format off */
#define HEDDLE_TUNING_INIT {sizeof(heddle_tuning), 1.0, 12, false, NULL, NULL, NULL}
/* clang-format on */

/* Tunes each problem that is planned from now on for this machine, in the whole process, unless its
 * options have a `tuning` of their own. NULL stops that. The struct and its path are copied.
 *
 * Tuning runs on tensors of its own. For a GPU it uses the default stream and waits for it, so it
 * cannot go with the capture of a graph. */
HEDDLE_API heddle_status heddle_set_tuning(const heddle_tuning *tuning);

/* ---- Plan files ---- */

#define HEDDLE_MAX_PLAN_FILE_BYTES (16 << 20)

/* Adds a file's entries to the saved plans. An entry that is damaged, or is no plan for its
 * problem, gives a warning with its line and is left out. The first plan of a process loads the
 * file that the variable HEDDLE_PLANS names. */
HEDDLE_API heddle_status heddle_load_plans(const char *path);

/* Drops all saved plans from the process. No file changes. */
HEDDLE_API void heddle_forget_plans(void);

/* Where warnings go; with NULL, as at first, to stderr. The handler is called on the thread that
 * loads or plans, and may call Heddle. */
typedef void heddle_warning_function(const char *message);
HEDDLE_API void heddle_set_warning_handler(heddle_warning_function *handler);

HEDDLE_END_DECLARATIONS

#endif
