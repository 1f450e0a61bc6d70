/* The logs beside this file are what CUDA 13 says about it:
 *
 *   targets="-gencode arch=compute_80,code=sm_80 -gencode
 * arch=compute_90a,code=[sm_90a,compute_90a]" nvcc $targets --resource-usage -c kernels.cu 2>
 * nvcc.txt cuobjdump -res-usage kernels.o > cuobjdump.txt nvcc -arch=sm_90 -rdc=true -Xptxas -v
 * -Xnvlink -v -dlink kernels.cu 2> nvlink.txt
 */
namespace demo {
template <typename T, int side> __global__ void transpose(T *out, const T *in) {
    __shared__ T tile[side][side + 1];
    tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * side + threadIdx.x];
    __syncthreads();
    out[threadIdx.y * side + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
template __global__ void transpose<float, 32>(float *, const float *);
} // namespace demo

extern "C" __global__ void f(float *x, float scale) {
    x[threadIdx.x] *= scale;
}

__device__ __noinline__ float pick(const float *x, int n) {
    float values[64];
    for (int i = 0; i < 64; i++)
        values[i] = x[i * n];
    return values[n & 63];
}

__global__ void calls(float *x, int n) {
    x[threadIdx.x] = pick(x, n);
}

__global__ void __maxnreg__(32) spills(float *x, int n) {
    float values[48];
    for (int i = 0; i < 48; i++)
        values[i] = x[i * n + threadIdx.x];
    for (int step = 0; step < n; step++)
        for (int i = 0; i < 48; i++)
            values[i] = values[i] * values[(i + 7) % 48] + 1;
    for (int i = 0; i < 48; i++)
        x[i * n + threadIdx.x] = values[i];
}
