/* A line of progress on stderr, if that is a terminal. */
#ifndef CLI_SUPPORT_PROGRESS_H
#define CLI_SUPPORT_PROGRESS_H

/* Shows that the command is at layer `index`, counted from 0. */
void progress_show(const char *activity, int index, int count);

void progress_clear(void);

#endif
