/* The instruction set of a machine that is known only by its topology. hwloc records no CPU flags,
 * but the family and the model number, which are listed in Linux's arch/x86/include/asm/
 * intel-family.h and arch/x86/kernel/cpu/amd.c. */
#include "base/arithmetic.h"
#include "machine/cpu.h"

#include <stdlib.h>
#include <string.h>

enum {
    DIAMOND_RAPIDS_FAMILY = 19
};

static bool is_one_of(long model, const long *models, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (models[i] == model)
            return true;
    return false;
}

static heddle_isa intel_isa(long family, long model) {
    /* The Xeons from Skylake on, and Cannon, Ice, Tiger and Rocket Lake. */
    static const long wide[] = {0x55, 0x6A, 0x6C, 0x8F, 0xCF, 0xAD, 0xAE,
                                0x66, 0x7D, 0x7E, 0x8C, 0x8D, 0xA7};
    /* Ivy Bridge's Xeon, and the Atoms up to Tremont, are numbered after Haswell. */
    static const long narrow[] = {0x3E, 0x4A, 0x4C, 0x4D, 0x5A, 0x5C, 0x5F, 0x7A, 0x86, 0x96, 0x9C};
    const long haswell = 0x3C;
    if (family == DIAMOND_RAPIDS_FAMILY || (family == 6 && is_one_of(model, wide, HD_COUNT(wide))))
        return HEDDLE_ISA_AVX512;
    if (family == 6 ? model < haswell || is_one_of(model, narrow, HD_COUNT(narrow)) : family <= 15)
        return HEDDLE_ISA_PORTABLE;
    return HEDDLE_ISA_AVX2;
}

/* Zen is family 0x17. Zen 3 and Zen 4 share 0x19. */
static heddle_isa amd_isa(long family, long model) {
    const bool zen4 = (model >= 0x10 && model <= 0x1F) || model >= 0x60;
    if (family > 0x19 || (family == 0x19 && zen4))
        return HEDDLE_ISA_AVX512;
    return family >= 0x17 ? HEDDLE_ISA_AVX2 : HEDDLE_ISA_PORTABLE;
}

/* Sapphire, Emerald, Granite and Diamond Rapids. */
static bool intel_has_amx(long family, long model) {
    static const long models[] = {0x8F, 0xCF, 0xAD, 0xAE};
    return family == DIAMOND_RAPIDS_FAMILY || is_one_of(model, models, HD_COUNT(models));
}

void hd_guess_instructions(hwloc_topology_t topology, heddle_cpu *cpu) {
    const char *architecture = hd_cpu_info(topology, "Architecture"),
               *vendor = hd_cpu_info(topology, "CPUVendor");
    const long family = strtol(hd_cpu_info(topology, "CPUFamilyNumber"), NULL, 10),
               model = strtol(hd_cpu_info(topology, "CPUModelNumber"), NULL, 10);
    if (family && strcmp(vendor, "GenuineIntel") == 0) {
        cpu->isa = intel_isa(family, model);
        cpu->features = intel_has_amx(family, model) ? HEDDLE_CPU_BF16 | HEDDLE_CPU_AMX : 0;
    } else if (family && strcmp(vendor, "AuthenticAMD") == 0) {
        cpu->isa = amd_isa(family, model);
        cpu->features = HEDDLE_CPU_BF16 | HEDDLE_CPU_QUICK_BF16; /* wherever it has AVX-512 */
    } else if (strcmp(architecture, "x86_64") == 0 || strcmp(architecture, "amd64") == 0) {
        cpu->isa = HEDDLE_ISA_AVX2;
    } else if (strcmp(architecture, "aarch64") == 0 || strcmp(architecture, "arm64") == 0) {
        cpu->isa = HEDDLE_ISA_NEON;
    } else if (*architecture) {
        cpu->isa = HEDDLE_ISA_PORTABLE;
    }
}
