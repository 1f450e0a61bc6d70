#include "conv/cpu/gradient/long_sums.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

enum {
    MOST_ADDITIONS = 512
};

struct hd_totals {
    int64_t additions; /* since the sums were last moved */
    bool in_use;       /* until then, `values` is not touched */
    _Alignas(HD_LINE_BYTES) float values[];
};

int64_t hd_totals_bytes(int64_t floats, int64_t most_additions) {
    if (most_additions <= MOST_ADDITIONS)
        return 0;
    return (int64_t)sizeof(struct hd_totals) +
           hd_round_up(floats, HD_LINE_FLOATS) * (int64_t)sizeof(float);
}

void hd_clear_long_sums(const hd_long_sums *sums) {
    memset(sums->sums, 0, (size_t)sums->floats * sizeof(float));
    if (sums->totals)
        *sums->totals = (struct hd_totals){0};
}

void hd_count_additions(const hd_long_sums *sums, int64_t additions) {
    struct hd_totals *totals = sums->totals;
    if (!totals)
        return;
    totals->additions += additions;
    if (totals->additions < MOST_ADDITIONS)
        return;
    if (!totals->in_use)
        memset(totals->values, 0, (size_t)sums->floats * sizeof(float));
    for (int64_t i = 0; i < sums->floats; i++) {
        const float total = totals->values[i] + sums->sums[i];
        const float lost = sums->sums[i] - (total - totals->values[i]);
        totals->values[i] = total;
        sums->sums[i] = isfinite(lost) ? lost : 0;
    }
    totals->additions = 0;
    totals->in_use = true;
}

void hd_close_long_sums(const hd_long_sums *sums) {
    if (!sums->totals || !sums->totals->in_use)
        return;
    for (int64_t i = 0; i < sums->floats; i++)
        sums->sums[i] += sums->totals->values[i];
}
