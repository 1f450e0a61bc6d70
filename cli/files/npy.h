/* Arrays in NumPy's .npy format, versions 1.0 to 3.0. */
#ifndef CLI_FILES_NPY_H
#define CLI_FILES_NPY_H

#include "cli/refusal.h"
#include "heddle/dtype.h"

enum {
    NPY_MAX_RANK = 64, /* as in NumPy */
    NPY_MAX_HEADER_BYTES = 65535,
};

typedef struct {
    int rank;
    int64_t size[NPY_MAX_RANK];
} npy_shape;

typedef struct {
    npy_shape shape;
    heddle_dtype dtype; /* any but bfloat16, which the format lacks */
    void *values;       /* to free; in C order and this machine's byte order */
} npy_array;

typedef enum {
    NPY_FLOAT32_OR_16,
    NPY_ANY_DTYPE,
} npy_dtypes;

npy_array npy_zeros(const npy_shape *shape, heddle_dtype dtype);

bool npy_read(FILE *stream, npy_dtypes dtypes, npy_array *array, refusal *why);

/* A hd_file_writer for an npy_array. */
void npy_write(FILE *stream, const void *array);

int64_t npy_count(const npy_shape *shape);
size_t npy_bytes(const npy_array *array);
bool npy_same_shape(const npy_shape *a, const npy_shape *b);

typedef struct {
    char text[24 * NPY_MAX_RANK];
} npy_shape_text;

/* As Python prints it, such as "(1, 3, 224, 224)" or "(64,)". */
npy_shape_text npy_format_shape(const npy_shape *shape);

#endif
