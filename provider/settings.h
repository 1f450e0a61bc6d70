/* A session's options for this provider. docs/onnxruntime.md describes them. */
#ifndef PROVIDER_SETTINGS_H
#define PROVIDER_SETTINGS_H

#include "runtime.h"

/* ONNX Runtime keeps a provider's options among the session's entries, under this prefix. */
#define SETTINGS_PREFIX "ep.heddleexecutionprovider."

typedef struct {
    int64_t threads;
    char algorithm[64], label[64];
    heddle_arithmetic arithmetic;
    bool small_regions, reproducible, profile, fallback;
} settings;

OrtStatus *read_settings(const OrtSessionOptions *options, settings *result);
heddle_plan_options plan_options(const settings *from);

#endif
