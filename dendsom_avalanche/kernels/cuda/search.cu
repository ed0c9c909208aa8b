// Finds the nearest units without learning, with a warp for each patch. Launched by codebook.py.
#include "codebook.cuh"
#include "patches.cuh"

#ifndef TILES
constexpr int TILES = 2;  // Of WARP units each, which share one reading of the patch.
#endif

struct Job {
    Codebook books;
    Lists patches;
    int* winners;  // (fields, samples)
    int* runners_up;  // Null if neither they nor the distances are wanted.
    float* distances;
    Int samples, fields, maps;
};

extern "C" __global__ void search(const Job* __restrict__ jobs) {
    const Job job = jobs[0];
    const Int index = (Int(blockIdx.x) * blockDim.x + threadIdx.x) / WARP;
    const Int field = index / job.samples, sample = index % job.samples;
    if (field >= job.fields) return;
    const Codebook book = select_map(job.books, field % job.maps);
    const Patch patch = patch_at(job.patches, job.patches.spans[sample * job.fields + field]);
    const int lane = threadIdx.x % WARP, units = book.padded_units;

    Candidate first = 0, second = 0;  // Of this lane's units.
    float energy = 0;
    for (int unit = lane; unit < units; unit += TILES * WARP) {
        const float* vectors[TILES];
        float dots[TILES] = {};
        for (int tile = 0; tile < TILES; ++tile) {
            vectors[tile] = stored_vector(book, min(unit + tile * WARP, units - WARP + lane));
        }
        energy = 0;
#pragma unroll 8
        for (int k = 0; k < patch.length; ++k) {
            const Entry entry = patch.entries[k];
            energy = fmaf(entry.value, entry.value, energy);
            for (int tile = 0; tile < TILES; ++tile) {
                dots[tile] = fmaf(entry.value, vectors[tile][Int(entry.position) * WARP], dots[tile]);
            }
        }
        for (int tile = 0; tile < TILES; ++tile) {
            const int own = unit + tile * WARP;
            if (own >= units) continue;
            const float score = fmaf(book.gains[own], dots[tile], book.offsets[own]);
            const Candidate candidate = make_candidate(score, own);
            second = max(second, min(first, candidate));
            first = max(first, candidate);
        }
    }
    const Candidate best = warp_max(first);
    const Match match = make_match(best, energy, book.cosine);
    if (lane == 0) job.winners[index] = match.winner;
    if (!job.runners_up) return;
    const int runner_up = runner_up_of(warp_max(first == best ? second : first), match);
    if (lane == 0) {
        job.runners_up[index] = runner_up;
        job.distances[index] = distance_of(match);
    }
}
