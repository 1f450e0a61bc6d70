/* The header of a .npy file: a Python dictionary such as
 *
 *   {'descr': '<f4', 'fortran_order': False, 'shape': (1, 3, 224, 224), } */
#ifndef CLI_FILES_NPY_HEADER_H
#define CLI_FILES_NPY_HEADER_H

#include "cli/files/npy.h"

#define NPY_OWN_BYTE_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<')

typedef struct {
    npy_dtypes allowed;
    npy_shape shape;
    heddle_dtype dtype;
    bool swapped; /* its byte order is not this machine's */
    bool fortran_order;
} npy_header;

/* Such as "f4"; NULL for bfloat16. */
const char *npy_dtype_code(heddle_dtype dtype);

/* Refuses a dtype that is not allowed, and shapes whose size in bytes might overflow. A zero byte
 * follows the text. */
bool npy_parse_header(const char *text, size_t length, npy_dtypes allowed, npy_header *header,
                      refusal *why);

#endif
