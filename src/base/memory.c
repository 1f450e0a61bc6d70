#include "base/memory.h"

#include "base/status.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Kernels walk dozens of streams at once, more than the TLB holds of small pages. */
#define HUGE_PAGE_BYTES ((size_t)2 << 20)

heddle_status hd_allocate(const char *purpose, size_t bytes, void **memory) {
    const bool huge = bytes >= HUGE_PAGE_BYTES / 2;
    const size_t alignment = huge ? HUGE_PAGE_BYTES : HD_LINE_BYTES;
    const size_t rounded = (size_t)hd_round_up((int64_t)bytes, (int64_t)alignment);
    if (posix_memalign(memory, alignment, rounded) != 0)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate %zu bytes for %s", bytes, purpose);
    if (huge) /* a last page that is less than half used would mostly waste memory */
        madvise(*memory, (bytes + HUGE_PAGE_BYTES / 2) & -HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    return HEDDLE_OK;
}

/* A thread's own workspace follows this header. It is kept between runs because fresh pages cost
 * more than most layers do. */
struct hd_kept_buffer {
    size_t bytes;
};

static pthread_key_t kept_buffer;

__attribute__((constructor)) static void create_key(void) {
    pthread_key_create(&kept_buffer, free);
}

/* The thread's slot stays empty during a run, as a pool may start another run inside this one. */
static struct hd_kept_buffer *swap_kept(struct hd_kept_buffer *replacement) {
    struct hd_kept_buffer *kept = pthread_getspecific(kept_buffer);
    return pthread_setspecific(kept_buffer, replacement) == 0 ? kept : replacement;
}

static char *next_line(void *memory) {
    return (char *)memory + (-(uintptr_t)memory & (HD_LINE_BYTES - 1));
}

heddle_status hd_workspace_take(const heddle_context *context, size_t bytes,
                                hd_workspace *workspace) {
    if (context->workspace) {
        if (context->workspace_bytes < bytes)
            return HD_FAIL(HEDDLE_INVALID, "workspace_bytes is %zu, but the plan needs %zu",
                           context->workspace_bytes, bytes);
        *workspace = (hd_workspace){.memory = next_line(context->workspace)};
        return HEDDLE_OK;
    }
    if (!bytes) {
        static _Alignas(HD_LINE_BYTES) char nothing[1];
        *workspace = (hd_workspace){.memory = nothing};
        return HEDDLE_OK;
    }
    struct hd_kept_buffer *kept = swap_kept(NULL);
    if (!kept || kept->bytes < bytes) {
        free(kept);
        void *memory = NULL;
        HD_TRY(hd_allocate("the workspace", sizeof *kept + bytes, &memory));
        kept = memory;
        kept->bytes = bytes;
    }
    *workspace = (hd_workspace){.memory = next_line(kept + 1), .kept = kept};
    return HEDDLE_OK;
}

void hd_workspace_give_back(hd_workspace *workspace) {
    if (workspace->kept)
        free(swap_kept(workspace->kept));
}

void heddle_release_workspace(void) {
    free(swap_kept(NULL));
}

static bool overlap(const hd_buffer *a, const hd_buffer *b) {
    const uintptr_t a_start = (uintptr_t)a->start, b_start = (uintptr_t)b->start;
    return a_start && b_start && a->bytes && b->bytes && a_start < b_start + b->bytes &&
           b_start < a_start + a->bytes;
}

heddle_status hd_check_buffers(const hd_buffer *buffers, size_t count) {
    for (const hd_buffer *buffer = buffers; buffer < buffers + count; buffer++) {
        if (!buffer->start && buffer->bytes && !buffer->optional)
            return HD_FAIL(HEDDLE_INVALID, "%s is NULL", buffer->name);
        if (buffer->bytes && (uintptr_t)buffer->start & (buffer->alignment - 1))
            return HD_FAIL(HEDDLE_INVALID, "%s is %p, which is no multiple of %zu", buffer->name,
                           buffer->start, buffer->alignment);
        for (const hd_buffer *other = buffers; other < buffer; other++)
            if ((buffer->written || other->written) && overlap(buffer, other))
                return HD_FAIL(HEDDLE_INVALID, "%s (%zu bytes at %p) overlaps %s (%zu bytes at %p)",
                               buffer->name, buffer->bytes, buffer->start, other->name,
                               other->bytes, other->start);
    }
    return HEDDLE_OK;
}
