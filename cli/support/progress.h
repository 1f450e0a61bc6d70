/* A line of progress on stderr, if that is a terminal. */
#ifndef CLI_SUPPORT_PROGRESS_H
#define CLI_SUPPORT_PROGRESS_H

#include <stdbool.h>

/* Shows that the command is at layer `index`, counted from 0. */
void progress_show(const char *activity, int index, int count);

/* For long work: the last text of each step goes to a file too. */
void progress_say(const char *text, bool last_of_step);

void progress_clear(void);

#endif
