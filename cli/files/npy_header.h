/* The header of a .npy file: a Python dictionary such as
 *
 *   {'descr': '<f4', 'fortran_order': False, 'shape': (1, 3, 224, 224), } */
#ifndef CLI_FILES_NPY_HEADER_H
#define CLI_FILES_NPY_HEADER_H

#include "cli/files/npy.h"

typedef struct {
    npy_shape shape;
    bool big_endian, fortran_order;
} npy_header;

/* Refuses any dtype but float32, and shapes whose size in bytes might overflow. */
bool npy_parse_header(const char *text, npy_header *header, refusal *why);

#endif
