#include "plan/words.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void hd_add_word(hd_words *words, const char *format, ...) {
    size_t length = strlen(words->text);
    if (length && length + 1 < sizeof words->text)
        words->text[length++] = ' ';
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words->text + length, sizeof words->text - length, format, arguments);
    va_end(arguments);
}

void hd_add_number(hd_words *words, const char *name, int64_t value) {
    hd_add_word(words, "%s=%" PRId64, name, value);
}

/* The word of `text` that has these first bytes, and then one of `ends` or nothing. */
static char *find_word(const char *text, const char *start, size_t length, const char *ends) {
    for (text += strspn(text, " "); *text; text += strcspn(text, " "), text += strspn(text, " "))
        if (strncmp(text, start, length) == 0 && strchr(ends, text[length]))
            return (char *)text;
    return NULL;
}

bool hd_has_words(const hd_words *all, const hd_words *some) {
    for (const char *word = some->text; *word; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");
        if (!find_word(all->text, word, length, " "))
            return false;
        word += length;
    }
    return true;
}

double hd_numbers_apart(const hd_words *a, const hd_words *b) {
    double sum = 0;
    for (const char *word = a->text; *word; word += strcspn(word, " "), word += strspn(word, " ")) {
        const size_t length = strcspn(word, "= ");
        const char *other = find_word(b->text, word, length, "=");
        if (other && word[length] && word[length] == other[length])
            sum += fabs(log1p(fabs((double)strtoll(word + length + 1, NULL, 10))) -
                        log1p(fabs((double)strtoll(other + length + 1, NULL, 10))));
    }
    return sum;
}

/* Web pages bring no-break spaces, and files that were joined byte order marks. */
static size_t blank_bytes(const char *text, size_t length) {
    if (length >= 2 && memcmp(text, "\xC2\xA0", 2) == 0)
        return 2;
    if (length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0)
        return 3;
    return (unsigned char)*text <= ' ' || *text == '|';
}

hd_words hd_words_of(const char *text, size_t length) {
    hd_words words = {""};
    size_t count = 0;
    bool gap = false;
    for (size_t i = 0; i < length && count + 2 < sizeof words.text; i++) {
        const size_t blank = blank_bytes(text + i, length - i);
        if (blank) {
            gap = count > 0;
            i += blank - 1;
            continue;
        }
        if (gap)
            words.text[count++] = ' ';
        words.text[count++] = text[i];
        gap = false;
    }
    return words;
}

/* ---- Spelling ---- */

/* Takes a word out of those that are still to be read, and gives what follows its "=". */
static bool take_value(hd_speller *speller, const char *name, hd_words *value) {
    char *word = find_word(speller->words.text, name, strlen(name), "=");
    if (!word || !word[strlen(name)] || speller->status != HEDDLE_OK)
        return false;
    const size_t length = strcspn(word, " "), skipped = strlen(name) + 1;
    *value = hd_words_of(word + skipped, length - skipped);
    memset(word, ' ', length);
    return true;
}

static void refuse(hd_speller *speller, const char *name, const hd_words *value, const char *form) {
    speller->status =
        HD_FAIL(HEDDLE_INVALID, "%s is '%.60s', but must be %s", name, value->text, form);
}

void hd_spell_numbers(hd_speller *speller, const char *name, const char *separators,
                      int64_t *const *values) {
    hd_words value = {""};
    if (!speller->reading) {
        char *end = value.text;
        for (size_t i = 0; i <= strlen(separators); i++)
            end += sprintf(end, "%" PRId64 "%.1s", *values[i], separators + i);
        hd_add_word(&speller->words, "%s=%s", name, value.text);
    } else if (take_value(speller, name, &value)) {
        const char *number = value.text;
        for (size_t i = 0; i <= strlen(separators); i++) {
            char *end = NULL;
            errno = 0;
            *values[i] = strtoll(number, &end, 10);
            if (end == number || errno || *end != separators[i]) {
                refuse(speller, name, &value, *separators ? "whole numbers" : "a whole number");
                return;
            }
            number = end + 1;
        }
    }
}

int hd_count_in_word(const hd_speller *speller, const char *name, char character) {
    const char *word = find_word(speller->words.text, name, strlen(name), "=");
    int count = 0;
    for (size_t i = strlen(name); word && word[i] && word[i] != ' '; i++)
        count += word[i] == character;
    return count;
}

void hd_spell_number(hd_speller *speller, const char *name, int64_t *value) {
    hd_spell_numbers(speller, name, "", &value);
}

static const char *choice_at(const char *choices, unsigned index) {
    for (; choices && index; index--)
        choices = strchr(choices, '|') ? strchr(choices, '|') + 1 : NULL;
    return choices;
}

static bool find_choice(const char *choices, const char *word, unsigned *value) {
    const char *choice = NULL;
    for (unsigned index = 0; (choice = choice_at(choices, index)); index++) {
        if (strcspn(choice, "|") == strlen(word) && strncmp(choice, word, strlen(word)) == 0) {
            *value = index;
            return true;
        }
    }
    return false;
}

void hd_spell_choice(hd_speller *speller, const char *name, const char *choices, unsigned *value) {
    hd_words given;
    if (!speller->reading) {
        const char *choice = choice_at(choices, *value);
        hd_add_word(&speller->words, "%s=%.*s", name, (int)strcspn(choice, "|"), choice);
    } else if (take_value(speller, name, &given) && !find_choice(choices, given.text, value)) {
        refuse(speller, name, &given, choices);
    }
}

void hd_spell_flag(hd_speller *speller, const char *name, bool *value) {
    unsigned index = *value;
    hd_spell_choice(speller, name, "no|yes", &index);
    *value = index;
}

void hd_spell_dtype(hd_speller *speller, const char *name, heddle_dtype *value) {
    char choices[160] = "", *end = choices;
    for (heddle_dtype dtype = 0; heddle_dtype_name(dtype); dtype++)
        end = stpcpy(stpcpy(end, dtype ? "|" : ""), heddle_dtype_name(dtype));
    hd_spell_choice(speller, name, choices, value);
}

void hd_spell_text(hd_speller *speller, const char *name, char *value, size_t bytes) {
    hd_words given;
    if (!speller->reading && *value)
        hd_add_word(&speller->words, "%s=%s", name, value);
    else if (speller->reading && take_value(speller, name, &given) &&
             (size_t)snprintf(value, bytes, "%s", given.text) >= bytes)
        refuse(speller, name, &given, "shorter");
}

heddle_status hd_finish_reading(hd_speller *speller) {
    HD_TRY(speller->status);
    const char *left = speller->words.text + strspn(speller->words.text, " ");
    if (*left)
        return HD_FAIL(HEDDLE_INVALID, "'%.*s' is unknown or repeated", (int)strcspn(left, " "),
                       left);
    return HEDDLE_OK;
}
