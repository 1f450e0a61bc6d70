/* Structs as lines of words such as "batch=16 size=56x56", for plan files and logs.
 *
 * One function spells a struct, a call for each word, and serves for both writing and reading it.
 * In reading, the words may come in any order, and a member whose word is absent stays as it is. */
#ifndef HD_PLAN_WORDS_H
#define HD_PLAN_WORDS_H

#include "base/status.h"
#include "heddle/dtype.h"

typedef struct {
    char text[512];
} hd_words;

/* Appends a word, after a space unless it is the first. */
HD_PRINTF(2) void hd_add_word(hd_words *words, const char *format, ...);

/* Appends "name=value". */
void hd_add_number(hd_words *words, const char *name, int64_t value);

/* Whether each of `some` is one of `all`. */
bool hd_has_words(const hd_words *all, const hd_words *some);

/* How far the numbers of `a` are from those of the same names in `b`: the sum of the logarithms of
 * their ratios. Each number counts as 1 more, so that 0 has a ratio too. */
double hd_numbers_apart(const hd_words *a, const hd_words *b);

/* The first `length` bytes of a text, with single spaces for blanks and control characters. */
hd_words hd_words_of(const char *text, size_t length);

typedef struct {
    hd_words words; /* those written so far, or those that are still to be read */
    bool reading;
    bool as_key; /* leave out what makes no difference to a plan's candidates */
    heddle_status status;
} hd_speller;

void hd_spell_number(hd_speller *speller, const char *name, int64_t *value);

/* Has one more value than `separators` has characters: "x" gives "size=3x5". */
void hd_spell_numbers(hd_speller *speller, const char *name, const char *separators,
                      int64_t *const *values);

/* How often a character is in the value of a word that is still to be read. */
int hd_count_in_word(const hd_speller *speller, const char *name, char character);

/* An enum whose values are named in `choices`, which is written "nchw|nhwc". */
void hd_spell_choice(hd_speller *speller, const char *name, const char *choices, unsigned *value);

void hd_spell_flag(hd_speller *speller, const char *name, bool *value);
void hd_spell_dtype(hd_speller *speller, const char *name, heddle_dtype *value);

/* A string in a buffer of `bytes`. An empty one gives no word. */
void hd_spell_text(hd_speller *speller, const char *name, char *value, size_t bytes);

/* Fails if a value was bad, or a word is left that nothing has asked for. */
heddle_status hd_finish_reading(hd_speller *speller);

#endif
