#include "cli/files/npy_header.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ELEMENTS 0x1p44

/* Each scanner skips blanks, and then moves `*text` past its token if that is next. */

static bool scan_word(const char **text, const char *word) {
    *text += strspn(*text, " \t\r\n");
    const bool found = strncmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static bool scan_string(const char **text, char *string, size_t capacity) {
    scan_word(text, "u"); /* Python 2 wrote Unicode so */
    if (!scan_word(text, "'") && !scan_word(text, "\""))
        return false;
    const char *end = strchr(*text, (*text)[-1]);
    if (!end)
        return false;
    snprintf(string, capacity, "%.*s", (int)(end - *text), *text);
    *text = end + 1;
    return true;
}

static bool scan_size(const char **text, int64_t *size) {
    scan_word(text, "");
    if (!isdigit((unsigned char)**text))
        return false;
    char *end = NULL;
    *size = strtoll(*text, &end, 10);
    *text = end + (*end == 'L'); /* Python 2 wrote long integers so */
    return true;
}

/* ---- Values. Those that return false without a reason are malformed. ---- */

const char *npy_dtype_code(heddle_dtype dtype) {
    return (const char *[]){"f4", "f2", NULL, "f8", "b1", "i1", "u1",
                            "i2", "u2", "i4", "u4", "i8", "u8"}[dtype];
}

static const char *without_byte_order(const char *code) {
    return code + (*code && strchr("<>|=", *code));
}

/* NumPy writes '<f4', but the format allows all that numpy.dtype() takes: 'f4', '<f', 'float32'.
 * The letters and names of C's long are left out, as its size depends on who wrote the file. */
static bool stands_for(const char *code, heddle_dtype dtype) {
    if (!npy_dtype_code(dtype))
        return false;
    const char *kind = without_byte_order(code), letter[] = {"fe d?bBhHiIqQ"[dtype], '\0'};
    return strcmp(kind, npy_dtype_code(dtype)) == 0 || strcmp(kind, letter) == 0 ||
           strcmp(code, heddle_dtype_name(dtype)) == 0;
}

static const char *wanted(const npy_header *header) {
    return header->allowed == NPY_FLOAT32_OR_16 ? "float32 or float16"
                                                : "bool, an integer, or a float of up to 64 bits";
}

static bool refuse_dtype(const char *code, const npy_header *header, refusal *why) {
    static const char *const names[UCHAR_MAX + 1] = {
        ['f'] = "float", ['i'] = "int",        ['u'] = "uint",       ['c'] = "complex",
        ['b'] = "bool",  ['O'] = "object",     ['S'] = "bytes",      ['U'] = "str",
        ['V'] = "void",  ['M'] = "datetime64", ['m'] = "timedelta64"};
    const char *kind = without_byte_order(code), *name = names[(unsigned char)*kind];
    if (!name || !(isdigit((unsigned char)kind[1]) || *kind == 'O'))
        return REFUSE(why, "its dtype is '%s', but must be %s", code, wanted(header));
    char bits[8] = "";
    if (strchr("fiuc", *kind))
        snprintf(bits, sizeof bits, "%d", 8 * (uint8_t)strtol(kind + 1, NULL, 10));
    return REFUSE(why, "its dtype is %s%s ('%s'), but must be %s", name, bits, code,
                  wanted(header));
}

static bool read_dtype(const char **text, npy_header *header, refusal *why) {
    char code[32];
    if (scan_word(text, "[") || scan_word(text, "("))
        return REFUSE(why, "its dtype is structured, but must be %s", wanted(header));
    if (!scan_string(text, code, sizeof code))
        return false;
    header->swapped = (*code == '<' || *code == '>') && *code != NPY_OWN_BYTE_ORDER;
    const heddle_dtype last = header->allowed == NPY_FLOAT32_OR_16 ? HEDDLE_FLOAT16 : HEDDLE_UINT64;
    for (header->dtype = 0; header->dtype <= last; header->dtype++)
        if (stands_for(code, header->dtype))
            return true;
    return refuse_dtype(code, header, why);
}

static bool read_order(const char **text, npy_header *header, refusal *why) {
    (void)why;
    header->fortran_order = scan_word(text, "True");
    return header->fortran_order || scan_word(text, "False");
}

static bool read_shape(const char **text, npy_header *header, refusal *why) {
    npy_shape *shape = &header->shape;
    double bound = 1;
    if (!scan_word(text, "("))
        return false;
    for (int64_t size = 0; scan_size(text, &size);) {
        if (shape->rank == NPY_MAX_RANK)
            return REFUSE(why, "it has more axes than the limit of %d", NPY_MAX_RANK);
        shape->size[shape->rank++] = size;
        bound *= size ? (double)size : 1;
        if (!scan_word(text, ","))
            break;
    }
    if (bound > MAX_ELEMENTS)
        return REFUSE(why, "its shape %.400s is past the limit of 2^44 elements",
                      npy_format_shape(shape).text);
    return scan_word(text, ")");
}

/* ---- The dictionary ---- */

static const struct {
    const char *key;
    bool (*read)(const char **text, npy_header *header, refusal *why);
} entries[] = {{"descr", read_dtype}, {"fortran_order", read_order}, {"shape", read_shape}};

enum {
    ENTRY_COUNT = sizeof entries / sizeof *entries
};

bool npy_parse_header(const char *text, size_t length, npy_dtypes allowed, npy_header *header,
                      refusal *why) {
    *header = (npy_header){.allowed = allowed};
    *why = (refusal){"its header is no dictionary of descr, fortran_order and shape"};
    const char *const end = text + length;
    bool seen[ENTRY_COUNT] = {false};
    if (!scan_word(&text, "{"))
        return false;
    for (int count = 0; count < ENTRY_COUNT; count++) {
        char key[32];
        if (!scan_string(&text, key, sizeof key) || !scan_word(&text, ":"))
            return false;
        int entry = 0;
        while (entry < ENTRY_COUNT && strcmp(key, entries[entry].key) != 0)
            entry++;
        if (entry == ENTRY_COUNT || seen[entry] || !entries[entry].read(&text, header, why))
            return false;
        seen[entry] = true;
        if (!scan_word(&text, ",") && count + 1 < ENTRY_COUNT)
            return false;
    }
    /* Values behind the dictionary show that the header's length is wrong, and they are shifted. */
    return scan_word(&text, "}") && scan_word(&text, "") &&
           (text == end || REFUSE(why, "its header has more than blanks after its dictionary"));
}
