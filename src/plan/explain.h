/* Building an explanation: begin it, add headlines and facts, finish it. */
#ifndef HD_PLAN_EXPLAIN_H
#define HD_PLAN_EXPLAIN_H

#include "base/status.h"
#include "plan/target.h"

typedef struct {
    char text[32];
} hd_label;

/* Such as "1.5 MiB". */
hd_label hd_size_in_words(int64_t bytes);

/* The text has room for a line on each of so many child plans. The target must outlive
 * hd_explain_finish(). */
heddle_status hd_explain_begin(const hd_target *target, size_t children,
                               heddle_explanation **explanation);

/* A line of the text's head, such as "Problem: ...". */
HD_PRINTF(2) void hd_explain_headline(heddle_explanation *explanation, const char *format, ...);
void hd_explain_machine(heddle_explanation *explanation);

/* Facts go to the section that was named last. Names must be string literals. */
void hd_explain_section(heddle_explanation *explanation, const char *section);
void hd_explain_value(heddle_explanation *explanation, const char *name, int64_t value);
HD_PRINTF(4)
void hd_explain_noted(heddle_explanation *explanation, const char *name, int64_t value,
                      const char *format, ...);

/* A size, noted with the cache that holds it: within a thread's share, or shared by all. */
void hd_explain_working_set(heddle_explanation *explanation, const char *name, int64_t bytes,
                            bool shared);

void hd_explain_finish(heddle_explanation *explanation, const heddle_rival *rivals, size_t count);

#endif
