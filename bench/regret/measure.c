/* How far the planner's choice is from the quickest candidate. docs/planning.md gives the method.
 */
#include "bench/regret/timings.h"
#include "cli/conv/descriptor.h"

#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: bench_regret [--half fitting|held-out] [--part I/N] [--variant N] [--save FILE]\n"
    "                    [--within FACTOR] LAYERS\n"
    "Times all candidates of each layer in all three passes. --part takes only every Nth layer of\n"
    "the half, from the Ith on. --variant deals out batches and layouts in another way. --save\n"
    "appends the timings to a file, for bench_fit. --within leaves out the candidates whose\n"
    "estimates are more than so many times the choice's.\n";

/* Cases above the first regret are raced again, and the table counts those above the second. */
static const double suspicious = 0.2, bad = 0.25;

typedef struct {
    int half; /* -1 for both */
    int part, parts, variant;
    double within;
    FILE *saved;
} settings;

typedef struct {
    double sum, worst;
    int count, bad_count;
} tally;

/* A case, and the regret of its first race. */
typedef struct {
    heddle_conv_problem problem;
    int turn;
    double regret;
} suspect;

/* A power of two. It keeps a run to a millisecond or so, or to six times that if `large`. */
static int64_t batch_for(heddle_conv_problem one_image, bool large) {
    one_image.pass = HEDDLE_CONV_FORWARD;
    const hd_conv_problem problem = hd_conv_generalize(&one_image);
    const hd_conv conv = hd_conv_geometry(&problem, &(heddle_cpu)HEDDLE_CPU_INIT);
    const double operations = (double)hd_cells(&conv) * (double)hd_plain_weight_bytes(&conv) / 2;
    const double work =
        operations + 8 * (double)(hd_source_bytes(&conv) + hd_destination_bytes(&conv));
    const double most = (large ? 6e8 : 1e8) * sqrt(2 * heddle_get_num_threads());
    int64_t batch = 1;
    while (batch < 32 && 2 * (double)batch * work <= most)
        batch *= 2;
    return batch;
}

static void drop_hopeless(field *f, double within) {
    int kept = 1;
    for (int i = 1; i < f->count; i++)
        if (f->contenders[i].plan.chosen.cycles <= within * f->contenders[0].plan.chosen.cycles)
            f->contenders[kept++] = f->contenders[i];
    f->count = kept;
}

/* Forward takes turns between one image, one image with cold weights, and a batch. The gradients
 * always have a batch. `turn` also gives some layers a large batch, and some NCHW. */
static double run_case(heddle_conv_problem problem, int turn, double within, FILE *saved) {
    const heddle_conv_pass pass = problem.pass;
    const bool forward = pass == HEDDLE_CONV_FORWARD;
    problem.batch = 1;
    if (!forward || turn % 3 == 2)
        problem.batch = batch_for(problem, (turn + 3 * pass) % 8 == 0);
    problem.layout = (turn + pass) % 7 == 0 ? HEDDLE_NCHW : HEDDLE_NHWC;
    problem.packed_weights = forward;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cold_weights = forward && turn % 3 == 1;

    field f = field_of(&problem, &options);
    drop_hopeless(&f, within);
    const race_result result = run_race(&f);
    if (saved)
        write_timings(saved, &f, &result);
    printf("%-40s %d %s %s %3d %9.1f %5.1f%%  %s", descriptor_format(&problem).text, pass,
           problem.layout == HEDDLE_NCHW ? "nchw" : "nhwc", options.cold_weights ? "cold" : "warm",
           f.count, result.seconds[0] * 1e6, 100 * result.regret, f.contenders[0].name.text);
    printf(result.regret > 0.1 ? "\n%77s%s\n" : "\n", "beaten by ",
           f.contenders[result.best].name.text);
    fflush(stdout);
    free(result.seconds);
    free(result.rounds);
    free(f.contenders);
    return result.regret;
}

static void add(tally *t, double regret) {
    *t = (tally){t->sum + regret, fmax(t->worst, regret), t->count + 1,
                 t->bad_count + (regret > bad)};
}

/* A virtual machine's cores change their speed and their distance for seconds on end, and the best
 * plan with them. So the bad cases run twice more, long after, to tell which of them last. */
static double worst_lasting(const suspect *suspects, int count, double within) {
    double(*regrets)[3] = allocate(((size_t)count + 1) * sizeof *regrets), worst = 0;
    printf("\nThe %d cases over %.0f%% again:\n", count, 100 * suspicious);
    for (int again = 1; again <= 2; again++)
        for (int i = 0; i < count; i++)
            regrets[i][again] = run_case(suspects[i].problem, suspects[i].turn, within, NULL);
    for (int i = 0; i < count; i++) {
        regrets[i][0] = suspects[i].regret;
        worst = fmax(worst, median(regrets[i], 3));
    }
    free(regrets);
    return worst;
}

/* The row of docs/performance.md. There is a tally for each pass, and then one for all. */
static void print_table(const tally tallies[4], double lasting) {
    const tally *all = &tallies[3];
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    require(heddle_cpu_probe(&cpu));
    printf("\n| Machine | Mean | Forward | Data | Weights | Cases over %.0f%% | Worst | Worst that "
           "lasts |\n|---|---|---|---|---|---|---|---|\n",
           100 * bad);
    printf("| %s, %d threads | %.1f%% |", cpu.name, heddle_get_num_threads(),
           100 * all->sum / all->count);
    for (const tally *pass = tallies; pass < all; pass++)
        printf(" %.1f%% |", 100 * pass->sum / pass->count);
    printf(" %d | %.0f%% | %.0f%% |\n", all->bad_count, 100 * all->worst, 100 * lasting);
}

static settings read_settings(int argc, char **argv) {
    static const struct option options[] = {
        {"half", required_argument, NULL, 'h'},    {"part", required_argument, NULL, 'p'},
        {"variant", required_argument, NULL, 'v'}, {"save", required_argument, NULL, 's'},
        {"within", required_argument, NULL, 'w'},  {0}};
    settings s = {.half = -1, .part = 1, .parts = 1, .within = INFINITY};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        char *end = "";
        if (option == 'h' && (!strcmp(optarg, "fitting") || !strcmp(optarg, "held-out"))) {
            s.half = *optarg == 'h';
        } else if (option == 'p') {
            s.part = (int)strtol(optarg, &end, 10);
            s.parts = *end == '/' ? (int)strtol(end + 1, &end, 10) : 0;
        } else if (option == 'v') {
            s.variant = (int)strtol(optarg, &end, 10);
        } else if (option == 'w') {
            s.within = strtod(optarg, &end);
        } else if (option != 's') {
            errx(2, "\n%s", usage);
        } else if (s.saved = fopen(optarg, "a"), !s.saved) {
            err(2, "%s", optarg);
        }
        if (*end || s.part < 1 || s.part > s.parts || s.variant < 0 || !(s.within >= 1))
            errx(2, "cannot use \"%s\"\n%s", optarg, usage);
    }
    if (optind != argc - 1)
        errx(2, "\n%s", usage);
    return s;
}

int main(int argc, char **argv) {
    const settings s = read_settings(argc, argv);
    /* Freed memory is kept, as fresh pages would take longer than the runs. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    FILE *layers = fopen(argv[optind], "r");
    if (!layers)
        err(2, "%s", argv[optind]);
    printf("%-37s %s %13s %7s %6s  %s\n", "layer", "pass", "candidates", "us", "regret", "choice");
    tally tallies[4] = {0};
    suspect *suspects = NULL;
    int suspect_count = 0;
    char line[256];
    for (int number = 0; fgets(line, sizeof line, layers);) {
        const char *descriptor = strtok(line, " \t\r\n");
        if (!descriptor || *descriptor == '#')
            continue;
        const int half = number % 2, turn = number++ / 2;
        if ((s.half >= 0 && half != s.half) || turn % s.parts != s.part - 1)
            continue;
        conv_layer layer;
        refusal why;
        if (!descriptor_parse(descriptor, &layer, &why))
            errx(2, "%s: %s", descriptor, why.reason);
        for (int pass = 0; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
            layer.problem.pass = (heddle_conv_pass)pass;
            const double regret = run_case(layer.problem, turn + s.variant, s.within, s.saved);
            if (regret > suspicious) {
                suspects = grown(suspects, suspect_count, sizeof *suspects);
                suspects[suspect_count++] = (suspect){layer.problem, turn + s.variant, regret};
            }
            add(&tallies[pass], regret);
            add(&tallies[3], regret);
        }
    }
    fclose(layers);
    if (!tallies[3].count)
        errx(2, "%s has no layer in this half and part", argv[optind]);
    const double lasting = worst_lasting(suspects, suspect_count, s.within);
    free(suspects);
    print_table(tallies, lasting);
    return EXIT_SUCCESS;
}
