#include "tune/field.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The model errs more between algorithms than within one, so each candidate that is taken makes the
 * others of its algorithm look this much dearer. */
static const double crowding = 1.1;

/* A candidate that is said to take this many times as long as the choice is never the quickest. */
static const double hopeless = 3;

typedef struct {
    const hd_field *field;
    hd_words choices[HEDDLE_MAX_TUNING_CANDIDATES]; /* of its plans */
    hd_plan *best;
    double least;
} selection;

static void keep_likeliest(void *visitor, const hd_plan *candidate) {
    selection *s = visitor;
    const heddle_rival *rival = hd_chosen_rival(candidate);
    if (rival->cycles > hopeless * hd_chosen_rival(s->field->plans[0])->cycles)
        return;
    double cost = rival->cycles;
    for (int i = 0; i < s->field->count; i++)
        if (strcmp(hd_chosen_rival(s->field->plans[i])->algorithm, rival->algorithm) == 0)
            cost *= crowding;
    if (cost >= s->least)
        return;
    const hd_words choice = hd_choice_of(candidate);
    for (int i = 0; i < s->field->count; i++)
        if (strcmp(s->choices[i].text, choice.text) == 0)
            return;
    memcpy(s->best, candidate, candidate->operation->layout.bytes);
    s->least = cost;
}

heddle_status hd_field_select(const hd_plan *plan, int most, hd_field *field) {
    const hd_operation *operation = plan->operation;
    const hd_plan_layout *layout = &operation->layout;
    *field = (hd_field){0};
    for (selection s = {.field = field}; field->count < most; field->count++) {
        s.best = field->plans[field->count] = calloc(1, layout->bytes);
        s.least = INFINITY;
        if (!s.best)
            return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a plan");
        if (field->count) {
            operation->offer(field->plans[0], &(hd_offers){keep_likeliest, &s});
        } else { /* anew, as `plan` may be a saved one */
            s.best->operation = operation;
            memcpy((char *)s.best + layout->request_at, hd_problem_of(plan), layout->request_bytes);
            HD_TRY(operation->make(s.best));
        }
        if (!s.best->operation)
            break;
        s.choices[field->count] = hd_choice_of(s.best);
    }
    return HEDDLE_OK;
}

void hd_field_free(hd_field *field) {
    for (int i = 0; i < HEDDLE_MAX_TUNING_CANDIDATES; i++)
        free(field->plans[i]);
}
