#include "replace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where a file goes, past all symbolic links. */
typedef struct {
    int folder;
    char name[NAME_MAX + 1];
    struct stat of_folder, old; /* the second has no mode if there is no old file */
    bool is_descriptor;         /* one that this process has open, and `name` is its number */
    char draft[32];             /* its name in the folder; empty while there is none */
} place;

static _Thread_local place *volatile places;
static _Thread_local volatile size_t place_count;

void hd_discard_drafts(void) {
    for (size_t i = 0; i < place_count; i++)
        if (*places[i].draft)
            unlinkat(places[i].folder, places[i].draft, 0);
}

static bool failure(int error) {
    errno = error;
    return false;
}

/* ---- Finding places ---- */

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_direct(const place *p) {
    return p->is_descriptor || (p->old.st_mode && !S_ISREG(p->old.st_mode));
}

/* Moves to a path that starts from the place's folder, and cuts it up. */
static bool move_to(place *p, char *path) {
    char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (!*name || strlen(name) > NAME_MAX)
        return failure(*name ? ENAMETOOLONG : p->old.st_mode ? EISDIR : ENOENT);
    stpcpy(p->name, name);
    *name = '\0';
    const int folder = openat(p->folder, slash ? path : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    if (p->folder != AT_FDCWD)
        close(p->folder);
    p->folder = folder;
    struct stat descriptors;
    p->is_descriptor = fstat(folder, &p->of_folder) == 0 &&
                       stat("/proc/self/fd", &descriptors) == 0 &&
                       same_file(&p->of_folder, &descriptors);
    return true;
}

/* stat() has refused a loop of links. realpath() would not follow one to a file that is absent. */
static bool find_place(place *p, const char *path) {
    if (stat(path, &p->old) != 0 && errno != ENOENT)
        return false;
    char rest[PATH_MAX];
    for (ssize_t length = snprintf(rest, sizeof rest, "%s", path); length >= 0;) {
        rest[length] = '\0';
        if (!move_to(p, rest))
            return false;
        length = p->is_descriptor ? -1 : readlinkat(p->folder, p->name, rest, sizeof rest - 1);
    }
    if (!p->old.st_mode)
        return !p->is_descriptor || failure(EBADF);
    return is_direct(p) || faccessat(p->folder, p->name, W_OK, AT_EACCESS) == 0;
}

/* Hard links of one file are places of their own, and /dev/null has room for all. */
static bool same_place(const place *a, const place *b) {
    if (is_direct(a) || is_direct(b))
        return same_file(&a->old, &b->old) && !S_ISCHR(a->old.st_mode);
    return same_file(&a->of_folder, &b->of_folder) && strcmp(a->name, b->name) == 0;
}

/* ---- Writing ---- */

static int open_draft(place *p) {
    uint64_t number = 0;
    if (getrandom(&number, sizeof number, 0) < 0)
        return -1;
    snprintf(p->draft, sizeof p->draft, ".heddle-%016" PRIx64, number);
    const mode_t mode = p->old.st_mode ? p->old.st_mode & ACCESSPERMS : DEFFILEMODE;
    const int draft = openat(p->folder, p->draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    if (draft >= 0 && p->old.st_mode) {
        /* Only root may give a file away, but others can often keep its group. */
        (void)!fchown(draft, geteuid() == 0 ? p->old.st_uid : (uid_t)-1, p->old.st_gid);
        fchmod(draft, mode);
    }
    return draft;
}

static bool write_place(place *p, const hd_new_file *file) {
    const int descriptor = p->is_descriptor
                               ? fcntl((int)strtol(p->name, NULL, 10), F_DUPFD_CLOEXEC, 0)
                           : is_direct(p) ? open(file->path, O_WRONLY | O_CLOEXEC | O_NOCTTY)
                                          : open_draft(p);
    if (descriptor < 0)
        return false;
    FILE *stream = fdopen(descriptor, "wb");
    if (!stream) {
        close(descriptor);
        return false;
    }
    file->write(stream, file->contents);
    const bool written =
        fflush(stream) == 0 && !ferror(stream) && (is_direct(p) || fsync(descriptor) == 0);
    const int error = errno;
    return fclose(stream) == 0 && (written || failure(error));
}

/* ---- All together. Each returns the index that has failed, or else the count. ---- */

static size_t write_all(place *all, const hd_new_file *files, size_t count) {
    for (size_t i = 0; i < count; i++) {
        bool found = find_place(&all[i], files[i].path);
        for (size_t other = 0; found && other < i; other++)
            found = !same_place(&all[i], &all[other]) || failure(EEXIST);
        if (!found)
            return i;
    }
    for (int direct = 0; direct <= 1; direct++)
        for (size_t i = 0; i < count; i++)
            if (is_direct(&all[i]) == direct && !write_place(&all[i], &files[i]))
                return i;
    return count;
}

static size_t commit_all(place *all, size_t count) {
    for (size_t i = 0; i < count; i++) {
        place *p = &all[i];
        if (!is_direct(p) && renameat(p->folder, p->draft, p->folder, p->name) != 0)
            return i;
        *p->draft = '\0';
    }
    return count;
}

const char *hd_replace_files(const hd_new_file *files, size_t count) {
    place *all = calloc(count + 1, sizeof *all);
    if (!all)
        return files->path;
    for (size_t i = 0; i < count; i++)
        all[i].folder = AT_FDCWD;
    places = all;
    place_count = count;
    size_t failed = write_all(all, files, count);

    sigset_t every, before;
    sigfillset(&every);
    pthread_sigmask(SIG_BLOCK, &every, &before);
    if (failed == count)
        failed = commit_all(all, count);
    const int error = errno;
    hd_discard_drafts();
    place_count = 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    for (size_t i = 0; i < count; i++)
        if (all[i].folder != AT_FDCWD)
            close(all[i].folder);
    free(all);
    errno = error;
    return failed < count ? files[failed].path : NULL;
}
