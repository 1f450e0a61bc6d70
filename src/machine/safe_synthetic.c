/* A synthetic topology is a row of levels such as "l2:8(size=1MiB)", with memory in brackets. */
#include "base/arithmetic.h"
#include "base/status.h"
#include "machine/safe_copy.h"

#include <ctype.h>
#include <hwloc.h>
#include <stdlib.h>
#include <string.h>

static size_t word_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]))
        length++;
    return length;
}

/* A level need not name its type. */
static bool copy_type(const char **text, FILE *copy) {
    const size_t length = word_length(*text);
    if ((*text)[length] != ':')
        return true;
    hwloc_obj_type_t type = HWLOC_OBJ_GROUP;
    const bool known = isalpha((unsigned char)**text) &&
                       hwloc_type_sscanf(*text, &type, NULL, 0) == 0 &&
                       (hwloc_obj_type_is_normal(type) || type == HWLOC_OBJ_NUMANODE);
    fprintf(copy, "%s:", hwloc_obj_type_string(type));
    *text += length + 1;
    return known;
}

/* Of the attributes, only a cache's size matters. */
static bool copy_attributes(const char **text, FILE *copy) {
    if (**text != '(')
        return true;
    do {
        const char *attribute = ++*text;
        *text += strcspn(attribute, " )");
        if (strncmp(attribute, "size=", strlen("size=")) == 0)
            fprintf(copy, "(%.*s)", (int)(*text - attribute), attribute);
        else if (strncmp(attribute, "memory", strlen("memory")) != 0 &&
                 strncmp(attribute, "indexes=", strlen("indexes=")) != 0 && *text > attribute)
            return false;
    } while (**text == ' ');
    return *(*text)++ == ')';
}

/* Returns how many of the level's objects are in each one of the level above; 0 if it is damaged.
 */
static int64_t copy_level(const char **text, FILE *copy) {
    if (!copy_type(text, copy) || !isdigit((unsigned char)**text))
        return 0;
    char *end = NULL;
    const int64_t count = strtoll(*text, &end, 10);
    *text = end;
    fprintf(copy, "%" PRId64, count);
    return copy_attributes(text, copy) && fputc(' ', copy) ? count : 0;
}

heddle_status hd_refuse_synthetic(const char *text) {
    return HD_FAIL(HEDDLE_INVALID,
                   "'%.200s' is neither a file nor a synthetic topology such as "
                   "'package:2 l3:1(size=32MiB) l2:8(size=1MiB) l1d:1(size=48KiB) core:1 pu:2'",
                   text);
}

heddle_status hd_copy_safe_synthetic(const char *text, FILE *copy) {
    int64_t cpus = 1, levels = 0;
    for (const char *rest = text; *(rest += strspn(rest, " \t\n"));) {
        const char *close = *rest == '[' ? strchr(rest, ']') : NULL;
        if (close) {
            rest = close + 1;
            continue;
        }
        cpus = hd_times(cpus, copy_level(&rest, copy));
        if (!cpus)
            return hd_refuse_synthetic(text);
        if (cpus > HD_MAX_CPUS || ++levels > HD_MAX_LEVELS)
            return HD_FAIL(HEDDLE_INVALID,
                           "'%.200s' is past the limit of %d logical CPUs or %d levels", text,
                           HD_MAX_CPUS, HD_MAX_LEVELS);
    }
    return levels ? HEDDLE_OK : hd_refuse_synthetic(text);
}
