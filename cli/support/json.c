#include "cli/support/json.h"

#include "cli/support/fail.h"
#include "cli/support/text.h"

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

json_t *number_as_json(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}

void print_json(json_t *document) {
    json_dumpf(allocated(document), stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(document);
}
