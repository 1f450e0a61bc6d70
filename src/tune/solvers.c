#include "tune/solvers.h"

#include "plan/choice.h"
#include "tune/any.h"
#include "tune/saved.h"

static const hd_device *device_of(const hd_plan *plan) {
    return (const hd_device *)hd_target_of(plan);
}

heddle_status hd_choose_solver(hd_plan *plan) {
    const hd_device *device = device_of(plan);
    heddle_rival *rivals = hd_rivals_of(plan);
    size_t count = 0, chosen = 0;
    while (count < plan->operation->layout.most_rivals &&
           plan->operation->propose(plan, device, count, NULL, &rivals[count]))
        count++;
    HD_TRY(hd_choose(&device->target, rivals, count, &chosen));
    plan->operation->propose(plan, device, chosen, NULL, &(heddle_rival){0});
    return HEDDLE_OK;
}

void hd_offer_solvers(const hd_offers *offers, hd_plan *copy, const hd_device *device,
                      const void *wishes, bool *toggle) {
    heddle_rival rival;
    for (size_t i = 0; copy->operation->propose(copy, device, i, wishes, &rival); i++) {
        if (rival.declined)
            continue;
        hd_offer(offers, copy, rival);
        if (toggle) {
            *toggle = !*toggle;
            hd_offer(offers, copy, rival);
        }
    }
}

void hd_explain_choice(heddle_explanation *explanation, const hd_plan *plan) {
    hd_explain_device(explanation, device_of(plan));
    hd_explain_headline(explanation, "Algorithm: %s", hd_chosen_rival(plan)->algorithm);
}

void hd_explain_rivals(heddle_explanation *explanation, const hd_plan *plan) {
    const heddle_rival *rivals = hd_rivals_of(plan);
    size_t count = 0;
    while (count < plan->operation->layout.most_rivals && rivals[count].algorithm)
        count++;
    hd_explain_tuning(explanation, plan);
    hd_explain_finish(explanation, rivals, count);
}
