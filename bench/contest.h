/* One convolution, run by Heddle and its peers in turns. */
#ifndef BENCH_CONTEST_H
#define BENCH_CONTEST_H

#include "bench/data.h"
#include "bench/peer.h"

enum {
    PEER_DIRECT,
    PEER_WINOGRAD,
    PEERS
};

typedef struct {
    const peer *peers[PEERS];
    const data_kind *data; /* of x and dy */
    const char *algorithm; /* Heddle's */
    double seconds;        /* of turns per layer, if that makes at least the fewest rounds */
} contest_rules;

typedef struct {
    char algorithm[48], peer_algorithm[48];
    double seconds, peer_seconds[PEERS]; /* medians; 0 for a peer that has no such algorithm */
    double planning_seconds;
    double error; /* Heddle's, relative to float64, on a sample of the result */
} contest_result;

/* Ends the program if Heddle fails, or if any contender's result is wrong. */
contest_result run_contest(const contest_rules *rules, const heddle_conv_problem *problem);

#endif
