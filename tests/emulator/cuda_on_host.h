// Enough of CUDA to run the kernels on the host. Each thread of a block is a fibre that runs until
// it must wait, and blocks take their threads in alternating order, so a missing barrier shows.
#include <setjmp.h>
#include <ucontext.h>

#include <cmath>
#include <cstring>
#include <memory>
#include <vector>

#define __device__
#define __global__
#define __shared__

using std::isinf;

struct Dimensions { unsigned x, y; };
static Dimensions threadIdx, blockIdx, blockDim, gridDim;
unsigned long long shared_memory[1 << 13];

namespace emulator {

struct Barrier { unsigned arrived = 0, generation = 0; };

struct Fibre {
    jmp_buf place;
    Barrier* barrier = nullptr;
    unsigned generation = 0, exchanges = 0;
    bool started = false, finished = false;
};

constexpr size_t STACK = 1 << 16;
static jmp_buf scheduler;
static std::vector<Fibre> fibres;
static Barrier block_barrier, warp_barriers[32];
static unsigned long long exchanged[32][2][32];
static void (*kernel)(const void*);
static const void* argument;

static void wait(Barrier& barrier, unsigned members) {
    Fibre& self = fibres[threadIdx.x];
    self.barrier = &barrier;
    self.generation = barrier.generation;
    if (++barrier.arrived == members) barrier = {0, barrier.generation + 1};
    if (!_setjmp(self.place)) _longjmp(scheduler, 1);
}

// The values that the threads of this warp give.
template <typename Value>
const unsigned long long* exchange(Value value) {
    unsigned long long* values = exchanged[threadIdx.x / 32][fibres[threadIdx.x].exchanges++ % 2];
    values[threadIdx.x % 32] = 0;
    std::memcpy(values + threadIdx.x % 32, &value, sizeof value);
    wait(warp_barriers[threadIdx.x / 32], 32);
    return values;
}

template <typename To, typename From>
To bits_as(From from) {
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

static void enter() {
    kernel(argument);
    fibres[threadIdx.x].finished = true;
    _longjmp(scheduler, 1);
}

// Runs a thread until it waits or ends. Returns false if it cannot go on.
__attribute__((noinline)) static bool resume(unsigned thread, char* stacks) {
    Fibre& fibre = fibres[thread];
    if (fibre.finished || (fibre.barrier && fibre.barrier->generation == fibre.generation)) return false;
    threadIdx.x = thread;
    if (_setjmp(scheduler)) return true;
    if (fibre.started) _longjmp(fibre.place, 1);
    fibre.started = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {stacks + thread * STACK, 0, STACK};
    makecontext(&context, enter, 0);
    setcontext(&context);
    return true;
}

// Returns false on a deadlock.
static bool run_block(char* stacks, bool backwards) {
    fibres.assign(blockDim.x, Fibre());
    block_barrier = {};
    for (Barrier& barrier : warp_barriers) barrier = {};
    for (bool block_moved = true; block_moved;) {
        block_moved = false;
        // A warp runs as far ahead of the others as it can.
        for (unsigned first = 0; first < blockDim.x; first += 32) {
            for (bool moved = true; moved; block_moved |= moved) {
                moved = false;
                for (unsigned thread = first; thread < first + 32; ++thread) {
                    moved |= resume(backwards ? blockDim.x - 1 - thread : thread, stacks);
                }
            }
        }
    }
    for (const Fibre& fibre : fibres) {
        if (!fibre.finished) return false;
    }
    return true;
}

}  // namespace emulator

inline void __syncthreads() { emulator::wait(emulator::block_barrier, blockDim.x); }
inline void __syncwarp() { emulator::wait(emulator::warp_barriers[threadIdx.x / 32], 32); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline unsigned __float_as_uint(float value) { return emulator::bits_as<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return emulator::bits_as<float>(bits); }

template <typename Value>
Value __shfl_sync(unsigned, Value value, int lane) {
    return emulator::bits_as<Value>(emulator::exchange(value)[lane]);
}

template <typename Value>
Value __shfl_xor_sync(unsigned mask, Value value, int distance) {
    return __shfl_sync(mask, value, threadIdx.x % 32 ^ distance);
}

inline unsigned __ballot_sync(unsigned, bool vote) {
    const unsigned long long* votes = emulator::exchange(vote);
    unsigned ballot = 0;
    for (int lane = 0; lane < 32; ++lane) ballot |= unsigned(votes[lane]) << lane;
    return ballot;
}

// Returns 0, or 1 for a deadlock, or 2 for a write past the shared memory that was asked for.
extern "C" int launch(
    void (*kernel)(const void*), const void* argument,
    unsigned blocks_x, unsigned blocks_y, unsigned threads, unsigned shared_bytes
) {
    static unsigned blocks_run = 0;
    emulator::kernel = kernel;
    emulator::argument = argument;
    gridDim = {blocks_x, blocks_y};
    blockDim = {threads, 1};
    const std::unique_ptr<char[]> stacks(new char[threads * emulator::STACK]);
    for (blockIdx.y = 0; blockIdx.y < blocks_y; ++blockIdx.y) {
        for (blockIdx.x = 0; blockIdx.x < blocks_x; ++blockIdx.x) {
            std::memset(shared_memory, 0xff, sizeof shared_memory);  // NaN, and the best candidate.
            if (!emulator::run_block(stacks.get(), blocks_run++ % 2)) return 1;
            for (size_t at = shared_bytes / 8; at < sizeof shared_memory / 8; ++at) {
                if (~shared_memory[at]) return 2;
            }
        }
    }
    return 0;
}
