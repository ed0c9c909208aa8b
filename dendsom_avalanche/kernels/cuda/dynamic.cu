// The networks whose learning rate follows their error. Launched by network.py.
// The state is that of kernels/cpu/windows.py and gas.py.
#include "codebook.cuh"

struct Windows {
    float* latest;
    float* ordered;
    Int* counts;
    float* rest;
    Int number, size;
};

struct Gas {
    int* lives;  // Null if the network is a grid.
    double* errors;
    bool* alive;
    Int* steps;
    Int insert_every, max_age;
    double split_factor, error_decay, neighbour_ratio;
};

struct Law {
    const double* gains;
    const double* widths;
    Int power;
    double least, most;
};

struct Training {
    Codebook book;
    Lists samples;
    Windows windows;
    Gas gas;
    Law law;
    int* winners;
    float* errors;
    float* rates;
    Int count, rows, columns;
};

struct Search {
    Codebook book;
    Lists samples;
    int* winners;
    int* runners_up;
    float* distances;
    Int count;
};

__device__ inline float infinity() { return __uint_as_float(0x7f800000u); }

__device__ inline float distance_of(const Match& match) {
    return sqrtf(fmax(match.energy - 2.0 * match.score, 0.0));
}

// Puts an error in place of a window's oldest, and returns the window's median.
__device__ inline double median_with(const Windows& windows, Int index, float error) {
    float* latest = windows.latest + index * windows.size;
    float* ordered = windows.ordered + index * (windows.size + 1);
    const Int count = windows.counts[index];
    const float oldest = latest[count % windows.size];
    for (int place = threadIdx.x; place < windows.size; place += blockDim.x) {
        windows.rest[place + 1] = ordered[ordered[place] < oldest ? place : place + 1];
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        latest[count % windows.size] = error;
        windows.counts[index] = count + 1;
    }
    for (int place = threadIdx.x; place < windows.size; place += blockDim.x) {
        ordered[place] = fmaxf(windows.rest[place], fminf(windows.rest[place + 1], error));
    }
    __syncthreads();
    const Int filled = count < windows.size ? count + 1 : windows.size;
    return 0.5 * (ordered[(filled - 1) / 2] + ordered[filled / 2]);
}

__device__ inline void join(const Gas& gas, Int slots, int one, int other, int life) {
    gas.lives[one * slots + other] = gas.lives[other * slots + one] = life;
}

// Called by the unit's owner.
__device__ inline void remove_if_alone(
    const Codebook& book, const Gas& gas, const Windows& windows, Int slots, int unit
) {
    for (int other = 0; other < slots; ++other) {
        if (gas.lives[unit * slots + other]) return;
    }
    gas.alive[unit] = false;
    gas.errors[unit] = 0;
    store_unit(book, unit, 1, infinity());
    if (windows.number == 1) return;
    windows.counts[unit] = 0;
    for (Int place = 0; place < windows.size; ++place) {
        windows.latest[unit * windows.size + place] = infinity();
        windows.ordered[unit * (windows.size + 1) + place] = infinity();
    }
}

template <typename Flag>
__device__ inline int most_error(const Gas& gas, Int slots, const Flag* among) {
    int result = -1;
    for (int unit = 0; unit < slots; ++unit) {
        if (among[unit] && (result < 0 || gas.errors[unit] > gas.errors[result])) result = unit;
    }
    return result;
}

// Puts a unit between the one of most error and its neighbour of most error, if a slot is empty.
// This is rare, so one thread does it.
__device__ inline void insert_unit(const Codebook& book, const Gas& gas, Int slots) {
    int added = 0;
    while (added < slots && gas.alive[added]) ++added;
    if (added == slots) return;
    const int worst = most_error(gas, slots, gas.alive);
    const int partner = most_error(gas, slots, gas.lives + worst * slots);
    float* vector = vector_of(book, added);
    const float *left = vector_of(book, worst), *right = vector_of(book, partner);
    double norm = 0;
    for (Int at = 0; at < book.inputs * WARP; at += WARP) {
        vector[at] = (left[at] * book.scales[worst] + right[at] * book.scales[partner]) / 2;
        norm += double(vector[at]) * vector[at];
    }
    store_unit(book, added, 1, norm);
    join(gas, slots, worst, partner, 0);
    join(gas, slots, added, worst, gas.max_age);
    join(gas, slots, added, partner, gas.max_age);
    gas.errors[worst] *= gas.split_factor;
    gas.errors[partner] *= gas.split_factor;
    gas.errors[added] = gas.errors[worst];
    gas.alive[added] = true;
}

// Each thread tends its own units, and their edges to the winner.
__device__ inline void gas_step(
    const Training& job, const Codebook& book, const Patch& patch,
    const Match& match, int runner_up, double rate, Int step
) {
    const Gas& gas = job.gas;
    const Int slots = job.rows * job.columns;
    for (int unit = threadIdx.x; unit < book.padded_units; unit += blockDim.x) {
        const int life = unit < slots ? gas.lives[match.winner * slots + unit] : 0;
        const double pull = unit == match.winner ? rate : life > 1 ? rate * gas.neighbour_ratio : 0;
        pull_tile(book, patch, match.energy, unit, pull);
        if (unit == match.winner) {
            gas.errors[unit] += distance_of(match);
        } else if (unit == runner_up) {
            join(gas, slots, match.winner, unit, gas.max_age);
        } else if (life > 0) {
            join(gas, slots, match.winner, unit, life - 1);
            if (life == 1) remove_if_alone(book, gas, job.windows, slots, unit);
        }
    }
    if (step % gas.insert_every == 0) {
        __syncthreads();
        if (threadIdx.x == 0) insert_unit(book, gas, slots);
        __syncthreads();
    }
    for (int unit = threadIdx.x; unit < slots; unit += blockDim.x) {
        const double decayed = gas.errors[unit] * gas.error_decay;
        gas.errors[unit] = decayed > MIN_ERROR ? decayed : 0;
    }
}

// A thread block for each network, so that the runs of a sweep share one launch.
extern "C" __global__ void train(const Training* jobs) {
    const Training job = jobs[blockIdx.x];
    const Codebook book = load_map(job.book);
    const Law& law = job.law;
    const Int steps_before = job.gas.lives ? *job.gas.steps : 0;
    unsigned round = 0;
    for (Int sample = 0; sample < job.count; ++sample) {
        const Patch patch = cut_patch(job.samples, sample);
        const Match match = find_winner(book, patch, true, round);
        double rate = law.gains[sample];
        if (law.power != 0) {
            const Int window = job.windows.number > 1 ? match.winner : 0;
            const double median = median_with(job.windows, window, distance_of(match));
            rate *= law.power < 0 ? 1 / median : law.power == 2 ? median * median : median;
        }
        rate = fmax(law.least, fmin(law.most, rate));
        if (threadIdx.x == 0) {
            job.winners[sample] = match.winner;
            job.errors[sample] = distance_of(match);
            job.rates[sample] = rate;
        }
        if (job.gas.lives) {
            const int runner_up = find_runner_up(match, round);
            gas_step(job, book, patch, match, runner_up, rate, steps_before + sample + 1);
        } else {
            const double radius = law.widths[sample] * rate;
            pull_neighbourhood(book, patch, match, rate, radius, job.rows, job.columns);
        }
    }
    if (job.gas.lives && threadIdx.x == 0) *job.gas.steps = steps_before + job.count;
    copy_vectors(book, job.book);
}

extern "C" __global__ void search(const Search* jobs) {
    const Search job = jobs[0];
    const Codebook book = load_map(job.book);
    unsigned round = 0;
    for (Int sample = blockIdx.x; sample < job.count; sample += gridDim.x) {
        const Match match = find_winner(book, cut_patch(job.samples, sample), false, round);
        const int runner_up = find_runner_up(match, round);
        if (threadIdx.x == 0) {
            job.winners[sample] = match.winner;
            job.runners_up[sample] = runner_up;
            job.distances[sample] = distance_of(match);
        }
    }
}
