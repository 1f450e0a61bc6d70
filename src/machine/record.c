/* Machines as files. These are hwloc's XML, with what hwloc does not know in a few more infos. */
#include "base/arithmetic.h"
#include "base/file.h"
#include "base/status.h"
#include "machine/cpu.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FORMAT "1"

enum {
    MAX_FILE_BYTES = 16 << 20,
    MAX_SYNTHETIC_CPUS = 4096,
};

/* ---- Saving ---- */

/* The file is for passing on, and hwloc's infos on the root name the host and its hardware. */
static void keep_only_architecture(hwloc_obj_t root) {
    unsigned kept = 0;
    for (unsigned i = 0; i < root->infos_count; i++) {
        if (strcmp(root->infos[i].name, "Architecture") == 0) {
            root->infos[kept++] = root->infos[i];
        } else {
            free(root->infos[i].name);
            free(root->infos[i].value);
        }
    }
    root->infos_count = kept;
}

static heddle_status export(hwloc_topology_t topology, hwloc_const_cpuset_t allowed,
                            const heddle_cpu *cpu, const char *path) {
    char quota[32], *xml = NULL;
    int bytes = 0;
    snprintf(quota, sizeof quota, "%lld", llround(1000 * cpu->quota));
    hwloc_obj_t root = hwloc_get_root_obj(topology);
    keep_only_architecture(root);
    if (hwloc_obj_add_info(root, "HeddleFormat", FORMAT) ||
        hwloc_obj_add_info(root, "HeddleISA", heddle_isa_name(cpu->isa)) ||
        hwloc_obj_add_info(root, "HeddleQuotaMilliCPUs", quota) ||
        hwloc_topology_restrict(topology, allowed, 0) ||
        hwloc_topology_export_xmlbuffer(topology, &xml, &bytes, 0))
        return HD_FAIL(HEDDLE_SYSTEM_ERROR, "hwloc cannot record this machine: %s",
                       strerror(errno));
    const heddle_status status = hd_replace_file(path, xml, strlen(xml));
    hwloc_free_xmlbuffer(topology, xml);
    return status;
}

heddle_status heddle_cpu_save(const char *path) {
    HD_REQUIRE(path);
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    HD_TRY(heddle_cpu_probe(&cpu));
    hd_topology own;
    heddle_status status = hd_topology_open(&own);
    if (status == HEDDLE_OK)
        status = export(own.topology, own.allowed, &cpu, path);
    hd_topology_close(&own);
    return status;
}

/* ---- Loading ---- */

static int occurrences(const char *text, const char *word) {
    int count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

/* hwloc crashes on an object that has a set without its complete one. */
static bool has_complete_sets(const char *xml) {
    return occurrences(xml, " cpuset=") - occurrences(xml, "<cpukind cpuset=") <=
               occurrences(xml, " complete_cpuset=") &&
           occurrences(xml, " nodeset=") <= occurrences(xml, " complete_nodeset=");
}

static heddle_status load_xml(hwloc_topology_t topology, const char *path) {
    hd_contents xml;
    HD_TRY(hd_read_text(path, MAX_FILE_BYTES, &xml));
    const char *start = xml.bytes + strspn(xml.bytes, " \t\n");
    heddle_status status = HEDDLE_OK;
    if (strlen(xml.bytes) != xml.length)
        status = HD_FAIL(HEDDLE_INVALID, "%s has zero bytes, so it is not UTF-8 text", path);
    else if (!strstr(start, "<topology"))
        status = HD_FAIL(HEDDLE_INVALID,
                         "%s is no machine's file, as `heddle info --save` and `lstopo --of xml` "
                         "write them",
                         path);
    else if (!strstr(start, "</topology>"))
        status = HD_FAIL(HEDDLE_INVALID, "%s is cut short", path);
    else if (!has_complete_sets(start) ||
             hwloc_topology_set_xmlbuffer(topology, start, (int)strlen(start) + 1) != 0 ||
             hwloc_topology_load(topology) != 0)
        status = HD_FAIL(HEDDLE_INVALID,
                         "%s is damaged, or too new for hwloc " HWLOC_VERSION
                         "; HWLOC_XML_VERBOSE=1 tells more",
                         path);
    free(xml.bytes);
    return status;
}

/* The product of the numbers that stand outside brackets, at a word's start or after a colon. */
static int64_t synthetic_cpus(const char *text) {
    int64_t cpus = 1;
    int depth = 0;
    for (const char *c = text; *c; c++) {
        depth += (*c == '(' || *c == '[') - (*c == ')' || *c == ']');
        if (!depth && isdigit((unsigned char)*c) && (c == text || strchr(" :+", c[-1])))
            cpus = hd_times(cpus, strtoll(c, NULL, 0));
    }
    return cpus;
}

static heddle_status load_synthetic(hwloc_topology_t topology, const char *text) {
    if (synthetic_cpus(text) > MAX_SYNTHETIC_CPUS)
        return HD_FAIL(HEDDLE_INVALID, "'%.200s' has more than the limit of %d logical CPUs", text,
                       MAX_SYNTHETIC_CPUS);
    if (hwloc_topology_set_synthetic(topology, text) != 0 || hwloc_topology_load(topology) != 0)
        return HD_FAIL(HEDDLE_INVALID,
                       "'%.200s' is no file, and no synthetic topology such as "
                       "'package:2 l3:1(size=32MiB) l2:8(size=1MiB) l1d:1(size=48KiB) core:1 pu:2'",
                       text);
    return HEDDLE_OK;
}

/* Puts what heddle_cpu_save() has added in the place of guesses. */
static heddle_status read_record(hwloc_obj_t root, const char *path, heddle_cpu *cpu) {
    const char *format = hwloc_obj_get_info_by_name(root, "HeddleFormat"),
               *isa = hwloc_obj_get_info_by_name(root, "HeddleISA"),
               *quota = hwloc_obj_get_info_by_name(root, "HeddleQuotaMilliCPUs");
    if (format && strcmp(format, FORMAT) != 0)
        return HD_FAIL(HEDDLE_UNSUPPORTED,
                       "%s has format %.20s, but Heddle " HEDDLE_VERSION " reads only " FORMAT,
                       path, format);
    if (isa) {
        for (cpu->isa = 0; heddle_isa_name(cpu->isa); cpu->isa++)
            if (strcmp(isa, heddle_isa_name(cpu->isa)) == 0)
                break;
        if (!heddle_isa_name(cpu->isa))
            return HD_FAIL(HEDDLE_INVALID, "%s: HeddleISA is '%.20s', which is unknown", path, isa);
    }
    if (quota && (!*quota || quota[strspn(quota, "0123456789")]))
        return HD_FAIL(HEDDLE_INVALID, "%s: HeddleQuotaMilliCPUs is '%.20s', which is no count",
                       path, quota);
    cpu->quota = quota ? (double)strtoll(quota, NULL, 10) / 1000 : 0;
    return HEDDLE_OK;
}

static heddle_status load(hwloc_topology_t topology, const char *source, heddle_cpu *cpu) {
    const bool synthetic = strchr(source, ':') && !strchr(source, '/') && access(source, F_OK) != 0;
    HD_TRY(synthetic ? load_synthetic(topology, source) : load_xml(topology, source));
    heddle_cpu found = HEDDLE_CPU_INIT;
    HD_TRY(heddle_cpu_probe(&found));
    found.isa = hd_guess_isa(topology, found.isa);
    HD_TRY(read_record(hwloc_get_root_obj(topology), source, &found));
    hd_describe_cpu(topology, hwloc_topology_get_allowed_cpuset(topology), found.quota, &found);
    heddle_cpu checked;
    HD_TRY(hd_import_cpu(&found, &checked));
    return hd_export_struct("cpu", cpu, &checked);
}

heddle_status heddle_cpu_load(const char *source, heddle_cpu *cpu) {
    HD_REQUIRE(source);
    hwloc_topology_t topology = NULL;
    if (hwloc_topology_init(&topology) != 0)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a topology");
    const heddle_status status = load(topology, source, cpu);
    hwloc_topology_destroy(topology);
    return status;
}
