/* Finding a GPU by the name of its compute capability or of a product. */
#include "base/arithmetic.h"
#include "base/status.h"
#include "machine/gpu.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAME_BYTES = sizeof((heddle_gpu){0}.name)
};

typedef struct {
    const char *name;
    int32_t major, minor;
    int32_t sm_count; /* 0 where the models of one name differ */
} product;

/* clang-format off */
static const product products[] = {
    {"K40",             3, 5,  15},
    {"K80",             3, 7,  13},
    {"GTX 980",         5, 2,  16},
    {"M40",             5, 2,  24},
    {"Jetson Nano",     5, 3,   1},
    {"P100",            6, 0,  56},
    {"P100 PCIe",       6, 0,  56},
    {"GTX 1080",        6, 1,  20},
    {"GTX 1080 Ti",     6, 1,  28},
    {"P4",              6, 1,  20},
    {"P40",             6, 1,  30},
    {"Jetson TX2",      6, 2,   2},
    {"V100",            7, 0,  80},
    {"V100 PCIe",       7, 0,  80},
    {"Jetson Xavier",   7, 2,   0},
    {"T4",              7, 5,  40},
    {"RTX 2080 Ti",     7, 5,  68},
    {"A30",             8, 0,  56},
    {"A100",            8, 0, 108},
    {"A100 PCIe",       8, 0, 108},
    {"A10",             8, 6,  72},
    {"A10G",            8, 6,  80},
    {"A40",             8, 6,  84},
    {"RTX A6000",       8, 6,  84},
    {"RTX 3060",        8, 6,  28},
    {"RTX 3070",        8, 6,  46},
    {"RTX 3080",        8, 6,   0},
    {"RTX 3090",        8, 6,  82},
    {"Jetson Orin",     8, 7,   0},
    {"L4",              8, 9,  58},
    {"L40",             8, 9, 142},
    {"L40S",            8, 9, 142},
    {"RTX 4060",        8, 9,  24},
    {"RTX 4070",        8, 9,  46},
    {"RTX 4080",        8, 9,  76},
    {"RTX 4090",        8, 9, 128},
    {"RTX 6000 Ada",    8, 9, 142},
    {"H100",            9, 0, 132},
    {"H100 PCIe",       9, 0, 114},
    {"H200",            9, 0, 132},
    {"GH200",           9, 0, 132},
    {"B200",           10, 0, 148},
    {"GB200",          10, 0,   0},
    {"B300",           10, 3,   0},
    {"GB300",          10, 3,   0},
    {"Jetson Thor",    11, 0,   0},
    {"RTX 5070",       12, 0,  48},
    {"RTX 5080",       12, 0,  84},
    {"RTX 5090",       12, 0, 170},
    {"RTX PRO 6000",   12, 0, 188},
    {"GB10",           12, 1,  48},
};
/* clang-format on */

const char *heddle_gpu_product_name(size_t index) {
    return index < HD_COUNT(products) ? products[index].name : NULL;
}

/* Words of the driver's names that tell no two products apart. */
static bool is_filler(const char *word, size_t length) {
    static const char *const fillers[] = {"nvidia", "geforce", "tesla", "generation", "sxm",
                                          "sxm2",   "sxm4",    "sxm5",  "hbm3",       "16gb",
                                          "32gb",   "40gb",    "80gb"};
    for (size_t i = 0; i < HD_COUNT(fillers); i++)
        if (strlen(fillers[i]) == length && strncasecmp(word, fillers[i], length) == 0)
            return true;
    return false;
}

/* "NVIDIA A100-PCIE-40GB" becomes "a100pcie", and "SM_90a" becomes "sm90a". */
static void simplify(const char *name, char simple[NAME_BYTES]) {
    static const char separators[] = " -_";
    size_t used = 0;
    while (*name) {
        const size_t length = strcspn(name, separators);
        if (!is_filler(name, length))
            for (size_t i = 0; i < length && used < NAME_BYTES - 1; i++)
                simple[used++] = (char)tolower((unsigned char)name[i]);
        name += length + strspn(name + length, separators);
    }
    simple[used] = '\0';
}

static bool find_product(const char *simple, heddle_gpu *gpu) {
    for (const product *row = products; row < products + HD_COUNT(products); row++) {
        char known[NAME_BYTES];
        simplify(row->name, known);
        if (strcmp(simple, known) == 0) {
            *gpu = hd_nearest_capability(row->major, row->minor);
            gpu->sm_count = row->sm_count;
            snprintf(gpu->name, sizeof gpu->name, "%s", row->name);
            return true;
        }
    }
    return false;
}

static const char *skip(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* The suffix "a" marks code for one chip alone, and "f" code for its family. */
static bool find_capability(const char *simple, heddle_gpu *gpu) {
    char *suffix = NULL;
    int number = (int)hd_clamp(strtol(skip(skip(simple, "sm"), "compute"), &suffix, 10), 0, 9999);
    if (suffix[0] == '.' && isdigit((unsigned char)suffix[1])) {
        number = 10 * number + suffix[1] - '0';
        suffix += 2;
    }
    const int major = number / 10, minor = number % 10;
    const bool specific = strcmp(suffix, "a") == 0 && major >= 9;
    const bool family = strcmp(suffix, "f") == 0 && major >= 10;
    *gpu = hd_nearest_capability(major, minor);
    if (gpu->major != major || gpu->minor != minor || (*suffix && !specific && !family))
        return false;
    snprintf(gpu->name, sizeof gpu->name, "sm_%d%.1s", number, suffix);
    if (specific)
        hd_allow_chip_specific_code(gpu);
    return true;
}

heddle_status heddle_gpu_find(const char *name, heddle_gpu *gpu) {
    HD_REQUIRE(name);
    char simple[NAME_BYTES] = "";
    simplify(name, simple);
    heddle_gpu found;
    if (find_capability(simple, &found) || find_product(simple, &found))
        return hd_export_struct("gpu", gpu, &found);

    char capabilities[HD_MESSAGE_BYTES / 4], known_products[HD_MESSAGE_BYTES];
    hd_list_names(heddle_gpu_capability_name, capabilities, sizeof capabilities);
    hd_list_names(heddle_gpu_product_name, known_products, sizeof known_products);
    return HD_FAIL(HEDDLE_INVALID,
                   "the GPU \"%.64s\" is unknown: give a compute capability (%s; also written as "
                   "in sm_90 or sm_90a) or a product (%s)",
                   name, capabilities, known_products);
}
