/* A .npy file that a flag of heddle run names. */
#ifndef CLI_CALLS_TENSOR_FILE_H
#define CLI_CALLS_TENSOR_FILE_H

#include "cli/files/npy.h"
#include "cli/support/json.h"

typedef struct {
    const char *flag, *path; /* the path is NULL if the flag is not given */
    npy_array array;
} tensor_file;

void tensor_file_load(tensor_file *file, npy_dtypes dtypes);

/* Fails unless it has from `least` to `most` axes. Returns its shape. */
const npy_shape *tensor_file_shape(const tensor_file *file, int least, int most);

/* The product of a shape's axes from `first` up to `end`. */
int64_t count_axes(const npy_shape *shape, int first, int end);

/* Its path, shape and dtype. */
json_t *tensor_file_as_json(const tensor_file *file);

#endif
