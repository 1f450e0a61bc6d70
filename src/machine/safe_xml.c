/* hwloc's XML is a tree of objects, each with its set of CPUs, and with infos before its children:
 *
 *   <object type="Package" os_index="0" cpuset="0x000000ff,0xffffffff" ...>
 *     <info name="CPUModel" value="AMD EPYC"/> */
#include "base/status.h"
#include "machine/safe_copy.h"

#include <expat.h>
#include <hwloc.h>
#include <stdlib.h>
#include <string.h>

#define ONE_NODE "nodeset=\"0x1\" complete_nodeset=\"0x1\""

enum {
    MAX_COPIED_TAGS = 8 * HD_MAX_CPUS,
    MAX_CPU_INDEX = 8191, /* as in Linux */
    MAX_SET_BYTES = 4096, /* enough for a set of those */
};

typedef struct {
    const char *path;
    XML_Parser parser;
    int64_t lines_before; /* those that the parser does not get */
    FILE *copy;
    heddle_status status;
    bool stopped;
    int depth, other_depth;               /* of objects, and of all other elements */
    hwloc_obj_type_t open[HD_MAX_LEVELS]; /* Misc stands for all that are not copied */
    int64_t copied_tags, cpus;
} copier;

static heddle_status damaged(const copier *s, const char *why) {
    return HD_FAIL(HEDDLE_INVALID, "%s:%" PRId64 ": %s, so the file is damaged", s->path,
                   s->lines_before + (int64_t)XML_GetCurrentLineNumber(s->parser), why);
}

/* ---- Attributes, which come as a name, its value, the next name and so on ---- */

static const char *attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (strcmp(*attributes, name) == 0)
            return attributes[1];
    return NULL;
}

/* An absent one is 0, and one that is no count is -1. */
static int64_t count_attribute(const char **attributes, const char *name) {
    const char *value = attribute(attributes, name);
    if (!value)
        return 0;
    return *value && !value[strspn(value, "0123456789")] ? strtoll(value, NULL, 10) : -1;
}

/* Words of 32 bits, the highest first. NULL if it is absent or no such set. */
static const char *set_attribute(const char **attributes, const char *name) {
    const char *set = attribute(attributes, name);
    const size_t length = set ? strspn(set, "0123456789abcdefABCDEFx,") : 0;
    const bool valid = length > 0 && length < MAX_SET_BYTES && !set[length] && *set == '0' &&
                       set[length - 1] != ',';
    return valid ? set : NULL;
}

/* Without libxml2, hwloc knows these escapes only by name. */
static void write_attribute(FILE *copy, const char *name, const char *value) {
    static const char special[] = "\"&<>", *const escapes[] = {"&quot;", "&amp;", "&lt;", "&gt;"};
    fprintf(copy, " %s=\"", name);
    for (; *value; value++) {
        const char *found = strchr(special, *value);
        if (found)
            fputs(escapes[found - special], copy);
        else
            fputc(*value, copy);
    }
    fputc('"', copy);
}

/* ---- Objects ---- */

/* hwloc 1 has one type for all caches, and a System around its machines. */
static hwloc_obj_type_t type_to_copy(const copier *s, const char *name, const char **attributes) {
    if (!s->depth)
        return HWLOC_OBJ_MACHINE;
    hwloc_obj_type_t type = HWLOC_OBJ_MISC;
    if (strcmp(name, "Cache") != 0) {
        hwloc_type_sscanf(name, &type, NULL, 0);
    } else if (count_attribute(attributes, "cache_type") != HWLOC_OBJ_CACHE_INSTRUCTION) {
        const int64_t level = count_attribute(attributes, "depth");
        if (level >= 1 && level <= 3)
            type = (hwloc_obj_type_t)(HWLOC_OBJ_L1CACHE + level - 1);
    }
    const bool matters = type == HWLOC_OBJ_PACKAGE || type == HWLOC_OBJ_CORE ||
                         type == HWLOC_OBJ_PU ||
                         (type >= HWLOC_OBJ_L1CACHE && type <= HWLOC_OBJ_L3CACHE);
    return matters ? type : HWLOC_OBJ_MISC;
}

static heddle_status copy_object(copier *s, hwloc_obj_type_t type, const char **attributes) {
    const char *cpus = set_attribute(attributes, "cpuset"),
               *allowed = set_attribute(attributes, "allowed_cpuset");
    if (!cpus)
        return damaged(s, "the object's cpuset is not a mask such as 0x000000ff");
    for (int i = 0; i < s->depth; i++)
        if (s->open[i] == type || s->open[i] == HWLOC_OBJ_PU)
            return damaged(s, "the object lies inside a PU or inside one of its own type");
    s->copied_tags++;
    s->cpus += type == HWLOC_OBJ_PU;
    fprintf(s->copy, "<object type=\"%s\" cpuset=\"%s\" complete_cpuset=\"%s\" " ONE_NODE,
            hwloc_obj_type_string(type), cpus, cpus);
    if (type == HWLOC_OBJ_MACHINE && allowed)
        write_attribute(s->copy, "allowed_cpuset", allowed);
    if (type == HWLOC_OBJ_PU) {
        const int64_t index = count_attribute(attributes, "os_index");
        if (index < 0 || index > MAX_CPU_INDEX)
            return damaged(s, "the PU's os_index is not a number from 0 to 8191");
        fprintf(s->copy, " os_index=\"%" PRId64 "\"", index);
    }
    if (hwloc_obj_type_is_cache(type)) {
        const int64_t bytes = count_attribute(attributes, "cache_size"),
                      line = count_attribute(attributes, "cache_linesize");
        if (bytes < 0 || line < 0 || line > INT32_MAX)
            return damaged(s, "cache_size or cache_linesize is not a count of bytes");
        fprintf(s->copy, " depth=\"%d\" cache_size=\"%" PRId64 "\" cache_linesize=\"%" PRId64 "\"",
                (int)(type - HWLOC_OBJ_L1CACHE) + 1, bytes, line);
    }
    fputs(">\n", s->copy);
    return HEDDLE_OK;
}

static heddle_status open_object(copier *s, const char **attributes) {
    const char *name = attribute(attributes, "type");
    if (!name)
        return damaged(s, "the object has no type");
    if (!s->depth && s->copied_tags)
        return damaged(s, "the object lies outside the machine");
    const hwloc_obj_type_t type = type_to_copy(s, name, attributes);
    if (type != HWLOC_OBJ_MISC)
        HD_TRY(copy_object(s, type, attributes));
    s->open[s->depth++] = type;
    return HEDDLE_OK;
}

static void close_object(copier *s) {
    if (--s->depth == 0) /* hwloc needs some memory */
        fputs("<object type=\"NUMANode\" os_index=\"0\" cpuset=\"0x0\" "
              "complete_cpuset=\"0x0\" " ONE_NODE "/>\n",
              s->copy);
    if (s->open[s->depth] != HWLOC_OBJ_MISC)
        fputs("</object>\n", s->copy);
}

static heddle_status copy_info(copier *s, const char **attributes) {
    const hwloc_obj_type_t owner = s->depth ? s->open[s->depth - 1] : HWLOC_OBJ_MISC;
    if (owner != HWLOC_OBJ_MACHINE && owner != HWLOC_OBJ_PACKAGE)
        return HEDDLE_OK;
    const char *name = attribute(attributes, "name"), *value = attribute(attributes, "value");
    if (!name || !value)
        return damaged(s, "the info lacks its name or its value");
    s->copied_tags++;
    fputs("<info", s->copy);
    write_attribute(s->copy, "name", name);
    write_attribute(s->copy, "value", value);
    fputs("/>\n", s->copy);
    return HEDDLE_OK;
}

/* ---- Parsing. The parser may still report an empty element's end after it is stopped. ---- */

static void stop(copier *s, heddle_status status) {
    s->status = status;
    s->stopped = true;
    XML_StopParser(s->parser, XML_FALSE);
}

static heddle_status open_element(copier *s, const char *name, const char **attributes) {
    const bool is_object = strcmp(name, "object") == 0;
    const bool has_room = (is_object ? s->depth : s->other_depth++) < HD_MAX_LEVELS;
    if (has_room && is_object)
        HD_TRY(open_object(s, attributes));
    if (strcmp(name, "info") == 0)
        HD_TRY(copy_info(s, attributes));
    if (!has_room || s->cpus > HD_MAX_CPUS || s->copied_tags > MAX_COPIED_TAGS)
        return HD_FAIL(
            HEDDLE_INVALID,
            "%s is past the limit of %d logical CPUs, %d objects and infos, or %d levels", s->path,
            HD_MAX_CPUS, MAX_COPIED_TAGS, HD_MAX_LEVELS);
    return HEDDLE_OK;
}

static void on_start(void *argument, const char *name, const char **attributes) {
    const heddle_status status = open_element(argument, name, attributes);
    if (status != HEDDLE_OK)
        stop(argument, status);
}

static void on_end(void *argument, const char *name) {
    copier *s = argument;
    if (s->stopped)
        return;
    if (strcmp(name, "object") == 0)
        close_object(s);
    else if (--s->other_depth == 0)
        stop(s, s->cpus ? HEDDLE_OK : damaged(s, "the topology has no PU"));
}

static heddle_status parse(copier *s, const char *topology) {
    XML_SetUserData(s->parser, s);
    XML_SetElementHandler(s->parser, on_start, on_end);
    XML_Parse(s->parser, topology, (int)strlen(topology), XML_TRUE);
    const enum XML_Error error = XML_GetErrorCode(s->parser);
    if (s->stopped)
        return s->status;
    if (error == XML_ERROR_NO_MEMORY)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate the memory to parse %s", s->path);
    if (error == XML_ERROR_NO_ELEMENTS || error == XML_ERROR_UNCLOSED_TOKEN)
        return HD_FAIL(HEDDLE_INVALID, "%s is cut short", s->path);
    return damaged(s, XML_ErrorString(error));
}

/* Only the topology element is parsed. So a terminal's other output may stand around it, and a
 * document type cannot bring entities. */
heddle_status hd_copy_safe_xml(const char *path, const char *xml, FILE *copy) {
    const char *topology = strstr(xml, "<topology");
    if (!topology)
        return HD_FAIL(HEDDLE_INVALID,
                       "%s is not a machine file: write one with `heddle info --save` or "
                       "`lstopo --of xml`",
                       path);
    copier s = {path, XML_ParserCreate(NULL), .copy = copy};
    if (!s.parser)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a parser for %s", path);
    for (const char *c = xml; c < topology; c++)
        s.lines_before += *c == '\n';
    fputs("<topology version=\"2.0\">\n", copy);
    const heddle_status status = parse(&s, topology);
    fputs("</topology>\n", copy);
    XML_ParserFree(s.parser);
    return status;
}
