/* Large buffers, workspaces, and checks on the buffers that callers pass. */
#ifndef HD_BASE_MEMORY_H
#define HD_BASE_MEMORY_H

#include "base/arithmetic.h"
#include "heddle/run.h"

enum {
    HD_LINE_BYTES = 64,
    HD_LINE_FLOATS = HD_LINE_BYTES / sizeof(float),
};

/* Allocates on a cache line, and in huge pages if the size is worth it. Release with free(). */
heddle_status hd_allocate(const char *purpose, size_t bytes, void **memory);

/* Lays out a buffer at planning time: appends an array to the `*bytes` so far, on a cache line of
 * its own, and returns its offset. */
static inline int64_t hd_reserve(int64_t *bytes, int64_t count, int64_t element_bytes) {
    const int64_t offset = *bytes;
    *bytes = hd_round_up(hd_plus(offset, hd_times(count, element_bytes)), HD_LINE_BYTES);
    return offset;
}

/* What a caller must provide for `bytes` of scratch: its pointer may have any alignment. */
static inline size_t hd_workspace_bytes(int64_t bytes) {
    return bytes ? (size_t)bytes + HD_LINE_BYTES : 0;
}

typedef struct {
    char *memory; /* on a cache line */
    struct hd_kept_buffer *kept;
} hd_workspace;

/* Takes the context's workspace, or else the calling thread's own. `bytes` comes from
 * hd_workspace_bytes(). Give it back when the run is over. */
heddle_status hd_workspace_take(const heddle_context *context, size_t bytes,
                                hd_workspace *workspace);
void hd_workspace_give_back(hd_workspace *workspace);

typedef struct {
    const char *name;
    const void *start;
    size_t bytes;
    size_t alignment;
    bool optional; /* may be NULL */
    bool written;
} hd_buffer;

/* The part of a caller's workspace that a run which needs so many bytes will write. */
static inline hd_buffer hd_workspace_buffer(const heddle_context *context, size_t needed) {
    const size_t bytes = needed < context->workspace_bytes ? needed : context->workspace_bytes;
    return (hd_buffer){"workspace", context->workspace, bytes, 1, true, true};
}

/* Fails if a buffer is missing or misaligned, or if a written one overlaps any other. Buffers of no
 * bytes are always fine. */
heddle_status hd_check_buffers(const hd_buffer *buffers, size_t count);

#endif
