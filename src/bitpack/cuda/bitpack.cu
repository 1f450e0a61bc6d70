// Packing and unpacking bits.
//
// A block packs a stretch of the result, across the ends of rows. The elements behind it are
// adjacent, so it loads them in aligned vectors whatever the width, and leaves their bits in shared
// memory with no padding. From there it cuts out each row's bytes.
#include "bitpack/task.h"
#include "cuda/vectors.cuh"

namespace {

constexpr int THREADS = HD_BITPACK_THREADS, VECTORS = HD_BITPACK_VECTORS;

struct Boolean {
    uint8_t byte;
};

// ---- Comparing ----

// These set the top bit of each element of a that exceeds that of b, and leave junk in the other
// bits.
template <class T> HD_DEVICE uint32_t greater_packed(uint32_t a, uint32_t b, T) {
    constexpr uint32_t TOPS = sizeof(T) == 1 ? 0x80808080 : 0x80008000;
    const uint32_t by_low_bits = (a & ~TOPS) + (~b & ~TOPS);

    // Top bits that differ decide. That is one instruction, given as a truth table, where the
    // compiler makes three.
    constexpr uint8_t A = 0xF0, B = 0xCC, BY_LOW_BITS = 0xAA;
    constexpr uint8_t TABLE = (T(-1) < T(1) ? ~A & B : A & ~B) | (~(A ^ B) & BY_LOW_BITS);
    uint32_t greater;
    asm("lop3.b32 %0, %1, %2, %3, %4;"
        : "=r"(greater)
        : "r"(a), "r"(b), "r"(by_low_bits), "n"(TABLE));
    return greater;
}

HD_DEVICE uint32_t greater_packed(uint32_t a, uint32_t b, Boolean) {
    return greater_packed(a, 0, uint8_t()) & ~greater_packed(b, 0, uint8_t());
}

HD_DEVICE uint32_t greater_packed(uint32_t a, uint32_t b, float16) {
    return __hgt2_mask(reinterpret_cast<__half2 &>(a), reinterpret_cast<__half2 &>(b));
}

HD_DEVICE uint32_t greater_packed(uint32_t a, uint32_t b, bfloat16) {
    return __hgt2_mask(reinterpret_cast<__nv_bfloat162 &>(a),
                       reinterpret_cast<__nv_bfloat162 &>(b));
}

// The top bits of eight bytes, side by side: a dot product of the bytes with powers of two.
HD_DEVICE uint32_t top_bits(uint32_t low, uint32_t high) {
    return __dp4a(low & 0x80808080, 0x08040201U, __dp4a(high & 0x80808080, 0x80402010U, 0U)) >> 7;
}

// Bit i says whether element i of a exceeds that of b.
template <class T> HD_DEVICE uint32_t greater(Vector a, Vector b) {
    if constexpr (sizeof(T) <= 2) {
        const uint32_t x = greater_packed(a.x, b.x, T()), y = greater_packed(a.y, b.y, T());
        const uint32_t z = greater_packed(a.z, b.z, T()), w = greater_packed(a.w, b.w, T());
        return sizeof(T) == 1 ? top_bits(x, y) | top_bits(z, w) << 8
                              : top_bits(__byte_perm(x, y, 0x7531), __byte_perm(z, w, 0x7531));
    } else {
        const T *left = reinterpret_cast<const T *>(&a), *right = reinterpret_cast<const T *>(&b);
        uint32_t bits = 0;
#pragma unroll
        for (int i = 0; i < vector_length<T>; i++)
            bits |= uint32_t{left[i] > right[i]} << i;
        return bits;
    }
}

// ---- Loading ----

// Reads the aligned words around a vector, so up to four bytes more.
template <class T> HD_DEVICE Vector load_by_words(const T *from) {
    const int shift = sizeof(T) < 4 ? misalignment(from) % 4 : 0;
    const auto *words =
        reinterpret_cast<const uint32_t *>(reinterpret_cast<const char *>(from) - shift);
    const auto word = [&](int i) {
        return sizeof(T) < 4 ? __funnelshift_r(words[i], words[i + 1], 8 * shift) : words[i];
    };
    return {word(0), word(1), word(2), word(3)};
}

template <class T> HD_DEVICE Vector scalar_threshold(const hd_bitpack_task &task) {
    const T *threshold = static_cast<const T *>(task.threshold);
    const T value = threshold ? *threshold : *reinterpret_cast<const T *>(&task.bound);
    return gather<T>([&](int) { return value; });
}

// A quotient and a remainder. Most tensors are small enough for the quicker kind of division.
struct Place {
    int64_t row, column;

    HD_DEVICE Place(int64_t index, int64_t width) {
        row = index < width ? 0 : index >> 32 ? index / width : uint32_t(index) / uint32_t(width);
        column = index - row * width;
    }
};

// ---- Packing ----

// Puts a vector's bits into their place in `stream`. Where it has fewer than a byte's, lanes pool
// theirs.
template <class T> HD_DEVICE void append(uint32_t bits, int index, bool exists, uint8_t *stream) {
    constexpr int LENGTH = vector_length<T>;
#pragma unroll
    for (int lanes = 1; lanes * LENGTH < 8; lanes *= 2)
        bits |= __shfl_down_sync(ALL_LANES, bits, lanes) << lanes * LENGTH;
    if (LENGTH == 16 && exists)
        reinterpret_cast<uint16_t *>(stream)[index] = bits;
    else if (threadIdx.x * LENGTH % 8 == 0 && exists)
        stream[unsigned(index) * LENGTH / 8] = bits;
}

// Compares `count` vectors, which begin at element `origin` of x, with threshold() for each in
// turn.
template <class T, class Threshold, class Emit>
HD_DEVICE void compare(const hd_bitpack_task &task, int64_t origin, int count, Threshold threshold,
                       Emit emit) {
    constexpr int LENGTH = vector_length<T>;
    const T *x = static_cast<const T *>(task.x), *own = x + origin + threadIdx.x * LENGTH;
    const int64_t elements = task.problem.rows * task.problem.width;
    const int left = count - threadIdx.x;

    // The first and the last block of a tensor may have vectors that stick out of it.
    if (origin < 0 || origin + count * LENGTH > elements) {
#pragma unroll 1
        for (int done = 0; done < count; done += THREADS) {
            const int64_t first = origin + (done + threadIdx.x) * LENGTH;
            const Vector values = gather<T>(
                [&](int i) { return first + i >= 0 && first + i < elements ? x[first + i] : T(); });
            emit(greater<T>(values, threshold()), done + threadIdx.x, done < left);
        }
        return;
    }

    // A stretch that starts within a vector has one more than the block's share.
    Vector values[VECTORS + 1] = {};
#pragma unroll
    for (int i = 0; i <= VECTORS; i++)
        if (i * THREADS < left)
            values[i] = load_once(own + i * THREADS * LENGTH);
#pragma unroll
    for (int i = 0; i <= VECTORS; i++)
        if (i < VECTORS || count > VECTORS * THREADS)
            emit(greater<T>(values[i], threshold()), i * THREADS + threadIdx.x, i * THREADS < left);
}

template <class T, class Emit>
HD_DEVICE void compare_by_columns(const hd_bitpack_task &task, int64_t origin, int count,
                                  Emit emit) {
    constexpr int LENGTH = vector_length<T>;
    const T *thresholds = static_cast<const T *>(task.threshold);
    const int64_t width = task.problem.width, step = Place(THREADS * LENGTH, width).column;
    int64_t next =
        Place(origin + threadIdx.x * LENGTH + (origin < 0) * LENGTH * width, width).column;
    const auto next_column = [&] {
        const int64_t column = next;
        next += next + step < width ? step : step - width;
        return column;
    };
    if (width % LENGTH == 0 && origin % LENGTH == 0 && !misalignment(thresholds)) {
        const auto *vectors = reinterpret_cast<const Vector *>(thresholds);
        const auto threshold = [&] { return __ldg(vectors + uint64_t(next_column()) / LENGTH); };
        return compare<T>(task, origin, count, threshold, emit);
    }

    // Vectors near the end of a row, or across it, find their thresholds in a copy of those around
    // that seam.
    constexpr int REACH = 2 * LENGTH;
    __shared__ alignas(Vector) T seam[2 * REACH];
    if (threadIdx.x < 2 * REACH)
        seam[threadIdx.x] = thresholds[Place(threadIdx.x + REACH * (width - 1), width).column];
    __syncthreads();
    const auto threshold = [&] {
        const int64_t column = next_column(), to_end = width - column;
        return load_by_words(column < LENGTH / 2 ? seam + REACH + column
                             : to_end <= REACH   ? seam + REACH - to_end
                                                 : thresholds + column);
    };
    compare<T>(task, origin, count, threshold, emit);
}

// Mirrors each byte, if the first element is to be its top bit.
HD_DEVICE uint32_t in_order(const hd_bitpack_task &task, uint32_t word) {
    return task.problem.bit_order == HEDDLE_BIT_ORDER_BIG ? __byte_perm(__brev(word), 0, 0x0123)
                                                          : word;
}

// The 32 bits of the stream from any bit on.
HD_DEVICE uint32_t bits_at(const uint32_t *stream, int bit) {
    return __funnelshift_r(stream[bit >> 5], stream[(bit >> 5) + 1], bit);
}

// Writes `bytes` bytes of the result, which begin at `start` in the rows of bytes and at bit `skew`
// of the stream. Each thread makes words of four, and steps over the ends of rows within them.
HD_DEVICE void cut_rows(const hd_bitpack_task &task, const uint32_t *stream, int skew,
                        int64_t first_byte, int bytes, Place start) {
    constexpr int FAR = 1 << 24; // a row's end that the block does not reach
    const int row_bytes = min(task.row_bytes, int64_t{FAR}), padding = -task.problem.width & 7;
    const int to_first_end = min(task.row_bytes - start.column, int64_t{FAR});
    const uint32_t flip = task.inverted ? ~0U : 0;
    uint8_t *to = task.bits + first_byte;

    for (int byte = 4 * threadIdx.x; byte < bytes; byte += 4 * THREADS) {
        // For so few bytes a float quotient is exact, and much quicker.
        const int ends = padding && byte >= to_first_end
                             ? int(__fdividef(byte - to_first_end + 0.5F, row_bytes)) + 1
                             : 0;
        int bit = skew + 8 * byte - ends * padding;
        int end = padding ? to_first_end + ends * row_bytes - byte : FAR; // in bytes from here
        uint32_t word = bits_at(stream, bit) ^ flip;
        for (; end <= 4; end += row_bytes) {
            bit -= padding;
            word &= ~0U >> (32 - 8 * end + padding);
            if (end < 4)
                word |= (bits_at(stream, bit + 8 * end) ^ flip) << 8 * end;
        }
        word = in_order(task, word);
        if (byte + 4 <= bytes && misalignment(to) % 4 == 0)
            *reinterpret_cast<uint32_t *>(to + byte) = word;
        else
            for (int i = 0; i < min(4, bytes - byte); i++)
                to[byte + i] = word >> 8 * i;
    }
}

// The tensor's last stretch is the slowest, so the first block takes it.
HD_DEVICE int64_t own_stretch() {
    return (blockIdx.x ? blockIdx.x : gridDim.x) - 1;
}

// Bytes give the most bits for their loads, so a block of them goes a shorter way if it has nothing
// to cut. Returns whether it did.
template <class T> HD_DEVICE bool pack_plain_bytes(const hd_bitpack_task &task) {
    const int64_t first = own_stretch() * THREADS * VECTORS;
    if (task.problem.rows > 1 || (first + THREADS * VECTORS) * 16 > task.problem.width ||
        misalignment(task.x) || misalignment(task.bits) % 2)
        return false;
    Vector values[VECTORS];
#pragma unroll
    for (int i = 0; i < VECTORS; i++)
        values[i] =
            load_once(static_cast<const Vector *>(task.x) + first + threadIdx.x + i * THREADS);
    const Vector threshold = scalar_threshold<T>(task);
    const uint32_t flip = task.inverted ? ~0U : 0;
    uint16_t *to = reinterpret_cast<uint16_t *>(task.bits) + first + threadIdx.x;
#pragma unroll
    for (int i = 0; i < VECTORS; i++)
        to[i * THREADS] = in_order(task, greater<T>(values[i], threshold) ^ flip);
    return true;
}

template <class T, bool BY_COLUMNS> HD_DEVICE void pack(const hd_bitpack_task &task) {
    if constexpr (sizeof(T) == 1 && !BY_COLUMNS)
        if (pack_plain_bytes<T>(task))
            return;
    constexpr int LENGTH = vector_length<T>, BYTES = THREADS * VECTORS * LENGTH / 8;
    __shared__ uint32_t stream[BYTES / 4 + 8];
    const int64_t width = task.problem.width, first_byte = own_stretch() * BYTES;
    const int bytes = min(task.problem.rows * task.row_bytes - first_byte, int64_t{BYTES});
    const Place start(first_byte, task.row_bytes), end(first_byte + bytes, task.row_bytes);
    const int64_t first = start.row * width + 8 * start.column;
    const int elements = end.row * width + 8 * end.column - first;
    const int skew = misalignment(static_cast<const T *>(task.x) + first) / sizeof(T);

    const int count = unsigned(skew + elements + LENGTH - 1) / LENGTH;
    const auto emit = [&](uint32_t bits, int index, bool exists) {
        append<T>(bits, index, exists, reinterpret_cast<uint8_t *>(stream));
    };
    if constexpr (BY_COLUMNS)
        compare_by_columns<T>(task, first - skew, count, emit);
    else
        compare<T>(
            task, first - skew, count, [scalar = scalar_threshold<T>(task)] { return scalar; },
            emit);
    __syncthreads();
    cut_rows(task, stream, skew, first_byte, bytes, start);
}

// ---- Unpacking ----

// Writes an aligned vector of the result. It collects its 16 bits from as many rows as it takes.
HD_DEVICE void unpack_vector(const hd_bitpack_task &task, int64_t index) {
    constexpr int LENGTH = sizeof(Vector);
    const int64_t width = task.problem.width, origin = index * LENGTH - misalignment(task.unpacked);
    const int begin = max(-origin, int64_t{0});
    const int end = min(task.problem.rows * width - origin, int64_t{LENGTH});
    if (begin >= end)
        return;
    Place place(origin + begin, width);
    uint32_t bits = 0;
    for (int have = begin; have < end; place.row++, place.column = 0) {
        const uint8_t *from = task.bits + place.row * task.row_bytes + place.column / 8;
        const int skip = place.column % 8, count = min(width - place.column, int64_t{end - have});
        uint32_t window = 0;
#pragma unroll
        for (int i = 0; i < 3; i++)
            window |= 8 * i < skip + count ? from[i] << 8 * i : 0;
        window = in_order(task, window);
        bits |= (window >> skip & ~(~0U << count)) << have;
        have += count;
    }
    const auto four = [&](int i) { return (bits >> 4 * i & 15) * 0x00204081 & 0x01010101; };
    if (end - begin == LENGTH)
        *reinterpret_cast<Vector *>(task.unpacked + origin) = {four(0), four(1), four(2), four(3)};
    else
        for (int i = begin; i < end; i++)
            task.unpacked[origin + i] = bits >> i & 1;
}

} // namespace

#define KERNEL(name, registers)                                                                    \
    extern "C" __global__ void __maxnreg__(registers)                                              \
        name(const __grid_constant__ hd_bitpack_task task)

#define PACK_KERNELS(dtype, T)                                                                     \
    KERNEL(pack_##dtype, HD_BITPACK_REGISTERS) {                                                   \
        pack<T, false>(task);                                                                      \
    }                                                                                              \
    KERNEL(pack_##dtype##_by_columns, HD_BITPACK_COLUMN_REGISTERS) {                               \
        pack<T, true>(task);                                                                       \
    }

PACK_KERNELS(float32, float32)
PACK_KERNELS(float16, float16)
PACK_KERNELS(bfloat16, bfloat16)
PACK_KERNELS(float64, double)
PACK_KERNELS(bool, Boolean)
PACK_KERNELS(int8, int8_t)
PACK_KERNELS(uint8, uint8_t)
PACK_KERNELS(int16, int16_t)
PACK_KERNELS(uint16, uint16_t)
PACK_KERNELS(int32, int32_t)
PACK_KERNELS(uint32, uint32_t)
PACK_KERNELS(int64, int64_t)
PACK_KERNELS(uint64, uint64_t)

// A thread for each byte of the result.
KERNEL(pack_exactly, HD_BITPACK_REGISTERS) {
    const int64_t index = int64_t{blockIdx.x} * THREADS + threadIdx.x;
    const Place place(index, task.row_bytes);
    if (place.row < task.problem.rows)
        task.bits[index] = hd_pack_exactly(&task, place.row, place.column);
}

KERNEL(unpack, HD_BITPACK_REGISTERS) {
#pragma unroll
    for (int i = 0; i < HD_UNPACK_VECTORS; i++)
        unpack_vector(task, (int64_t{blockIdx.x} * HD_UNPACK_VECTORS + i) * THREADS + threadIdx.x);
}
