#include "rows/gpu_schedule.h"

#include "base/arithmetic.h"

/* Rows fall into `classes` by where they start within a vector, and a group must keep to one class.
 * So the rows are lined up class by class, and cut into equal shares for the resident groups. A
 * share that reaches into another class leaves that part to a further group, which starts when a
 * place falls free. Those with the most rows go first. */
static void share_out_stints(int resident, int classes, hd_rows_parameters *p) {
    const int rows = (int)p->problem.outer, class_rows = (int)hd_divide_up(rows, classes);
    const int places = classes * class_rows, share = (int)hd_divide_up(places, resident);
    const int first_wave = (int)hd_divide_up(places, share);
    int count = first_wave;
    for (int at = 0, end = 0; at < places; at = end) {
        end = (int)hd_min(hd_round_up(at + 1, share), hd_round_up(at + 1, class_rows));
        const int first_row = at % class_rows * classes + at / class_rows;
        const hd_rows_stint stint = {first_row,
                                     end - at - (first_row + (end - at - 1) * classes >= rows)};
        int i = at % share ? count++ : at / share;
        for (; i > first_wave && p->stints[i - 1].rounds < stint.rounds; i--)
            p->stints[i] = p->stints[i - 1];
        p->stints[i] = stint;
    }
    p->has_stints = true;
    p->groups = count;
    p->step = classes * p->problem.width;
}

static void share_out_rows(const hd_rows_teams *t, hd_rows_parameters *p) {
    const int64_t block_teams = t->launch.threads / t->team_threads,
                  teams = p->groups * block_teams;
    p->step = teams * p->problem.width;
    p->rounds = (int)(p->problem.outer / teams);
    p->longer_teams = p->problem.outer % teams;
    p->lead = t->lead_groups * block_teams * p->problem.width;
    if (t->lead_groups) /* the last group may lack rows */
        p->leading_groups = (unsigned)hd_max(p->groups - 1 - t->lead_groups, 0);
}

void hd_rows_schedule(const hd_rows_teams *t, int64_t resident_clusters, hd_rows_parameters *p) {
    const int64_t rows = p->problem.outer;
    const int unit = t->group_unit;
    p->groups = resident_clusters ? hd_min(resident_clusters, t->groups) : t->groups;
    if (p->groups >= rows || p->groups % unit == 0 || !resident_clusters) {
        share_out_rows(t, p);
    } else if (p->groups + unit <= HD_ROWS_MOST_STINTS && rows < INT32_MAX / 2) {
        share_out_stints((int)p->groups, unit, p);
    } else {
        p->groups = hd_max(hd_round_down(p->groups, unit), unit);
        share_out_rows(t, p);
    }
}
