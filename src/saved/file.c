#include "saved/file.h"

#include "base/memory_stream.h"
#include "heddle/tune.h"

#include <stdlib.h>
#include <string.h>

#define MAGIC "heddle-plans"
#define HEADER MAGIC " 1"

static hd_words words_of(const hd_plan_file *file) {
    return hd_words_of(file->line, file->length);
}

static bool is_remark(const hd_words *line) {
    return !*line->text || *line->text == '#';
}

bool hd_plan_file_next(hd_plan_file *file) {
    const char *const end = file->contents.bytes + file->contents.length;
    const char *line = file->line ? file->line + file->length + 1 : file->contents.bytes;
    if (line >= end)
        return false;
    const char *line_end = memchr(line, '\n', (size_t)(end - line));
    file->line = line;
    file->length = (size_t)((line_end ? line_end : end) - line);
    file->number++;
    const hd_words words = words_of(file);
    file->is_entry = !is_remark(&words) && strcmp(words.text, HEADER) != 0;
    return true;
}

/* Files that were joined have several headers. */
static heddle_status check_headers(const char *path, hd_plan_file file) {
    if (strncmp(file.contents.bytes, "\xFF\xFE", 2) == 0 ||
        strncmp(file.contents.bytes, "\xFE\xFF", 2) == 0)
        return HD_FAIL(HEDDLE_INVALID, "%s is UTF-16, but a plan file is UTF-8", path);
    for (bool begun = false; hd_plan_file_next(&file);) {
        const hd_words line = words_of(&file);
        if (file.is_entry && strncmp(line.text, MAGIC " ", strlen(MAGIC " ")) == 0)
            return HD_FAIL(HEDDLE_UNSUPPORTED,
                           "%s:%" PRId64 ": the format is '%.40s', but Heddle " HEDDLE_VERSION
                           " reads only '" HEADER "'",
                           path, file.number, line.text);
        if (file.is_entry && !begun)
            return HD_FAIL(HEDDLE_INVALID,
                           "%s:%" PRId64 ": this is not a plan file, which must begin with '" HEADER
                           "'",
                           path, file.number);
        begun |= !is_remark(&line);
    }
    return HEDDLE_OK;
}

heddle_status hd_plan_file_open(const char *path, hd_plan_file *file) {
    *file = (hd_plan_file){0};
    HD_TRY(hd_read_text(path, HEDDLE_MAX_PLAN_FILE_BYTES, &file->contents));
    const heddle_status status = check_headers(path, *file);
    if (status != HEDDLE_OK)
        hd_plan_file_close(file);
    return status;
}

void hd_plan_file_close(hd_plan_file *file) {
    free(file->contents.bytes);
    file->contents.bytes = NULL;
}

/* ---- Writing ---- */

/* The last line with the key, or 0. */
static int64_t line_of(hd_plan_file file, const hd_key *key) {
    int64_t found = 0;
    hd_entry entry;
    hd_subject subject;
    while (hd_plan_file_next(&file))
        if (file.is_entry && hd_read_entry(file.line, file.length, &entry, &subject) == HEDDLE_OK &&
            hd_compare_keys(&entry.key, key) == 0)
            found = file.number;
    return found;
}

static void merge(FILE *stream, hd_plan_file file, hd_entry *entry) {
    const int64_t replaced = entry ? line_of(file, &entry->key) : 0;
    bool has_header = false;
    while (hd_plan_file_next(&file)) {
        has_header = has_header || strcmp(words_of(&file).text, HEADER) == 0;
        if (file.number == replaced) {
            hd_write_entry(stream, entry);
        } else {
            fwrite(file.line, 1, file.length, stream);
            fputc('\n', stream);
        }
    }
    if (!has_header)
        fputs(HEADER "\n", stream);
    if (entry && !replaced)
        hd_write_entry(stream, entry);
    if (entry)
        entry->provenance.line = replaced ? replaced : file.number + !has_header + 1;
}

static heddle_status rewrite(const char *path, hd_entry *entry) {
    hd_plan_file file;
    HD_TRY(hd_plan_file_open(path, &file));
    hd_contents merged;
    FILE *stream = hd_text_open(&merged);
    if (stream)
        merge(stream, file, entry);
    heddle_status status = HEDDLE_OK;
    if (!hd_text_close(stream))
        status = HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a copy of %s", path);
    else if (merged.length > HEDDLE_MAX_PLAN_FILE_BYTES)
        status = HD_FAIL(HEDDLE_UNSUPPORTED, "%s would pass the limit of %d bytes", path,
                         HEDDLE_MAX_PLAN_FILE_BYTES);
    else if (entry || merged.length != file.contents.length)
        status = hd_replace_file(path, &merged);
    free(merged.bytes);
    hd_plan_file_close(&file);
    return status;
}

heddle_status hd_plan_file_put(const char *path, hd_entry *entry) {
    hd_file_lock lock;
    HD_TRY(hd_lock_file(path, &lock));
    const heddle_status status = rewrite(path, entry);
    hd_unlock_file(&lock);
    return status;
}
