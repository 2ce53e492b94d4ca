/* Boxes are x1, y1, x2, y2, best first. One block, with a thread for each box. */
extern "C" __global__ void nms(const float *boxes, float threshold, bool *suppressed) {
    const float *b = boxes + 4 * threadIdx.x;
    for (unsigned best = 0; best < blockDim.x; best++) {
        if (threadIdx.x > best && !suppressed[best]) {
            const float *a = boxes + 4 * best;
            float width = fmaxf(fminf(a[2], b[2]) - fmaxf(a[0], b[0]), 0);
            float height = fmaxf(fminf(a[3], b[3]) - fmaxf(a[1], b[1]), 0);
            /* The compiler may fuse a product with the sum beside it, and skip one rounding. */
            float both = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]);
            if (width * height / (both - width * height) > threshold) suppressed[threadIdx.x] = true;
        }
        __syncthreads();
    }
}

/* A thread for each window. It scales the average back up, as libraries do over cuDNN. */
extern "C" __global__ void sum_pool(const float *image, int window, float *out) {
    float total = 0, count = window * window;
    for (int row = threadIdx.y * window; row < (threadIdx.y + 1) * window; row++)
        for (int column = threadIdx.x * window; column < (threadIdx.x + 1) * window; column++)
            total += image[row * blockDim.x * window + column];
    out[threadIdx.y * blockDim.x + threadIdx.x] = total / count * count;
}

/* The additions happen in whatever order the blocks are scheduled. */
extern "C" __global__ void atomic_sum(const float *values, int count, float *total) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) atomicAdd(total, values[i]);
}

/* The example's real bug: a value of exactly 1 belongs in the last bin, and lands past it. */
extern "C" __global__ void histogram(const float *values, int bins, int *counts) {
    int bin = (int)(values[threadIdx.x] * bins);
    if (bin >= bins) asm("trap;");
    atomicAdd(counts + bin, 1);
}

/* A thread for each point of the grid, which must stay inside the image. */
extern "C" __global__ void warp(const float *image, int side, const float *theta, float *out) {
    float x = 2.0f * threadIdx.x / (blockDim.x - 1) - 1, y = 2.0f * threadIdx.y / (blockDim.y - 1) - 1;
    float across = (theta[0] * x + theta[1] * y + theta[2] + 1) * (side - 1) / 2;
    float down = (theta[3] * x + theta[4] * y + theta[5] + 1) * (side - 1) / 2;
    const float *corner = image + (int)down * side + (int)across;
    float right = across - (int)across, below = down - (int)down;
    float top = corner[0] * (1 - right) + corner[1] * right;
    float bottom = corner[side] * (1 - right) + corner[side + 1] * right;
    out[threadIdx.y * blockDim.x + threadIdx.x] = top * (1 - below) + bottom * below;
}
