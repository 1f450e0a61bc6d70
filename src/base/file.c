#include "base/file.h"

#include "../../common/replace.h"
#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static heddle_status cannot(const char *verb, const char *path) {
    return HD_FAIL(hd_status_of_errno(), "cannot %s %s: %s", verb, path, strerror(errno));
}

static void clean_text(hd_contents *contents) {
    static const char mark[] = "\xEF\xBB\xBF";
    char *to = contents->bytes;
    const char *from = to, *const end = from + contents->length;
    if (strncmp(from, mark, strlen(mark)) == 0)
        from += strlen(mark);
    for (; from < end; from++)
        if (from[0] != '\r' || from[1] != '\n')
            *to++ = *from == '\r' ? '\n' : *from;
    *to = '\0';
    contents->length = (size_t)(to - contents->bytes);
}

/* Stops once it has more than `most_bytes`. Leaves room for a zero byte, or else `*bytes` NULL. */
static size_t read_all(FILE *stream, size_t most_bytes, char **bytes) {
    size_t length = 0;
    for (size_t room = BUFSIZ;; room *= 2) {
        char *larger = realloc(*bytes, room);
        if (!larger)
            free(*bytes);
        *bytes = larger;
        length += larger ? fread(larger + length, 1, room - length, stream) : 0;
        if (length < room || length > most_bytes)
            return length;
    }
}

heddle_status hd_read_text(const char *path, size_t most_bytes, hd_contents *contents) {
    *contents = (hd_contents){0};
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return cannot("read", path);
    char *bytes = NULL;
    const size_t length = read_all(stream, most_bytes, &bytes);
    heddle_status status = !bytes || ferror(stream) ? cannot("read", path) : HEDDLE_OK;
    fclose(stream);
    if (length > most_bytes)
        status =
            HD_FAIL(HEDDLE_INVALID, "%s is longer than the limit of %zu bytes", path, most_bytes);
    if (status != HEDDLE_OK) {
        free(bytes);
        return status;
    }
    bytes[length] = '\0';
    *contents = (hd_contents){bytes, length};
    clean_text(contents);
    return HEDDLE_OK;
}

static void write_text(FILE *stream, const void *text) {
    const hd_contents *contents = text;
    fwrite(contents->bytes, 1, contents->length, stream);
}

heddle_status hd_replace_file(const char *path, const hd_contents *contents) {
    const hd_new_file file = {path, write_text, contents};
    return hd_replace_files(&file, 1) ? cannot("write", path) : HEDDLE_OK;
}

/* Closing is not enough while a forked child has the descriptor too. */
static void release(int descriptor) {
    flock(descriptor, LOCK_UN);
    close(descriptor);
}

/* Whoever held the lock may have replaced the file, and then the new one has to be locked. */
heddle_status hd_lock_file(const char *path, hd_file_lock *lock) {
    for (;;) {
        *lock = (hd_file_lock){path, .created = access(path, F_OK) != 0};
        lock->descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
        if (lock->descriptor < 0)
            return cannot("write", path);
        struct stat locked, current;
        heddle_status status = HEDDLE_OK;
        if (TEMP_FAILURE_RETRY(flock(lock->descriptor, LOCK_EX)) != 0 ||
            fstat(lock->descriptor, &locked) != 0)
            status = cannot("lock", path);
        else if (!S_ISREG(locked.st_mode))
            status = HD_FAIL(HEDDLE_INVALID, "%s is not a regular file", path);
        else if (stat(path, &current) == 0 && current.st_ino == locked.st_ino)
            return HEDDLE_OK;
        release(lock->descriptor);
        HD_TRY(status);
    }
}

void hd_unlock_file(const hd_file_lock *lock) {
    struct stat current;
    char target[PATH_MAX];
    if (lock->created && realpath(lock->path, target) && stat(target, &current) == 0 &&
        current.st_size == 0)
        unlink(target);
    release(lock->descriptor);
}
