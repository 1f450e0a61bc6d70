/* Runs a model with one float32 input through ONNX Runtime's C interface, on Heddle.
 *
 *     cc run_onnx.c -I ONNXRUNTIME/include -L ONNXRUNTIME/lib -lonnxruntime -o run_onnx
 *     ./run_onnx /usr/local/lib/libheddle_onnxruntime.so model.onnx [SIZE...]
 *
 * The sizes are for the axes that the model leaves open, which are otherwise 1. The program needs
 * nothing of Heddle's but the plug-in's path. */
#include <onnxruntime_c_api.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_AXES = 8
};

static const OrtApi *ort;

static void stop(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
}

static void check(OrtStatus *status) {
    if (status)
        stop(ort->GetErrorMessage(status));
}

/* This is all that a program adds in order to run on Heddle. */
static void add_heddle(OrtEnv *env, OrtSessionOptions *options, const char *plugin) {
    const char *name = "HeddleExecutionProvider";
    const OrtEpDevice *const *devices = NULL;
    size_t count = 0;
    check(ort->RegisterExecutionProviderLibrary(env, name, plugin));
    check(ort->GetEpDevices(env, &devices, &count));
    for (size_t i = 0; i < count; i++)
        if (!strcmp(ort->EpDevice_EpName(devices[i]), name))
            check(ort->SessionOptionsAppendExecutionProvider_V2(options, env, &devices[i], 1, NULL,
                                                                NULL, 0));
}

/* Heddle logs each node that it takes or leaves. */
static void print_claims(void *unused, OrtLoggingLevel level, const char *category, const char *id,
                         const char *place, const char *message) {
    (void)unused, (void)category, (void)id, (void)place;
    if (level >= ORT_LOGGING_LEVEL_WARNING || !strncmp(message, "Heddle ", strlen("Heddle ")))
        puts(message);
}

/* The model's first input, filled with halves. `open_sizes` ends with NULL. */
static OrtValue *make_input(const OrtSession *session, OrtAllocator *allocator, char **open_sizes) {
    OrtTypeInfo *type = NULL;
    const OrtTensorTypeAndShapeInfo *tensor = NULL;
    size_t rank = 0, count = 1;
    int64_t sizes[MOST_AXES];
    check(ort->SessionGetInputTypeInfo(session, 0, &type));
    check(ort->CastTypeInfoToTensorInfo(type, &tensor));
    if (tensor)
        check(ort->GetDimensionsCount(tensor, &rank));
    if (!tensor || rank > MOST_AXES)
        stop("The input is not a tensor of up to eight axes.");
    check(ort->GetDimensions(tensor, sizes, rank));
    ort->ReleaseTypeInfo(type);
    for (size_t axis = 0; axis < rank; axis++) {
        if (sizes[axis] < 0)
            sizes[axis] = *open_sizes ? strtoll(*open_sizes++, NULL, 10) : 1;
        count *= (size_t)sizes[axis];
    }

    OrtValue *input = NULL;
    float *values = NULL;
    check(ort->CreateTensorAsOrtValue(allocator, sizes, rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                      &input));
    check(ort->GetTensorMutableData(input, (void **)&values));
    for (size_t i = 0; i < count; i++)
        values[i] = 0.5F;
    return input;
}

int main(int argc, char **argv) {
    if (argc < 3)
        stop("Usage: run_onnx PLUG-IN MODEL [SIZE...]");
    if (!(ort = OrtGetApiBase()->GetApi(23)))
        stop("Heddle needs ONNX Runtime 1.23.1 or later.");

    OrtEnv *env = NULL;
    OrtSessionOptions *options = NULL;
    OrtSession *session = NULL;
    check(ort->CreateEnvWithCustomLogger(print_claims, NULL, ORT_LOGGING_LEVEL_INFO, "", &env));
    check(ort->CreateSessionOptions(&options));
    check(ort->SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_INFO));
    add_heddle(env, options, argv[1]);
    check(ort->CreateSession(env, argv[2], options, &session));

    OrtAllocator *allocator = NULL;
    char *input_name = NULL, *output_name = NULL;
    check(ort->GetAllocatorWithDefaultOptions(&allocator));
    check(ort->SessionGetInputName(session, 0, allocator, &input_name));
    check(ort->SessionGetOutputName(session, 0, allocator, &output_name));
    OrtValue *input = make_input(session, allocator, argv + 3), *output = NULL;
    check(ort->Run(session, NULL, (const char *[]){input_name}, (const OrtValue *[]){input}, 1,
                   (const char *[]){output_name}, 1, &output));

    const float *first = NULL;
    check(ort->GetTensorData(output, (const void **)&first));
    if (first)
        printf("%s begins with %f\n", output_name, *first);

    ort->ReleaseValue(output);
    ort->ReleaseValue(input);
    check(ort->AllocatorFree(allocator, output_name));
    check(ort->AllocatorFree(allocator, input_name));
    ort->ReleaseSession(session);
    ort->ReleaseSessionOptions(options);
    ort->ReleaseEnv(env);
    return EXIT_SUCCESS;
}
