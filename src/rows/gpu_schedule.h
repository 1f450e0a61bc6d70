/* Which rows each team of a launch takes. */
#ifndef HD_ROWS_GPU_SCHEDULE_H
#define HD_ROWS_GPU_SCHEDULE_H

#include "rows/solver.h"

/* Sets the groups, steps, rounds and stints of parameters that have their problem. For teams that
 * are resident clusters, the caller says how many the context holds at once, and else passes 0. */
void hd_rows_schedule(const hd_rows_teams *teams, int64_t resident_clusters, hd_rows_parameters *p);

#endif
