// Lists the non-zero inputs of every field of some images. Launched by patches.py.
#include "codebook.cuh"

struct Job {
    const void* pixels;
    Int are_bytes, samples, channels, height, width;
    Int patch_height, patch_width, stride_down, stride_across, grid_rows, grid_columns;
    float* values;
    int* positions;
    Int* starts;
    Int* stops;
};

// One thread for each patch, which has room for all of its inputs.
extern "C" __global__ void list_patches(const Job* jobs) {
    const Job job = jobs[0];
    const Int patch = Int(blockIdx.x) * blockDim.x + threadIdx.x;
    const Int fields = job.grid_rows * job.grid_columns, sample = patch / fields;
    if (sample >= job.samples) return;
    const Int top = patch % fields / job.grid_columns * job.stride_down;
    const Int left = patch % job.grid_columns * job.stride_across;

    Int end = job.starts[patch] = patch * job.channels * job.patch_height * job.patch_width;
    for (Int row = 0; row < job.patch_height; ++row) {
        for (Int channel = 0; channel < job.channels; ++channel) {
            const Int first = ((sample * job.channels + channel) * job.height + top + row) * job.width;
            for (Int column = 0; column < job.patch_width; ++column) {
                const Int at = first + left + column;
                const float value = job.are_bytes
                    ? static_cast<const unsigned char*>(job.pixels)[at] / 255.0f
                    : static_cast<const float*>(job.pixels)[at];
                if (value == 0) continue;
                job.values[end] = value;
                job.positions[end++] = (channel * job.patch_height + row) * job.patch_width + column;
            }
        }
    }
    job.stops[patch] = end;
}
