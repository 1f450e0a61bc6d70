/* One session's provider: it claims regions of the session's graphs, and owns them. */
#ifndef PROVIDER_PROVIDER_H
#define PROVIDER_PROVIDER_H

#include "region.h"

typedef struct provider {
    ort_ep interface;
    settings settings;
    const OrtLogger *logger;
    graph *graphs;         /* the newest first */
    region *regions;       /* likewise */
    struct provider *next; /* among those that can report */
} provider;

OrtStatus *create_provider(const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **ep);
void free_provider(OrtEp *ep);

#endif
