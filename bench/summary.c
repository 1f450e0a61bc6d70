#include "bench/summary.h"

#include "bench/itself.h"

#include <math.h>
#include <stdio.h>

void add_ratio(ratios *r, double ratio) {
    r->least = r->count++ ? fmin(r->least, ratio) : ratio;
    r->most = fmax(r->most, ratio);
    r->log_sum += log(ratio);
}

/* The mean, and the worst layer. Against reproducible plans, that is the one that they slow most.
 */
static void print_cell(const peer *rival, const ratios *r) {
    if (r->count)
        printf(" %.2f (%.2f)", exp(r->log_sum / r->count),
               rival == &reproducible_peer ? r->most : r->least);
    printf(" |");
}

void print_summary(const contest_rules *rules, heddle_conv_pass pass, const set_summary *sets,
                   int count) {
    static const char *const passes[] = {"Forward", "Backward data", "Backward weights"};
    const int columns = rules->peers[PEER_WINOGRAD] == rules->peers[PEER_DIRECT] ? 1 : PEERS;
    printf("\n| Pass | Set | Batch |");
    for (int i = 0; i < columns; i++)
        printf(" %s |", rules->peers[i]->version());
    printf("\n|");
    for (int i = 0; i < 3 + columns; i++)
        printf("---|");
    for (const set_summary *set = sets; set < sets + count; set++) {
        printf("\n| %s | %s | %d", passes[pass], set->name, (int)set->batches[0]);
        if (set->batches[1])
            printf(", %d", (int)set->batches[1]);
        printf(" |");
        for (int i = 0; i < columns; i++)
            print_cell(rules->peers[i], &set->against[i]);
    }
    printf("\n");
}
