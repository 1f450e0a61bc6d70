#include "support/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char path_template[] = P_tmpdir "/heddle-test-XXXXXX";

static void remove_scratch(void) {
    unlink(path_template);
}

const char *scratch_path(void) {
    if (strstr(path_template, "XXXXXX")) {
        assert_int_equal(close(mkstemp(path_template)), 0);
        atexit(remove_scratch);
    }
    remove_scratch();
    return path_template;
}

void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

const char *read_text(const char *path) {
    static char text[1 << 18];
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

int redirect_stderr(const char *path) {
    const int original = dup(STDERR_FILENO), file = creat(path, 0600);
    assert_int_equal(dup2(file, STDERR_FILENO), STDERR_FILENO);
    close(file);
    return original;
}

void restore_stderr(int original) {
    dup2(original, STDERR_FILENO);
    close(original);
}
