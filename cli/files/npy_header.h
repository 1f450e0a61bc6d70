/* The header of a .npy file: a Python dictionary such as
 *
 *   {'descr': '<f4', 'fortran_order': False, 'shape': (1, 3, 224, 224), } */
#ifndef CLI_FILES_NPY_HEADER_H
#define CLI_FILES_NPY_HEADER_H

#include "cli/files/npy.h"

typedef struct {
    npy_dtypes allowed;
    npy_shape shape;
    heddle_dtype dtype;
    bool big_endian, fortran_order;
} npy_header;

/* Such as "f4"; NULL for bfloat16. */
const char *npy_dtype_code(heddle_dtype dtype);

/* Refuses a dtype that is not allowed, and shapes whose size in bytes might overflow. */
bool npy_parse_header(const char *text, npy_dtypes allowed, npy_header *header, refusal *why);

#endif
