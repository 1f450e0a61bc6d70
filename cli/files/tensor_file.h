/* A .npy file that a flag of heddle run names. */
#ifndef CLI_FILES_TENSOR_FILE_H
#define CLI_FILES_TENSOR_FILE_H

#include "cli/files/npy.h"
#include "cli/support/json.h"

typedef struct {
    const char *flag, *path; /* the path is NULL if the flag is not given */
    npy_array array;
} tensor_file;

void tensor_file_load(tensor_file *file, npy_dtypes dtypes);

/* Checks a file's array, and gives its values on a device of trial/tensor.h. */
void *tensor_file_place(const tensor_file *file, const npy_shape *shape, heddle_dtype dtype,
                        int device);

/* Ends that, and first copies the values back if they were written. `data` may be NULL. */
void tensor_file_retrieve(const tensor_file *file, void *data, bool written, int device);

/* Writes all of those that are given, or none. */
void tensor_files_save(const tensor_file *files, size_t count);

/* Its path and shape; null if it is not given. */
json_t *tensor_file_as_json(const tensor_file *file);

#endif
