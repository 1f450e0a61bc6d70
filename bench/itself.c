#include "bench/itself.h"

#include "bench/support.h"
#include "check/reference/conv.h"

#include <dlfcn.h>
#include <err.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* The functions that the peer calls: this build's, unless other_build_peer() has replaced them. */
#define FUNCTIONS(DO)                                                                              \
    DO(plan_create) DO(plan_algorithm) DO(plan_free) DO(pack) DO(packed_free) DO(run)
#define DEFINE(name) static __typeof__(heddle_conv_##name) *conv_##name = heddle_conv_##name;
FUNCTIONS(DEFINE)

struct peer_conv {
    heddle_conv_plan *plan;
    heddle_conv_packed *packed;
    heddle_conv_args args;
    float *result;
    int64_t result_floats;
};

static float *copy_of(const float *values, int64_t count) {
    return memcpy(new_tensor(count), values, (size_t)count * sizeof(float));
}

static peer_conv *create(const heddle_conv_problem *problem, const heddle_conv_args *args,
                         const heddle_plan_options *options) {
    const reference_conv_sizes sizes = reference_conv_measure(problem);
    peer_conv *conv = allocate(sizeof *conv);
    conv->args = *args;
    conv->args.x = conv->args.dx = copy_of(args->x, sizes.x);
    conv->args.dy = conv->args.y = copy_of(args->dy, sizes.y);
    conv->args.weight = conv->args.dweight = copy_of(args->weight, sizes.weights);
    conv->result = (float *[]){conv->args.y, conv->args.dx, conv->args.dweight}[problem->pass];
    conv->result_floats = sizes.result;
    require(conv_plan_create(problem, options, &conv->plan));
    if (problem->packed_weights)
        require(conv_pack(conv->plan, args->weight, NULL, &conv->packed));
    conv->args.packed = conv->packed;
    return conv;
}

static const char *implementation(const peer_conv *conv) {
    return conv_plan_algorithm(conv->plan);
}

static void run(peer_conv *conv) {
    require(conv_run(conv->plan, &conv->args, NULL));
}

static void read_result(peer_conv *conv, float *result) {
    memcpy(result, conv->result, (size_t)conv->result_floats * sizeof(float));
}

static void destroy(peer_conv *conv) {
    conv_packed_free(conv->packed);
    conv_plan_free(conv->plan);
    free(conv->args.dx);
    free(conv->args.y);
    free(conv->args.dweight);
    free(conv);
}

static peer_conv *create_on_one_thread(const heddle_conv_problem *problem,
                                       const heddle_conv_args *args, bool winograd) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.threads = 1;
    return winograd ? NULL : create(problem, args, &options);
}

static peer_conv *create_reproducible(const heddle_conv_problem *problem,
                                      const heddle_conv_args *args, bool winograd) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.reproducible = true;
    return winograd ? NULL : create(problem, args, &options);
}

static peer_conv *create_direct(const heddle_conv_problem *problem, const heddle_conv_args *args,
                                bool winograd) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.algorithm = "direct";
    return winograd ? NULL : create(problem, args, &options);
}

static peer_conv *create_in_float32(const heddle_conv_problem *problem,
                                    const heddle_conv_args *args, bool winograd) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.arithmetic = HEDDLE_ARITHMETIC_FLOAT32;
    return winograd ? NULL : create(problem, args, &options);
}

/* An older build refuses larger structs than its own, so unused members at their ends stay out. */
static peer_conv *create_in_other_build(const heddle_conv_problem *problem,
                                        const heddle_conv_args *args, bool winograd) {
    heddle_conv_problem short_problem = *problem;
    heddle_conv_args short_args = *args;
    const bool flat = problem->depth.input == 1 && problem->depth.kernel == 1;
    short_problem.struct_size =
        flat ? offsetof(heddle_conv_problem, depth) : offsetof(heddle_conv_problem, dtype);
    if (!args->slopes)
        short_args.struct_size = offsetof(heddle_conv_args, slopes);
    return winograd ? NULL : create(&short_problem, &short_args, NULL);
}

static const char *one_thread_name(void) {
    return "one thread";
}

static const char *reproducible_name(void) {
    return "reproducible";
}

static const char *direct_name(void) {
    return "direct";
}

static const char *float32_name(void) {
    return "no matrix units";
}

static const char *other_build_name(void) {
    return "the other build";
}

const peer one_thread_peer = {
    one_thread_name, create_on_one_thread, implementation, run, read_result, destroy};
const peer reproducible_peer = {
    reproducible_name, create_reproducible, implementation, run, read_result, destroy};
const peer direct_peer = {direct_name, create_direct, implementation, run, read_result, destroy};
const peer float32_peer = {float32_name, create_in_float32, implementation,
                           run,          read_result,       destroy};

const peer *other_build_peer(const char *path) {
    static const peer other = {
        other_build_name, create_in_other_build, implementation, run, read_result, destroy};
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
#define LOAD(name)                                                                                 \
    if (!library || !(conv_##name = dlsym(library, "heddle_conv_" #name)))                         \
        errx(EXIT_FAILURE, "%s", dlerror());
    FUNCTIONS(LOAD)
    return &other;
}
