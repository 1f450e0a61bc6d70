#include "plan/explain.h"

#include "base/arithmetic.h"
#include "plan/solver.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FACTS = 32,
    TEXT_BYTES = 12288,
    CHILD_BYTES = 160,
};

struct heddle_explanation {
    const hd_target *target;
    const char *section;
    size_t fact_count, rival_count, length, capacity;
    heddle_fact facts[MAX_FACTS];
    char notes[MAX_FACTS][96];
    heddle_rival rivals[HD_MAX_SOLVERS];
    char text[];
};

hd_label hd_size_in_words(int64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024; unit++)
        value /= 1024;
    hd_label result;
    snprintf(result.text, sizeof result.text, "%.*g %s", value < 999 ? 3 : 4, value, units[unit]);
    return result;
}

static hd_label name_in_words(const char *name) {
    hd_label result;
    snprintf(result.text, sizeof result.text, "%s", name);
    for (char *c = result.text; (c = strchr(c, '_'));)
        *c = ' ';
    return result;
}

static void append_list(heddle_explanation *e, const char *format, va_list arguments) {
    vsnprintf(e->text + e->length, e->capacity - e->length, format, arguments);
    e->length += strlen(e->text + e->length);
}

HD_PRINTF(2) static void append(heddle_explanation *e, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_list(e, format, arguments);
    va_end(arguments);
}

heddle_status hd_explain_begin(const hd_target *target, size_t children,
                               heddle_explanation **explanation) {
    const size_t capacity = TEXT_BYTES + children * CHILD_BYTES;
    *explanation = calloc(1, sizeof **explanation + capacity);
    if (!*explanation)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate an explanation");
    (*explanation)->target = target;
    (*explanation)->capacity = capacity;
    return HEDDLE_OK;
}

void hd_explain_headline(heddle_explanation *explanation, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_list(explanation, format, arguments);
    va_end(arguments);
    append(explanation, "\n");
}

void hd_explain_machine(heddle_explanation *explanation) {
    const hd_target *target = explanation->target;
    hd_explain_headline(explanation, "Machine:   %s, %s, %d thread%s with L1 %s, L2 %s, L3 %s each",
                        target->cpu.name, heddle_cpu_instructions(&target->cpu), target->threads,
                        target->threads == 1 ? "" : "s", hd_size_in_words(target->l1).text,
                        hd_size_in_words(target->l2).text, hd_size_in_words(target->l3).text);
}

void hd_explain_section(heddle_explanation *explanation, const char *section) {
    explanation->section = section;
    append(explanation, "\n%s\n", name_in_words(section).text);
}

void hd_explain_noted(heddle_explanation *explanation, const char *name, int64_t value,
                      const char *format, ...) {
    if (explanation->fact_count == MAX_FACTS)
        return;
    char *note = explanation->notes[explanation->fact_count];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof explanation->notes[0], format, arguments);
    va_end(arguments);
    explanation->facts[explanation->fact_count++] =
        (heddle_fact){explanation->section, name, value, note};

    hd_label label = name_in_words(name);
    char *unit = strstr(label.text, " bytes");
    if (unit) {
        *unit = '\0';
        append(explanation, "  %-26s %10s", label.text, hd_size_in_words(value).text);
    } else {
        append(explanation, "  %-26s %10" PRId64, label.text, value);
    }
    append(explanation, "%s%s\n", *note ? "  " : "", note);
}

void hd_explain_value(heddle_explanation *explanation, const char *name, int64_t value) {
    hd_explain_noted(explanation, name, value, "%s", "");
}

void hd_explain_working_set(heddle_explanation *explanation, const char *name, int64_t bytes,
                            bool shared) {
    const hd_target *target = explanation->target;
    const int64_t capacities[] = {target->l1, target->l2, shared ? target->shared_l3 : target->l3};
    for (size_t level = 0; level < HD_COUNT(capacities); level++) {
        if (bytes <= capacities[level]) {
            hd_explain_noted(explanation, name, bytes, "fits L%zu (%s)", level + 1,
                             hd_size_in_words(capacities[level]).text);
            return;
        }
    }
    hd_explain_noted(explanation, name, bytes, "in memory, past %s of cache",
                     hd_size_in_words(capacities[2]).text);
}

void hd_explain_finish(heddle_explanation *explanation, const heddle_rival *rivals, size_t count) {
    explanation->rival_count = count;
    memcpy(explanation->rivals, rivals, count * sizeof *rivals);
    double chosen = 1;
    for (size_t i = 0; i < count; i++)
        chosen = rivals[i].chosen && rivals[i].cycles > 0 ? rivals[i].cycles : chosen;

    append(explanation, "\n%-28s %10s %8s %10s\n", "rivals", "cycles", "cost", "workspace");
    for (const heddle_rival *rival = rivals; rival < rivals + count; rival++) {
        append(explanation, "%c %-26s ", rival->chosen ? '*' : ' ', rival->algorithm);
        if (rival->declined)
            append(explanation, "declined: %s\n", rival->declined);
        else
            append(explanation, "%10.0f %7.2fx %10s\n", rival->cycles, rival->cycles / chosen,
                   hd_size_in_words((int64_t)rival->workspace_bytes).text);
    }
    explanation->target = NULL;
}

const char *heddle_explanation_text(const heddle_explanation *explanation) {
    return explanation ? explanation->text : "";
}

const heddle_fact *heddle_explanation_fact(const heddle_explanation *explanation, size_t index) {
    return explanation && index < explanation->fact_count ? &explanation->facts[index] : NULL;
}

const heddle_rival *heddle_explanation_rival(const heddle_explanation *explanation, size_t index) {
    return explanation && index < explanation->rival_count ? &explanation->rivals[index] : NULL;
}

void heddle_explanation_free(heddle_explanation *explanation) {
    free(explanation);
}
