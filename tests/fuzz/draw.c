#include "fuzz/draw.h"

#include "base/arithmetic.h"
#include "heddle/run.h"

static const uint8_t *next, *end;

void draw_from(const uint8_t *data, size_t size) {
    next = data;
    end = data + size;
}

int64_t draw(int64_t count) {
    return next < end ? *next++ % count : 0;
}

unsigned draw_set(unsigned among) {
    const int64_t low = draw(256);
    return among & (unsigned)(low | draw(256) << 8);
}

int64_t draw_size(int64_t usual, int bits) {
    const int64_t kind = draw(32), small = draw(256);
    if (kind < 27)
        return small % usual;
    if (kind < 31)
        return 16 * (1 + small % (1 + usual / 8)) - 1;
    return hd_max(0, (INT64_C(1) << small % (bits + 1)) - draw(256));
}

static heddle_cache draw_cache(void) {
    heddle_cache cache = {.bytes = (INT64_C(1) << draw(41)) / 8};
    cache.bytes *= draw(9);
    cache.line_bytes = (int32_t)draw_size(256, 30);
    cache.cores = (int32_t)draw_size(18, 30) - 1;
    cache.bytes_per_cycle = (double[]){0, 8.5, 16, 1e-3, 1e6}[draw(5)];
    return cache;
}

heddle_plan_options draw_options(heddle_cpu *cpu) {
    *cpu = (heddle_cpu)HEDDLE_CPU_INIT;
    cpu->isa = (heddle_isa)draw(HEDDLE_ISA_NEON + 1);
    cpu->threads = 1 + (int32_t)draw_size(8, 10) % HEDDLE_MAX_THREADS;
    cpu->cores = cpu->hardware_threads = (int32_t)draw_size(64, 30);
    cpu->l1 = draw_cache();
    cpu->l2 = draw_cache();
    cpu->l3 = draw_cache();
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = cpu;
    options.reproducible = draw(8) == 7;
    options.cold_weights = draw(2);
    if (draw(8) == 7)
        options.max_workspace_bytes = ((size_t)1 << draw(32)) - 1;
    cpu->features = draw(8);
    return options;
}
