#include "cli/files/tensor_file.h"

#include "cli/support/fail.h"
#include "cli/support/output.h"
#include "cli/trial/tensor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void tensor_file_load(tensor_file *file, npy_dtypes dtypes) {
    FILE *stream = fopen(file->path, "rb");
    refusal why;
    if (!stream || !npy_read(stream, dtypes, &file->array, &why))
        fail("cannot read --%s %s: %s", file->flag, file->path,
             stream ? why.reason : strerror(errno));
    fclose(stream);
}

void *tensor_file_place(const tensor_file *file, const npy_shape *shape, heddle_dtype dtype,
                        int device) {
    if (file->array.dtype != dtype || !npy_same_shape(&file->array.shape, shape))
        fail("--%s %s is %s of the shape %s, but the other files call for %s of %s", file->flag,
             file->path, heddle_dtype_name(file->array.dtype),
             npy_format_shape(&file->array.shape).text, heddle_dtype_name(dtype),
             npy_format_shape(shape).text);
    void *data = file->array.values;
    if (device != DEVICE_CPU) {
        require(heddle_cuda_allocate(device, npy_bytes(&file->array), &data));
        require(heddle_cuda_copy(device, data, file->array.values, npy_bytes(&file->array)));
    }
    return data;
}

void tensor_file_retrieve(const tensor_file *file, void *data, bool written, int device) {
    if (!data || device == DEVICE_CPU)
        return;
    if (written)
        require(heddle_cuda_copy(device, file->array.values, data, npy_bytes(&file->array)));
    require(heddle_cuda_free(device, data));
}

void tensor_files_save(const tensor_file *files, size_t count) {
    output_file outputs[count];
    size_t given = 0;
    for (const tensor_file *file = files; file < files + count; file++)
        if (file->path)
            outputs[given++] = (output_file){file->path, npy_write, &file->array};
    output_write(outputs, given);
}

json_t *tensor_file_as_json(const tensor_file *file) {
    if (!file->path)
        return json_null();
    json_t *shape = json_array();
    for (int axis = 0; axis < file->array.shape.rank; axis++)
        json_array_append_new(shape, json_integer(file->array.shape.size[axis]));
    return json_pack("{s:o, s:o}", "path", text_as_json(file->path), "shape", shape);
}
