/* The library's entry: the factory that offers Heddle on the CPU, and makes each session's
 * provider.
 */
#include "provider.h"

static const char *name(const OrtEpFactory *self) {
    return PROVIDER_NAME;
}

static const char *vendor(const OrtEpFactory *self) {
    return "Heddle";
}

static uint32_t vendor_id(const OrtEpFactory *self) {
    return 0;
}

static const char *version(const OrtEpFactory *self) {
    return HEDDLE_VERSION;
}

static OrtStatus *offer_devices(OrtEpFactory *self, const OrtHardwareDevice *const *hardware,
                                size_t hardware_count, OrtEpDevice **devices, size_t room,
                                size_t *count) {
    const ort_ep_api *ep_api = (const ort_ep_api *)ort->GetEpApi();
    *count = 0;
    for (size_t i = 0; i < hardware_count && room > 0 && *count == 0; i++)
        if (ort->HardwareDevice_Type(hardware[i]) == OrtHardwareDeviceType_CPU) {
            TRY(ep_api->CreateEpDevice(self, hardware[i], NULL, NULL, devices));
            *count = 1;
        }
    return NULL;
}

static OrtStatus *create_ep(OrtEpFactory *self, const OrtHardwareDevice *const *hardware,
                            const OrtKeyValuePairs *const *metadata, size_t hardware_count,
                            const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **ep) {
    return create_provider(options, logger, ep);
}

static void release_ep(OrtEpFactory *self, OrtEp *ep) {
    free_provider(ep);
}

/* Tensors stay in the memory of ONNX Runtime's own CPU provider. */
static OrtStatus *no_data_transfer(OrtEpFactory *self, OrtDataTransferImpl **transfer) {
    *transfer = NULL;
    return NULL;
}

static bool no_streams(const OrtEpFactory *self) {
    return false;
}

OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *base,
                             const OrtLogger *logger, OrtEpFactory **factories, size_t room,
                             size_t *count) {
    static ort_ep_factory factory = {
        .ort_version_supported = OLDEST_API_VERSION,
        .GetName = name,
        .GetVendor = vendor,
        .GetSupportedDevices = offer_devices,
        .CreateEp = create_ep,
        .ReleaseEp = release_ep,
        .GetVendorId = vendor_id,
        .GetVersion = version,
        .CreateDataTransfer = no_data_transfer,
        .IsStreamAware = no_streams,
    };
    *count = 0;
    TRY(connect_to_runtime(base));
    if (room < 1)
        return failure(ORT_INVALID_ARGUMENT, "there is no room for a factory");
    factories[(*count)++] = (OrtEpFactory *)&factory;
    return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *factory) {
    return NULL;
}
