#include "fallback.h"

#include <stdlib.h>
#include <string.h>

OrtStatus *prepare_fallback(fallback *self, graph *owner, const OrtGraph *members,
                            const info_list *inputs, const info_list *outputs) {
    self->input_count = inputs->count, self->output_count = outputs->count;
    if (!(self->names = calloc(inputs->count + outputs->count, sizeof(char *))))
        return out_of_memory();
    for (size_t i = 0; i < inputs->count + outputs->count; i++) {
        heddle_value found = NONE;
        TRY(value_of(owner,
                     i < inputs->count ? inputs->items[i] : outputs->items[i - inputs->count],
                     &found));
        self->names[i] = owner->values[found].name;
    }
    return write_model(members, inputs, outputs, &self->model);
}

void clear_fallback(fallback *self) {
    if (self->session)
        ort->ReleaseSession(self->session);
    if (self->environment)
        ort->ReleaseEnv(self->environment);
    free(self->model.bytes);
    free(self->names);
}

/* ---- The session ---- */

/* A process has one environment, so this one is the caller's. */
static OrtStatus *open_session(fallback *self, OrtSessionOptions *options) {
    if (!self->environment)
        TRY(ort->CreateEnv(ORT_LOGGING_LEVEL_FATAL, PROVIDER_NAME, &self->environment));
    TRY(ort->SetIntraOpNumThreads(options, 1));
    TRY(ort->DisableCpuMemArena(options));
    TRY(ort->SetSessionGraphOptimizationLevel(options, ORT_DISABLE_ALL));
    TRY(ort->SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_FATAL));
    return ort->CreateSessionFromArray(self->environment, self->model.bytes, self->model.size,
                                       options, &self->session);
}

static OrtStatus *need_session(fallback *self) {
    OrtSessionOptions *options = NULL;
    OrtStatus *status = NULL;
    pthread_mutex_lock(&self->lock);
    if (!self->session && !(status = ort->CreateSessionOptions(&options))) {
        status = open_session(self, options);
        ort->ReleaseSessionOptions(options);
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

/* ---- A run ---- */

static OrtStatus *make_output(OrtKernelContext *context, size_t place,
                              const OrtTensorTypeAndShapeInfo *info, OrtValue **output) {
    size_t rank = 0;
    TRY(ort->GetDimensionsCount(info, &rank));
    int64_t *sizes = calloc(rank + 1, sizeof *sizes);
    OrtStatus *status = sizes ? ort->GetDimensions(info, sizes, rank) : out_of_memory();
    if (!status)
        status = ort->KernelContext_GetOutput(context, place, sizes, rank, output);
    free(sizes);
    return status;
}

static OrtStatus *hand_over(const OrtValue *result, OrtKernelContext *context, size_t place) {
    OrtTensorTypeAndShapeInfo *info = NULL;
    OrtValue *output = NULL;
    TRY(ort->GetTensorTypeAndShape(result, &info));
    OrtStatus *status = make_output(context, place, info, &output);
    ort->ReleaseTensorTypeAndShapeInfo(info);
    TRY(status);

    const void *from = NULL;
    void *to = NULL;
    size_t bytes = 0;
    TRY(ort->GetTensorSizeInBytes(result, &bytes));
    TRY(ort->GetTensorData(result, &from));
    TRY(ort->GetTensorMutableData(output, &to));
    if (bytes)
        memcpy(to, from, bytes);
    return NULL;
}

static OrtStatus *run_session(fallback *self, OrtKernelContext *context, const OrtValue **inputs,
                              OrtValue **results) {
    for (size_t i = 0; i < self->input_count; i++)
        TRY(ort->KernelContext_GetInput(context, i, &inputs[i]));
    TRY(ort->Run(self->session, NULL, self->names, inputs, self->input_count,
                 self->names + self->input_count, self->output_count, results));
    for (size_t i = 0; i < self->output_count; i++)
        TRY(hand_over(results[i], context, i));
    self->runs++;
    return NULL;
}

OrtStatus *run_fallback(fallback *self, OrtKernelContext *context) {
    TRY(need_session(self));
    const OrtValue **inputs = calloc(self->input_count + 1, sizeof(OrtValue *));
    OrtValue **results = calloc(self->output_count, sizeof(OrtValue *));
    OrtStatus *status =
        inputs && results ? run_session(self, context, inputs, results) : out_of_memory();
    for (size_t i = 0; results && i < self->output_count; i++)
        if (results[i])
            ort->ReleaseValue(results[i]);
    free(inputs);
    free(results);
    return status;
}
