// The growing neural gas's graph, on the state of kernels/cpu/gas.py.
#pragma once
#include "unit.cuh"
#include "windows.cuh"

struct Gas {
    int* lives;  // Null if the network is a grid.
    double* errors;
    bool* alive;
    Int* steps;
    Int slots, insert_every, max_age;
    double split_factor, error_decay, neighbour_ratio;
};

__device__ inline void join(const Gas& gas, int one, int other, int life) {
    gas.lives[one * gas.slots + other] = gas.lives[other * gas.slots + one] = life;
}

__device__ inline bool has_other_edge(const Gas& gas, int unit, int neighbour) {
    for (int other = 0; other < gas.slots; ++other) {
        if (other != neighbour && gas.lives[unit * gas.slots + other]) return true;
    }
    return false;
}

// Each unit moves, and ages its own edge to the winner. `error` is its accumulated error.
__device__ __forceinline__ void gas_step(
    const Gas& gas, const Windows& windows, Unit& unit, double& error,
    const Patch& patch, const Match& match, int runner_up, double rate
) {
    const int own = unit.index, winner = match.winner;
    const int life = own < gas.slots ? gas.lives[winner * gas.slots + own] : 0;
    pull(unit, patch, match.energy, own == winner ? rate : life > 1 ? rate * gas.neighbour_ratio : 0);
    __syncwarp();
    if (own == winner) {
        error += distance_of(match);
    } else if (own == runner_up || life > 0) {
        const int life_left = own == runner_up ? gas.max_age : life - 1;
        if (unit.lane == 0) join(gas, winner, own, life_left);
        if (life_left > 0 || has_other_edge(gas, own, winner)) return;
        error = 0;
        set_scale(unit, 1, infinity());
        if (unit.lane > 0) return;
        gas.alive[own] = false;
        if (windows.number > 1) clear_window(windows, own);
    }
}

template <typename Flag>
__device__ inline int most_error(const Gas& gas, const Flag* among) {
    int results = -1;
    double most = -1;
#pragma unroll 8
    for (int unit = 0; unit < gas.slots; ++unit) {
        const double error = gas.errors[unit];
        if (among[unit] && error > most) most = error, results = unit;
    }
    return results;
}

// Puts a unit between the one of most error and its neighbour of most error, if a slot is empty.
__device__ __forceinline__ void insert_unit(
    const Gas& gas, const Codebook& book, Unit& unit, double& error, Team& team
) {
    const bool in_gas = unit.index < gas.slots, empty = in_gas && isinf(unit.squared_norm);
    const Candidate first_empty = team_max(make_candidate(empty, unit.index), team);
    if (score_of(first_empty) == 0) return;
    store_unit(unit, book);
    if (in_gas && unit.lane == 0) gas.errors[unit.index] = error;
    sync_team(team);

    const bool added = unit.index == unit_of(first_empty);
    int worst = 0, partner = 0;
    double norm = 0;
    if (added) {
        worst = most_error(gas, gas.alive);
        partner = most_error(gas, gas.lives + worst * gas.slots);
        const float *left = stored_vector(book, worst), *right = stored_vector(book, partner);
        const double left_scale = book.scales[worst], right_scale = book.scales[partner];
        for (Int input = unit.lane; input < unit.inputs; input += unit.lanes) {
            const float mean = (left[input * WARP] * left_scale + right[input * WARP] * right_scale) / 2;
            unit.vector[input] = mean;
            norm += double(mean) * mean;
        }
    }
    sum_lanes(unit.lanes, norm);
    __syncwarp();
    if (added) set_scale(unit, 1, norm);
    if (added && unit.lane == 0) {
        join(gas, worst, partner, 0);
        join(gas, unit.index, worst, gas.max_age);
        join(gas, unit.index, partner, gas.max_age);
        gas.errors[worst] *= gas.split_factor;
        gas.errors[partner] *= gas.split_factor;
        gas.errors[unit.index] = gas.errors[worst];
        gas.alive[unit.index] = true;
    }
    sync_team(team);
    if (in_gas) error = gas.errors[unit.index];
}
