#include "tune/any.h"

#include "heddle/log.h"

#include <string.h>

const heddle_rival *hd_chosen_rival(const hd_plan *plan) {
    const heddle_rival *rival = hd_rivals_of(plan);
    while (!rival->chosen)
        rival++;
    return rival;
}

hd_words hd_choice_of(const hd_plan *plan) {
    hd_words choice = {""};
    hd_add_word(&choice, "%s", hd_chosen_rival(plan)->algorithm);
    plan->operation->list_settings(plan, &choice);
    return choice;
}

void hd_offer(const hd_offers *offers, hd_plan *candidate, heddle_rival rival) {
    const hd_target *target = hd_target_of(candidate);
    if (!hd_target_allows(target, rival.algorithm) ||
        rival.workspace_bytes > target->max_workspace_bytes)
        return;
    heddle_rival *rivals = hd_rivals_of(candidate);
    for (size_t i = 0; i < candidate->operation->layout.most_rivals && rivals[i].algorithm; i++) {
        const bool chosen = strcmp(rivals[i].algorithm, rival.algorithm) == 0;
        if (chosen)
            rivals[i] = rival;
        rivals[i].chosen = chosen;
    }
    offers->visit(offers->visitor, candidate);
}

static hd_any_request copy_of(const void *problem) {
    hd_any_request copy;
    memcpy(&copy, problem, *(const size_t *)problem);
    return copy;
}

hd_words hd_write_problem(const hd_operation *operation, const void *problem, bool as_key) {
    hd_any_request copy = copy_of(problem);
    hd_speller speller = {.as_key = as_key};
    hd_add_word(&speller.words, "%s", operation->name);
    operation->spell(&speller, &copy);
    return speller.words;
}

heddle_status hd_read_problem(const hd_words *words, const hd_operation **operation,
                              hd_any_request *problem) {
    const size_t length = strcspn(words->text, " ");
    for (const hd_operation *const *known = hd_operations; (*operation = *known); known++) {
        if (strlen((*known)->name) != length || strncmp((*known)->name, words->text, length) != 0)
            continue;
        hd_any_request given = copy_of((*known)->blank_problem);
        hd_speller speller = {*words, .reading = true};
        memset(speller.words.text, ' ', length);
        (*known)->spell(&speller, &given);
        HD_TRY(hd_finish_reading(&speller));
        return (*known)->import(&given, problem);
    }
    return HD_FAIL(HEDDLE_INVALID, "'%.*s' is no operation", (int)length, words->text);
}

heddle_status heddle_parse_problem(const char *text, const char *operation, void *problem) {
    HD_REQUIRE(text);
    HD_REQUIRE(operation);
    const hd_words words = hd_words_of(text, strlen(text));
    if (strlen(words.text) + 2 >= sizeof words.text)
        return HD_FAIL(HEDDLE_INVALID, "the text is longer than any problem's");
    const hd_operation *found = NULL;
    hd_any_request ours;
    HD_TRY(hd_read_problem(&words, &found, &ours));
    if (strcmp(found->name, operation) != 0)
        return HD_FAIL(HEDDLE_INVALID, "the operation is %s, not %s", found->name, operation);
    return hd_export_struct("problem", problem, &ours);
}
