// The networks whose learning rate follows their error. Launched by network.py, with a team for
// each network along y, so that the runs of a sweep share one launch.
#include "gas.cuh"

struct Law {
    const double* gains;
    const double* widths;
    Int power;
    double least, most;
};

struct Job {
    Codebook book;
    Workspace space;
    Lists samples;
    Windows windows;
    Gas gas;
    Law law;
    int* winners;
    float* errors;
    float* rates;
    Int count, rows, columns;
};

extern "C" __global__ void __launch_bounds__(512) train_networks(const Job* __restrict__ jobs) {
    const Job& job = jobs[blockIdx.y];
    with_unit(job.book, job.space, 0, [&](Unit& unit, Team& team) INLINED {
        const Gas& gas = job.gas;
        const Law& law = job.law;
        const bool in_gas = gas.lives && unit.index < gas.slots;
        double error = in_gas ? gas.errors[unit.index] : 0;
        Int steps = gas.lives ? *gas.steps : 0;
        load_unit(unit, job.book);
        PatchReader samples(job.samples, 0, 1, job.count);
        for (int sample = 0; sample < job.count; ++sample) {
            double rate = law.gains[sample];
            const double width = law.widths[sample];
            const Patch patch = samples.read();
            const Match match = find_winner(unit, patch, team);
            int runner_up = 0;
            if (gas.lives) {  // The fence shows the last step's edges and windows to all blocks.
                const bool won = unit.index == match.winner;
                const Candidate own = won ? make_candidate(-infinity(), 0) : candidate_of(unit);
                runner_up = runner_up_of(team_max(own, team, true), match);
            }
            if (law.power != 0) {
                const double median = median_with(job.windows, match, team);
                rate *= law.power < 0 ? 1 / median : law.power == 2 ? median * median : median;
            }
            rate = fmax(law.least, fmin(law.most, rate));
            if (gas.lives) {
                gas_step(gas, job.windows, unit, error, patch, match, runner_up, rate);
                if (++steps % gas.insert_every == 0) insert_unit(gas, job.book, unit, error, team);
                error = error * gas.error_decay > MIN_ERROR ? error * gas.error_decay : 0;
            } else {
                const float own_rate = neighbourhood_rate(
                    unit.index, match.winner, rate, width * rate, job.rows, job.columns
                );
                pull(unit, patch, match.energy, own_rate);
            }
            if (is_first_thread()) {
                job.winners[sample] = match.winner;
                job.errors[sample] = distance_of(match);
                job.rates[sample] = rate;
            }
        }
        sync_team(team);  // All have read what is written now.
        store_unit(unit, job.book);
        if (in_gas && unit.lane == 0) gas.errors[unit.index] = error;
        if (gas.lives && is_first_thread()) *gas.steps = steps;
    });
}
