/* What tools.c hands to the kernels of tools.cu. */
#ifndef HD_CUDA_TOOLS_H
#define HD_CUDA_TOOLS_H

#include <stdint.h>

enum {
    HD_TOOL_THREADS = 256 /* each takes 16 bytes */
};

typedef struct {
    void *to;
    const void *from;
    int64_t vectors;
} hd_tool_parameters;

#endif
