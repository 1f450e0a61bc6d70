#include "saved/problem.h"

#include "heddle/log.h"

#include <string.h>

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
    return HD_FAIL(HEDDLE_INVALID, "'%.*s' is not the name of an operation", (int)length,
                   words->text);
}

heddle_status heddle_parse_problem(const char *text, const char *operation, void *problem) {
    HD_REQUIRE(text);
    HD_REQUIRE(operation);
    const hd_words words = hd_words_of(text, strlen(text));
    if (strlen(words.text) + 2 >= sizeof words.text)
        return HD_FAIL(HEDDLE_INVALID, "the text is too long to be a problem");
    const hd_operation *found = NULL;
    hd_any_request ours;
    HD_TRY(hd_read_problem(&words, &found, &ours));
    if (strcmp(found->name, operation) != 0)
        return HD_FAIL(HEDDLE_INVALID, "the operation is %s, not %s", found->name, operation);
    HD_TRY(hd_export_struct("problem", problem, &ours));
    const size_t kept = *(const size_t *)problem, all = *(const size_t *)found->blank_problem;
    if (memcmp((char *)&ours + kept, (const char *)found->blank_problem + kept, all - kept) != 0)
        return HD_FAIL(HEDDLE_INVALID,
                       "problem.struct_size is %zu, but this problem needs members of the %zu "
                       "bytes that newer headers give it",
                       kept, all);
    return HEDDLE_OK;
}
