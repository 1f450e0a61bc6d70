/* The report as a picture: for each row, occupancy against block size, registers and shared memory,
 * with everything else held as it is and the kernel marked. */
#include "cli/occupancy/phrases.h"
#include "cli/support/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* In pixels. */
enum {
    PLOT_WIDTH = 280,
    PLOT_HEIGHT = 180,
    PLOT_LEFT = 62,
    PLOT_TOP = 76,
    PANEL_WIDTH = PLOT_LEFT + PLOT_WIDTH,
    ROW_WIDTH = 3 * PANEL_WIDTH + 30,
    ROW_HEIGHT = PLOT_TOP + PLOT_HEIGHT + 56,
};

enum {
    TITLE_BYTES = 100,
    MAX_TICKS = 8,
};

typedef struct {
    const char *title;
    int64_t least, most;
    int64_t step;       /* occupancy changes only just past multiples of this */
    int64_t label_unit; /* the labels count these */
    int64_t present;
    void (*set)(heddle_kernel *kernel, int64_t value);
} axis;

static void set_threads(heddle_kernel *kernel, int64_t threads) {
    kernel->threads = threads;
}

static void set_registers(heddle_kernel *kernel, int64_t registers) {
    kernel->registers = registers;
}

/* The axis is the block's total. Up to its present size, static memory stays static. */
static void set_shared_bytes(heddle_kernel *kernel, int64_t bytes) {
    if (bytes < kernel->static_shared_bytes)
        kernel->static_shared_bytes = bytes;
    kernel->shared_bytes = bytes - kernel->static_shared_bytes;
    kernel->shared_bytes_per_thread = 0;
}

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* The axis reaches the kernel, even if that is past the GPU's limit. */
static int64_t axis_end(const axis *a) {
    return larger(larger(a->most, a->present), a->label_unit);
}

static double x_of(const axis *a, int64_t value) {
    return PLOT_WIDTH * (double)value / (double)axis_end(a);
}

static double y_of(double fraction) {
    return PLOT_HEIGHT * (1 - fraction);
}

/* Writes at most about `most_bytes` of a user's text, and an ellipsis for the rest. */
static void write_text(FILE *stream, const char *text, size_t most_bytes) {
    char *printable = text_printable(text);
    for (const char *c = printable; *c; c++) {
        const bool starts_character = (*c & 0xC0) != 0x80;
        if ((size_t)(c - printable) >= most_bytes && starts_character) {
            fputs("&#8230;", stream);
            break;
        }
        if (strchr("<>&", *c))
            fprintf(stream, "&#%d;", *c);
        else
            putc(*c, stream);
    }
    free(printable);
}

static void draw_axes(FILE *stream, const axis *a) {
    for (int quarter = 0; quarter <= 4; quarter++)
        fprintf(stream,
                "<path class='grid' d='M0 %gH%d'/>"
                "<text x='-9' y='%g' text-anchor='end'>%d%%</text>\n",
                y_of(quarter / 4.0), PLOT_WIDTH, y_of(quarter / 4.0) + 4, 25 * quarter);
    int64_t tick = a->label_unit;
    while (axis_end(a) > MAX_TICKS * tick)
        tick *= 2;
    for (int64_t value = 0; value <= axis_end(a); value += tick)
        fprintf(stream,
                "<path class='grid' d='M%.1f %dv5'/>"
                "<text x='%.1f' y='%d' text-anchor='middle'>%" PRId64 "</text>\n",
                x_of(a, value), PLOT_HEIGHT, x_of(a, value), PLOT_HEIGHT + 19,
                value / a->label_unit);
    fprintf(stream, "<text x='%d' y='%d' text-anchor='middle'>%s</text>\n", PLOT_WIDTH / 2,
            PLOT_HEIGHT + 39, a->title);
}

static double occupancy_at(const row *w, const axis *a, int64_t value) {
    heddle_kernel kernel = w->kernel;
    heddle_occupancy occupancy = HEDDLE_OCCUPANCY_INIT;
    a->set(&kernel, value);
    return heddle_kernel_occupancy(&w->gpu, &kernel, &occupancy) ? 0 : occupancy.fraction;
}

static void draw_curve(FILE *stream, const row *w, const axis *a) {
    double level = occupancy_at(w, a, a->least);
    fprintf(stream, "<path class='curve' d='M0 %.1f", y_of(level));
    for (int64_t edge = 0; edge <= a->most && edge < axis_end(a); edge += a->step) {
        const double next = occupancy_at(w, a, edge + 1);
        if (next != level)
            fprintf(stream, "H%.1fV%.1f", x_of(a, edge), y_of(next));
        level = next;
    }
    fprintf(stream, "H%d'/>\n", PLOT_WIDTH);
}

static void draw_mark(FILE *stream, const row *w, const axis *a) {
    const double x = x_of(a, a->present);
    fprintf(stream,
            "<path class='guide' d='M%.1f -8V%d'/><circle cx='%.1f' cy='%.1f' r='4.5'/>"
            "<text class='mark' x='%.1f' y='-12' text-anchor='middle'>%g</text>\n",
            x, PLOT_HEIGHT, x, y_of(w->occupancy.fraction), x,
            round(10 * (double)a->present / (double)a->label_unit) / 10);
}

static void draw_heading(FILE *stream, const row *w) {
    fputs("<text class='title' x='20' y='26'>", stream);
    write_text(stream, w->gpu.name, TITLE_BYTES);
    if (w->source) {
        fputs(": ", stream);
        write_text(stream, w->source->name, TITLE_BYTES);
    }
    fprintf(stream, "</text>\n<text x='20' y='44'>%s: %s occupancy, %s %s</text>\n",
            kernel_words(&w->kernel).text, percent(w->occupancy.fraction).text,
            w->occupancy.reason ? "cannot launch with" : "limited by",
            limit_words(&w->occupancy).text);
}

static void draw_row(FILE *stream, const row *w) {
    const heddle_gpu *gpu = &w->gpu;
    const axis axes[] = {
        {"Threads per block", 1, gpu->threads_per_block, 1, 1, w->kernel.threads, set_threads},
        {"Registers per thread", 1, gpu->registers_per_thread, 1, 1, w->kernel.registers,
         set_registers},
        {"Shared memory per block (KiB)", 0, gpu->shared_bytes_per_block,
         larger(gpu->shared_unit_bytes, 128), 1024, total_shared_bytes(&w->kernel),
         set_shared_bytes},
    };
    draw_heading(stream, w);
    for (int i = 0; i < 3; i++) {
        fprintf(stream, "<g transform='translate(%d %d)'>\n", PLOT_LEFT + i * PANEL_WIDTH,
                PLOT_TOP);
        draw_axes(stream, &axes[i]);
        draw_curve(stream, w, &axes[i]);
        draw_mark(stream, w, &axes[i]);
        fputs("</g>\n", stream);
    }
}

void draw_report(FILE *stream, const void *contents) {
    const report *r = contents;
    const size_t height = r->count * ROW_HEIGHT;
    fprintf(
        stream,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu' viewBox='0 0 %d %zu'>\n"
        "<title>Occupancy</title>\n"
        "<style>\n"
        "text { font-size: 12px; font-family: sans-serif; fill: #444 }\n"
        "path { fill: none }\n"
        "circle, .mark { fill: #c2410c; font-weight: bold }\n"
        ".title { font-size: 14px; font-weight: bold; fill: #111 }\n"
        ".grid { stroke: #ddd }\n"
        ".curve { stroke: #1d4ed8; stroke-width: 1.8; stroke-linejoin: round }\n"
        ".guide { stroke: #c2410c; stroke-dasharray: 2 3 }\n"
        "</style>\n"
        "<rect width='100%%' height='100%%' fill='white'/>\n",
        ROW_WIDTH, height, ROW_WIDTH, height);
    for (size_t i = 0; i < r->count; i++) {
        fprintf(stream, "<g transform='translate(0 %zu)'>\n", i * ROW_HEIGHT);
        draw_row(stream, &r->rows[i]);
        fputs("</g>\n", stream);
    }
    fputs("</svg>\n", stream);
}
