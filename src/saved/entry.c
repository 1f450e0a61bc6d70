#include "saved/entry.h"

#include "base/arithmetic.h"

#include <string.h>

enum {
    MACHINE,
    OPTIONS,
    PROBLEM,
    CHOICE,
    TIMES,
    COLUMNS,
};

hd_words hd_cpu_words(const heddle_cpu *cpu) {
    hd_words words = hd_words_of(cpu->name, strlen(cpu->name));
    hd_add_word(&words, "isa=%s", heddle_isa_name(cpu->isa));
    const heddle_cache *caches[] = {&cpu->l1, &cpu->l2, &cpu->l3};
    for (size_t i = 0; i < HD_COUNT(caches); i++)
        hd_add_word(&words, "l%zu=%" PRId64 "K/%d", i + 1, caches[i]->bytes >> 10,
                    caches[i]->cores);
    return words;
}

hd_words hd_gpu_words(const heddle_gpu *gpu) {
    hd_words words = hd_words_of(gpu->name, strlen(gpu->name));
    hd_add_word(&words, "capability=%d.%d sms=%d", gpu->major, gpu->minor, gpu->sm_count);
    return words;
}

static void spell_options(hd_speller *speller, hd_subject *subject) {
    hd_spell_number(speller, "threads", &subject->threads);
    if (speller->reading || subject->cold_weights)
        hd_spell_flag(speller, "cold_weights", &subject->cold_weights);
    if (speller->reading || subject->arithmetic)
        hd_spell_choice(speller, "arithmetic", "auto|float32|bfloat16", &subject->arithmetic);
    hd_spell_text(speller, "algorithm", subject->algorithm, sizeof subject->algorithm);
    if (speller->reading || subject->max_workspace >= 0)
        hd_spell_number(speller, "max_workspace", &subject->max_workspace);
    if (speller->reading || subject->max_packed >= 0)
        hd_spell_number(speller, "max_packed", &subject->max_packed);
}

static hd_words write_options(hd_subject *subject) {
    hd_speller speller = {0};
    spell_options(&speller, subject);
    return speller.words;
}

hd_words hd_options_words(const hd_plan *plan, bool with_limits) {
    const hd_target *target = hd_target_of(plan);
    hd_subject subject = {.threads = target->threads,
                          .max_workspace = -1,
                          .max_packed = -1,
                          .cold_weights = target->cold_weights,
                          .arithmetic = target->arithmetic};
    if (with_limits) {
        snprintf(subject.algorithm, sizeof subject.algorithm, "%s", target->algorithm);
        if (target->max_workspace_bytes <= INT64_MAX)
            subject.max_workspace = (int64_t)target->max_workspace_bytes;
        if (target->max_packed_bytes <= INT64_MAX)
            subject.max_packed = (int64_t)target->max_packed_bytes;
    }
    return write_options(&subject);
}

hd_key hd_key_of(const hd_plan *plan, bool with_limits) {
    const heddle_gpu *gpu = hd_gpu_of(plan);
    return (hd_key){gpu ? hd_gpu_words(gpu) : hd_cpu_words(&hd_target_of(plan)->cpu),
                    hd_options_words(plan, with_limits),
                    hd_write_problem(plan->operation, hd_problem_of(plan), true)};
}

int hd_compare_keys(const hd_key *a, const hd_key *b) {
    int order = strcmp(a->problem.text, b->problem.text);
    order = order ? order : strcmp(a->options.text, b->options.text);
    return order ? order : strcmp(a->machine.text, b->machine.text);
}

static heddle_status split_columns(const char *line, size_t length, hd_words columns[COLUMNS]) {
    const char *const end = line + length;
    int count = 0;
    for (const char *bar = line; bar; line = bar ? bar + 1 : end, count++) {
        bar = memchr(line, '|', (size_t)(end - line));
        if (count < COLUMNS)
            columns[count] = hd_words_of(line, (size_t)((bar ? bar : end) - line));
    }
    if (count != COLUMNS)
        return HD_FAIL(HEDDLE_INVALID, "it has %d column%s, but an entry has %d", count,
                       count == 1 ? "" : "s", COLUMNS);
    for (int i = 0; i < COLUMNS; i++)
        if (!*columns[i].text || strlen(columns[i].text) + 2 >= sizeof columns[i].text)
            return HD_FAIL(HEDDLE_INVALID, "column %d is %s", i + 1,
                           *columns[i].text ? "too long" : "empty");
    return HEDDLE_OK;
}

static void spell_times(hd_speller *speller, hd_provenance *provenance) {
    hd_spell_number(speller, "time_ns", &provenance->nanoseconds);
    hd_spell_number(speller, "model_ns", &provenance->model_nanoseconds);
}

heddle_status hd_read_entry(const char *line, size_t length, hd_entry *entry, hd_subject *subject) {
    hd_words columns[COLUMNS];
    HD_TRY(split_columns(line, length, columns));
    *subject = (hd_subject){.threads = -1, .max_workspace = -1, .max_packed = -1};
    hd_speller speller = {columns[OPTIONS], .reading = true};
    spell_options(&speller, subject);
    HD_TRY(hd_finish_reading(&speller));
    HD_TRY(hd_check_range("threads", subject->threads, 0, HEDDLE_MAX_THREADS));
    HD_TRY(hd_read_problem(&columns[PROBLEM], &subject->operation, &subject->problem));

    *entry = (hd_entry){{columns[MACHINE], write_options(subject),
                         hd_write_problem(subject->operation, &subject->problem, true)},
                        .choice = columns[CHOICE]};
    speller = (hd_speller){columns[TIMES], .reading = true};
    spell_times(&speller, &entry->provenance);
    HD_TRY(hd_finish_reading(&speller));
    HD_TRY(hd_check_range("time_ns", entry->provenance.nanoseconds, 1, INT64_MAX));
    return hd_check_range("model_ns", entry->provenance.model_nanoseconds, 1, INT64_MAX);
}

void hd_write_entry(FILE *stream, const hd_entry *entry) {
    hd_provenance provenance = entry->provenance;
    hd_speller times = {0};
    spell_times(&times, &provenance);
    fprintf(stream, "%s | %s | %s | %s | %s\n", entry->key.machine.text, entry->key.options.text,
            entry->key.problem.text, entry->choice.text, times.words.text);
}
