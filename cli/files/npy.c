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

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    VALUES_ALIGNMENT = 64,
    GROWTH_DIGITS = 21, /* NumPy leaves room for so many in the first size, for those who append */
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
    return (npy_array){*shape, dtype, memset(allocate_tensor((int64_t)bytes), 0, bytes)};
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
        return REFUSE(why, "it does not begin as a .npy file does; save the array with numpy.save");
    const int major = start[MAGIC_BYTES], minor = start[MAGIC_BYTES + 1];
    if (major < 1 || major > 3 || minor != 0)
        return REFUSE(why, "its format version is %d.%d, but must be 1.0, 2.0 or 3.0", major,
                      minor);
    if (!read_part(stream, "header is", length_bytes, major == 1 ? 2 : 4, why))
        return false;
    if (length_bytes[2] || length_bytes[3])
        return REFUSE(why, "its header is longer than the limit of %d bytes", NPY_MAX_HEADER_BYTES);
    const size_t length = length_bytes[0] | length_bytes[1] << 8;
    char text[length + 1];
    text[length] = '\0';
    return read_part(stream, "header is", text, length, why) &&
           npy_parse_header(text, length, dtypes, header, why);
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
           REFUSE(why, "it ends after %" PRId64 " values, but its shape %.400s has %" PRId64,
                  present, npy_format_shape(shape).text, npy_count(shape));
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

/* In Fortran order the first axis varies fastest, in C order the last. So each value goes straight
 * to its place, as an odometer counts through the axes from the first. */
static bool read_fortran_order(FILE *stream, const npy_array *array, refusal *why) {
    const npy_shape *shape = &array->shape;
    const size_t size = heddle_dtype_bytes(array->dtype);
    int64_t index[NPY_MAX_RANK] = {0}, stride[NPY_MAX_RANK], place = 0;
    for (int64_t axis = shape->rank - 1, step = (int64_t)size; axis >= 0; axis--) {
        stride[axis] = step;
        step *= shape->size[axis];
    }
    char chunk[BUFSIZ];
    for (size_t left = npy_bytes(array), bytes = 0; left; left -= bytes) {
        bytes = left < sizeof chunk ? left : sizeof chunk;
        if (!read_part(stream, "values are", chunk, bytes, why))
            return false;
        for (const char *value = chunk; value < chunk + bytes; value += size) {
            memcpy((char *)array->values + place, value, size);
            for (int axis = 0; axis < shape->rank; axis++) {
                place += stride[axis];
                if (++index[axis] < shape->size[axis])
                    break;
                place -= index[axis] * stride[axis];
                index[axis] = 0;
            }
        }
    }
    return true;
}

/* The memory is touched only as values arrive, since a pipe may hold fewer than it claims. */
bool npy_read(FILE *stream, npy_dtypes dtypes, npy_array *array, refusal *why) {
    npy_header header;
    if (!read_header(stream, dtypes, &header, why) || !check_length(stream, &header, why))
        return false;
    npy_array read = {header.shape, header.dtype, NULL};
    if (!check_memory("it", (int64_t)npy_bytes(&read), why))
        return false;
    read.values = allocate_tensor((int64_t)npy_bytes(&read));
    if (!(header.fortran_order
              ? read_fortran_order(stream, &read, why)
              : read_part(stream, "values are", read.values, npy_bytes(&read), why))) {
        free(read.values);
        return false;
    }
    if (header.swapped)
        swap_bytes(&read);
    *array = read;
    return true;
}

/* ---- Writing ---- */

void npy_write(FILE *stream, const void *array) {
    const npy_array *a = array;
    char header[sizeof(npy_shape_text) + 64];
    int used = sprintf(header, "{'descr': '%c%s', 'fortran_order': False, 'shape': %s, }",
                       heddle_dtype_bytes(a->dtype) == 1 ? '|' : NPY_OWN_BYTE_ORDER,
                       npy_dtype_code(a->dtype), npy_format_shape(&a->shape).text);
    if (a->shape.rank)
        used += GROWTH_DIGITS - snprintf(NULL, 0, "%" PRId64, a->shape.size[0]);
    /* At least one space, and a newline, pad the header up to the values. */
    const int start = MAGIC_BYTES + 4;
    const int length = ((start + used + 1) / VALUES_ALIGNMENT + 1) * VALUES_ALIGNMENT - start;
    fprintf(stream, MAGIC "%c%c%c%c%-*s\n", 1, 0, length & 0xFF, length >> 8, length - 1, header);
    fwrite(a->values, 1, npy_bytes(a), stream);
}
