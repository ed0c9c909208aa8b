// What both kernels do with units, stored as in kernels/cpu/codebook.py.
//
// A thread owns the units threadIdx.x, threadIdx.x + blockDim.x, ... so a warp owns whole tiles,
// and warps exchange nothing but their best scores. runtime.py defines the limits in capitals.
#pragma once

typedef long long Int;
typedef unsigned long long Candidate;

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffffu;

// Two buffers with a candidate for each warp, and then a map's vectors if they fit.
extern __shared__ Candidate shared_memory[];

// In the structs that Python fills, every member takes eight bytes.
struct Codebook {
    float* vectors;
    double* scales;
    double* squared_norms;
    float* gains;
    float* offsets;
    float* dots;  // Each unit's `vector . x`, kept from the search for the move.
    Int padded_units, inputs, cosine, in_shared_memory;
};

// The non-zero inputs of many patches.
struct Lists {
    const float* values;
    const int* positions;
    const Int* starts;
    const Int* stops;
};

struct Patch {
    const float* __restrict__ values;
    const int* __restrict__ positions;
    int length;
};

struct Match {
    int winner;
    float score, energy;
    Candidate first, second;  // Of this thread's own units.
};

__device__ inline Patch cut_patch(const Lists& lists, Int index) {
    const Int start = lists.starts[index];
    return {lists.values + start, lists.positions + start, int(lists.stops[index] - start)};
}

__device__ inline Codebook select_map(Codebook book, Int map) {
    const Int skipped = map * book.padded_units;
    book.vectors += skipped * book.inputs;
    book.scales += skipped;
    book.squared_norms += skipped;
    book.gains += skipped;
    book.offsets += skipped;
    book.dots += skipped;
    return book;
}

// A unit's inputs lie WARP apart from here.
__device__ inline float* vector_of(const Codebook& book, int unit) {
    return book.vectors + (unit - unit % WARP) * book.inputs + unit % WARP;
}

__device__ inline void copy_vectors(const Codebook& from, const Codebook& to) {
    if (!from.in_shared_memory) return;
    __syncthreads();
    for (Int at = threadIdx.x; at < from.padded_units * from.inputs; at += blockDim.x) {
        to.vectors[at] = from.vectors[at];
    }
    __syncthreads();
}

// The same map, with its vectors in shared memory if they fit.
__device__ inline Codebook load_map(const Codebook& stored) {
    Codebook book = stored;
    if (book.in_shared_memory) book.vectors = reinterpret_cast<float*>(shared_memory + 2 * WARP);
    copy_vectors(stored, book);
    return book;
}

// Candidates compare as their scores do, and the lower unit wins a tie.
__device__ inline Candidate make_candidate(float score, int unit) {
    const unsigned bits = __float_as_uint(score + 0.0f);  // Adding 0 makes -0 into 0.
    return Candidate(bits >> 31 ? ~bits : bits | 0x80000000u) << 32 | ~unsigned(unit);
}

__device__ inline int unit_of(Candidate candidate) { return int(~unsigned(candidate)); }

__device__ inline float score_of(Candidate candidate) {
    const unsigned bits = unsigned(candidate >> 32);
    return __uint_as_float(bits >> 31 ? bits & 0x7fffffffu : ~bits);
}

// The best candidate of the block. The buffers take turns, so one barrier a round is enough.
__device__ inline Candidate block_max(Candidate candidate, unsigned& round) {
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        const Candidate other = __shfl_xor_sync(WHOLE_WARP, candidate, distance);
        candidate = other > candidate ? other : candidate;
    }
    Candidate* buffer = shared_memory + round++ % 2 * WARP;
    if (threadIdx.x % WARP == 0) buffer[threadIdx.x / WARP] = candidate;
    __syncthreads();
    for (unsigned warp = 0; warp < blockDim.x / WARP; ++warp) {
        candidate = buffer[warp] > candidate ? buffer[warp] : candidate;
    }
    return candidate;
}

__device__ inline Match find_winner(
    const Codebook& book, const Patch& patch, bool keep_dots, unsigned& round
) {
    Match match = {};
    for (int unit = threadIdx.x; unit < book.padded_units; unit += blockDim.x) {
        const float* vector = vector_of(book, unit);
        float dot = 0;
        match.energy = 0;
#pragma unroll 8
        for (int k = 0; k < patch.length; ++k) {
            dot = fmaf(patch.values[k], vector[Int(patch.positions[k]) * WARP], dot);
            match.energy = fmaf(patch.values[k], patch.values[k], match.energy);
        }
        if (keep_dots) book.dots[unit] = dot;
        const Candidate candidate = make_candidate(fmaf(book.gains[unit], dot, book.offsets[unit]), unit);
        const Candidate loser = candidate > match.first ? match.first : candidate;
        match.first = candidate > match.first ? candidate : match.first;
        match.second = loser > match.second ? loser : match.second;
    }
    const Candidate best = block_max(match.first, round);
    // A blank patch has no direction.
    match.winner = book.cosine && match.energy == 0 ? 0 : unit_of(best);
    match.score = score_of(best);
    return match;
}

__device__ inline int find_runner_up(const Match& match, unsigned& round) {
    const Candidate own = unit_of(match.first) == match.winner ? match.second : match.first;
    const Candidate best = block_max(own, round);
    return isinf(score_of(best)) ? match.winner : unit_of(best);
}

__device__ inline void store_unit(const Codebook& book, int unit, double scale, double norm) {
    book.scales[unit] = scale;
    book.squared_norms[unit] = norm;
    const bool has_direction = norm > TINY * TINY && !isinf(norm);
    const double minus_infinity = __uint_as_float(0xff800000u);
    book.gains[unit] = !book.cosine ? scale : has_direction ? 1 / sqrt(norm) : 0;
    book.offsets[unit] =
        !book.cosine ? -0.5 * scale * scale * norm : has_direction ? 0 : minus_infinity;
}

__device__ inline void add_patch(
    float* __restrict__ vector, const Patch& patch, float step, int first, int stride
) {
#pragma unroll 4
    for (int k = first; k < patch.length; k += stride) {
        vector[Int(patch.positions[k]) * WARP] += step * patch.values[k];
    }
}

// Moves a tile's units towards the patch. A whole warp calls it, each thread with its own rate.
__device__ inline void pull_tile(
    const Codebook& book, const Patch& patch, float energy, int unit, float rate
) {
    const unsigned moving = __ballot_sync(WHOLE_WARP, rate > 0);
    if (!moving) return;
    float step = 0;
    if (rate > 0) {
        double scale = fmax(book.scales[unit] * fmax(1.0 - rate, MIN_DECAY), TINY);
        double norm = book.squared_norms[unit], dot = book.dots[unit];
        const double room = scale * LONGEST_VECTOR;
        if (energy > 0 && room * room < fmax(double(energy), 1.0)) {
            float* vector = vector_of(book, unit);
            const float factor = scale, vanishing = TINY / scale;
            for (Int at = 0; at < book.inputs * WARP; at += WARP) {
                vector[at] = fabsf(vector[at]) > vanishing ? factor * vector[at] : 0;
            }
            dot *= scale;
            norm *= scale * scale;
            scale = 1;
        }
        step = energy > 0 ? rate / scale : 0;
        store_unit(book, unit, scale, norm + step * (2 * dot + double(step) * energy));
    }
    if (moving & (moving - 1)) {
        if (step > 0) add_patch(vector_of(book, unit), patch, step, 0, 1);
        return;
    }
    // One unit moves, as in most steps, so the warp shares its inputs out.
    const int lane = threadIdx.x % WARP, mover = __ffs(moving) - 1;
    step = __shfl_sync(WHOLE_WARP, step, mover);
    __syncwarp();
    add_patch(vector_of(book, unit - lane + mover), patch, step, lane, WARP);
    __syncwarp();
}

// Pulls each unit of a grid at `rate * exp(-(grid distance / radius)^2 / 2)`.
__device__ inline void pull_neighbourhood(
    const Codebook& book, const Patch& patch, const Match& match,
    double rate, double radius, int rows, int columns
) {
    for (int unit = threadIdx.x; unit < book.padded_units; unit += blockDim.x) {
        float pull = unit == match.winner ? rate : 0;
        if (radius >= MIN_RADIUS && unit < rows * columns) {
            const float down = unit / columns - match.winner / columns;
            const float across = unit % columns - match.winner % columns;
            pull = float(rate) * expf(-(down * down + across * across) / float(2 * radius * radius));
        }
        pull_tile(book, patch, match.energy, unit, pull > NEGLIGIBLE ? pull : 0);
    }
}
