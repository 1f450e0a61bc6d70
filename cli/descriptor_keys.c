#include "cli/descriptor_keys.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int descriptor_key_at(const descriptor_keys *keys, const char *text) {
    for (int key = 0; key < keys->count; key++)
        if (strncmp(text, keys->names[key], strlen(keys->names[key])) == 0)
            return key;
    return -1;
}

bool descriptor_read_keys(const descriptor_keys *keys, const char **text, double *values,
                          refusal *why) {
    for (int key = 0; key < keys->count; key++)
        values[key] = NAN;
    while (*(*text += strspn(*text, "_")) && **text != 'n') {
        const int key = descriptor_key_at(keys, *text);
        if (key < 0)
            return REFUSE(why, "expected %s at '%.20s'", keys->expected, *text);
        const char *name = keys->names[key], *number = *text + strlen(name);
        if (!isnan(values[key]))
            return REFUSE(why, "%s is given twice", name);
        const bool negative = *number == '-' && *name == 'p';
        if (!isdigit((unsigned char)number[negative]))
            return REFUSE(why, "%s must be followed by digits", name);
        char *end = NULL;
        values[key] =
            strcmp(name, "eps") == 0 ? strtod(number, &end) : (double)strtoll(number, &end, 10);
        *text = end;
    }
    return true;
}

/* A shell has usually taken the quotes. */
bool descriptor_read_name(const char *text, char name[DESCRIPTOR_NAME_BYTES], int64_t *count,
                          refusal *why) {
    text += *text == 'n';
    size_t length = strlen(text);
    if (*text == '"') {
        if (strchr(text + 1, '"') != text + length - 1)
            return REFUSE(why, "a quoted name must end with a quote, and end the descriptor");
        text++;
        length -= 2;
    }
    if (length >= DESCRIPTOR_NAME_BYTES)
        return REFUSE(why, "the name is past the limit of %d bytes", DESCRIPTOR_NAME_BYTES - 1);
    *(char *)mempcpy(name, text, length) = '\0';

    char *star = strrchr(name, '*'), *end = NULL;
    *count = star ? strtoll(star + 1, &end, 10) : 0;
    if (*count > 0 && *count <= INT32_MAX && !*end)
        *star = '\0';
    else
        *count = 1;
    return true;
}
