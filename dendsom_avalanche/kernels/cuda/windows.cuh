// The running median of the latest errors, on the state of kernels/cpu/windows.py.
#pragma once
#include "codebook.cuh"

struct Windows {
    float* latest;
    float* ordered;
    Int* counts;
    float* rest;
    Int number, size;
};

// Puts an error in place of a window's oldest, and returns twice the window's median.
// A whole block calls it, and passes a barrier before the next call.
__device__ inline float add_error(const Windows& windows, Int index, float error) {
    const int size = windows.size;
    float* ordered = windows.ordered + index * (size + 1);
    const Int count = windows.counts[index];
    float* oldest = windows.latest + index * size + count % size;
    for (int place = threadIdx.x; place < size; place += blockDim.x) {
        const float here = ordered[place], after = ordered[place + 1];
        windows.rest[place + 1] = here < *oldest ? here : after;
    }
    __syncthreads();
    const auto merged = [&](int place) {
        return fmaxf(windows.rest[place], fminf(windows.rest[place + 1], error));
    };
    const int filled = min(count + 1, windows.size);
    const float twice_median = merged((filled - 1) / 2) + merged(filled / 2);
    for (int place = threadIdx.x; place < size; place += blockDim.x) ordered[place] = merged(place);
    if (threadIdx.x == 0) {
        *oldest = error;
        windows.counts[index] = count + 1;
    }
    return twice_median;
}

// A team's first block keeps the windows, and tells the others.
__device__ inline double median_with(const Windows& windows, const Match& match, Team& team) {
    const Int index = windows.number > 1 ? match.winner : 0;
    const float twice = blockIdx.x == 0 ? add_error(windows, index, distance_of(match)) : 0;
    return 0.5 * (gridDim.x == 1 ? twice : score_of(team_max(make_candidate(twice, 0), team)));
}

__device__ inline void clear_window(const Windows& windows, Int index) {
    windows.counts[index] = 0;
    for (Int place = 0; place < windows.size; ++place) {
        windows.latest[index * windows.size + place] = infinity();
        windows.ordered[index * (windows.size + 1) + place] = infinity();
    }
}
