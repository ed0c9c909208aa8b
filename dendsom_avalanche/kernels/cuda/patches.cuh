// Patches as lists of their non-zero inputs, as patches.py hands them over.
#pragma once
#include "argmax.cuh"

struct alignas(8) Entry {
    float value;
    int position;
};

struct alignas(16) Span {
    Int start, stop;
};

struct Lists {
    Entry* entries;
    Span* spans;  // One for each patch.
};

struct Patch {
    const Entry* entries;
    int length;
};

__device__ inline Patch patch_at(const Lists& lists, Span span) {
    return {lists.entries + span.start, int(span.stop - span.start)};
}

// Reads every `stride`th patch. It works two patches ahead, so that no step waits for memory.
struct PatchReader {
    Lists lists;
    Int index, stride, last;
    Span next, after_next;

    __device__ PatchReader(const Lists& lists, Int first, Int stride, Int count)
        : lists(lists), index(first), stride(stride), last(count - 1) {
        next = fetch();
        after_next = fetch();
    }

    __device__ Patch read() {
        const Patch patch = patch_at(lists, next), coming = patch_at(lists, after_next);
        next = after_next;
        after_next = fetch();
        constexpr int PER_SECTOR = 32 / sizeof(Entry);
#pragma unroll 1
        for (int k = threadIdx.x * PER_SECTOR; k < coming.length; k += blockDim.x * PER_SECTOR) {
#if PREFETCH == 1
            asm("prefetch.global.L1 [%0];" ::"l"(coming.entries + k));
#elif PREFETCH == 2
            asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(unsigned(__cvta_generic_to_shared(shared_memory + 2 * WARP + threadIdx.x % WARP))), "l"(coming.entries + k));
#endif
        }
        return patch;
    }

    __device__ Span fetch() {
        const Span span = lists.spans[min(index, last)];
        index += stride;
        return span;
    }
};
