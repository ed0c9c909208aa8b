// The self-organising map's loop, with a thread block for each map. Launched by maps.py.
#include "codebook.cuh"

struct Job {
    Codebook books;
    Lists patches;
    const double* rates;  // Null in a search, where blockIdx.y shares the samples out.
    const double* radii;
    int* winners;  // (fields, samples)
    Int samples, fields, rows, columns;
};

extern "C" __global__ void present(const Job* jobs) {
    const Job job = jobs[0];
    const Codebook stored = select_map(job.books, blockIdx.x), book = load_map(stored);
    const bool training = job.rates != nullptr;
    unsigned round = 0;
    for (Int sample = blockIdx.y; sample < job.samples; sample += gridDim.y) {
        // There is one map for each field, or one for them all.
        for (Int field = blockIdx.x; field < job.fields; field += gridDim.x) {
            const Patch patch = cut_patch(job.patches, sample * job.fields + field);
            const Match match = find_winner(book, patch, training, round);
            if (threadIdx.x == 0) job.winners[field * job.samples + sample] = match.winner;
            if (training) {
                pull_neighbourhood(
                    book, patch, match, job.rates[sample], job.radii[sample], job.rows, job.columns
                );
            }
        }
    }
    if (training) copy_vectors(book, stored);
}
