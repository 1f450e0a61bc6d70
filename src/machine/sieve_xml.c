/* hwloc's XML is a tree of objects, each with its set of CPUs, and with infos before its children:
 *
 *   <object type="Package" os_index="0" cpuset="0x000000ff,0xffffffff" ...>
 *     <info name="CPUModel" value="AMD EPYC"/> */
#include "base/status.h"
#include "machine/sieve.h"

#include <hwloc.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\n"
#define ONE_NODE "nodeset=\"0x1\" complete_nodeset=\"0x1\""

enum {
    MAX_COPIED_TAGS = 8 * HD_MAX_CPUS,
    MAX_CPU_INDEX = 8191, /* as in Linux */
    VALUE_BYTES = 4096,   /* enough for a set of those */
};

typedef struct {
    const char *path, *xml;
    const char *tag, *tag_end; /* its "<" and its ">" */
    FILE *copy;
    int depth;
    hwloc_obj_type_t open[HD_MAX_LEVELS]; /* Misc stands for all that are not copied */
    int64_t copied_tags, cpus;
} sieve;

static heddle_status refuse(const sieve *s, const char *why) {
    int64_t line = 1;
    for (const char *c = s->xml; c < s->tag; c++)
        line += *c == '\n';
    return HD_FAIL(HEDDLE_INVALID, "%s:%" PRId64 ": %s", s->path, line, why);
}

/* ---- Tags ---- */

static bool next_tag(sieve *s) {
    s->tag = strchr(s->tag_end, '<');
    if (!s->tag)
        return false;
    const bool comment = strncmp(s->tag, "<!--", strlen("<!--")) == 0;
    s->tag_end = comment ? strstr(s->tag, "-->") : strchr(s->tag, '>');
    return s->tag_end != NULL;
}

static bool tag_is(const sieve *s, const char *name) {
    return strncmp(s->tag + 1, name, strlen(name)) == 0 &&
           strchr(BLANKS "/>", s->tag[1 + strlen(name)]);
}

/* Returns false if the attribute is absent, too long, or unfit to stand between double quotes. */
static bool read_attribute(const sieve *s, const char *name, char value[VALUE_BYTES]) {
    for (const char *at = s->tag + strcspn(s->tag, BLANKS ">"); at < s->tag_end;) {
        const char *key = at + strspn(at, BLANKS), *quote = key + strcspn(key, "\"'>");
        at = memchr(quote + 1, *quote, quote < s->tag_end ? (size_t)(s->tag_end - quote) : 0);
        if (!at)
            break;
        at++;
        if (strcspn(key, BLANKS "=>") == strlen(name) && strncmp(key, name, strlen(name)) == 0)
            return at - quote < VALUE_BYTES &&
                   sprintf(value, "%.*s", (int)(at - quote) - 2, quote + 1) >= 0 &&
                   !strpbrk(value, "\"<");
    }
    return false;
}

/* An absent one is 0, and one that is no count is -1. */
static int64_t read_count(const sieve *s, const char *name) {
    char value[VALUE_BYTES];
    if (!read_attribute(s, name, value))
        return 0;
    return *value && !value[strspn(value, "0123456789")] ? strtoll(value, NULL, 10) : -1;
}

/* Words of 32 bits, the highest first. */
static bool read_set(const sieve *s, const char *name, char set[VALUE_BYTES]) {
    return read_attribute(s, name, set) && *set == '0' &&
           !set[strspn(set, "0123456789abcdefABCDEFx,")] && strrchr(set, '\0')[-1] != ',';
}

/* ---- Objects ---- */

/* hwloc 1 has one type for all caches, and a System around its machines. */
static hwloc_obj_type_t type_to_copy(const sieve *s, const char *name) {
    if (!s->depth)
        return HWLOC_OBJ_MACHINE;
    hwloc_obj_type_t type = HWLOC_OBJ_MISC;
    if (strcmp(name, "Cache") != 0) {
        hwloc_type_sscanf(name, &type, NULL, 0);
    } else if (read_count(s, "cache_type") != HWLOC_OBJ_CACHE_INSTRUCTION) {
        const int64_t level = read_count(s, "depth");
        if (level >= 1 && level <= 3)
            type = (hwloc_obj_type_t)(HWLOC_OBJ_L1CACHE + level - 1);
    }
    const bool matters = type == HWLOC_OBJ_PACKAGE || type == HWLOC_OBJ_CORE ||
                         type == HWLOC_OBJ_PU ||
                         (type >= HWLOC_OBJ_L1CACHE && type <= HWLOC_OBJ_L3CACHE);
    return matters ? type : HWLOC_OBJ_MISC;
}

static heddle_status copy_object(sieve *s, hwloc_obj_type_t type) {
    char cpus[VALUE_BYTES];
    if (!read_set(s, "cpuset", cpus))
        return refuse(s, "the object's cpuset is damaged");
    for (int i = 0; i < s->depth; i++)
        if (s->open[i] == type || s->open[i] == HWLOC_OBJ_PU)
            return refuse(s, "the file is damaged, as this object cannot lie where it does");
    s->copied_tags++;
    s->cpus += type == HWLOC_OBJ_PU;
    fprintf(s->copy, "<object type=\"%s\" cpuset=\"%s\" complete_cpuset=\"%s\" " ONE_NODE,
            hwloc_obj_type_string(type), cpus, cpus);
    if (type == HWLOC_OBJ_MACHINE && read_set(s, "allowed_cpuset", cpus))
        fprintf(s->copy, " allowed_cpuset=\"%s\"", cpus);
    if (type == HWLOC_OBJ_PU) {
        const int64_t index = read_count(s, "os_index");
        if (index < 0 || index > MAX_CPU_INDEX)
            return refuse(s, "the CPU's os_index is damaged");
        fprintf(s->copy, " os_index=\"%" PRId64 "\"", index);
    }
    if (hwloc_obj_type_is_cache(type)) {
        const int64_t bytes = read_count(s, "cache_size"), line = read_count(s, "cache_linesize");
        if (bytes < 0 || line < 0 || line > INT32_MAX)
            return refuse(s, "cache_size and cache_linesize must be counts of bytes");
        fprintf(s->copy, " depth=\"%d\" cache_size=\"%" PRId64 "\" cache_linesize=\"%" PRId64 "\"",
                (int)(type - HWLOC_OBJ_L1CACHE) + 1, bytes, line);
    }
    fputs(">\n", s->copy);
    return HEDDLE_OK;
}

static void close_object(sieve *s) {
    if (--s->depth == 0) /* hwloc needs some memory */
        fputs("<object type=\"NUMANode\" os_index=\"0\" cpuset=\"0x0\" "
              "complete_cpuset=\"0x0\" " ONE_NODE "/>\n",
              s->copy);
    if (s->open[s->depth] != HWLOC_OBJ_MISC)
        fputs("</object>\n", s->copy);
}

static heddle_status open_object(sieve *s) {
    char name[VALUE_BYTES];
    if (!read_attribute(s, "type", name))
        return refuse(s, "the object's type is damaged");
    const hwloc_obj_type_t type = type_to_copy(s, name);
    if (type != HWLOC_OBJ_MISC)
        HD_TRY(copy_object(s, type));
    s->open[s->depth++] = type;
    if (s->tag_end[-1] == '/')
        close_object(s);
    return HEDDLE_OK;
}

static heddle_status copy_info(sieve *s) {
    const hwloc_obj_type_t owner = s->open[s->depth - 1];
    char name[VALUE_BYTES], value[VALUE_BYTES];
    if (owner != HWLOC_OBJ_MACHINE && owner != HWLOC_OBJ_PACKAGE)
        return HEDDLE_OK;
    if (!read_attribute(s, "name", name) || !read_attribute(s, "value", value))
        return refuse(s, "the info is damaged");
    s->copied_tags++;
    fprintf(s->copy, "<info name=\"%s\" value=\"%s\"/>\n", name, value);
    return HEDDLE_OK;
}

/* From the root object's first tag to its last. */
static heddle_status copy_tree(sieve *s) {
    for (bool more = true; more; more = s->depth && next_tag(s)) {
        if (s->depth == HD_MAX_LEVELS || s->cpus > HD_MAX_CPUS || s->copied_tags > MAX_COPIED_TAGS)
            return HD_FAIL(HEDDLE_INVALID,
                           "%s is past the limit of %d logical CPUs, %d objects and infos, or %d "
                           "levels",
                           s->path, HD_MAX_CPUS, MAX_COPIED_TAGS, HD_MAX_LEVELS);
        if (tag_is(s, "object"))
            HD_TRY(open_object(s));
        else if (tag_is(s, "/object"))
            close_object(s);
        else if (tag_is(s, "info"))
            HD_TRY(copy_info(s));
        else if (tag_is(s, "/topology"))
            return refuse(s, "the file is damaged, as an object has no end");
    }
    return HEDDLE_OK;
}

heddle_status hd_sieve_xml(const char *path, const char *xml, FILE *copy) {
    sieve s = {path, xml, .tag_end = strstr(xml, "<topology"), .copy = copy};
    if (!s.tag_end)
        return HD_FAIL(HEDDLE_INVALID,
                       "%s is no machine's file, as `heddle info --save` and `lstopo --of xml` "
                       "write them",
                       path);
    fputs("<topology version=\"2.0\">\n", copy);
    for (bool has_root = false; next_tag(&s);) {
        if (tag_is(&s, "/topology")) {
            fputs("</topology>\n", copy);
            return s.cpus ? HEDDLE_OK : refuse(&s, "the file is damaged, as it has no CPU");
        }
        if (has_root && (tag_is(&s, "object") || tag_is(&s, "/object")))
            return refuse(&s, "the file is damaged, as this object lies outside the machine");
        if (!tag_is(&s, "object"))
            continue;
        HD_TRY(copy_tree(&s));
        has_root = true;
        if (s.depth)
            break;
    }
    return HD_FAIL(HEDDLE_INVALID, "%s is cut short", path);
}
