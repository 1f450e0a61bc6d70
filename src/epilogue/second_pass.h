/* Post-ops as a second pass over results that were just stored, and are still in a near cache.
 *
 * A kernel applies a sum and a ReLU or a clamp for nearly nothing. For any other post-op it must
 * spill its tile and make a call, which costs more than SiLU's arithmetic if the tile is small. */
#ifndef HD_EPILOGUE_SECOND_PASS_H
#define HD_EPILOGUE_SECOND_PASS_H

#include "epilogue/sink.h"
#include "heddle/cpu.h"

/* Leaves `sink` its short chain, and returns a sink with the rest of its post-ops. That has none if
 * they need an addend which the first pass overwrites. */
hd_sink hd_defer_post_ops(hd_sink *sink);

/* Applies the sink's post-ops in place to the first `channels` of so many pixels, which are `pitch`
 * apart from `place` on. */
void hd_run_second_pass(heddle_isa isa, const hd_sink *sink, int64_t place, int64_t pixels,
                        int64_t pitch, int64_t channels);

#endif
