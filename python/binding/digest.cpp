// A digest of memory, by which heddle.torch tells whether weights have changed. Weights that other
// processes may write are read before every call, so it must keep up with the memory: std::hash has
// one chain of multiplications, and this has eight.
#include "binding.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace {

using Lanes = std::array<uint64_t, 8>;

// One to one in either argument, so that no change to a single word goes unseen. The shifts bring
// high bits down: without them, two flipped signs would cancel.
uint64_t absorb(uint64_t state, uint64_t word) {
    constexpr uint64_t odd = 0x9e3779b97f4a7c15;
    state = (state ^ word) * odd;
    state = (state ^ (state >> 32)) * odd;
    return state ^ (state >> 29);
}

void absorb_block(Lanes &lanes, const char *block, size_t bytes) {
    Lanes words{};
    std::memcpy(words.data(), block, bytes);
    std::transform(lanes.begin(), lanes.end(), words.begin(), lanes.begin(), absorb);
}

uint64_t digest(uintptr_t address, size_t bytes) {
    const auto *data = reinterpret_cast<const char *>(address); // NOLINT(performance-no-int-to-ptr)
    const size_t whole = bytes - bytes % sizeof(Lanes);
    Lanes lanes{};
    for (size_t at = 0; at < whole; at += sizeof(Lanes))
        absorb_block(lanes, data + at, sizeof(Lanes));
    if (whole < bytes)
        absorb_block(lanes, data + whole, bytes - whole);
    return std::accumulate(lanes.begin(), lanes.end(), uint64_t{bytes}, absorb);
}

} // namespace

void bind_digest(nb::module_ &module) {
    module.def("digest", &digest, "address"_a, "bytes"_a, nb::call_guard<nb::gil_scoped_release>());
}
