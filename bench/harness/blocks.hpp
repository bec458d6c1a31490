// Times an operation that is too short for the clock, in small blocks.
#pragma once

#include "harness.hpp"

#include <hemiola/port.h>

/// Stops early after `longest`, so that a contender that starves cannot hang the benchmark.
template <class Operation>
Repetition time_blocks(int blocks, int block, hm_time longest, Operation operation) {
    Repetition result;
    result.samples.reserve(static_cast<std::size_t>(blocks));
    const hm_time start = hm_now();
    hm_time last = start;
    for (int i = 0; i < blocks && last - start < longest; i++) {
        for (int j = 0; j < block; j++) {
            operation();
        }
        const hm_time now = hm_now();
        result.samples.push_back(static_cast<double>(now - last) / block);
        last = now;
    }
    result.time =
        static_cast<double>(last - start) / block / static_cast<double>(result.samples.size());
    return result;
}
