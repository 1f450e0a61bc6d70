#include "base/dtype.h"

#include "base/arithmetic.h"

const char *heddle_dtype_name(heddle_dtype dtype) {
    static const char *const names[] = {"float32", "float16", "bfloat16", "float64", "bool",
                                        "int8",    "uint8",   "int16",    "uint16",  "int32",
                                        "uint32",  "int64",   "uint64"};
    return (size_t)dtype < HD_COUNT(names) ? names[dtype] : NULL;
}

size_t heddle_dtype_bytes(heddle_dtype dtype) {
    return heddle_dtype_name(dtype) ? (size_t)hd_dtype_bytes(dtype) : 0;
}
