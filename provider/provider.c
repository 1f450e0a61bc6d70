#include "provider.h"

#include "partition.h"
#include "report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *name(const OrtEp *ep) {
    return PROVIDER_NAME;
}

/* ---- Claiming ---- */

/* `members` has room for all nodes. */
static OrtStatus *claim_regions(const graph *read, const OrtNode *const *nodes,
                                const OrtNode **members, OrtEpGraphSupportInfo *claims) {
    const ort_ep_api *ep_api = (const ort_ep_api *)ort->GetEpApi();
    for (int64_t first = 0; first < read->node_count; first++) {
        if (read->nodes[first].region != first)
            continue;
        size_t count = 0;
        for (int64_t i = first; i < read->node_count; i++)
            if (read->nodes[i].region == first)
                members[count++] = nodes[i];
        TRY(ep_api->EpGraphSupportInfo_AddNodesToFuse(claims, members, count, NULL));
    }
    return NULL;
}

static void log_nodes(const provider *self, const graph *read) {
    ort_enum level = 0;
    if (!succeeded(ort->Logger_GetLoggingSeverityLevel(self->logger, &level)) ||
        level > ORT_LOGGING_LEVEL_INFO)
        return;
    for (const node *each = read->nodes; each < read->nodes + read->node_count; each++) {
        char line[512];
        snprintf(line, sizeof line, "Heddle %s %s '%s'%s%s",
                 each->region == NONE ? "leaves" : "takes", each->operation, each->name,
                 each->region == NONE ? ": " : "", why_not(each));
        succeeded(ort->Logger_LogMessage(self->logger, ORT_LOGGING_LEVEL_INFO, line, "provider.c",
                                         __LINE__, __func__));
    }
}

static OrtStatus *read_and_claim(provider *self, const OrtGraph *source, const OrtNode **nodes,
                                 size_t count, OrtEpGraphSupportInfo *claims) {
    TRY(ort->Graph_GetNodes(source, nodes, count));
    graph *read = NULL;
    OrtStatus *status = read_graph(nodes, count, &read);
    if (!status && !(status = form_regions(read)) &&
        !(status = keep_gainful_regions(read, self->settings.small_regions)))
        status = claim_regions(read, nodes, nodes + count, claims);
    if (status) {
        free_graph(read);
        return status;
    }
    log_nodes(self, read);
    read->next = self->graphs;
    self->graphs = read;
    return NULL;
}

/* ONNX Runtime asks once for each graph and subgraph, and again whenever it has replaced a function
 * with its body. What is claimed is compiled before it asks again, if it is compiled at all. */
static OrtStatus *claim(OrtEp *ep, const OrtGraph *source, OrtEpGraphSupportInfo *claims) {
    /* These versions give the regions of each answer the same names, and then fail on the clash. */
    if (runtime_is_before(24, 4) && ((provider *)ep)->regions)
        return NULL;
    size_t count = 0;
    TRY(ort->Graph_GetNumNodes(source, &count));
    const OrtNode **nodes = calloc(2 * count + 1, sizeof(OrtNode *));
    OrtStatus *status =
        nodes ? read_and_claim((provider *)ep, source, nodes, count, claims) : out_of_memory();
    free(nodes);
    return status;
}

/* ---- Compiling ---- */

static OrtStatus *compile(OrtEp *ep, const OrtGraph **graphs, const OrtNode **fused, size_t count,
                          OrtNodeComputeInfo **results, OrtNode **context_nodes) {
    provider *self = (provider *)ep;
    for (size_t i = 0; i < count; i++) {
        region *made = NULL;
        OrtStatus *status =
            create_region(self->graphs, graphs[i], fused[i], &self->settings, &made);
        if (status) {
            free_region(made);
            return status;
        }
        made->next = self->regions;
        self->regions = made;
        results[i] = (OrtNodeComputeInfo *)made;
    }
    return NULL;
}

/* The regions go with the provider, which ONNX Runtime releases next. */
static void release_regions(OrtEp *ep, OrtNodeComputeInfo **regions, size_t count) {}

/* ---- Life cycle ---- */

static OrtStatus *set_options(OrtEp *ep, const char *const *keys, const char *const *texts,
                              size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!strcmp(keys[i], SETTINGS_PREFIX "label"))
            relabel((provider *)ep, texts[i]);
    return NULL;
}

OrtStatus *create_provider(const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **ep) {
    settings chosen;
    TRY(read_settings(options, &chosen));
    provider *self = malloc(sizeof *self);
    if (!self)
        return out_of_memory();
    *self = (provider){.interface = {.ort_version_supported = OLDEST_API_VERSION,
                                     .GetName = name,
                                     .GetCapability = claim,
                                     .Compile = compile,
                                     .ReleaseNodeComputeInfos = release_regions,
                                     .SetDynamicOptions = set_options},
                       .settings = chosen,
                       .logger = logger};
    start_reporting(self);
    *ep = (OrtEp *)self;
    return NULL;
}

void free_provider(OrtEp *ep) {
    provider *self = (provider *)ep;
    stop_reporting(self);
    for (region *each = self->regions, *next; each; each = next) {
        next = each->next;
        free_region(each);
    }
    for (graph *each = self->graphs, *next; each; each = next) {
        next = each->next;
        free_graph(each);
    }
    free(self);
    heddle_release_workspace();
}
