/* Machines as files. These are hwloc's XML, with what hwloc does not know in a few more infos. */
#include "base/file.h"
#include "base/memory_stream.h"
#include "base/status.h"
#include "machine/cpu.h"
#include "machine/safe_copy.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FORMAT "1"

enum {
    MAX_FILE_BYTES = 16 << 20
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
    char quota[32], features[32], *xml = NULL;
    int bytes = 0;
    snprintf(quota, sizeof quota, "%lld", llround(1000 * cpu->quota));
    snprintf(features, sizeof features, "%" PRIu64, cpu->features);
    hwloc_obj_t root = hwloc_get_root_obj(topology);
    keep_only_architecture(root);
    if (hwloc_obj_add_info(root, "HeddleFormat", FORMAT) ||
        hwloc_obj_add_info(root, "HeddleISA", heddle_isa_name(cpu->isa)) ||
        hwloc_obj_add_info(root, "HeddleFeatures", features) ||
        hwloc_obj_add_info(root, "HeddleQuotaMilliCPUs", quota) ||
        hwloc_topology_restrict(topology, allowed, 0) ||
        hwloc_topology_export_xmlbuffer(topology, &xml, &bytes, 0))
        return HD_FAIL(hd_status_of_errno(), "hwloc cannot record this machine: %s",
                       strerror(errno));
    const heddle_status status = hd_replace_file(path, &(hd_contents){xml, strlen(xml)});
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

/* Such as "package:2 core:8 pu:2", or "2 8 2". */
static bool is_synthetic(const char *source) {
    const bool only_counts = strchr(source, ' ') && !source[strspn(source, "0123456789 ")];
    return (only_counts || strchr(source, ':')) && !strchr(source, '/') &&
           access(source, F_OK) != 0;
}

static heddle_status copy_safe_file(const char *path, FILE *copy) {
    hd_contents xml;
    HD_TRY(hd_read_text(path, MAX_FILE_BYTES, &xml));
    const heddle_status status =
        strlen(xml.bytes) == xml.length
            ? hd_copy_safe_xml(path, xml.bytes, copy)
            : HD_FAIL(HEDDLE_INVALID, "%s contains NUL bytes, so it is not UTF-8 text", path);
    free(xml.bytes);
    return status;
}

static heddle_status load_copy(hwloc_topology_t topology, const char *source, bool synthetic,
                               const hd_contents *text) {
    const int failed =
        synthetic ? hwloc_topology_set_synthetic(topology, text->bytes)
                  : hwloc_topology_set_xmlbuffer(topology, text->bytes, (int)text->length + 1);
    if (!failed && hwloc_topology_load(topology) == 0)
        return HEDDLE_OK;
    return synthetic
               ? hd_refuse_synthetic(source)
               : HD_FAIL(HEDDLE_INVALID, "%s is damaged; HWLOC_XML_VERBOSE=1 tells more", source);
}

static heddle_status load_topology(hwloc_topology_t topology, const char *source) {
    const bool synthetic = is_synthetic(source);
    hd_contents text = {0};
    FILE *copy = hd_text_open(&text);
    heddle_status status = HEDDLE_OK;
    if (copy)
        status = (synthetic ? hd_copy_safe_synthetic : copy_safe_file)(source, copy);
    if (!hd_text_close(copy))
        status = HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a copy of %.200s", source);
    if (status == HEDDLE_OK)
        status = load_copy(topology, source, synthetic, &text);
    free(text.bytes);
    return status;
}

/* Leaves `number` as it is if the info is absent. */
static heddle_status read_number(hwloc_obj_t root, const char *path, const char *name,
                                 int64_t *number) {
    const char *text = hwloc_obj_get_info_by_name(root, name);
    if (text && (!*text || text[strspn(text, "0123456789")]))
        return HD_FAIL(HEDDLE_INVALID, "%s: %s is '%.20s', but must be a count", path, name, text);
    *number = text ? strtoll(text, NULL, 10) : *number;
    return HEDDLE_OK;
}

/* Puts what heddle_cpu_save() has added in the place of guesses. */
static heddle_status read_record(hwloc_obj_t root, const char *path, heddle_cpu *cpu) {
    const char *format = hwloc_obj_get_info_by_name(root, "HeddleFormat"),
               *isa = hwloc_obj_get_info_by_name(root, "HeddleISA");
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
    int64_t features = isa ? 0 : (int64_t)cpu->features, quota = 0;
    HD_TRY(read_number(root, path, "HeddleFeatures", &features));
    HD_TRY(read_number(root, path, "HeddleQuotaMilliCPUs", &quota));
    cpu->features = (uint64_t)features;
    cpu->quota = (double)quota / 1000;
    return HEDDLE_OK;
}

static heddle_status load(hwloc_topology_t topology, const char *source, heddle_cpu *cpu) {
    HD_TRY(load_topology(topology, source));
    heddle_cpu found = HEDDLE_CPU_INIT;
    HD_TRY(heddle_cpu_probe(&found));
    hd_guess_instructions(topology, &found);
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
