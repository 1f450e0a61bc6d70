/* Each tool names a kernel on one line and gives its figures on a later one:
 *
 *   ptxas info    : Compiling entry function 'NAME' for 'sm_90'
 *   ptxas info    : Function properties for NAME
 *       16 bytes stack frame, 8 bytes spill stores, 8 bytes spill loads
 *   ptxas info    : Used 32 registers, used 1 barriers, 4224 bytes smem
 *
 *   nvlink info    : Function properties for 'NAME': (target: sm_90)
 *   nvlink info    : used 32 registers, used 1 barriers, 16 stack, 5248 bytes smem
 *
 *   arch = sm_90                                                           (cuobjdump)
 *    Function NAME:
 *     REG:32 STACK:16 SHARED:5248 LOCAL:0 CONSTANT[0]:544
 *
 * Anything may stand before these words on a line. */
#include "cli/occupancy/log.h"

#include "cli/files/lines.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define CUT_OR_WRAPPED "the line is cut short or wrapped"
#define MIXED_OR_CUT                                                                               \
    "the log is cut short, or parallel jobs' lines are mixed (Ninja and make -O keep them apart)"

enum {
    MAX_JOBS = 256,
    RESERVED_SHARED_BYTES = 1024,
};

/* What one job of the build has begun to report. */
typedef struct {
    build kernel; /* its symbol is NULL between kernels */
    int64_t kernel_line;
    char *function;     /* from the last "Function properties for" */
    int awaited_frames; /* how many of those still lack their stack frame line */
    char *dumped;       /* from cuobjdump's last "Function" */
    target dump_target;
    bool in_ptx; /* cuobjdump is describing PTX, which has no figures */
} job;

typedef struct {
    line_reader lines;
    job jobs[MAX_JOBS];
    target assumed;
    catalog *found;
} reader;

/* ---- Parts of a line ---- */

static void reject(reader *r, const char *why) {
    lines_refuse(&r->lines, r->lines.number, "%s", why);
}

static const char *after(const char *text, const char *words) {
    const char *start = text ? strstr(text, words) : NULL;
    return start ? start + strlen(words) : NULL;
}

static void keep(char **kept, const char *start, const char *end) {
    free(*kept);
    *kept = start ? allocated(strndup(start, (size_t)(end - start))) : NULL;
}

/* Reads a number, or a sum such as the "28+16" of old versions. */
static int64_t figure_at(reader *r, const char *text) {
    int64_t sum = 0;
    do {
        const size_t digits = strspn(text, DIGITS);
        if (digits < 1 || digits > 9) {
            reject(r, "a figure is missing, or has more than 9 digits");
            return 0;
        }
        sum += strtoll(text, NULL, 10);
        text += digits;
    } while (*text++ == '+');
    return sum;
}

static int64_t figure_before(reader *r, const char *words, int64_t otherwise) {
    const char *start = strstr(r->lines.text, words);
    if (!start)
        return otherwise;
    while (start > r->lines.text && strchr(DIGITS "+-", start[-1]))
        start--;
    return figure_at(r, start);
}

static int64_t figure_after(reader *r, const char *words) {
    const char *start = after(r->lines.text, words);
    return figure_at(r, start ? start : "");
}

target parse_target(const char *text) {
    target t = {0};
    const size_t digits = text && strncmp(text, "sm_", 3) == 0 ? strspn(text + 3, DIGITS) : 0;
    if (digits < 2 || digits > 4)
        return t;
    char *suffix = NULL;
    const int number = (int)strtol(text + 3, &suffix, 10);
    t = (target){.major = number / 10, .minor = number % 10, .specific = *suffix == 'a'};
    memcpy(t.name, text, 3 + digits + (*suffix == 'a' || *suffix == 'f'));
    return t;
}

/* MSBuild marks each line with its project's number, as in "12>". */
static job *job_of_line(reader *r) {
    const char *text = r->lines.text, *mark = text + strcspn(text, "<>"), *start = mark;
    while (*mark == '>' && start > text && isdigit((unsigned char)start[-1]))
        start--;
    return &r->jobs[strtoul(start, NULL, 10) % MAX_JOBS];
}

static target or_assumed(reader *r, target named) {
    if (!*named.name && !*r->assumed.name)
        reject(r, "the log does not say what this kernel was compiled for; give one --arch");
    return *named.name ? named : r->assumed;
}

/* A linked kernel's shared memory may be reported with the part that CUDA reserves. */
static int64_t without_reserve(int64_t bytes) {
    return bytes >= RESERVED_SHARED_BYTES ? bytes - RESERVED_SHARED_BYTES : bytes;
}

/* Only ptxas reports spills, but a kernel without local memory has none. */
static void infer_spills(build *kernel) {
    kernel->spill_store_bytes = kernel->spill_load_bytes = kernel->stack_bytes ? NOT_REPORTED : 0;
}

static void add(reader *r, const build *found) {
    refusal why;
    if (!catalog_add(r->found, found, &why))
        reject(r, why.reason);
}

/* ---- ptxas and nvlink ---- */

static void require_finished(reader *r, const job *j) {
    if (j->kernel.symbol)
        lines_refuse(&r->lines, j->kernel_line,
                     "no register count follows for the kernel %.200s: " MIXED_OR_CUT,
                     j->kernel.symbol);
}

/* `name` follows an opening quote. */
static void begin_kernel(reader *r, job *j, const char *name) {
    const char *end = strchr(name, '\'');
    if (!end || (after(end, "' for") && !after(after(end, "' for '"), "'"))) {
        reject(r, CUT_OR_WRAPPED);
        return;
    }
    require_finished(r, j);
    free(j->kernel.symbol);
    j->kernel = (build){.is_kernel = true,
                        .target = parse_target(strstr(end, "sm_")),
                        .spill_store_bytes = NOT_REPORTED,
                        .spill_load_bytes = NOT_REPORTED};
    keep(&j->kernel.symbol, name, end);
    j->kernel_line = r->lines.number;
}

static void read_frame(reader *r, job *j) {
    char *const symbol = j->awaited_frames ? j->function : j->kernel.symbol;
    if (j->awaited_frames > 1 || !symbol) {
        reject(r, "it is unclear whose stack frame this is: " MIXED_OR_CUT);
        return;
    }
    const bool of_kernel = j->kernel.symbol && strcmp(symbol, j->kernel.symbol) == 0;
    build other = {.symbol = symbol}, *owner = of_kernel ? &j->kernel : &other;
    owner->stack_bytes = figure_before(r, " bytes stack frame", 0);
    owner->spill_store_bytes = figure_before(r, " bytes spill stores", NOT_REPORTED);
    owner->spill_load_bytes = figure_before(r, " bytes spill loads", NOT_REPORTED);
    if (build_spills(&other))
        add(r, &other);
    j->awaited_frames = 0;
}

/* Whether a list of figures stops inside one of them, as in "Used 8 registers, 4224 bytes". */
static bool is_cut_short(const char *text) {
    const char *last = strrchr(text, ',');
    if (!last)
        return false;
    last += strspn(last, ", ");
    last += strncmp(last, "used", 4) == 0 ? 4 : 0;
    last += strspn(last, DIGITS "+ ");
    return strncmp(last, "bytes smem", strlen(last)) == 0 && strcmp(last, "bytes smem") != 0;
}

static void finish_kernel(reader *r, job *j, bool linked) {
    build *kernel = &j->kernel;
    if (!kernel->symbol) {
        reject(r, "this register count follows no kernel's name: " MIXED_OR_CUT);
        return;
    }
    if (is_cut_short(r->lines.text))
        reject(r, CUT_OR_WRAPPED);
    kernel->registers = figure_before(r, " registers", 0);
    kernel->barriers = figure_before(r, " barriers", NOT_REPORTED);
    kernel->static_shared_bytes = figure_before(r, " bytes smem", 0);
    if (linked) {
        /* With only one target, nvlink does not name it. */
        const build *compiled = catalog_find(r->found, kernel->symbol);
        kernel->target =
            or_assumed(r, compiled && !*kernel->target.name ? compiled->target : kernel->target);
        if (kernel->target.major == 9)
            kernel->static_shared_bytes = without_reserve(kernel->static_shared_bytes);
        kernel->stack_bytes = figure_before(r, " stack,", 0) + figure_before(r, " bytes lmem", 0);
        infer_spills(kernel);
        catalog_link(r->found, kernel);
    } else {
        kernel->target = or_assumed(r, kernel->target);
    }
    add(r, kernel);
    keep(&kernel->symbol, NULL, NULL);
}

static bool counts_registers(const char *message) {
    const char *count = strcasestr(message, ": used ");
    return count && strstr(count, " registers");
}

/* ---- cuobjdump ---- */

static void read_dumped_figures(reader *r, job *j) {
    if (!j->dumped) {
        reject(r, "these figures follow no function's name: " MIXED_OR_CUT);
        return;
    }
    build kernel = {
        .symbol = j->dumped,
        .target = or_assumed(r, j->dump_target),
        .is_kernel = strstr(r->lines.text, "CONSTANT[0]:"), /* the bank of a kernel's arguments */
        .registers = figure_after(r, "REG:"),
        .static_shared_bytes = figure_after(r, "SHARED:"),
        .stack_bytes = figure_after(r, "STACK:") + figure_after(r, "LOCAL:"),
        .barriers = NOT_REPORTED,
    };
    if (!kernel.is_kernel && !strstr(r->lines.text, "TEXTURE:"))
        reject(r, CUT_OR_WRAPPED);
    if (kernel.target.major >= 9)
        kernel.static_shared_bytes = without_reserve(kernel.static_shared_bytes);
    infer_spills(&kernel);
    if (kernel.is_kernel)
        add(r, &kernel);
    keep(&j->dumped, NULL, NULL);
}

/* Returns whether it is one of cuobjdump's. */
static bool read_dump_line(reader *r, job *j) {
    const char *text = r->lines.text, *name = after(text, "Function "), *end = strrchr(text, ':');
    if (after(after(text, "REG:"), " STACK:"))
        read_dumped_figures(r, j);
    else if (name && end > name && !end[1])
        keep(&j->dumped, name, end);
    else if (after(after(text, "Fatbin "), " code:"))
        j->in_ptx = !strstr(text, "Fatbin elf");
    else if (strstr(text, "arch = sm_"))
        j->dump_target = parse_target(j->in_ptx ? NULL : after(text, "arch = "));
    else
        return false;
    return true;
}

/* ---- The whole log ---- */

static void read_line(reader *r) {
    job *j = job_of_line(r);
    const char *text = r->lines.text;
    const char *compiler = after(after(text, "ptxas"), "info");
    const char *linker = after(after(text, "nvlink"), "info");
    const char *entry = after(compiler, ": Compiling entry function '");
    const char *function = after(compiler, ": Function properties for ");
    const char *linked = after(linker, ": Function properties for '");

    if (entry || linked) {
        begin_kernel(r, j, entry ? entry : linked);
    } else if (function) {
        keep(&j->function, function, strchr(function, '\0'));
        j->awaited_frames += j->awaited_frames < 2;
    } else if (after(after(text, " bytes stack frame, "), " bytes spill stores")) {
        read_frame(r, j);
    } else if ((compiler || linker) && counts_registers(text)) {
        finish_kernel(r, j, linker);
    } else if (!compiler && !linker && !read_dump_line(r, j)) {
        return;
    }
    lines_recognize(&r->lines);
}

bool compiler_log_parse(input *in, target assumed, catalog *found, refusal *why) {
    reader r = {.lines = lines_start(in, why), .assumed = assumed, .found = found};
    while (lines_next(&r.lines))
        read_line(&r);
    for (job *j = r.jobs; j < r.jobs + MAX_JOBS; j++) {
        require_finished(&r, j);
        free(j->kernel.symbol);
        free(j->function);
        free(j->dumped);
    }
    return lines_end(&r.lines);
}

void compiler_log_read(const char *path, target assumed, catalog *found) {
    input in = input_open(path, 0);
    refusal why;
    if (!compiler_log_parse(&in, assumed, found, &why))
        fail("%s", why.reason);
    input_close(&in);
}
