#include "cli/support/output.h"

#include "cli/support/fail.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char target[PATH_MAX];         /* the path, past any symbolic links */
    char temporary[PATH_MAX + 32]; /* empty if there is none */
} draft;

/* The drafts of the call in progress, for the signal handler. */
static draft *drafts;
static volatile sig_atomic_t draft_count;

static void discard_drafts(void) {
    for (int i = 0; i < draft_count; i++)
        unlink(drafts[i].temporary);
}

static void discard_and_die(int number) {
    discard_drafts();
    signal(number, SIG_DFL);
    raise(number);
}

static void discard_drafts_on_signals(void) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        if (signal(fatal[i], discard_and_die) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails instead */
}

static FILE *open_draft(const char *path, draft *d) {
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return fopen(path, "wb");
    if (!realpath(path, d->target))
        snprintf(d->target, sizeof d->target, "%s", path);
    snprintf(d->temporary, sizeof d->temporary, "%s.%d.part", d->target, getpid());
    FILE *stream = fopen(d->temporary, "wbx");
    if (stream && exists)
        fchmod(fileno(stream), old.st_mode & ACCESSPERMS);
    return stream;
}

static bool write_draft(const output_file *file, draft *d) {
    FILE *stream = open_draft(file->path, d);
    if (!stream)
        return false;
    file->write(stream, file->contents);
    const bool complete = !ferror(stream);
    return fclose(stream) == 0 && complete;
}

static _Noreturn void abandon(const char *path) {
    const int error = errno;
    discard_drafts();
    fail("cannot write %s: %s", path,
         error == EEXIST ? "another output goes there too" : strerror(error));
}

void output_write(const output_file *files, size_t count) {
    drafts = allocated(calloc(count, sizeof *drafts));
    draft_count = (int)count;
    discard_drafts_on_signals();
    for (size_t i = 0; i < count; i++)
        if (!write_draft(&files[i], &drafts[i]))
            abandon(files[i].path);
    for (size_t i = 0; i < count; i++)
        if (*drafts[i].temporary && rename(drafts[i].temporary, drafts[i].target) != 0)
            abandon(files[i].path);
    draft_count = 0;
    free(drafts);
}
