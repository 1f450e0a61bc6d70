/* The convolutions of well-known networks, at batch 1. */
#ifndef CLI_CONV_NETWORKS_H
#define CLI_CONV_NETWORKS_H

#include <stddef.h>

typedef struct {
    const char *name;

    /* For descriptor_parse(), ended by NULL. Layers of one shape are listed once, with a count. */
    const char *const *descriptors;
} network;

/* Ended by an entry whose name is NULL. */
extern const network networks[];

/* NULL if there is none. */
const network *network_named(const char *name);

#endif
