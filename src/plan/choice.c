#include "plan/choice.h"

#include "base/status.h"

#include <stdio.h>
#include <string.h>

static const char not_asked_for[] = "another algorithm was asked for";
static const char over_the_cap[] = "needs more workspace than allowed";

static heddle_status fail_without_choice(const hd_target *target, const heddle_rival *rivals,
                                         size_t count) {
    size_t least_workspace = SIZE_MAX;
    for (size_t i = 0; i < count; i++)
        if (rivals[i].declined == over_the_cap && rivals[i].workspace_bytes < least_workspace)
            least_workspace = rivals[i].workspace_bytes;
    if (least_workspace < SIZE_MAX)
        return HD_FAIL(
            HEDDLE_UNSUPPORTED,
            "max_workspace_bytes is %zu, but the least workspace that will do is %zu bytes",
            target->max_workspace_bytes, least_workspace);

    char names[HD_MESSAGE_BYTES] = "";
    for (const heddle_rival *rival = rivals; rival < rivals + count; rival++) {
        if (rival->declined != not_asked_for)
            return HD_FAIL(HEDDLE_UNSUPPORTED, "%s cannot run this problem: %s", rival->algorithm,
                           rival->declined);
        snprintf(names + strlen(names), sizeof names - strlen(names), ", %s", rival->algorithm);
    }
    return HD_FAIL(HEDDLE_INVALID,
                   "algorithm is \"%s\", but must be one of these or their first words: auto%s",
                   target->algorithm, names);
}

heddle_status hd_choose(const hd_target *target, heddle_rival *rivals, size_t count,
                        size_t *chosen) {
    heddle_rival *best = NULL;
    for (heddle_rival *rival = rivals; rival < rivals + count; rival++) {
        if (!hd_target_allows(target, rival->algorithm))
            rival->declined = not_asked_for;
        else if (!rival->declined && rival->workspace_bytes > target->max_workspace_bytes)
            rival->declined = over_the_cap;
        if (!rival->declined && (!best || rival->cycles < best->cycles))
            best = rival;
    }
    if (!best)
        return fail_without_choice(target, rivals, count);
    best->chosen = true;
    *chosen = (size_t)(best - rivals);
    return HEDDLE_OK;
}
