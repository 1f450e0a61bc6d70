// Handing one value from each block of a cluster to all the others, again and again.
//
// A cluster's own barrier would also wait for the block's stores to global memory. Here each block
// writes into its peers' shared memory, and waits only for the bytes that are due in its own.
#pragma once

#include "cuda/vectors.cuh"

constexpr int MAX_CLUSTER_BLOCKS = 16;

// Lives in shared memory. Rounds alternate between two sets of places. A peer can be one round
// ahead but not two, as long as all threads of a block meet between a round's reads and the next
// round.
template <class Value> struct ClusterExchange {
    uint64_t barriers[2];
    Value values[2][MAX_CLUSTER_BLOCKS];

#if __CUDA_ARCH__ >= 900
    // For all threads, once, and best long before the first round.
    HD_DEVICE void open() {
        if (threadIdx.x == 0)
            asm volatile("mbarrier.init.shared.b64 [%0], 1;"
                         "mbarrier.init.shared.b64 [%0 + 8], 1;"
                         "fence.mbarrier_init.release.cluster;" ::"r"(shared_address(barriers))
                         : "memory");
        __syncwarp();
        asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
    }

    // For all threads, with the same value. Gives the values of all blocks, by rank.
    HD_DEVICE const Value *trade(const Value &value, unsigned round, int rank, int blocks) {
        if (round == 0)
            asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
        const unsigned set = round % 2, barrier = shared_address(&barriers[set]);
        if (threadIdx.x == 0)
            asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier),
                         "r"(blocks * int{sizeof value})
                         : "memory");
        if (threadIdx.x < blocks)
            send(value, in_peer(shared_address(&values[set][rank])), in_peer(barrier));
        while (!is_complete(barrier, round / 2 % 2)) {
        }
        __syncwarp();
        return values[set];
    }

  private:
    // The same place in the block whose rank is this thread's number.
    static HD_DEVICE unsigned in_peer(unsigned address) {
        asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(threadIdx.x));
        return address;
    }

    static HD_DEVICE void send(const Value &value, unsigned to, unsigned barrier) {
        uint32_t words[sizeof value / 4];
        memcpy(words, &value, sizeof value);
#pragma unroll
        for (int i = 0; i < sizeof value / 4; i++)
            asm volatile(
                "st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], %1, [%2];" ::"r"(
                    to + 4 * i),
                "r"(words[i]), "r"(barrier)
                : "memory");
    }

    static HD_DEVICE bool is_complete(unsigned barrier, unsigned parity) {
        unsigned complete;
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2;"
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(complete)
                     : "r"(barrier), "r"(parity)
                     : "memory");
        return complete;
    }
#else
    // No plan for an older chip has clusters.
    HD_DEVICE void open() {
        __trap();
    }
    HD_DEVICE const Value *trade(const Value &, unsigned, int, int) {
        return values[0];
    }
#endif
};
