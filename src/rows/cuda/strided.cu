// Softmax and log-softmax along an axis that is not the last. Neighbouring lanes take neighbouring
// rows, so that their loads coalesce, and team_threads threads share each row. It is read twice.
#include "rows/cuda/softmax.cuh"

namespace {

constexpr int THREADS = HD_ROWS_HELPER_THREADS;
constexpr int BATCH = 8; // loads in flight for each thread

// A thread's elements of a row: those at first, first + step and so on, up to `end`.
struct Strand {
    int64_t first, step, end;

    template <class T> HD_DEVICE Floats<BATCH> load(const void *tensor, int64_t at) const {
        Floats<BATCH> values;
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            values.at[i] =
                at + i * step < end ? static_cast<const T *>(tensor)[at + i * step] : T(0.F);
        return values;
    }

    template <class Function> HD_DEVICE void for_batch(int64_t at, Function function) const {
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (at + i * step < end)
                function(i, at + i * step);
    }
};

// Calls work(strand) in all threads of the block, for each of its sets of rows.
template <class Work> HD_DEVICE void for_strands(const hd_rows_parameters &p, Work work) {
    const int64_t inner = p.problem.inner, plane = p.problem.width * inner;
    const int rows_per_block = THREADS / p.team_threads;
    for (int64_t first = int64_t{blockIdx.x} * rows_per_block; first < p.problem.outer * inner;
         first += int64_t{gridDim.x} * rows_per_block) {
        const int64_t row = first + threadIdx.x % rows_per_block, outer = row / inner;
        work(Strand{outer * (plane - inner) + row + threadIdx.x / rows_per_block * inner,
                    p.team_threads * inner, outer < p.problem.outer ? (outer + 1) * plane : 0});
    }
}

// Gives all threads of a row the merger of their values.
template <class Merge>
HD_DEVICE float merge_team(const hd_rows_parameters &p, float own, Merge merge) {
    __shared__ float values[THREADS];
    const int rows_per_block = THREADS / p.team_threads;
    for (int distance = rows_per_block; distance < THREADS; distance *= 2) {
        values[threadIdx.x] = own;
        __syncthreads();
        own = merge(own, values[threadIdx.x ^ distance]);
        __syncthreads();
    }
    return own;
}

HD_DEVICE float sum_team(const hd_rows_parameters &p, float own) {
    return merge_team(p, own, [](float a, float b) { return a + b; });
}

template <class T> HD_DEVICE void forward(const hd_rows_parameters &p) {
    for_strands(p, [&](const Strand &strand) {
        Exponentials row = Exponentials::none();
        for (int64_t at = strand.first; at < strand.end; at += BATCH * strand.step) {
            const Floats<BATCH> x = strand.load<T>(p.tensors.source, at);
            float top = row.top, sum = 0;
            strand.for_batch(at, [&](int i, int64_t) { top = fmaxf(top, scaled(p, x.at[i])); });
            strand.for_batch(at,
                             [&](int i, int64_t) { sum += exponential(scaled(p, x.at[i]) - top); });
            row.rebase(top);
            row.sum += sum;
        }
        row.rebase(merge_team(p, row.top, [](float a, float b) { return fmaxf(a, b); }));
        row.sum = sum_team(p, row.sum);

        const float logarithm = logf(row.sum), factor = row.factor(p);
        for (int64_t at = strand.first; at < strand.end; at += BATCH * strand.step) {
            const Floats<BATCH> x = strand.load<T>(p.tensors.source, at);
            strand.for_batch(at, [&](int i, int64_t index) {
                const float below = scaled(p, x.at[i]) - row.top;
                static_cast<T *>(p.tensors.result)[index] =
                    T(is_logarithmic(p) ? below - logarithm : exponential(below) * factor);
            });
        }
    });
}

template <class T> HD_DEVICE void backward(const hd_rows_parameters &p) {
    for_strands(p, [&](const Strand &strand) {
        GradientSum row = GradientSum::none();
        for (int64_t at = strand.first; at < strand.end; at += BATCH * strand.step)
            for_values([&](float y, float dy) { row.add(p, y, dy); },
                       strand.load<T>(p.tensors.source, at), strand.load<T>(p.tensors.dy, at));
        row.sum = sum_team(p, row.sum);

        for (int64_t at = strand.first; at < strand.end; at += BATCH * strand.step) {
            const Floats<BATCH> y = strand.load<T>(p.tensors.source, at);
            const Floats<BATCH> dy = strand.load<T>(p.tensors.dy, at);
            strand.for_batch(at, [&](int i, int64_t index) {
                static_cast<T *>(p.tensors.result)[index] = T(row.dx(p, y.at[i], dy.at[i]));
            });
        }
    });
}

} // namespace

#define KERNEL(pass, T)                                                                            \
    extern "C" __global__ void __maxnreg__(HD_ROWS_STRIDED_REGISTERS)                              \
        softmax_##pass##_##T##_strided(const __grid_constant__ hd_rows_parameters p) {             \
        pass<T>(p);                                                                                \
    }

KERNEL(forward, float32)
KERNEL(forward, float16)
KERNEL(forward, bfloat16)
KERNEL(backward, float32)
KERNEL(backward, float16)
KERNEL(backward, bfloat16)
