#include "cli/calls/tensor_file.h"

#include "common/fail.h"

#include <errno.h>
#include <string.h>

void tensor_file_load(tensor_file *file, npy_dtypes dtypes) {
    FILE *stream = fopen(file->path, "rb");
    refusal why;
    if (!stream || !npy_read(stream, dtypes, &file->array, &why))
        fail("cannot read --%s %s: %s", file->flag, file->path,
             stream ? why.reason : strerror(errno));
    fclose(stream);
}

const npy_shape *tensor_file_shape(const tensor_file *file, int least, int most) {
    const npy_shape *shape = &file->array.shape;
    if (shape->rank < least || shape->rank > most)
        fail("--%s %s has the shape %s, but must have %s%d %s", file->flag, file->path,
             npy_format_shape(shape).text, least < most ? "at least " : "", least,
             least == 1 ? "axis" : "axes");
    return shape;
}

int64_t count_axes(const npy_shape *shape, int first, int end) {
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= shape->size[axis];
    return count;
}

json_t *tensor_file_as_json(const tensor_file *file) {
    json_t *shape = json_array();
    for (int axis = 0; axis < file->array.shape.rank; axis++)
        json_array_append_new(shape, json_integer(file->array.shape.size[axis]));
    return json_pack("{s:o, s:o, s:s}", "path", text_as_json(file->path), "shape", shape, "dtype",
                     heddle_dtype_name(file->array.dtype));
}
