// The best score of a warp, of a block, and of a team: the blocks along x, which share one map.
#pragma once

typedef long long Int;  // In the structs that Python fills, every member takes eight bytes.

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffffu;

// A score and a unit, packed so that the higher score is larger, and in a tie the lower unit.
// The lowest byte is 0, which leaves room for a tag.
typedef unsigned long long Candidate;
constexpr unsigned TAGS = 256;

// Two buffers with a candidate for each warp, and then the block's units if they fit.
extern __shared__ Candidate shared_memory[];

// Reductions take turns at two buffers, so that each needs only one barrier.
struct Team {
    Candidate* buffers;  // In global memory, with a place for each block. They start as zeros.
    unsigned block_reductions = 0;
    unsigned team_reductions = 2;  // It gives the tag, which must differ from those zeros.
};

__device__ inline Candidate make_candidate(float score, int unit) {
    const unsigned bits = __float_as_uint(score + 0.0f);  // Adding 0 makes -0 into 0.
    return Candidate(bits >> 31 ? ~bits : bits | 0x80000000u) << 32 | ~unsigned(unit) * TAGS;
}

__device__ inline int unit_of(Candidate candidate) { return ~unsigned(candidate) / TAGS; }

__device__ inline float score_of(Candidate candidate) {
    const unsigned bits = unsigned(candidate >> 32);
    return __uint_as_float(bits >> 31 ? bits & 0x7fffffffu : ~bits);
}

__device__ inline Candidate warp_max(Candidate candidate) {
#if __CUDA_ARCH__ >= 800
    const unsigned upper = candidate >> 32, best = __reduce_max_sync(WHOLE_WARP, upper);
    const unsigned lower = upper == best ? unsigned(candidate) : 0;
    return Candidate(best) << 32 | __reduce_max_sync(WHOLE_WARP, lower);
#else
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        candidate = max(candidate, __shfl_xor_sync(WHOLE_WARP, candidate, distance));
    }
    return candidate;
#endif
}

__device__ inline Candidate block_max(Candidate candidate, Team& team) {
    Candidate* buffer = shared_memory + team.block_reductions++ % 2 * WARP;
    const unsigned lane = threadIdx.x % WARP;
    candidate = warp_max(candidate);
    if (lane == 0) buffer[threadIdx.x / WARP] = candidate;
    __syncthreads();
    return warp_max(lane < blockDim.x / WARP ? buffer[lane] : 0);
}

// Blocks wait for each other here, so a team needs a cooperative launch. With `fence`, each also
// sees what the others have written to global memory.
__device__ inline Candidate team_max(Candidate candidate, Team& team, bool fence = false) {
    candidate = block_max(candidate, team);
    if (gridDim.x == 1) return candidate;
    const unsigned tag = team.team_reductions++ % TAGS;
    Candidate* buffer = team.buffers + tag % 2 * gridDim.x;
    if (threadIdx.x == 0) {
        if (fence) __threadfence();
        atomicExch(buffer + blockIdx.x, candidate + tag);
    }
    for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x) {
        Candidate other = __ldcv(buffer + block);
        while (other % TAGS != tag) other = __ldcv(buffer + block);
        candidate = max(candidate, other - tag);
        if (fence) __threadfence();
    }
    return block_max(candidate, team);
}

__device__ inline void sync_team(Team& team) { team_max(0, team, true); }

__device__ inline bool is_first_thread() { return blockIdx.x == 0 && threadIdx.x == 0; }
