/* What --json needs beyond Jansson. */
#ifndef CLI_SUPPORT_JSON_H
#define CLI_SUPPORT_JSON_H

#include "heddle/plan.h"

#include <jansson.h>

/* A string from a user's text. If that is not UTF-8, it is spelled as by text_printable(). NULL
 * gives null. */
json_t *text_as_json(const char *text);

/* The same, but null for an empty text too. */
json_t *text_or_null(const char *text);

/* A number, or null for NaN and the infinities, which JSON lacks. */
json_t *number_as_json(double number);

/* The same, but null for 0 too. */
json_t *positive_or_null(double number);

/* Its "facts" and its "rivals". */
json_t *explanation_as_json(const heddle_explanation *explanation);

/* Prints a document to stdout, and frees it. */
void print_json(json_t *document);

#endif
