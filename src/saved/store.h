/* What the process knows of tuning: its saved plans, their files, and its default. All of it may be
 * called from many threads. */
#ifndef HD_SAVED_STORE_H
#define HD_SAVED_STORE_H

#include "heddle/tune.h"
#include "saved/entry.h"

bool hd_store_is_empty(void);

/* Replaces any entry with its key. Its path must be NULL or one of hd_store_path(). */
heddle_status hd_store_put(const hd_entry *entry);

bool hd_store_find(const hd_key *key, hd_entry *entry);

/* True for the first call on an entry, so that it is warned of once. */
bool hd_store_first_refusal(const hd_key *key);

/* A copy of a path that lasts, and is the same pointer for the same text. `loaded` may be NULL, and
 * tells whether its file has been read since the last heddle_forget_plans(). */
heddle_status hd_store_path(const char *path, const char **kept, bool *loaded);

/* Drops the entries that came from a path of hd_store_path(), which is about to be read, or
 * else counts as unread again. */
void hd_store_reset_file(const char *path, bool loaded);

/* The tuning of plans whose options have none. Its `seconds` are 0 at first. */
void hd_store_set_tuning(const heddle_tuning *tuning);
heddle_tuning hd_store_tuning(void);

#endif
