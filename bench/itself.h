/* Heddle with other options or of another build, as a peer of itself. It takes the place of the
 * direct peer. */
#ifndef BENCH_ITSELF_H
#define BENCH_ITSELF_H

#include "bench/peer.h"

extern const peer one_thread_peer, reproducible_peer, direct_peer, float32_peer;

/* The shared library at `path`, with its default options. */
const peer *other_build_peer(const char *path);

#endif
