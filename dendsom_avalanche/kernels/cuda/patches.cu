// Lists the non-zero inputs of every field of some images. Launched by patches.py.
#include "patches.cuh"

struct Job {
    const void* pixels;
    Int are_bytes, samples, channels, height, width;
    Int patch_height, patch_width, stride_down, stride_across, grid_rows, grid_columns;
    Lists lists;
};

// One warp for each patch, which has room for all of its inputs.
extern "C" __global__ void list_patches(const Job* __restrict__ jobs) {
    const Job job = jobs[0];
    const Int patch = (Int(blockIdx.x) * blockDim.x + threadIdx.x) / WARP;
    const Int fields = job.grid_rows * job.grid_columns, sample = patch / fields;
    if (sample >= job.samples) return;
    const Int top = patch % fields / job.grid_columns * job.stride_down;
    const Int left = patch % job.grid_columns * job.stride_across;
    const int lane = threadIdx.x % WARP, width = job.patch_width, area = job.patch_height * width;
    const int inputs = job.channels * area;

    Span span = {patch * inputs, patch * inputs};
    for (int position = lane; position < inputs + lane; position += WARP) {
        const Int plane = sample * job.channels + position / area;
        const Int row = plane * job.height + top + position % area / width;
        const Int at = row * job.width + left + position % width;
        float value = 0;
        if (position < inputs) {
            value = job.are_bytes ? static_cast<const unsigned char*>(job.pixels)[at] / 255.0f
                                  : static_cast<const float*>(job.pixels)[at];
        }
        const unsigned non_zero = __ballot_sync(WHOLE_WARP, value != 0);
        const int before = __popc(non_zero & ((1u << lane) - 1));
        if (value != 0) job.lists.entries[span.stop + before] = {value, position};
        span.stop += __popc(non_zero);
    }
    if (lane == 0) job.lists.spans[patch] = span;
}
