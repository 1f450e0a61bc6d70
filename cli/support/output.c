#include "cli/support/output.h"

#include "common/fail.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *last_words = "heddle: interrupted\n";

/* The drafts are the main thread's, which also holds signals back while it renames them. Dying of
 * the signal lets a shell stop its script too. */
static void die_of(int number) {
    if (gettid() != getpid()) {
        tgkill(getpid(), getpid(), number);
        return;
    }
    hd_discard_drafts();
    (void)!write(STDERR_FILENO, last_words, strlen(last_words));
    signal(number, SIG_DFL);
    raise(number);
}

void output_handle_signals(void) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGTERM};
    if (isatty(STDERR_FILENO))
        last_words = "\r\033[Kheddle: interrupted\n"; /* in place of the progress */
    const struct sigaction action = {.sa_handler = die_of, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction before;
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(fatal[i], &action, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void output_write(const hd_new_file *files, size_t count) {
    const char *failed = hd_replace_files(files, count);
    if (failed)
        fail("cannot write %s: %s", failed,
             errno == EEXIST ? "another output goes there too" : strerror(errno));
    for (size_t i = 0; i < count; i++)
        output_keep_clear_of(files[i].path);
}

bool is_same_file(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino && !S_ISCHR(a.st_mode);
}

void output_keep_clear_of(const char *path) {
    if (is_same_file(path, "/dev/stdout"))
        dup2(STDERR_FILENO, STDOUT_FILENO);
}
