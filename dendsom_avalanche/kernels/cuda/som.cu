// The self-organising map's loop. Launched by maps.py, with a team for each map along y.
#include "unit.cuh"

struct Job {
    Codebook books;
    Workspace space;
    Lists patches;
    const double* rates;
    const double* radii;
    int* winners;  // (fields, samples)
    Int samples, fields, maps, rows, columns, first_map;
};

extern "C" __global__ void train_maps(const Job* __restrict__ jobs) {
    const Job job = jobs[0];
    const int map = job.first_map + blockIdx.y;
    const Codebook book = select_map(job.books, map);
    with_unit(book, job.space, map, [&](Unit& unit, Team& team) INLINED {
        load_unit(unit, book);
        PatchReader patches(job.patches, map, job.maps, job.samples * job.fields);
        for (int sample = 0; sample < int(job.samples); ++sample) {
            const double rate = job.rates[sample], radius = job.radii[sample];
            // There is one map for each field, or one for them all.
            for (int field = map; field < int(job.fields); field += job.maps) {
                const Patch patch = patches.read();
                const Match match = find_winner(unit, patch, team);
                const float own_rate =
                    neighbourhood_rate(unit.index, match.winner, rate, radius, job.rows, job.columns);
                pull(unit, patch, match.energy, own_rate);
                if (is_first_thread()) job.winners[field * job.samples + sample] = match.winner;
            }
        }
        store_unit(unit, book);
    });
}
