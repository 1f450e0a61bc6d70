/* Heddle with other options, as a peer of itself. It takes the place of the direct peer. */
#ifndef BENCH_ITSELF_H
#define BENCH_ITSELF_H

#include "bench/peer.h"

extern const peer one_thread_peer, reproducible_peer;

#endif
