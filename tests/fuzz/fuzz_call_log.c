/* The logs of ONEDNN_VERBOSE=1 and HEDDLE_VERBOSE=1. Each call must be fit to label, and Heddle's
 * own must come back the same from the words that it would log. */
#include "cli/calls/operation.h"
#include "cli/logs/log.h"
#include "fuzz/fuzz.h"
#include "plan/plan.h"
#include "saved/problem.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

static void check_round_trip(const call *c) {
    const hd_operation *const *known = hd_operations;
    while (strcmp((*known)->name, c->operation->name) != 0)
        known++;
    const hd_words words = hd_write_problem(*known, &c->problem, false);
    if (strlen(words.text) + 2 >= sizeof words.text)
        return; /* with all its defaults spelled out, it is too long to read */
    call again = blank_call(c->operation);
    assert_ok(heddle_parse_problem(words.text, c->operation->name, &again.problem));
    assert_string_equal(hd_write_problem(*known, &again.problem, false).text, words.text);
}

static void check_call(const logged_call *logged) {
    const call *c = &logged->call;
    assert_true(logged->count > 0 && logged->least_seconds >= 0);
    assert_true(logged->least_seconds <= logged->seconds);
    assert_true(c->operation || logged->foreign || *logged->obstacle.reason);
    if (c->operation)
        assert_true(*call_label_of(c).shape);
    if (c->operation && !logged->from_onednn)
        check_round_trip(c);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input in = fuzz_input(data, size);
    call_log log = {0};
    refusal why;
    assert_true(!log_parse(&log, &in, &why) || log.count > 0);
    for (int i = 0; i < log.count; i++)
        check_call(log.calls[i]);
    log_free(&log);
    free(in.head);
    return 0;
}
