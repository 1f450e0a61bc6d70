/* The parts of ONNX Runtime's C interface that the provider uses, as of version 1.23. Names are its
 * own, so that its manual applies. A struct here such as `ort_ep_api` is the start of its OrtEpApi,
 * and a member that is named after a range stands for those entries of the table.
 *
 * tests/onnx_runtime/test_declarations.py checks each constant, offset and signature against the
 * real headers. */
#ifndef PROVIDER_ONNXRUNTIME_API_H
#define PROVIDER_ONNXRUNTIME_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OLDEST_API_VERSION 23

typedef struct OrtApi OrtApi;
typedef struct OrtApiBase OrtApiBase;
typedef struct OrtEnv OrtEnv;
typedef struct OrtEp OrtEp;
typedef struct OrtEpApi OrtEpApi;
typedef struct OrtEpDevice OrtEpDevice;
typedef struct OrtEpFactory OrtEpFactory;
typedef struct OrtEpGraphSupportInfo OrtEpGraphSupportInfo;
typedef struct OrtDataTransferImpl OrtDataTransferImpl;
typedef struct OrtGraph OrtGraph;
typedef struct OrtHardwareDevice OrtHardwareDevice;
typedef struct OrtKernelContext OrtKernelContext;
typedef struct OrtKeyValuePairs OrtKeyValuePairs;
typedef struct OrtLogger OrtLogger;
typedef struct OrtNode OrtNode;
typedef struct OrtNodeComputeContext OrtNodeComputeContext;
typedef struct OrtNodeComputeInfo OrtNodeComputeInfo;
typedef struct OrtNodeFusionOptions OrtNodeFusionOptions;
typedef struct OrtOpAttr OrtOpAttr;
typedef struct OrtRunOptions OrtRunOptions;
typedef struct OrtSession OrtSession;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtStatus OrtStatus; /* NULL means success */
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtTypeInfo OrtTypeInfo;
typedef struct OrtValue OrtValue;
typedef struct OrtValueInfo OrtValueInfo;

/* The type of all its enumerations. */
typedef unsigned ort_enum;

enum {
    ORT_FAIL = 1,
    ORT_INVALID_ARGUMENT = 2,
    ORT_NOT_IMPLEMENTED = 9,

    ORT_LOGGING_LEVEL_INFO = 1,
    ORT_LOGGING_LEVEL_FATAL = 4,
    ORT_DISABLE_ALL = 0,
    OrtHardwareDeviceType_CPU = 0,
    ONNX_TYPE_TENSOR = 1,

    ORT_OP_ATTR_INT = 1,
    ORT_OP_ATTR_INTS = 2,
    ORT_OP_ATTR_FLOAT = 3,
    ORT_OP_ATTR_FLOATS = 4,
    ORT_OP_ATTR_STRING = 5,
    ORT_OP_ATTR_TENSOR = 8,

    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT = 1,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8 = 2,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32 = 6,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 = 7,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL = 9,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE = 11,
};

/* ---- What ONNX Runtime offers ---- */

typedef struct {
    const OrtApi *(*GetApi)(uint32_t version);
    const char *(*GetVersionString)(void);
} ort_api_base;

typedef struct {
    OrtStatus *(*CreateStatus)(ort_enum code, const char *message);
    void *entries_1_to_2[2];
    OrtStatus *(*CreateEnv)(ort_enum level, const char *name, OrtEnv **);
    void *entries_4_to_7[4];
    OrtStatus *(*CreateSessionFromArray)(const OrtEnv *, const void *model, size_t bytes,
                                         const OrtSessionOptions *, OrtSession **);
    OrtStatus *(*Run)(OrtSession *, const OrtRunOptions *, const char *const *input_names,
                      const OrtValue *const *inputs, size_t, const char *const *output_names,
                      size_t, OrtValue **outputs);
    OrtStatus *(*CreateSessionOptions)(OrtSessionOptions **);
    void *entries_11_to_18[8];
    OrtStatus *(*DisableCpuMemArena)(OrtSessionOptions *);
    void *entries_20_to_21[2];
    OrtStatus *(*SetSessionLogSeverityLevel)(OrtSessionOptions *, int);
    OrtStatus *(*SetSessionGraphOptimizationLevel)(OrtSessionOptions *, ort_enum);
    OrtStatus *(*SetIntraOpNumThreads)(OrtSessionOptions *, int);
    void *entries_25_to_50[26];
    OrtStatus *(*GetTensorMutableData)(OrtValue *, void **);
    void *entries_52_to_54[3];
    OrtStatus *(*CastTypeInfoToTensorInfo)(const OrtTypeInfo *, const OrtTensorTypeAndShapeInfo **);
    OrtStatus *(*GetOnnxTypeFromTypeInfo)(const OrtTypeInfo *, ort_enum *);
    void *entries_57_to_59[3];
    OrtStatus *(*GetTensorElementType)(const OrtTensorTypeAndShapeInfo *, ort_enum *);
    OrtStatus *(*GetDimensionsCount)(const OrtTensorTypeAndShapeInfo *, size_t *);
    OrtStatus *(*GetDimensions)(const OrtTensorTypeAndShapeInfo *, int64_t *, size_t);
    void *entries_63_to_64[2];
    OrtStatus *(*GetTensorTypeAndShape)(const OrtValue *, OrtTensorTypeAndShapeInfo **);
    void *entries_66_to_89[24];
    OrtStatus *(*KernelContext_GetInput)(const OrtKernelContext *, size_t, const OrtValue **);
    OrtStatus *(*KernelContext_GetOutput)(OrtKernelContext *, size_t, const int64_t *sizes,
                                          size_t rank, OrtValue **);
    void (*ReleaseEnv)(OrtEnv *);
    void (*ReleaseStatus)(OrtStatus *);
    void *entries_94_to_94[1];
    void (*ReleaseSession)(OrtSession *);
    void (*ReleaseValue)(OrtValue *);
    void *entries_97_to_98[2];
    void (*ReleaseTensorTypeAndShapeInfo)(OrtTensorTypeAndShapeInfo *);
    void (*ReleaseSessionOptions)(OrtSessionOptions *);
    void *entries_101_to_246[146];
    OrtStatus *(*Logger_LogMessage)(const OrtLogger *, ort_enum level, const char *message,
                                    const char *file, int line, const char *function);
    OrtStatus *(*Logger_GetLoggingSeverityLevel)(const OrtLogger *, ort_enum *);
    void *entries_249_to_271[23];
    OrtStatus *(*ReadOpAttr)(const OrtOpAttr *, ort_enum type, void *, size_t room, size_t *bytes);
    void *entries_273_to_273[1];
    OrtStatus *(*KernelContext_ParallelFor)(const OrtKernelContext *, void (*)(void *, size_t),
                                            size_t count, size_t batches, void *argument);
    void *entries_275_to_288[14];
    OrtStatus *(*GetValueInfoName)(const OrtValueInfo *, const char **);
    OrtStatus *(*GetValueInfoTypeInfo)(const OrtValueInfo *, const OrtTypeInfo **);
    void *entries_291_to_297[7];
    void (*GetKeyValuePairs)(const OrtKeyValuePairs *, const char *const **keys,
                             const char *const **values, size_t *count);
    void *entries_299_to_299[1];
    void (*ReleaseKeyValuePairs)(OrtKeyValuePairs *);
    void *entries_301_to_306[6];
    ort_enum (*HardwareDevice_Type)(const OrtHardwareDevice *);
    void *entries_308_to_316[9];
    const OrtEpApi *(*GetEpApi)(void);
    OrtStatus *(*GetTensorSizeInBytes)(const OrtValue *, size_t *);
    void *entries_319_to_325[7];
    OrtStatus *(*ValueInfo_GetInitializerValue)(const OrtValueInfo *, const OrtValue **);
    void *entries_327_to_329[3];
    OrtStatus *(*ValueInfo_IsGraphOutput)(const OrtValueInfo *, bool *);
    OrtStatus *(*ValueInfo_IsConstantInitializer)(const OrtValueInfo *, bool *);
    void *entries_332_to_343[12];
    OrtStatus *(*Graph_GetNumNodes)(const OrtGraph *, size_t *);
    OrtStatus *(*Graph_GetNodes)(const OrtGraph *, const OrtNode **, size_t);
    void *entries_346_to_348[3];
    OrtStatus *(*Node_GetName)(const OrtNode *, const char **);
    OrtStatus *(*Node_GetOperatorType)(const OrtNode *, const char **);
    OrtStatus *(*Node_GetDomain)(const OrtNode *, const char **);
    OrtStatus *(*Node_GetSinceVersion)(const OrtNode *, int *);
    OrtStatus *(*Node_GetNumInputs)(const OrtNode *, size_t *);
    OrtStatus *(*Node_GetInputs)(const OrtNode *, const OrtValueInfo **, size_t);
    OrtStatus *(*Node_GetNumOutputs)(const OrtNode *, size_t *);
    OrtStatus *(*Node_GetOutputs)(const OrtNode *, const OrtValueInfo **, size_t);
    OrtStatus *(*Node_GetNumImplicitInputs)(const OrtNode *, size_t *);
    OrtStatus *(*Node_GetImplicitInputs)(const OrtNode *, const OrtValueInfo **, size_t);
    OrtStatus *(*Node_GetNumAttributes)(const OrtNode *, size_t *);
    OrtStatus *(*Node_GetAttributes)(const OrtNode *, const OrtOpAttr **, size_t);
    void *entries_361_to_361[1];
    OrtStatus *(*OpAttr_GetTensorAttributeAsOrtValue)(const OrtOpAttr *, OrtValue **);
    OrtStatus *(*OpAttr_GetType)(const OrtOpAttr *, ort_enum *);
    OrtStatus *(*OpAttr_GetName)(const OrtOpAttr *, const char **);
    void *entries_365_to_367[3];
    OrtStatus *(*Node_GetEpName)(const OrtNode *, const char **);
    void *entries_369_to_377[9];
    OrtStatus *(*GetTensorData)(const OrtValue *, const void **);
    OrtStatus *(*GetSessionOptionsConfigEntries)(const OrtSessionOptions *, OrtKeyValuePairs **);
} ort_api;

typedef struct {
    OrtStatus *(*CreateEpDevice)(OrtEpFactory *, const OrtHardwareDevice *,
                                 const OrtKeyValuePairs *metadata, const OrtKeyValuePairs *options,
                                 OrtEpDevice **);
    void *entries_1_to_1[1];
    OrtStatus *(*EpGraphSupportInfo_AddNodesToFuse)(OrtEpGraphSupportInfo *, const OrtNode *const *,
                                                    size_t, const OrtNodeFusionOptions *);
} ort_ep_api;

/* ---- What a provider offers. The entries that it leaves NULL are optional. ---- */

typedef struct {
    uint32_t ort_version_supported;
    const char *(*GetName)(const OrtEpFactory *);
    const char *(*GetVendor)(const OrtEpFactory *);
    OrtStatus *(*GetSupportedDevices)(OrtEpFactory *, const OrtHardwareDevice *const *, size_t,
                                      OrtEpDevice **, size_t room, size_t *count);
    OrtStatus *(*CreateEp)(OrtEpFactory *, const OrtHardwareDevice *const *,
                           const OrtKeyValuePairs *const *, size_t, const OrtSessionOptions *,
                           const OrtLogger *, OrtEp **);
    void (*ReleaseEp)(OrtEpFactory *, OrtEp *);
    uint32_t (*GetVendorId)(const OrtEpFactory *);
    const char *(*GetVersion)(const OrtEpFactory *);
    void *entries_8_to_10[3];
    OrtStatus *(*CreateDataTransfer)(OrtEpFactory *, OrtDataTransferImpl **);
    bool (*IsStreamAware)(const OrtEpFactory *);
    void *entries_13_to_63[51];
} ort_ep_factory;

typedef struct {
    uint32_t ort_version_supported;
    const char *(*GetName)(const OrtEp *);
    OrtStatus *(*GetCapability)(OrtEp *, const OrtGraph *, OrtEpGraphSupportInfo *);
    OrtStatus *(*Compile)(OrtEp *, const OrtGraph **, const OrtNode **fused, size_t,
                          OrtNodeComputeInfo **, OrtNode **context_nodes);
    void (*ReleaseNodeComputeInfos)(OrtEp *, OrtNodeComputeInfo **, size_t);
    void *entries_5_to_6[2];
    OrtStatus *(*SetDynamicOptions)(OrtEp *, const char *const *keys, const char *const *values,
                                    size_t);
    void *entries_8_to_63[56];
} ort_ep;

typedef struct {
    uint32_t ort_version_supported;
    OrtStatus *(*CreateState)(OrtNodeComputeInfo *, OrtNodeComputeContext *, void **state);
    OrtStatus *(*Compute)(OrtNodeComputeInfo *, void *state, OrtKernelContext *);
    void (*ReleaseState)(OrtNodeComputeInfo *, void *state);
    void *entries_4_to_15[12];
} ort_node_compute_info;

/* The two functions that it looks for in a provider's library. */
__attribute__((visibility("default"))) OrtStatus *
CreateEpFactories(const char *registered_name, const OrtApiBase *base, const OrtLogger *logger,
                  OrtEpFactory **factories, size_t room, size_t *count);
__attribute__((visibility("default"))) OrtStatus *ReleaseEpFactory(OrtEpFactory *factory);

#endif
