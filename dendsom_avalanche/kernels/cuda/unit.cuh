// A unit in training. Some adjacent lanes of a warp share its sums, and each keeps its scalars in
// registers. Its vector is a copy in shared memory, or if that has no room in global memory.
#pragma once
#include "codebook.cuh"
#include "patches.cuh"

#ifndef BATCH
constexpr int BATCH = 4;  // The entries that a lane loads before it waits for the first.
#endif

#define INLINED __attribute__((always_inline))

// How partition.py has divided the maps among threads.
struct Workspace {
    float* vectors;  // Null if they go into shared memory.
    Candidate* team_buffers;
    Int lanes, stride;
};

struct Unit {
    float* vector;
    int index, lane, lanes, inputs, stride;
    bool cosine;
    double scale, squared_norm;
    float gain, offset;
    float dot;  // `vector . patch`, kept from the search for the update.
};

// Calls `train(unit, team)` with this thread's unit of a map. The two calls let the compiler see
// which memory the vector is in.
template <typename Train>
__device__ __forceinline__ void with_unit(
    const Codebook& book, const Workspace& space, Int map, Train train
) {
    const int lanes = space.lanes, place = threadIdx.x / lanes;
    Team team = {space.team_buffers + map * 2 * gridDim.x};
    Unit unit = {nullptr};
    unit.index = blockIdx.x * (blockDim.x / lanes) + place;
    unit.lane = threadIdx.x % lanes;
    unit.lanes = lanes;
    unit.inputs = book.inputs;
    unit.stride = space.stride;
    unit.cosine = book.cosine;
    if (space.vectors) {
        const Int units_before = map * gridDim.x * (blockDim.x / lanes) + unit.index;
        unit.vector = space.vectors + units_before * space.stride;
        train(unit, team);
    } else {
        unit.vector = reinterpret_cast<float*>(shared_memory + 3 * WARP) + place * unit.stride;
        train(unit, team);
    }
}

__device__ inline void set_scale(Unit& unit, double scale, double squared_norm) {
    unit.scale = scale;
    unit.squared_norm = squared_norm;
    if (unit.cosine) {
        const bool has_direction = squared_norm > TINY * TINY && !isinf(squared_norm);
        unit.gain = has_direction ? rsqrt(squared_norm) : 0;
        unit.offset = has_direction ? 0 : -infinity();
    } else {
        unit.gain = scale;
        unit.offset = -0.5 * scale * scale * squared_norm;
    }
}

// Threads beyond the last unit get an empty slot, which never wins.
__device__ inline void load_unit(Unit& unit, const Codebook& book) {
    const bool exists = unit.index < book.padded_units;
    const float* stored = stored_vector(book, unit.index);
    for (Int input = unit.lane; input < unit.inputs; input += unit.lanes) {
        unit.vector[input] = exists ? stored[input * WARP] : 0;
    }
    if (exists) set_scale(unit, book.scales[unit.index], book.squared_norms[unit.index]);
    else set_scale(unit, 1, infinity());
    __syncwarp();
}

__device__ inline void store_unit(const Unit& unit, const Codebook& book) {
    if (unit.index >= book.padded_units) return;
    float* stored = stored_vector(book, unit.index);
    for (Int input = unit.lane; input < unit.inputs; input += unit.lanes) {
        stored[input * WARP] = unit.vector[input];
    }
    if (unit.lane > 0) return;
    book.scales[unit.index] = unit.scale;
    book.squared_norms[unit.index] = unit.squared_norm;
    book.gains[unit.index] = unit.gain;
    book.offsets[unit.index] = unit.offset;
}

// Replaces each value by its sum over a unit's lanes. A whole warp calls it.
template <typename... Values>
__device__ inline void sum_lanes(int lanes, Values&... values) {
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
        ((values += __shfl_xor_sync(WHOLE_WARP, values, distance)), ...);
    }
}

// Calls `use(entry, weight)` on the entries first, first + stride, ... of a patch.
template <typename Use>
__device__ __forceinline__ void for_entries(
    const float* vector, const Patch& patch, int first, int stride, Use use
) {
#pragma unroll 1
    for (; first < patch.length; first += BATCH * stride) {
        Entry entries[BATCH] = {};
        float weights[BATCH] = {};
#pragma unroll
        for (int at = 0; at < BATCH; ++at) {
            if (first + at * stride < patch.length) entries[at] = patch.entries[first + at * stride];
        }
#pragma unroll
        for (int at = 0; at < BATCH; ++at) {
            if (first + at * stride < patch.length) weights[at] = vector[entries[at].position];
        }
#pragma unroll
        for (int at = 0; at < BATCH; ++at) {
            if (first + at * stride < patch.length) use(entries[at], weights[at]);
        }
    }
}

__device__ inline Candidate candidate_of(const Unit& unit) {
    return make_candidate(fmaf(unit.gain, unit.dot, unit.offset), unit.index);
}

__device__ __forceinline__ Match find_winner(Unit& unit, const Patch& patch, Team& team) {
    float dot = 0, energy = 0;
    for_entries(unit.vector, patch, unit.lane, unit.lanes, [&](Entry entry, float weight) {
        dot = fmaf(entry.value, weight, dot);
        energy = fmaf(entry.value, entry.value, energy);
    });
    sum_lanes(unit.lanes, dot, energy);
    unit.dot = dot;
    return make_match(team_max(candidate_of(unit), team), energy, unit.cosine);
}

// Takes the scale into the vector, before the vector grows too long for float32.
__device__ inline void fold(const Unit& unit, double scale) {
    const float factor = scale, vanishing = TINY / scale;
    for (int input = unit.lane; input < unit.inputs; input += unit.lanes) {
        const float weight = unit.vector[input];
        unit.vector[input] = fabsf(weight) > vanishing ? factor * weight : 0;
    }
}

// Moves units towards the patch. A whole warp calls it, each unit with its own rate.
__device__ __forceinline__ void pull(Unit& unit, const Patch& patch, float energy, float rate) {
    const unsigned moving = __ballot_sync(WHOLE_WARP, rate > 0 && unit.lane == 0);
    if (!moving) return;
    float step = 0;
    if (rate > 0) {
        double scale = fmax(unit.scale * fmax(1.0 - rate, MIN_DECAY), TINY);
        double norm = unit.squared_norm, dot = unit.dot;
        const double room = scale * LONGEST_VECTOR;
        if (energy > 0 && room * room < fmax(double(energy), 1.0)) {
            fold(unit, scale);
            dot *= scale;
            norm *= scale * scale;
            scale = 1;
        }
        step = energy > 0 ? rate / scale : 0;
        set_scale(unit, scale, norm + step * (2 * dot + double(step) * energy));
    }
    float* vector = unit.vector;
    int first = unit.lane, stride = unit.lanes;
    if (stride < WARP && !(moving & (moving - 1))) {
        // One unit moves, as in most steps, so the whole warp helps it.
        const int mover = __ffs(moving) - 1;
        vector += Int(__shfl_sync(WHOLE_WARP, unit.index, mover) - unit.index) * unit.stride;
        step = __shfl_sync(WHOLE_WARP, step, mover);
        first = threadIdx.x % WARP;
        stride = WARP;
    }
    __syncwarp();
    if (step > 0) {
        for_entries(vector, patch, first, stride, [&](Entry entry, float weight) {
            vector[entry.position] = weight + step * entry.value;
        });
    }
    __syncwarp();
}

// A unit's rate on a grid: `rate * exp(-(distance from the winner / radius)^2 / 2)`.
__device__ inline float neighbourhood_rate(
    int unit, int winner, double rate, double radius, int rows, int columns
) {
    float own = unit == winner ? rate : 0;
    if (radius >= MIN_RADIUS && unit < rows * columns) {
        const float down = unit / columns - winner / columns;
        const float across = unit % columns - winner % columns;
        own = float(rate) * expf(-(down * down + across * across) / float(2 * radius * radius));
    }
    return own > NEGLIGIBLE ? own : 0;
}
