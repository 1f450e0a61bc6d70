/* .npy files. An array that is read must come back the same once it is written. */
#include "cli/files/npy.h"
#include "fuzz/fuzz.h"
#include "support/test.h"

#include <stdlib.h>

static bool read_array(const void *data, size_t size, npy_dtypes dtypes, npy_array *array) {
    FILE *stream = fopen(fuzz_file(data, size), "rb");
    refusal why = {""};
    const bool read = npy_read(stream, dtypes, array, &why);
    assert_true(read || *why.reason);
    fclose(stream);
    return read;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    npy_array array = {0}, again = {0};
    if (!read_array(data, size, NPY_ANY_DTYPE, &array))
        return 0;
    assert_true(npy_bytes(&array) < size);

    char *written = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&written, &length);
    npy_write(stream, &array);
    fclose(stream);
    assert_int_equal((length - npy_bytes(&array)) % 64, 0);
    assert_true(read_array(written, length,
                           array.dtype == HEDDLE_FLOAT32 ? NPY_FLOAT32_OR_16 : NPY_ANY_DTYPE,
                           &again));
    assert_true(again.dtype == array.dtype && npy_same_shape(&again.shape, &array.shape));
    assert_memory_equal(again.values, array.values, npy_bytes(&array));
    free(written);
    free(array.values);
    free(again.values);
    return 0;
}
