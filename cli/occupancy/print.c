/* The report as text: sentences for one kernel on one GPU, and otherwise a table. */
#include "cli/occupancy/phrases.h"
#include "cli/support/table.h"
#include "cli/support/text.h"

#include <inttypes.h>
#include <string.h>

#define OPT_IN "raise cudaFuncAttributeMaxDynamicSharedMemorySize"

/* A smaller block gains blocks but not always warps, so the best block size speaks for that. */
static bool change_helps(const row *w) {
    heddle_kernel resized = w->kernel;
    resized.threads = w->changed.threads;
    return w->gained.warps_per_sm > w->occupancy.warps_per_sm &&
           *change_words(&resized, &w->changed).text;
}

static bool relies_on_opt_in(const row *w) {
    return w->occupancy.needs_opt_in && !w->occupancy.reason;
}

/* ---- Sentences ---- */

static void print_occupancy(const row *w) {
    const heddle_occupancy *o = &w->occupancy;
    printf("%s: %s\n", w->gpu.name, kernel_words(&w->kernel).text);
    if (o->reason) {
        printf("Occupancy is 0%%. The kernel cannot launch: %s.\n", limit_words(o).text);
        return;
    }
    printf("Occupancy is %s: %s and %d of %d warps per SM, limited by %s.\n",
           percent(o->fraction).text, counted(o->blocks_per_sm, "block").text, o->warps_per_sm,
           w->gpu.warps_per_sm, limit_words(o).text);
    phrase limits = {""};
    for (heddle_resource each = 0; heddle_resource_name(each); each++)
        if (o->limits[each] != HEDDLE_UNLIMITED)
            add_item(&limits, "%s %d", resource_words(each).text, o->limits[each]);
    printf("Blocks that each limit allows: %s.\n", limits.text);
    if (w->kernel.carveout != HEDDLE_NO_CARVEOUT)
        printf("The carve-out comes to %s of shared memory per SM.\n",
               text_of_bytes(o->carveout_bytes).text);
    if (relies_on_opt_in(w))
        printf("This counts on opting in to more than %s: " OPT_IN ".\n",
               text_of_bytes(w->gpu.default_shared_bytes_per_block).text);
}

static void print_advice(const row *w) {
    const int64_t idle_lanes = -w->kernel.threads & (HEDDLE_WARP_THREADS - 1);
    if (change_helps(w))
        printf("With %s, it would reach %s (%s).\n", change_words(&w->kernel, &w->changed).text,
               percent(w->gained.fraction).text, counted(w->gained.blocks_per_sm, "block").text);
    if (w->best.better)
        printf("With %s, the best block size, it would reach %s (%s).\n",
               counted(w->best.threads, "thread").text, percent(w->best.fraction).text,
               counted(w->best.blocks_per_sm, "block").text);
    else if (w->occupancy.fraction < 1)
        puts("No other block size does better.");
    if (idle_lanes && !w->occupancy.reason)
        printf("Each block leaves %s of its last warp idle: take a multiple of 32 threads.\n",
               counted(idle_lanes, "lane").text);

    const bool registers = w->max_registers != NO_ANSWER, shared = w->max_shared_bytes != NO_ANSWER;
    if (registers || shared)
        printf("For %s, it can have up to %s%s%s.\n", percent(w->target).text,
               registers ? counted(w->max_registers, "register").text : "",
               registers && shared ? " and " : "",
               shared ? counted(w->max_shared_bytes, "dynamic shared byte").text : "");
    else if (w->target > 0)
        printf("Neither fewer registers nor less dynamic shared memory alone reaches %s.\n",
               percent(w->target).text);
}

static void print_waves(const heddle_waves *waves) {
    printf("The grid takes %s of %" PRId64 " blocks, and the last is %s idle: %s on average.\n",
           counted(waves->waves, "wave").text, waves->blocks_per_wave,
           percent(waves->last_wave_idle).text, percent(waves->fraction).text);
    if (waves->too_few_blocks)
        puts("Too few blocks are the real limit: a leaner kernel would not fill the GPU further.");
}

/* ---- The table ---- */

static phrase spill_words(const build *b) {
    phrase p = {""};
    if (build_spills(b))
        add_item(&p, "SPILLS %" PRId64, b->spill_store_bytes);
    else
        add_item(&p, b->spill_store_bytes == NOT_REPORTED ? "unknown" : "none");
    return p;
}

static phrase advice_words(const row *w) {
    phrase p = {""};
    if (w->waves.too_few_blocks)
        add_item(&p, "more blocks");
    else if (w->best.better && (!change_helps(w) || w->best.fraction >= w->gained.fraction))
        add_item(&p, "%d threads: %s", w->best.threads, percent(w->best.fraction).text);
    else if (change_helps(w))
        add_item(&p, "%s: %s", change_words(&w->kernel, &w->changed).text,
                 percent(w->gained.fraction).text);
    return p;
}

static void add_maximum(table *t, int64_t value) {
    if (value == NO_ANSWER)
        table_add(t, "-");
    else
        table_add(t, "%" PRId64, value);
}

static void add_row(table *t, const questions *asked, const row *w) {
    const heddle_occupancy *o = &w->occupancy;
    table_add(t, "%s", w->gpu.name);
    table_add(t, "%" PRId64, w->kernel.threads);
    table_add(t, "%" PRId64, w->kernel.registers);
    table_add(t, "%" PRId64 "%s", total_shared_bytes(&w->kernel), relies_on_opt_in(w) ? "*" : "");
    if (w->source)
        table_add(t, "%s", spill_words(w->source).text);
    table_add(t, "%d", o->blocks_per_sm);
    table_add(t, "%.1f%%", 100 * o->fraction);
    if (asked->grid_blocks) {
        table_add(t, "%" PRId64, w->waves.waves);
        table_add(t, "%.1f%%", 100 * w->waves.last_wave_idle);
    }
    if (asked->target > 0) {
        add_maximum(t, w->max_registers);
        add_maximum(t, w->max_shared_bytes);
    }
    table_add(t, "%s%s", o->reason ? "cannot launch: " : "", limit_words(o).text);
    table_add(t, "%s", advice_words(w).text);
    if (w->source)
        table_add(t, "%s", w->source->name);
}

static void print_table(const report *r) {
    const bool log = r->rows[0].source, grid = r->asked.grid_blocks, aim = r->asked.target > 0;
    const struct {
        const char *heading;
        char alignment;
        bool shown;
    } columns[] = {
        {"GPU", 'l', true},          {"threads", 'r', true},    {"registers", 'r', true},
        {"shared", 'r', true},       {"spills", 'l', log},      {"blocks", 'r', true},
        {"occupancy", 'r', true},    {"waves", 'r', grid},      {"last idle", 'r', grid},
        {"max registers", 'r', aim}, {"max dynamic", 'r', aim}, {"limited by", 'l', true},
        {"try", 'l', true},          {"kernel", 'l', log},
    };
    char alignments[sizeof columns / sizeof *columns + 1] = "";
    const char *headings[sizeof alignments];
    for (size_t i = 0, shown = 0; i < sizeof columns / sizeof *columns; i++) {
        if (columns[i].shown) {
            alignments[shown] = columns[i].alignment;
            headings[shown++] = columns[i].heading;
        }
    }

    table t = table_start(alignments, headings);
    bool any_opt_in = false;
    for (const row *w = r->rows; w < r->rows + r->count; w++) {
        add_row(&t, &r->asked, w);
        any_opt_in |= relies_on_opt_in(w);
    }
    table_print(&t);
    if (any_opt_in)
        puts("* This counts on opting in: " OPT_IN ".");
}

void print_report(const report *r) {
    if (r->count == 1 && !r->rows->source) {
        print_occupancy(r->rows);
        print_advice(r->rows);
        if (r->rows->waves.waves)
            print_waves(&r->rows->waves);
        return;
    }
    print_table(r);
    for (size_t i = 0; i < r->spilling_count; i++) {
        char *name = text_printable(r->spilling[i]->name);
        printf("%s in the device function %s\n", spill_words(r->spilling[i]).text, name);
        free(name);
    }
}
