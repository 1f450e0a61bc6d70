/* Dividing work among threads and caches. */
#include "heddle/balance.h"

#include "base/arithmetic.h"
#include "heddle/run.h"

#include <math.h>

heddle_range heddle_split_evenly(int64_t items, int64_t parts, int64_t index) {
    if (items < 0 || index < 0 || index >= parts)
        return (heddle_range){0, 0};
    const int64_t size = items / parts, larger = items % parts;
    return (heddle_range){index * size + hd_min(index, larger), size + (index < larger)};
}

int64_t heddle_cache_share(const heddle_cpu *cpu, int level, int threads) {
    if (!cpu || level < 1 || level > 3 || threads < 1)
        return 0;
    const heddle_cache *caches[] = {&cpu->l1, &cpu->l2, &cpu->l3};
    const int64_t threads_per_core = hd_divide_up(threads, hd_max(1, cpu->cores));
    int64_t share = cpu->l1.bytes > 0 ? 1 : 32 << 10;
    for (int i = 0; i < level; i++) {
        const int64_t sharers = hd_min(threads, hd_max(1, caches[i]->cores) * threads_per_core);
        share = hd_max(share, caches[i]->bytes / sharers);
    }
    return share;
}

int64_t heddle_balance_cache(int64_t blocks, int64_t block_bytes, int tensors,
                             int64_t cache_bytes) {
    if (blocks <= 0 || block_bytes < 0 || tensors < 0 || cache_bytes < 0)
        return 0;
    if (!block_bytes || !tensors)
        return blocks;
    return hd_clamp(cache_bytes / tensors / block_bytes, 1, blocks);
}

static double largest_part(int64_t items, int64_t parts) {
    return (double)heddle_split_evenly(items, parts, 0).count;
}

heddle_extent heddle_balance_threads(heddle_extent work, int threads) {
    heddle_extent best = {0, 0, 0};
    if (work.blocks < 1 || work.batch < 1 || work.space < 1 || threads < 1 ||
        threads > HEDDLE_MAX_THREADS)
        return best;
    if (work.blocks >= threads)
        return (heddle_extent){threads, 1, 1};

    const double clearly = 0.9;
    double least = INFINITY;
    for (int64_t blocks = work.blocks; blocks > 0; blocks--) {
        for (int64_t batch = hd_min(work.batch, threads / blocks); batch > 0; batch--) {
            const int64_t space = hd_min(work.space, threads / (blocks * batch));
            const double largest = largest_part(work.blocks, blocks) *
                                   largest_part(work.batch, batch) *
                                   largest_part(work.space, space);
            if (largest < clearly * least) {
                least = largest;
                best = (heddle_extent){blocks, batch, space};
            }
        }
    }
    return best;
}

heddle_task heddle_balanced_task(heddle_extent work, heddle_extent parts, int64_t index) {
    if (index < 0 || parts.batch < 1 || parts.space < 1 ||
        index / parts.space / parts.batch >= parts.blocks)
        return (heddle_task){{0, 0}, {0, 0}, {0, 0}};
    return (heddle_task){
        heddle_split_evenly(work.blocks, parts.blocks, index / parts.space / parts.batch),
        heddle_split_evenly(work.batch, parts.batch, index / parts.space % parts.batch),
        heddle_split_evenly(work.space, parts.space, index % parts.space)};
}
