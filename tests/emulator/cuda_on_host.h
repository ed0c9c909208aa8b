// Enough of CUDA to run the kernels on the host. Each thread is a fibre that runs until it must
// wait, and threads are taken in alternating order, so a missing barrier shows. Blocks run one
// after another, but in a cooperative launch those along x run together.
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <vector>

#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define asm(...)

using std::isinf, std::max, std::min;

struct Dimensions { unsigned x, y; };
static Dimensions threadIdx, blockIdx, blockDim, gridDim;
unsigned long long (*block_memory)[];
#define shared_memory (*block_memory)

namespace emulator {

struct Barrier { unsigned arrived = 0, generation = 0; };

struct Fibre {
    jmp_buf place;
    Barrier* barrier = nullptr;
    const void* polled = nullptr;
    unsigned generation = 0, exchanges = 0;
    bool started = false, finished = false;
};

constexpr size_t STACK = 1 << 15, SHARED_WORDS = 1 << 12;

struct Block {
    unsigned x;
    std::vector<Fibre> fibres = std::vector<Fibre>(blockDim.x);
    Barrier barrier, warp_barriers[32];
    unsigned long long exchanged[32][2][32], memory[SHARED_WORDS];
};

static jmp_buf scheduler;
static Block* block;
static Barrier global_stores;  // Its generation counts the stores that a polling thread waits for.
static void (*kernel)(const void*);
static const void* argument;

static void sleep_until(Barrier& barrier, unsigned generation) {
    Fibre& self = block->fibres[threadIdx.x];
    self.barrier = &barrier;
    self.generation = generation;
    if (!_setjmp(self.place)) _longjmp(scheduler, 1);
}

static void wait(Barrier& barrier, unsigned members) {
    const unsigned generation = barrier.generation;
    if (++barrier.arrived == members) barrier = {0, generation + 1};
    sleep_until(barrier, generation);
}

// The values that the threads of this warp give.
template <typename Value>
const unsigned long long* exchange(Value value) {
    const unsigned warp = threadIdx.x / 32;
    unsigned long long* values = block->exchanged[warp][block->fibres[threadIdx.x].exchanges++ % 2];
    values[threadIdx.x % 32] = 0;
    std::memcpy(values + threadIdx.x % 32, &value, sizeof value);
    wait(block->warp_barriers[warp], 32);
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
    block->fibres[threadIdx.x].finished = true;
    _longjmp(scheduler, 1);
}

// Runs a thread until it waits or ends. Returns false if it cannot go on.
__attribute__((noinline)) static bool resume(unsigned thread, char* stacks) {
    Fibre& fibre = block->fibres[thread];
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

// Runs a block as far as it can go, and each warp as far ahead of the others as it can.
static bool advance(Block& chosen, char* stacks, bool backwards) {
    block = &chosen;
    blockIdx.x = chosen.x;
    block_memory = reinterpret_cast<decltype(block_memory)>(&chosen.memory);
    bool advanced = false;
    for (bool block_moved = true; block_moved; advanced |= block_moved) {
        block_moved = false;
        for (unsigned first = 0; first < blockDim.x; first += 32) {
            for (bool moved = true; moved; block_moved |= moved) {
                moved = false;
                for (unsigned thread = first; thread < first + 32; ++thread) {
                    moved |= resume(backwards ? blockDim.x - 1 - thread : thread, stacks);
                }
            }
        }
    }
    return advanced;
}

// Returns 0, or 1 for a deadlock, or 2 for a write past the shared memory that was asked for.
static int run_blocks(unsigned first, unsigned count, unsigned shared_bytes, char* stacks) {
    static unsigned runs = 0;
    const bool backwards = runs++ % 2;
    const std::unique_ptr<Block[]> blocks(new Block[count]);
    for (unsigned at = 0; at < count; ++at) {
        blocks[at].x = first + (backwards ? count - 1 - at : at);
        std::memset(blocks[at].memory, 0xff, sizeof Block::memory);  // NaN, and the best candidate.
    }
    for (bool moved = true; moved;) {
        moved = false;
        for (unsigned at = 0; at < count; ++at) {
            moved |= advance(blocks[at], stacks + at * blockDim.x * STACK, backwards);
        }
    }
    for (unsigned at = 0; at < count; ++at) {
        for (const Fibre& fibre : blocks[at].fibres) {
            if (!fibre.finished) return 1;
        }
        for (size_t word = shared_bytes / 8; word < SHARED_WORDS; ++word) {
            if (~blocks[at].memory[word]) return 2;
        }
    }
    return 0;
}

}  // namespace emulator

inline void __syncthreads() { emulator::wait(emulator::block->barrier, blockDim.x); }
inline void __syncwarp() { emulator::wait(emulator::block->warp_barriers[threadIdx.x / 32], 32); }
inline void __threadfence() {}
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline double rsqrt(double value) { return 1 / std::sqrt(value); }
inline unsigned __float_as_uint(float value) { return emulator::bits_as<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return emulator::bits_as<float>(bits); }

inline void atomicExch(unsigned long long* place, unsigned long long value) {
    *place = value;
    ++emulator::global_stores.generation;
}

// Kernels use it only to poll. A thread that reads a place again first waits for some store.
inline unsigned long long __ldcv(const unsigned long long* place) {
    emulator::Fibre& self = emulator::block->fibres[threadIdx.x];
    emulator::Barrier& stores = emulator::global_stores;
    if (self.polled == place && self.barrier == &stores) emulator::sleep_until(stores, self.generation);
    self.polled = place;
    self.barrier = &stores;
    self.generation = stores.generation;
    return *place;
}

template <typename Value>
Value __shfl_sync(unsigned, Value value, int lane) {
    return emulator::bits_as<Value>(emulator::exchange(value)[lane]);
}

template <typename Value>
Value __shfl_xor_sync(unsigned mask, Value value, int distance) {
    return __shfl_sync(mask, value, threadIdx.x % 32 ^ distance);
}

inline unsigned __reduce_max_sync(unsigned, unsigned value) {
    const unsigned long long* values = emulator::exchange(value);
    return *std::max_element(values, values + 32);
}

inline unsigned __ballot_sync(unsigned, bool vote) {
    const unsigned long long* votes = emulator::exchange(vote);
    unsigned ballot = 0;
    for (int lane = 0; lane < 32; ++lane) ballot |= unsigned(votes[lane]) << lane;
    return ballot;
}

// Returns as `run_blocks` does.
extern "C" int launch(
    void (*kernel)(const void*), const void* argument,
    unsigned blocks_x, unsigned blocks_y, unsigned threads, unsigned shared_bytes, int cooperative
) {
    emulator::kernel = kernel;
    emulator::argument = argument;
    gridDim = {blocks_x, blocks_y};
    blockDim = {threads, 1};
    const unsigned together = cooperative ? blocks_x : 1;
    const std::unique_ptr<char[]> stacks(new char[together * threads * emulator::STACK]);
    for (blockIdx.y = 0; blockIdx.y < blocks_y; ++blockIdx.y) {
        for (unsigned first = 0; first < blocks_x; first += together) {
            if (int fault = emulator::run_blocks(first, together, shared_bytes, stacks.get())) return fault;
        }
    }
    return 0;
}
