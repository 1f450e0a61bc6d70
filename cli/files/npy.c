/* A file is the magic string, two bytes of version, the header's length (two bytes in version 1,
 * four later, little-endian), the header, and the values. */
#include "cli/files/npy.h"

#include "cli/files/npy_header.h"
#include "cli/support/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAGIC "\x93NUMPY"
#define MACHINE_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    VALUES_ALIGNMENT = 64,
};

int64_t npy_count(const npy_shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= shape->size[axis];
    return count;
}

size_t npy_bytes(const npy_array *array) {
    return (size_t)npy_count(&array->shape) * heddle_dtype_bytes(array->dtype);
}

bool npy_same_shape(const npy_shape *a, const npy_shape *b) {
    return a->rank == b->rank && memcmp(a->size, b->size, (size_t)a->rank * sizeof *a->size) == 0;
}

npy_array npy_zeros(const npy_shape *shape, heddle_dtype dtype) {
    const size_t bytes = (size_t)npy_count(shape) * heddle_dtype_bytes(dtype);
    return (npy_array){*shape, dtype, allocate_floats((int64_t)((bytes + 3) / sizeof(float)))};
}

npy_shape_text npy_format_shape(const npy_shape *shape) {
    npy_shape_text result = {"("};
    char *end = result.text + 1;
    for (int axis = 0; axis < shape->rank; axis++)
        end += sprintf(end, "%s%" PRId64, axis ? ", " : "", shape->size[axis]);
    stpcpy(end, shape->rank == 1 ? ",)" : ")");
    return result;
}

/* ---- Reading ---- */

static bool read_part(FILE *stream, const char *part, void *to, size_t bytes, refusal *why) {
    if (fread(to, 1, bytes, stream) == bytes)
        return true;
    return ferror(stream) ? REFUSE(why, "%s", strerror(errno))
                          : REFUSE(why, "it ends before its %s complete", part);
}

static bool read_header(FILE *stream, npy_dtypes dtypes, npy_header *header, refusal *why) {
    unsigned char start[MAGIC_BYTES + 2], length_bytes[4] = {0};
    if (!read_part(stream, ".npy header is", start, sizeof start, why))
        return false;
    if (memcmp(start, "PK", 2) == 0)
        return REFUSE(why, "it is a zip archive, such as .npz; save one array with numpy.save");
    if (memcmp(start, MAGIC, MAGIC_BYTES) != 0)
        return REFUSE(why, "it does not begin as a .npy file does");
    const int major = start[MAGIC_BYTES], minor = start[MAGIC_BYTES + 1];
    if (major < 1 || major > 3 || minor != 0)
        return REFUSE(why, "its format version is %d.%d, but must be 1.0, 2.0 or 3.0", major,
                      minor);
    if (!read_part(stream, "header is", length_bytes, major == 1 ? 2 : 4, why))
        return false;
    if (length_bytes[2] || length_bytes[3])
        return REFUSE(why, "its header is longer than the limit of %d bytes", NPY_MAX_HEADER_BYTES);
    char text[NPY_MAX_HEADER_BYTES + 1] = "";
    return read_part(stream, "header is", text, length_bytes[0] | length_bytes[1] << 8, why) &&
           npy_parse_header(text, dtypes, header, why);
}

/* Refuses a short file before memory is taken for all that it claims to hold. */
static bool check_length(FILE *stream, const npy_header *header, refusal *why) {
    const npy_shape *shape = &header->shape;
    struct stat file;
    if (fstat(fileno(stream), &file) != 0 || !S_ISREG(file.st_mode))
        return true;
    const int64_t present =
        (file.st_size - ftello(stream)) / (int64_t)heddle_dtype_bytes(header->dtype);
    return present >= npy_count(shape) ||
           REFUSE(why, "it ends after %" PRId64 " values, but its shape %s has %" PRId64, present,
                  npy_format_shape(shape).text, npy_count(shape));
}

static void swap_bytes(const npy_array *array) {
    const size_t size = heddle_dtype_bytes(array->dtype);
    char *const end = (char *)array->values + npy_bytes(array);
    for (char *value = array->values; value < end; value += size) {
        for (char *low = value, *high = value + size - 1; low < high; low++, high--) {
            const char byte = *low;
            *low = *high;
            *high = byte;
        }
    }
}

/* In Fortran order the first axis varies fastest, in C order the last. */
static void change_to_c_order(npy_array *array) {
    const npy_shape *shape = &array->shape;
    const int64_t count = npy_count(shape);
    const size_t size = heddle_dtype_bytes(array->dtype);
    char *ordered = npy_zeros(shape, array->dtype).values;
    for (int64_t from = 0; from < count; from++) {
        int64_t to = 0, rest = from;
        for (int axis = 0; axis < shape->rank; axis++) {
            to = to * shape->size[axis] + rest % shape->size[axis];
            rest /= shape->size[axis];
        }
        memcpy(ordered + (size_t)to * size, (char *)array->values + (size_t)from * size, size);
    }
    free(array->values);
    array->values = ordered;
}

bool npy_read(FILE *stream, npy_dtypes dtypes, npy_array *array, refusal *why) {
    npy_header header;
    if (!read_header(stream, dtypes, &header, why) || !check_length(stream, &header, why))
        return false;
    const npy_array read = npy_zeros(&header.shape, header.dtype);
    if (!read_part(stream, "values are", read.values, npy_bytes(&read), why)) {
        free(read.values);
        return false;
    }
    *array = read;
    if (header.big_endian != MACHINE_IS_BIG_ENDIAN)
        swap_bytes(array);
    if (header.fortran_order)
        change_to_c_order(array);
    return true;
}

/* ---- Writing ---- */

void npy_write(FILE *stream, const void *array) {
    const npy_array *a = array;
    char header[sizeof(npy_shape_text) + 64];
    const int used = sprintf(header, "{'descr': '%c%s', 'fortran_order': False, 'shape': %s, }",
                             MACHINE_IS_BIG_ENDIAN ? '>' : '<', npy_dtype_code(a->dtype),
                             npy_format_shape(&a->shape).text);
    /* Spaces and a newline pad the header up to the values. */
    const int start = MAGIC_BYTES + 4;
    const int length = ((start + used) / VALUES_ALIGNMENT + 1) * VALUES_ALIGNMENT - start;
    fprintf(stream, MAGIC "%c%c%c%c%-*s\n", 1, 0, length & 0xFF, length >> 8, length - 1, header);
    fwrite(a->values, 1, npy_bytes(a), stream);
}
