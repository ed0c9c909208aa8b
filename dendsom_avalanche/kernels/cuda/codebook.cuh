// Units as kernels/cpu/codebook.py stores them. runtime.py defines the limits in capitals.
#pragma once
#include "argmax.cuh"

struct Codebook {
    float* vectors;
    double* scales;
    double* squared_norms;
    float* gains;
    float* offsets;
    Int padded_units, inputs, cosine;
};

struct Match {
    int winner;
    float score, energy;
};

__device__ inline float infinity() { return __uint_as_float(0x7f800000u); }

__device__ inline Codebook select_map(Codebook book, Int map) {
    const Int skipped = map * book.padded_units;
    book.vectors += skipped * book.inputs;
    book.scales += skipped;
    book.squared_norms += skipped;
    book.gains += skipped;
    book.offsets += skipped;
    return book;
}

// A unit's inputs lie WARP apart from here.
__device__ inline float* stored_vector(const Codebook& book, int unit) {
    return book.vectors + (unit - unit % WARP) * book.inputs + unit % WARP;
}

__device__ inline Match make_match(Candidate best, float energy, bool cosine) {
    // A blank patch has no direction.
    return {cosine && energy == 0 ? 0 : unit_of(best), score_of(best), energy};
}

// An empty slot scores minus infinity, and then the winner stands in.
__device__ inline int runner_up_of(Candidate second, const Match& match) {
    return isinf(score_of(second)) ? match.winner : unit_of(second);
}

__device__ inline float distance_of(const Match& match) {
    return sqrtf(fmax(match.energy - 2.0 * match.score, 0.0));
}
