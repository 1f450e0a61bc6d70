#include "settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static OrtStatus *wrong(const char *key, const char *text, const char *wanted) {
    return failure(ORT_INVALID_ARGUMENT, "the option '%s' is '%s', but must be %s", key, text,
                   wanted);
}

static OrtStatus *read_flag(const char *key, const char *text, bool *flag) {
    *flag = !strcmp(text, "1") || !strcasecmp(text, "true");
    return *flag || !strcmp(text, "0") || !strcasecmp(text, "false") ? NULL
                                                                     : wrong(key, text, "0 or 1");
}

static OrtStatus *read_word(const char *key, const char *text, char *word, size_t room) {
    return (size_t)snprintf(word, room, "%s", text) < room ? NULL : wrong(key, text, "shorter");
}

static OrtStatus *read_threads(const char *key, const char *text, int64_t *threads) {
    char *rest = NULL;
    *threads = strtoll(text, &rest, 10);
    if (rest == text || *rest || *threads < 0)
        return wrong(key, text, "a whole number that is not negative");
    if (*threads > HEDDLE_MAX_THREADS)
        *threads = HEDDLE_MAX_THREADS;
    return NULL;
}

static OrtStatus *read_arithmetic(const char *key, const char *text,
                                  heddle_arithmetic *arithmetic) {
    for (*arithmetic = 0; heddle_arithmetic_name(*arithmetic); ++*arithmetic)
        if (!strcmp(text, heddle_arithmetic_name(*arithmetic)))
            return NULL;
    return wrong(key, text, "auto, float32 or bfloat16");
}

static OrtStatus *read_setting(const char *key, const char *text, settings *result) {
    if (!strcmp(key, "threads"))
        return read_threads(key, text, &result->threads);
    if (!strcmp(key, "algorithm"))
        return read_word(key, text, result->algorithm, sizeof result->algorithm);
    if (!strcmp(key, "arithmetic"))
        return read_arithmetic(key, text, &result->arithmetic);
    if (!strcmp(key, "label"))
        return read_word(key, text, result->label, sizeof result->label);
    if (!strcmp(key, "small_regions"))
        return read_flag(key, text, &result->small_regions);
    if (!strcmp(key, "reproducible"))
        return read_flag(key, text, &result->reproducible);
    if (!strcmp(key, "profile"))
        return read_flag(key, text, &result->profile);
    if (!strcmp(key, "fallback"))
        return read_flag(key, text, &result->fallback);
    return failure(
        ORT_INVALID_ARGUMENT,
        "there is no option '%s'; there are threads, algorithm, arithmetic, reproducible, "
        "fallback, small_regions, profile and label",
        key);
}

/* A wrong name should fail now, and not in the first run. */
static OrtStatus *check_algorithm(const settings *chosen) {
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT;
    problem.in_channels = problem.out_channels = problem.height.input = problem.width.input = 1;
    const heddle_plan_options options = plan_options(chosen);
    heddle_conv_plan *plan = NULL;
    const heddle_status status = heddle_conv_plan_create(&problem, &options, &plan);
    heddle_conv_plan_free(plan);
    return status == HEDDLE_INVALID ? from_heddle(status) : NULL;
}

OrtStatus *read_settings(const OrtSessionOptions *options, settings *result) {
    *result = (settings){.algorithm = "auto", .fallback = true};
    OrtKeyValuePairs *entries = NULL;
    TRY(ort->GetSessionOptionsConfigEntries(options, &entries));
    const char *const *keys = NULL, *const *texts = NULL;
    size_t count = 0;
    ort->GetKeyValuePairs(entries, &keys, &texts, &count);
    OrtStatus *status = NULL;
    const size_t prefix = strlen(SETTINGS_PREFIX);
    for (size_t i = 0; i < count && !status; i++)
        if (!strncmp(keys[i], SETTINGS_PREFIX, prefix))
            status = read_setting(keys[i] + prefix, texts[i], result);
    ort->ReleaseKeyValuePairs(entries);
    TRY(status);

    /* A provider cannot ask for the size of the pool. By default that has a thread for each core,
     * whatever OpenMP's variables say. */
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    TRY(from_heddle(heddle_cpu_probe(&cpu)));
    if (!result->threads)
        result->threads = cpu.threads;
    return check_algorithm(result);
}

heddle_plan_options plan_options(const settings *from) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.threads = from->threads;
    options.algorithm = from->algorithm;
    options.arithmetic = from->arithmetic;
    options.reproducible = from->reproducible;
    return options;
}
