#include "cli/commands/commands.h"

#include "cli/occupancy/log.h"
#include "cli/occupancy/select.h"
#include "cli/support/flags.h"
#include "cli/support/json.h"
#include "cli/support/machine.h"
#include "cli/support/output.h"
#include "common/fail.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    gpu_choice choice;
    heddle_kernel kernel;
    questions asked;
    const char *filter, *svg;
    bool no_opt_in, list, json;
} request;

/* ---- Flags ---- */

static heddle_gpu *next_gpu(gpu_choice *choice) {
    if (choice->count == MAX_GPUS)
        fail("more than %d GPUs are named", MAX_GPUS);
    choice->gpus[choice->count] = (heddle_gpu)HEDDLE_GPU_INIT;
    return &choice->gpus[choice->count++];
}

static void read_arch(const flag *f, const char *text) {
    char *list = allocated(strdup(text)), *rest = list;
    while (rest)
        require(heddle_gpu_find(strsep(&rest, ",;"), next_gpu(f->target)));
    free(list);
}

static void read_device(const flag *f, const char *text) {
    const int device = device_named(text);
    if (device < 0)
        fail("--device is cpu, but occupancy needs a GPU: give --device cuda, or --arch");
    require(heddle_gpu_probe(device, next_gpu(f->target)));
}

static void add_change(gpu_choice *choice, const char *name, int length, int64_t value) {
    if (choice->change_count == MAX_CHANGES)
        fail("more than %d limits are changed", MAX_CHANGES);
    snprintf(choice->changes[choice->change_count].name, sizeof choice->changes->name, "%.*s",
             length, name);
    choice->changes[choice->change_count++].value = value;
}

static void read_limit(const flag *f, const char *text) {
    const char *equals = strchr(text, '=');
    if (!equals)
        fail("--limit is '%s', but must be NAME=N, such as warps_per_sm=48", text);
    add_change(f->target, text, (int)(equals - text), flag_integer(f, equals + 1));
}

static void read_sms(const flag *f, const char *text) {
    add_change(f->target, "sm_count", sizeof "sm_count", flag_integer(f, text));
}

/* No SM has a hundred warps, so an occupancy of 1 can only mean all of them. */
static void read_share(const flag *f, const char *text) {
    char *rest = NULL;
    double share = strtod(text, &rest);
    const bool percent_sign = strcmp(rest, "%") == 0;
    if (percent_sign || share > 1)
        share /= 100;
    if ((*rest && !percent_sign) || !(share > 0 && share <= 1))
        fail("--%s is '%s', but must be above 0 and at most 100%%, written as 50%%, 50 or 0.5",
             f->name, text);
    *(double *)f->target = share;
}

static void add_gpu_flags(command_line *line, gpu_choice *choice) {
    add_heading(line, "GPUs (a log's own architectures, if none is given)");
    add_flag(line, (flag){"arch", "NAME,...", "such as 9.0, sm_90a or H100; may be repeated",
                          read_arch, .target = choice});
    add_flag(line, (flag){"device", "DEVICE", "cuda or cuda:N: a GPU of this machine", read_device,
                          .target = choice});
    add_flag(line,
             (flag){"sms", "N", "the SM count", read_sms, choice, .least = 1, .most = 1 << 20});
    add_flag(line, (flag){"limit", "NAME=N", "change a limit; --list --arch 9.0 shows the names",
                          read_limit, choice, .most = INT32_MAX});
}

static void add_kernel_flags(command_line *line, request *q) {
    heddle_kernel *k = &q->kernel;
    add_heading(line, "The launch");
    add_integer(line, "threads", "per block (default: the best size)", &k->threads, 1,
                HEDDLE_KERNEL_MAX_THREADS);
    add_integer(line, "max-threads", "the kernel's __launch_bounds__", &k->max_threads, 1,
                HEDDLE_KERNEL_MAX_THREADS);
    add_bytes(line, "shared", "dynamic shared memory per block", &k->shared_bytes);
    add_bytes(line, "shared-per-thread", "more of it for each thread", &k->shared_bytes_per_thread);
    add_switch(line, "no-opt-in", "the program does not opt in to more than 48 KiB", &q->no_opt_in);
    add_integer(line, "carveout", "preferred percentage of shared memory; -1 for none",
                &k->carveout, HEDDLE_NO_CARVEOUT, 100);
    add_integer(line, "grid", "blocks in the grid, to count waves", &q->asked.grid_blocks, 1,
                HEDDLE_LAUNCH_MAX_ELEMENTS);
    add_heading(line, "The kernel, without a log");
    add_integer(line, "registers", "per thread", &k->registers, 1, HEDDLE_KERNEL_MAX_REGISTERS);
    add_bytes(line, "static-shared", "static shared memory per block", &k->static_shared_bytes);
    add_integer(line, "barriers", "per block (default 1)", &k->barriers, 0,
                HEDDLE_KERNEL_MAX_BARRIERS);
}

static void add_output_flags(command_line *line, request *q) {
    add_heading(line, "Output and checks");
    add_text(line, "kernel", "TEXT", "only a log's functions with this in their name", &q->filter);
    add_flag(line, (flag){"target", "PERCENT", "the most registers and shared memory that reach it",
                          read_share, .target = &q->asked.target});
    add_flag(line,
             (flag){"min-occupancy", "PERCENT", "exit with 1 if a kernel is below it at --threads",
                    read_share, .target = &q->asked.min_occupancy});
    add_switch(line, "no-spills", "exit with 1 if a function of the log spills",
               &q->asked.no_spills);
    add_path(line, "svg", "draw occupancy against threads, registers and shared memory", true,
             &q->svg);
    add_switch(line, "list", "show the limits of the chosen GPUs, or of all", &q->list);
    add_switch(line, "json", "print JSON", &q->json);
}

/* ---- Running ---- */

static void report_flags(report *r, const request *q, const command_line *line, operands logs) {
    refuse_flags(line, "no-spills|kernel", "needs a log, and cannot go with --registers");
    if (logs.count)
        fail("give either --registers or a log such as '%s', not both", logs.words[0]);
    if (!q->choice.count)
        fail("name a GPU: --arch sm_90, --arch H100 or --device cuda; --list shows all");
    for (size_t i = 0; i < q->choice.count; i++)
        report_add(r, &q->choice.gpus[i], q->kernel, NULL);
}

static void report_logs(report *r, const request *q, const command_line *line, operands logs,
                        catalog *found) {
    refuse_flags(line, "static-shared|barriers",
                 "needs --registers; with a log, each kernel's value is read from the log");
    if (!logs.count && isatty(STDIN_FILENO))
        fail("give --registers, or a build log as a file or through a pipe; see --help");

    char assumed[32] = "";
    if (q->choice.count == 1) {
        const heddle_gpu *gpu = q->choice.gpus;
        const bool specific =
            gpu->static_shared_bytes_per_block > gpu->default_shared_bytes_per_block;
        snprintf(assumed, sizeof assumed, "sm_%d%d%s", gpu->major, gpu->minor, specific ? "a" : "");
    }
    for (int i = 0; q->svg && i < (logs.count ? logs.count : 1); i++)
        if (is_same_file(q->svg, logs.count && strcmp(logs.words[i], "-") != 0 ? logs.words[i]
                                                                               : "/dev/stdin"))
            fail("--svg %s would replace the log", q->svg);
    if (!logs.count)
        compiler_log_read("-", parse_target(assumed), found);
    for (int i = 0; i < logs.count; i++)
        compiler_log_read(logs.words[i], parse_target(assumed), found);
    report_catalog(r, found, q->filter, &q->choice, q->kernel);
}

static int show(const report *r, const request *q) {
    if (q->svg && r->count > MAX_DRAWN_ROWS)
        fail("--svg draws at most %d kernels, but there are %zu; choose some with --kernel or "
             "--arch",
             MAX_DRAWN_ROWS, r->count);
    if (q->svg)
        output_write(&(hd_new_file){q->svg, draw_report, r}, 1);
    if (q->json)
        print_json(report_as_json(r));
    else
        print_report(r);

    fflush(stdout);
    json_t *failures = gate_failures(r);
    const size_t count = json_array_size(failures);
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "FAILED %s\n", json_string_value(json_array_get(failures, i)));
    json_decref(failures);
    return count ? EXIT_CHECK_FAILED : EXIT_SUCCESS;
}

int command_occupancy(int argc, char **argv) {
    command_line line = {
        .name = "occupancy",
        .usage = "[LOG...] [options]",
        .about =
            "Tells how many blocks of a CUDA kernel an SM holds, what limits that, and what to\n"
            "change. It needs no GPU. Describe one kernel with --registers, or give the output\n"
            "of nvcc --resource-usage or cuobjdump -res-usage, in files or through a pipe.",
        .examples =
            "  heddle occupancy --arch sm_90 --threads 256 --registers 72\n"
            "  heddle occupancy --arch T4,A100,H100 --registers 40 --shared 20K --svg a.svg\n"
            "  nvcc --resource-usage -c gemm.cu 2>&1 | heddle occupancy --threads 256\n"
            "  heddle occupancy build.log --threads 256 --min-occupancy 50% --no-spills",
    };
    request q = {.kernel = HEDDLE_KERNEL_INIT, .filter = ""};
    add_gpu_flags(&line, &q.choice);
    add_kernel_flags(&line, &q);
    add_output_flags(&line, &q);
    const operands logs = parse_command_line(&line, argc, argv);
    q.kernel.opt_in = !q.no_opt_in;
    for (size_t i = 0; i < q.choice.count; i++)
        change_limits(&q.choice, &q.choice.gpus[i]);
    if (q.list) {
        refuse_flags(&line, "min-occupancy|no-spills|svg", "cannot go with --list");
        list_gpus(q.choice.gpus, q.choice.count, q.json);
        return EXIT_SUCCESS;
    }
    if (!q.kernel.threads && !flag_given(&line, "max-threads"))
        refuse_flags(&line, "min-occupancy",
                     "needs a block size, as the best one may be past a kernel's "
                     "__launch_bounds__, which logs do not show: give --threads N, or "
                     "--max-threads N to take the best size up to N");

    catalog found = {0};
    report r = {.asked = q.asked};
    if (q.kernel.registers)
        report_flags(&r, &q, &line, logs);
    else
        report_logs(&r, &q, &line, logs, &found);
    const int status = show(&r, &q);
    report_free(&r);
    catalog_free(&found);
    return status;
}
