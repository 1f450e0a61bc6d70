/* The launch shapes for contiguous rows that plan files of the first release can hold. */
#include "rows/plan.h"
#include "rows/problem.h"

#include <string.h>

enum {
    WARP = HEDDLE_WARP_THREADS,
    MOST_VECTORS = 8, /* that a thread held */
    MOST_CLUSTER_BLOCKS = 16,
};

static bool suits_algorithm(const char *algorithm, const heddle_gpu *gpu, int64_t threads,
                            int64_t per_row) {
    if (strcmp(algorithm, "warp") == 0)
        return WARP % per_row == 0;
    if (strcmp(algorithm, "block") == 0)
        return per_row == threads;
    if (strcmp(algorithm, "cluster") == 0)
        return gpu->major >= 9 && per_row % threads == 0 && per_row > threads &&
               per_row <= MOST_CLUSTER_BLOCKS * threads;
    return strcmp(algorithm, "split") == 0 && per_row % threads == 0;
}

/* In each of them a team held a whole row, and no block was idle. */
bool hd_rows_was_offered(const hd_plan *base, const hd_words *choice) {
    const heddle_rows_problem p = hd_rows_planned_problem(base);
    const heddle_gpu *gpu = hd_gpu_of(base);
    const size_t length = strcspn(choice->text, " ");
    const hd_words algorithm = hd_words_of(choice->text, length);
    hd_speller s = {hd_words_of(choice->text + length, strlen(choice->text + length)),
                    .reading = true};
    int64_t blocks = 0, threads = 0, per_row = 0;
    hd_spell_number(&s, "blocks", &blocks);
    hd_spell_number(&s, "threads", &threads);
    hd_spell_number(&s, "threads_per_row", &per_row);
    if (!gpu || p.inner > 1 || hd_finish_reading(&s) != HEDDLE_OK || blocks < 1 || per_row < 1 ||
        threads <= WARP || threads % WARP || threads > gpu->threads_per_block ||
        !suits_algorithm(algorithm.text, gpu, threads, per_row))
        return false;

    const int64_t team_blocks = hd_max(per_row / threads, 1), teams = hd_max(threads / per_row, 1);
    const int64_t loads = hd_max(p.width * hd_element_bytes(&p) / HD_VECTOR_BYTES, 1);
    if (team_blocks > hd_divide_up(loads, threads))
        return false;
    return hd_divide_up(loads, per_row) <= MOST_VECTORS && blocks % team_blocks == 0 &&
           blocks / team_blocks <= hd_divide_up(p.outer, teams);
}
