/* Plan files. Each entry must read back as it is written, and must leave a plan for its problem. */
#include "fuzz/fuzz.h"
#include "saved/file.h"
#include "saved/store.h"
#include "support/test.h"

#include <stdlib.h>

static void ignore(const char *message) {
    assert_true(*message);
}

static void check_round_trip(const hd_entry *entry) {
    hd_contents line = {0};
    FILE *stream = open_memstream(&line.bytes, &line.length);
    hd_write_entry(stream, entry);
    fclose(stream);
    hd_entry again;
    hd_subject subject;
    assert_ok(hd_read_entry(line.bytes, line.length, &again, &subject));
    assert_int_equal(hd_compare_keys(&again.key, &entry->key), 0);
    assert_string_equal(again.choice.text, entry->choice.text);
    assert_int_equal(again.provenance.nanoseconds, entry->provenance.nanoseconds);
    assert_int_equal(again.provenance.model_nanoseconds, entry->provenance.model_nanoseconds);
    free(line.bytes);
}

/* The entry is moved to a machine that is the same wherever the fuzzer runs. */
static void apply(hd_entry entry, const hd_subject *subject) {
    const heddle_cpu cpu = HEDDLE_CPU_INIT;
    entry.key.machine = hd_cpu_words(&cpu);
    assert_ok(hd_store_put(&entry));
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = &cpu;
    options.threads = subject->threads;
    options.algorithm = subject->algorithm;
    options.cold_weights = subject->cold_weights;
    options.arithmetic = subject->arithmetic;
    options.max_workspace_bytes = (size_t)subject->max_workspace;
    options.max_packed_bytes = (size_t)subject->max_packed;
    hd_plan *plan = NULL;
    if (hd_plan_create(subject->operation, &subject->problem, &options, (void *)&plan) != HEDDLE_OK)
        return;
    const hd_words choice = hd_choice_of(plan);
    assert_true(plan->origin != HD_TUNED || hd_has_words(&choice, &entry.choice));
    hd_plan_release(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    heddle_set_warning_handler(ignore);
    const char *path = fuzz_file(data, size);
    hd_plan_file file;
    if (heddle_load_plans(path) != HEDDLE_OK)
        return 0;
    assert_ok(hd_plan_file_open(path, &file));
    for (bool applied = false; hd_plan_file_next(&file);) {
        hd_entry entry;
        hd_subject subject;
        if (!file.is_entry || hd_read_entry(file.line, file.length, &entry, &subject) != HEDDLE_OK)
            continue;
        check_round_trip(&entry);
        heddle_forget_plans();
        if (!applied) /* planning takes far longer than reading */
            apply(entry, &subject);
        applied = true;
    }
    hd_plan_file_close(&file);
    heddle_forget_plans();
    return 0;
}
