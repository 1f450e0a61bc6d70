/* Direct convolution by split products (matmul/split.h). A task splits a band of the source once,
 * and multiplies it by the panels of its slice. A solver's variant is its number of pieces.
 *
 *   grid      where the split pixels lie, and how each tap finds its own
 *   sheets    splitting them
 *   weights   the steps of the panels
 *   plan, run */
#ifndef HD_CONV_CPU_SPLIT_SPLIT_H
#define HD_CONV_CPU_SPLIT_SPLIT_H

#include "conv/solver.h"

extern const hd_conv_method hd_split_method, hd_split_products_gradient_method;
extern const char hd_needs_amx[];

/* Whether a layer would fill enough of each tile to have a chance. */
bool hd_suits_tiles(const hd_conv *conv);

/* Why the solver cannot run on the search's machine, or with its types; or NULL. */
const char *hd_pieces_decline(const hd_conv_search *search);

/* A product whose squares each take so many steps, and go to their sink in so many blocks. */
double hd_split_cycles(const hd_split_kernel *kernel, int64_t rows, int64_t columns, int64_t steps,
                       double blocks);
void hd_explain_pieces(const hd_split_kernel *kernel, heddle_explanation *explanation);

void hd_split_run(const hd_conv_job *job);

#endif
