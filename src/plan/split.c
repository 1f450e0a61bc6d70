/* Dividing work and caches among threads. */
#include "base/arithmetic.h"
#include "heddle/plan.h"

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
