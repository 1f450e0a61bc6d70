/* What the driver's results mean to Heddle's callers. */
#include "base/arithmetic.h"
#include "base/status.h"
#include "cuda/driver.h"

typedef struct {
    hd_cuda_result result;
    heddle_status status;
    const char *advice;
} meaning;

static const char other_gpu[] =
    "; make the plan for this device, as heddle_gpu_probe() describes it";

static const meaning meanings[] = {
    {2, HEDDLE_OUT_OF_MEMORY, ""},
    {3, HEDDLE_UNSUPPORTED,
     "; a process that used CUDA before fork() leaves it unusable in the child"},
    {34, HEDDLE_UNSUPPORTED, ""},                     /* a stub library */
    {100, HEDDLE_UNSUPPORTED, ""},                    /* no device */
    {209, HEDDLE_UNSUPPORTED, ""},                    /* no code for this chip */
    {221, HEDDLE_UNSUPPORTED, ""},                    /* no compiler for PTX */
    {222, HEDDLE_UNSUPPORTED, "; update the driver"}, /* the PTX is newer than it */
    {720, HEDDLE_UNSUPPORTED, other_gpu},             /* a cooperative grid is not resident */
    {801, HEDDLE_UNSUPPORTED, ""},        /* such as memory pools, on a device without them */
    {803, HEDDLE_UNSUPPORTED, ""},        /* the library does not match the kernel's module */
    {804, HEDDLE_UNSUPPORTED, ""},        /* a compatibility library does not serve this chip */
    {912, HEDDLE_UNSUPPORTED, other_gpu}, /* a cluster is too large */
};

heddle_status hd_cuda_check(const hd_cuda_driver *driver, const char *function,
                            hd_cuda_result result) {
    if (result == HD_CUDA_SUCCESS)
        return HEDDLE_OK;
    meaning found = {result, HEDDLE_SYSTEM_ERROR, ""};
    for (size_t i = 0; i < HD_COUNT(meanings); i++)
        if (meanings[i].result == result)
            found = meanings[i];
    const char *text = NULL;
    driver->cuGetErrorString(result, &text);
    return HD_FAIL(found.status, "the CUDA driver's %s failed with error %d: %s%s", function,
                   result, text ? text : "no description", found.advice);
}
