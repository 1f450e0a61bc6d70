#include "cli/support/json.h"

#include "cli/support/text.h"
#include "common/fail.h"

#include <math.h>

json_t *text_as_json(const char *text) {
    json_t *string = text ? json_string(text) : json_null();
    if (!string) {
        char *printable = text_printable(text);
        string = json_string(printable);
        free(printable);
    }
    return string;
}

json_t *text_or_null(const char *text) {
    return text_as_json(*text ? text : NULL);
}

json_t *number_as_json(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *positive_or_null(double number) {
    return number > 0 ? number_as_json(number) : json_null();
}

static json_t *fact_as_json(const heddle_fact *fact) {
    return json_pack("{s:s, s:s, s:I, s:s}", "section", fact->section, "name", fact->name, "value",
                     (json_int_t)fact->value, "note", fact->note);
}

static json_t *rival_as_json(const heddle_rival *rival) {
    json_t *entry = json_pack("{s:s, s:b, s:s?}", "algorithm", rival->algorithm, "chosen",
                              rival->chosen, "declined", rival->declined);
    if (!rival->declined) {
        json_object_set_new(entry, "cycles", number_as_json(rival->cycles));
        json_object_set_new(entry, "workspace_bytes",
                            json_integer((json_int_t)rival->workspace_bytes));
    }
    return entry;
}

json_t *explanation_as_json(const heddle_explanation *explanation) {
    json_t *facts = json_array(), *rivals = json_array();
    for (size_t i = 0; heddle_explanation_fact(explanation, i); i++)
        json_array_append_new(facts, fact_as_json(heddle_explanation_fact(explanation, i)));
    for (size_t i = 0; heddle_explanation_rival(explanation, i); i++)
        json_array_append_new(rivals, rival_as_json(heddle_explanation_rival(explanation, i)));
    return json_pack("{s:o, s:o}", "facts", facts, "rivals", rivals);
}

void print_json(json_t *document) {
    json_dumpf(allocated(document), stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(document);
}
