/* Heddle's convolutions beside oneDNN 3 (direct) and oneDNN 2.6 (Winograd). Start it with
 * bench/run; docs/performance.md gives the method. */
#include "bench/contest.h"
#include "bench/itself.h"
#include "bench/summary.h"
#include "bench/support.h"
#include "cli/conv/axes.h"
#include "cli/conv/descriptor.h"
#include "cli/conv/networks.h"

#include <dlfcn.h>
#include <err.h>
#include <getopt.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: bench/run [--pass forward|backward-data|backward-weights] [--batch N] [--nchw] "
    "[--bfloat16]\n"
    "                 [--algorithm NAME] [--data noise|relu|half-blank|sparse|outliers] [--seconds "
    "S]\n"
    "                 [--against one-thread|reproducible|direct|float32|FOLDER/libheddle.so]\n"
    "                 [SET | NETWORK | DESCRIPTOR[+relu|+silu|+hardswish|+gelu]]...\n"
    "Without --batch, forward runs at batch 1 and 16, the gradients at 16. The sets are 3x3, odd\n"
    "and other, which run by default, 1x1 and tiny. Those named depthwise, pointwise, stems, "
    "3x3x3, "
    "dilated, large, 1d and stride2\n"
    "run forward at batch 1 and the gradients at 2, as 3-D descriptors do. --against puts Heddle\n"
    "with that option, or another build of it, in oneDNN's place. OMP_NUM_THREADS sets the\n"
    "threads of all contenders; HEDDLE_ISA and ONEDNN_MAX_CPU_ISA cap their instruction sets.\n";

typedef struct {
    const char *name;
    const char *const *layers;
    bool small_batches;
} layer_set;

enum {
    DEFAULT_SETS = 3 /* the first so many */
};

static const layer_set sets[] = {
    {"3x3",
     (const char *const[]){"ic64ih224oc64kh3ph1", "ic128ih112oc128kh3ph1", "ic256ih56oc256kh3ph1",
                           "ic512ih28oc512kh3ph1", "ic512ih14oc512kh3ph1", "ic64ih56oc64kh3ph1",
                           "ic128ih28oc128kh3ph1", "ic256ih14oc256kh3ph1", "ic512ih7oc512kh3ph1",
                           NULL},
     false},
    {"odd",
     (const char *const[]){"ic256ih19oc256kh3ph1", "ic200ih19oc200kh3ph1",
                           "ic200ih25iw42oc200kh3kw3ph1pw1", "ic48ih25iw42oc48kh3kw3ph1pw1",
                           "ic48ih75oc96kh3ph1", "ic96ih38oc200kh3ph1", NULL},
     false},
    {"other",
     (const char *const[]){"ic3ih224oc64oh112kh7sh2ph3", "ic64ih56oc256kh1", "ic1024ih14oc256kh1",
                           "ic512ih7oc2048kh1", "ic512ih28oc1024oh14kh1sh2ph0",
                           "ic128ih56oc128oh28kh3sh2ph1", "g144ic144ih56oc144kh3ph1",
                           "g32ic256ih28oc256kh3ph1", NULL},
     false},
    {"1x1",
     (const char *const[]){"ic64ih56oc256kh1", "ic1024ih14oc256kh1", "ic512ih7oc2048kh1",
                           "ic512ih28oc1024oh14kh1sh2ph0", NULL},
     false},
    /* From well under a microsecond to the first sizes that are worth a second thread. */
    {"tiny",
     (const char *const[]){
         "ic8ih4oc8kh1", "ic32ih7oc32kh1", "ic64ih7oc64kh1", "ic64ih14oc32kh1", "ic128ih7oc128kh1",
         "ic128ih14oc64kh1", "ic3ih16oc16kh3ph1", "ic3ih32oc32kh3ph1", "ic16ih8oc16kh3ph1",
         "ic32ih8oc32kh3ph1", "ic16ih16oc32kh3sh2ph1", "ic64ih8oc64kh3ph1", "g32ic32ih14oc32kh3ph1",
         "g128ic128ih14oc128kh3ph1", "g256ic256ih7oc256kh5ph2", "g384ic384ih14oc384kh3ph1", NULL},
     false},
    /* The light layers of MobileNetV3, EfficientNet, ShuffleNet, RegNet, ConvNeXt, ViT and YOLO11.
     */
    {"depthwise",
     (const char *const[]){"g16ic16ih112oc16kh3ph1+relu",
                           "g32ic32ih112oc32kh3ph1+silu",
                           "g96ic96ih112oc96kh3sh2ph1+silu",
                           "g72ic72ih56oc72kh3ph1+relu",
                           "g72ic72ih56oc72kh5sh2ph2+relu",
                           "g120ic120ih28oc120kh5ph2+relu",
                           "g58ic58ih28oc58kh3ph1",
                           "g240ic240ih28oc240kh3sh2ph1+hardswish",
                           "g200ic200ih14oc200kh3ph1+hardswish",
                           "g116ic116ih14oc116kh3ph1",
                           "g672ic672ih14oc672kh5ph2+silu",
                           "g672ic672ih14oc672kh5sh2ph2+hardswish",
                           "g960ic960ih7oc960kh5ph2+hardswish",
                           "g1152ic1152ih7oc1152kh3ph1+silu",
                           "g96ic96ih56oc96kh7ph3",
                           "g384ic384ih14oc384kh7ph3",
                           "g768ic768ih7oc768kh7ph3",
                           "g80ic80ih80oc80kh3ph1+silu",
                           "g26ic208ih14oc208kh3ph1+relu",
                           "g32ic512ih14oc512kh3ph1+relu",
                           NULL},
     true},
    {"pointwise",
     (const char *const[]){"ic32ih112oc16kh1", "ic16ih112oc96kh1+silu", "ic24ih56oc72kh1+relu",
                           "ic144ih56oc24kh1", "ic40ih28oc240kh1+hardswish", "ic120ih28oc40kh1",
                           "ic58ih28oc58kh1+relu", "ic80ih14oc184kh1+hardswish",
                           "ic112ih14oc672kh1+silu", "ic1152ih7oc192kh1", "ic48ih160oc64kh1+silu",
                           "ic192ih40oc128kh1+silu", "ic96ih56oc384kh1+gelu",
                           "ic384ih1iw197oc1536kh1kw1+gelu", "ic96ih1oc4kh1+silu",
                           "ic672ih1oc168kh1+relu", "ic1280ih1oc1000kh1", NULL},
     true},
    {"stems",
     (const char *const[]){"ic3ih224oc16kh3sh2ph1+hardswish", "ic3ih224oc32kh3sh2ph1+silu",
                           "ic3ih640oc16kh3sh2ph1+silu", "ic16ih320oc32kh3sh2ph1+silu",
                           "ic3ih224oc96kh4sh4ph0", "ic3ih224oc384kh16sh16ph0", NULL},
     true},
    {"3x3x3",
     (const char *const[]){"ic32id64oc32kd3pd1", "ic64id32oc64kd3pd1", "ic128id16oc128kd3pd1",
                           "ic256id8oc256kd3pd1", NULL},
     true},
    {"dilated",
     (const char *const[]){"ic256ih40oc256kh3dh1ph2", "ic512ih40oc512kh3dh3ph4",
                           "ic64ih80oc64kh3dh1ph2", "ic256ih64oc256kh3dh11ph12", NULL},
     true},
    {"large",
     (const char *const[]){"ic64ih56oc64kh5ph2", "ic128ih28oc128kh5ph2", "ic64ih56oc64kh7ph3",
                           "ic128ih46oc128kh7ph3", NULL},
     true},
    {"1d",
     (const char *const[]){"ic256iw2048oc256kw3pw1", "ic128iw8192oc128kw7dw2pw9",
                           "ic64iw16384oc64kw11dw4pw25", "ic192iw1000oc192kw5pw2", NULL},
     true},
    {"stride2",
     (const char *const[]){"ic64ih160oc64kh3sh2ph1", "ic128ih56oc128kh3sh2ph1",
                           "ic256ih40oc256kh3sh2ph1", NULL},
     true},
};

typedef struct {
    contest_rules rules;
    heddle_conv_pass pass;
    heddle_layout layout;
    heddle_dtype dtype;
    int64_t batch; /* 0 for those of each set */
} settings;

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
    char shape[128];
    const int length = (int)strcspn(descriptor, "+");
    snprintf(shape, sizeof shape, "%.*s", length, descriptor);
    if (!descriptor_parse(shape, &layer, &why))
        errx(2, "%s: %s", descriptor, why.reason);
    if (descriptor[length])
        require(heddle_post_op_from_name(descriptor + length + 1, NULL, 0,
                                         &layer.problem.post_ops[layer.problem.post_op_count++]));
    if (s->pass != HEDDLE_CONV_FORWARD)
        layer.problem.post_op_count = 0;
    layer.problem.batch = batch;
    layer.problem.pass = s->pass;
    layer.problem.layout = s->layout;
    layer.problem.dtype = s->dtype;
    layer.problem.packed_weights = s->pass == HEDDLE_CONV_FORWARD;
    const contest_result result = run_contest(&s->rules, &layer.problem);
    printf("%-39s %3d  %-26s %8.3f %7.0f %8.1e", descriptor, (int)batch, result.algorithm,
           result.seconds * 1e3, result.planning_seconds * 1e6, result.error);
    for (int i = 0; i < PEERS; i++) {
        const double ratio = result.peer_seconds[i] / result.seconds;
        if (ratio == 0) {
            printf(" %9s", "-");
            continue;
        }
        printf(" %8.2fx", ratio);
        add_ratio(&totals[i], ratio);
    }
    printf("  %s\n", result.peer_algorithm);
    fflush(stdout);
}

static set_summary run_set(const settings *s, const layer_set *set) {
    set_summary summary = {.name = set->name, .batches = {s->batch}};
    const bool forward = s->pass == HEDDLE_CONV_FORWARD;
    if (!s->batch) {
        summary.batches[0] = forward ? 1 : set->small_batches ? 2 : 16;
        summary.batches[1] = forward && !set->small_batches ? 16 : 0;
    }
    for (size_t b = 0; b < 2 && summary.batches[b]; b++)
        for (const char *const *layer = set->layers; *layer; layer++)
            run_layer(s, *layer, summary.batches[b], summary.against);
    return summary;
}

static bool has_depth(const char *descriptor) {
    conv_layer layer;
    refusal why;
    return descriptor_parse(descriptor, &layer, &why) && conv_rank(&layer.problem) == 3;
}

static set_summary run_named(const settings *s, const char *name) {
    layer_set set = {name, (const char *const[]){name, NULL}, has_depth(name)};
    if (network_named(name))
        set.layers = network_named(name)->descriptors;
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++)
        if (strcmp(name, sets[i].name) == 0)
            set = sets[i];
    return run_set(s, &set);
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
    if (strcmp(name, "float32") == 0)
        return &float32_peer;
    if (strcmp(name, "direct") == 0)
        return &direct_peer;
    if (strchr(name, '/'))
        return other_build_peer(name);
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
    static const struct option options[] = {{"pass", required_argument, NULL, 'p'},
                                            {"batch", required_argument, NULL, 'b'},
                                            {"nchw", no_argument, NULL, 'n'},
                                            {"bfloat16", no_argument, NULL, 'f'},
                                            {"algorithm", required_argument, NULL, 'a'},
                                            {"against", required_argument, NULL, 'g'},
                                            {"seconds", required_argument, NULL, 's'},
                                            {"data", required_argument, NULL, 'd'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    settings s = {.rules = {.data = data_named("noise"), .seconds = 1}, .layout = HEDDLE_NHWC};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'p')
            s.pass = pass_named(optarg);
        else if (option == 'b')
            s.batch = (int64_t)positive(optarg);
        else if (option == 'n')
            s.layout = HEDDLE_NCHW;
        else if (option == 'f')
            s.dtype = HEDDLE_BFLOAT16;
        else if (option == 'a')
            s.rules.algorithm = optarg;
        else if (option == 'g')
            s.rules.peers[PEER_DIRECT] = s.rules.peers[PEER_WINOGRAD] = itself_named(optarg);
        else if (option == 'd')
            s.rules.data = data_named(optarg);
        else if (option == 's')
            s.rules.seconds = positive(optarg);
        else {
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? EXIT_SUCCESS : 2);
        }
    }
    if (s.dtype != HEDDLE_FLOAT32 && s.rules.peers[PEER_DIRECT])
        errx(2, "--against is for float32");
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

    printf("%s, %s, %d threads\n", cpu.name, heddle_cpu_instructions(&cpu),
           heddle_get_num_threads());
    printf("%-37s %5s  %-26s %8s %7s %8s %9s %9s  %s\n", "layer", "batch", "algorithm", "ms",
           "plan us", "error", onednn ? "v3 direct" : "against", onednn ? "v2 wino" : "",
           "its implementation");
    const int count = optind < argc ? argc - optind : DEFAULT_SETS;
    set_summary *summaries = allocate((size_t)count * sizeof *summaries);
    for (int i = 0; i < count; i++)
        summaries[i] = run_named(&s, optind < argc ? argv[optind + i] : sets[i].name);
    print_summary(&s.rules, s.pass, summaries, count);
    free(summaries);
    return EXIT_SUCCESS;
}
