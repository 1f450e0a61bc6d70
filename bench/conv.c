/* Heddle's convolutions beside oneDNN 3 (direct) and oneDNN 2.6 (Winograd). Start it with
 * bench/run; docs/performance.md gives the method. */
#include "bench/contest.h"
#include "bench/itself.h"
#include "cli/descriptor.h"
#include "cli/networks.h"

#include <dlfcn.h>
#include <err.h>
#include <getopt.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: bench/run [--pass forward|backward-data|backward-weights] [--batch N] [--nchw]\n"
    "                 [--algorithm NAME] [--against one-thread|reproducible] [--seconds S]\n"
    "                 [3x3 | odd | other | tiny | NETWORK | DESCRIPTOR]...\n"
    "Without --batch, forward runs at batch 1 and 16, the gradients at 16. --against puts Heddle\n"
    "with that option in oneDNN's place. OMP_NUM_THREADS sets the threads of all contenders;\n"
    "HEDDLE_ISA and ONEDNN_MAX_CPU_ISA cap their instruction sets.\n";

typedef struct {
    const char *name;
    const char *const *layers;
} layer_set;

static const layer_set sets[] = {
    {"3x3",
     (const char *const[]){"ic64ih224oc64kh3ph1", "ic128ih112oc128kh3ph1", "ic256ih56oc256kh3ph1",
                           "ic512ih28oc512kh3ph1", "ic512ih14oc512kh3ph1", "ic64ih56oc64kh3ph1",
                           "ic128ih28oc128kh3ph1", "ic256ih14oc256kh3ph1", "ic512ih7oc512kh3ph1",
                           NULL}},
    {"odd", (const char *const[]){"ic256ih19oc256kh3ph1", "ic200ih19oc200kh3ph1",
                                  "ic200ih25iw42oc200kh3kw3ph1pw1", "ic48ih25iw42oc48kh3kw3ph1pw1",
                                  "ic48ih75oc96kh3ph1", "ic96ih38oc200kh3ph1", NULL}},
    {"other", (const char *const[]){"ic3ih224oc64oh112kh7sh2ph3", "ic64ih56oc256kh1",
                                    "ic1024ih14oc256kh1", "ic512ih7oc2048kh1",
                                    "ic512ih28oc1024oh14kh1sh2ph0", "ic128ih56oc128oh28kh3sh2ph1",
                                    "g144ic144ih56oc144kh3ph1", "g32ic256ih28oc256kh3ph1", NULL}},
};

/* From well under a microsecond to the first sizes that are worth a second thread. */
static const layer_set tiny = {
    "tiny", (const char *const[]){"ic8ih4oc8kh1", "ic32ih7oc32kh1", "ic64ih7oc64kh1",
                                  "ic64ih14oc32kh1", "ic128ih7oc128kh1", "ic128ih14oc64kh1",
                                  "ic3ih16oc16kh3ph1", "ic3ih32oc32kh3ph1", "ic16ih8oc16kh3ph1",
                                  "ic32ih8oc32kh3ph1", "ic16ih16oc32kh3sh2ph1", "ic64ih8oc64kh3ph1",
                                  "g32ic32ih14oc32kh3ph1", "g128ic128ih14oc128kh3ph1",
                                  "g256ic256ih7oc256kh5ph2", "g384ic384ih14oc384kh3ph1", NULL}};

typedef struct {
    contest_rules rules;
    heddle_conv_pass pass;
    heddle_layout layout;
    int64_t batches[2]; /* 0 for none */
} settings;

typedef struct {
    double log_sum, least;
    int count;
} ratios;

static const peer *load_peer(const char *module) {
    void *library = dlopen(module, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        errx(EXIT_FAILURE, "%s", dlerror());
    return dlsym(library, "bench_peer");
}

static void run_layer(const settings *s, const char *descriptor, int64_t batch,
                      ratios totals[PEERS]) {
    conv_layer layer;
    refusal why;
    if (!descriptor_parse(descriptor, &layer, &why))
        errx(2, "%s: %s", descriptor, why.reason);
    layer.problem.batch = batch;
    layer.problem.pass = s->pass;
    layer.problem.layout = s->layout;
    layer.problem.packed_weights = s->pass == HEDDLE_CONV_FORWARD;
    const contest_result result = run_contest(&s->rules, &layer.problem);
    printf("%-31s %3d  %-26s %8.3f %7.0f %8.1e", descriptor, (int)batch, result.algorithm,
           result.seconds * 1e3, result.planning_seconds * 1e6, result.error);
    for (int i = 0; i < PEERS; i++) {
        const double ratio = result.peer_seconds[i] / result.seconds;
        if (ratio == 0) {
            printf(" %9s", "-");
            continue;
        }
        printf(" %8.2fx", ratio);
        totals[i].least = totals[i].count++ ? fmin(totals[i].least, ratio) : ratio;
        totals[i].log_sum += log(ratio);
    }
    printf("  %s\n", result.peer_algorithm);
    fflush(stdout);
}

static void run_set(const settings *s, const layer_set *set) {
    ratios totals[PEERS] = {0};
    for (size_t b = 0; b < 2 && s->batches[b]; b++)
        for (const char *const *layer = set->layers; *layer; layer++)
            run_layer(s, *layer, s->batches[b], totals);
    for (int i = 0; i < PEERS && set->layers[1]; i++)
        if (totals[i].count)
            printf("%s set against %s%s: geometric mean %.2fx, least %.2fx, %d layers\n", set->name,
                   s->rules.peers[i]->version(), i == PEER_WINOGRAD ? " Winograd" : "",
                   exp(totals[i].log_sum / totals[i].count), totals[i].least, totals[i].count);
}

static void run_named(const settings *s, const char *name) {
    layer_set set = {name, (const char *const[]){name, NULL}};
    if (network_named(name))
        set.layers = network_named(name)->descriptors;
    if (strcmp(name, tiny.name) == 0)
        set = tiny;
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++)
        if (strcmp(name, sets[i].name) == 0)
            set = sets[i];
    run_set(s, &set);
}

static heddle_conv_pass pass_named(const char *name) {
    static const char *const names[] = {"forward", "backward-data", "backward-weights"};
    for (int pass = 0; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++)
        if (strcmp(name, names[pass]) == 0)
            return (heddle_conv_pass)pass;
    errx(2, "there is no pass \"%s\"\n%s", name, usage);
}

static const peer *itself_named(const char *name) {
    if (strcmp(name, "one-thread") == 0)
        return &one_thread_peer;
    if (strcmp(name, "reproducible") == 0)
        return &reproducible_peer;
    errx(2, "there is no contender \"%s\"\n%s", name, usage);
}

static double positive(const char *text) {
    char *end = NULL;
    const double value = strtod(text, &end);
    if (*end || !(value > 0 && value < 1e6))
        errx(2, "\"%s\" is no number between 0 and a million", text);
    return value;
}

static settings read_settings(int argc, char **argv) {
    static const struct option options[] = {
        {"pass", required_argument, NULL, 'p'},    {"batch", required_argument, NULL, 'b'},
        {"nchw", no_argument, NULL, 'n'},          {"algorithm", required_argument, NULL, 'a'},
        {"against", required_argument, NULL, 'g'}, {"seconds", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},          {0}};
    settings s = {.rules.seconds = 1, .layout = HEDDLE_NHWC};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'p')
            s.pass = pass_named(optarg);
        else if (option == 'b')
            s.batches[0] = (int64_t)positive(optarg);
        else if (option == 'n')
            s.layout = HEDDLE_NCHW;
        else if (option == 'a')
            s.rules.algorithm = optarg;
        else if (option == 'g')
            s.rules.peers[PEER_DIRECT] = s.rules.peers[PEER_WINOGRAD] = itself_named(optarg);
        else if (option == 's')
            s.rules.seconds = positive(optarg);
        else {
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? EXIT_SUCCESS : 2);
        }
    }
    if (!s.batches[0]) {
        s.batches[0] = s.pass == HEDDLE_CONV_FORWARD ? 1 : 16;
        s.batches[1] = s.pass == HEDDLE_CONV_FORWARD ? 16 : 0;
    }
    return s;
}

int main(int argc, char **argv) {
    settings s = read_settings(argc, argv);
    const bool onednn = !s.rules.peers[PEER_DIRECT];
    if (onednn) {
        s.rules.peers[PEER_DIRECT] = load_peer("libpeer_onednn3.so");
        s.rules.peers[PEER_WINOGRAD] = load_peer("libpeer_onednn2.so");
    }
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    if (heddle_cpu_probe(&cpu) != HEDDLE_OK)
        errx(EXIT_FAILURE, "%s", heddle_error_message());
    omp_set_num_threads(heddle_get_num_threads());

    printf("%s, %s, %d threads\n", cpu.name, heddle_isa_name(cpu.isa), heddle_get_num_threads());
    printf("%-29s %5s  %-26s %8s %7s %8s %9s %9s  %s\n", "layer", "batch", "algorithm", "ms",
           "plan us", "error", onednn ? "v3 direct" : "against", onednn ? "v2 wino" : "",
           "its implementation");
    for (int i = optind; i < argc; i++)
        run_named(&s, argv[i]);
    for (size_t i = 0; optind == argc && i < sizeof sets / sizeof *sets; i++)
        run_set(&s, &sets[i]);
    return EXIT_SUCCESS;
}
