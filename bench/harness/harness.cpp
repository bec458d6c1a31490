#include "harness.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <hemiola/port.h>
#include <map>
#include <numeric>
#include <random>
#include <thread>
#include <unistd.h>

namespace {

constexpr std::size_t fewest_repetitions = 5;
/// In seconds. A contender that hangs ends the benchmark.
constexpr unsigned longest_repetition = 20;

std::vector<std::string> requested;
std::vector<std::uint32_t> cpus;

std::map<std::string, void (*)()> &groups() {
    static std::map<std::string, void (*)()> all;
    return all;
}

bool starts_with_any(const std::string &name, const std::vector<std::string> &prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [&](const std::string &prefix) { return name.rfind(prefix, 0) == 0; });
}

double percentile(std::vector<double> values, double share) {
    const auto rank = static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
    std::nth_element(values.begin(), values.begin() + rank, values.end());
    return values[static_cast<std::size_t>(rank)];
}

Figures summarise(const Contender &contender, const std::vector<double> &times,
                  const std::vector<double> &samples) {
    const auto count = static_cast<double>(times.size());
    const double mean = std::accumulate(times.begin(), times.end(), 0.0) / count;
    double squares = 0;
    for (const double time : times) {
        squares += (time - mean) * (time - mean);
    }
    return {contender.name,
            contender.same_guarantee,
            times,
            percentile(times, 0.5),
            percentile(samples, 0.99),
            percentile(times, 0),
            mean,
            percentile(times, 1),
            std::sqrt(squares / (count - 1))};
}

void print_times(const char *side, const Figures &of) {
    std::printf(R"(, "%s": [)", side);
    for (std::size_t i = 0; i < of.times.size(); i++) {
        std::printf("%s%.3f", i == 0 ? "" : ", ", of.times[i]);
    }
    std::printf("]");
}

void print_spread(const char *side, const Figures &of) {
    std::printf(R"(, "%smin": %.1f, "%smean": %.1f, "%smax": %.1f, "%sdeviation": %.1f)", side,
                of.min, side, of.mean, side, of.max, side, of.deviation);
}

/// The median of a few short bursts.
double line_round_trip() {
    constexpr int bursts = 9;
    constexpr int trips = 20;
    struct alignas(128) {
        std::atomic<int> count{0};
    } line;
    std::vector<double> times(bursts);
    const auto answer = [&line](int turn) {
        while (line.count.load(std::memory_order_acquire) != turn) {
        }
        line.count.store(turn + 1, std::memory_order_release);
    };
    const auto ask = [&] {
        int turn = 0;
        for (double &time : times) {
            const hm_time start = hm_now();
            for (int i = 0; i < trips; i++, turn += 2) {
                answer(turn);
            }
            time = static_cast<double>(hm_now() - start) / trips;
        }
    };
    run_together({{0, ask}, {1, [&] {
                                 for (int i = 0; i < bursts * trips; i++) {
                                     answer(2 * i + 1);
                                 }
                             }}});
    return percentile(times, 0.5);
}

/// The rounds that began and ended near the median of `lines`, which has one more than there are
/// rounds.
std::vector<std::size_t> usual_rounds(const std::vector<double> &lines) {
    const double usual = percentile(lines, 0.5);
    const auto is_usual = [=](double line) { return line < usual * 1.5 && usual < line * 1.5; };
    std::vector<std::size_t> rounds;
    for (std::size_t i = 0; i + 1 < lines.size(); i++) {
        if (is_usual(lines[i]) && is_usual(lines[i + 1])) {
            rounds.push_back(i);
        }
    }
    return rounds;
}

} // namespace

std::vector<Figures> race(const std::vector<Contender> &contenders, double seconds) {
    std::vector<std::vector<double>> times(contenders.size());
    std::vector<std::vector<double>> samples(contenders.size());
    std::vector<std::size_t> order(contenders.size());
    std::iota(order.begin(), order.end(), 0);
    std::minstd_rand random(std::random_device{}());
    const hm_time enough = hm_now() + static_cast<hm_time>(seconds * 1e9);
    std::vector<double> lines = {line_round_trip()};
    while (hm_now() < enough || usual_rounds(lines).size() < fewest_repetitions) {
        std::shuffle(order.begin(), order.end(), random);
        for (const std::size_t i : order) {
            alarm(longest_repetition);
            const Repetition got = contenders[i].run();
            alarm(0);
            times[i].push_back(got.time);
            samples[i].insert(samples[i].end(), got.samples.begin(), got.samples.end());
        }
        lines.push_back(line_round_trip());
    }
    const std::vector<std::size_t> rounds = usual_rounds(lines);
    std::vector<Figures> figures;
    for (std::size_t i = 0; i < contenders.size(); i++) {
        std::vector<double> usual(rounds.size());
        std::transform(rounds.begin(), rounds.end(), usual.begin(),
                       [&](std::size_t round) { return times[i][round]; });
        figures.push_back(
            summarise(contenders[i], usual, samples[i].empty() ? times[i] : samples[i]));
        figures[i].line = percentile(lines, 0.5);
        figures[i].rounds_apart = times[i].size() - rounds.size();
        if (std::getenv("HEMIOLA_BENCH_ALL") != nullptr) {
            (void)std::fprintf(stderr, "%10.1f ns  %s, %zu repetitions\n", figures[i].median,
                               figures[i].name.c_str(), times[i].size());
        }
    }
    return figures;
}

Figures best_of(const std::vector<Figures> &figures, const std::vector<std::string> &prefixes) {
    const Figures *best = nullptr;
    for (const Figures &candidate : figures) {
        if (starts_with_any(candidate.name, prefixes) &&
            (best == nullptr || candidate.median < best->median)) {
            best = &candidate;
        }
    }
    require(best != nullptr, "no contender has this name");
    return *best;
}

void report(const std::string &name, const std::string &mode, const Figures &ours,
            const Figures &peer, bool spread, const More &more) {
    if (!wanted({name})) {
        return;
    }
    std::printf(R"({"name": "%s", "unit": "ns")", name.c_str());
    print_times("ours", ours);
    print_times("peer", peer);
    std::printf(R"(, "peer_name": "%s", "same_guarantee": %s, "p99": %.1f, "peer_p99": %.1f, )"
                R"("mode": "%s")",
                peer.name.c_str(), peer.same_guarantee ? "true" : "false", ours.p99, peer.p99,
                mode.c_str());
    std::printf(R"(, "line_ns": %.0f, "rounds_apart": %zu)", ours.line, ours.rounds_apart);
    if (spread) {
        print_spread("", ours);
        print_spread("peer_", peer);
    }
    for (const auto &[key, number] : more) {
        std::printf(R"(, "%s": %.3f)", key.c_str(), number);
    }
    std::puts("}");
    (void)std::fflush(stdout);
}

bool wanted(const std::vector<std::string> &names) {
    return requested.empty() ||
           std::any_of(names.begin(), names.end(),
                       [](const std::string &name) { return starts_with_any(name, requested); });
}

std::size_t cpu_count() {
    return cpus.size();
}

std::uint32_t cpu_at(std::size_t cpu) {
    return cpus.at(cpu);
}

void pin(std::size_t cpu) {
    require(hm_confine(&cpus.at(cpu), 1) == HM_OK, "a thread cannot be pinned");
}

double run_together(const std::vector<Part> &parts) {
    std::atomic<std::size_t> ready{0};
    std::atomic<hm_time> start{0};
    std::vector<hm_time> ends(parts.size());
    std::vector<std::thread> threads;
    for (std::size_t i = 0; i < parts.size(); i++) {
        threads.emplace_back([&, i] {
            pin(parts[i].cpu);
            if (++ready == parts.size()) {
                start = hm_now();
            }
            while (start == 0) {
                hm_yield();
            }
            parts[i].run();
            ends[i] = hm_now();
        });
    }
    for (std::thread &thread : threads) {
        thread.join();
    }
    return static_cast<double>(*std::max_element(ends.begin(), ends.end()) - start);
}

void wrong(const char *what) {
    (void)std::fprintf(stderr, "error: %s\n", what);
    std::_Exit(EXIT_FAILURE);
}

Rows::Rows(const char *title, void (*print)()) noexcept {
    groups()[title] = print;
}

int main(int count, char **arguments) {
    requested.assign(arguments + 1, arguments + count);
    cpus.resize(hm_allowed_cpus(nullptr, 0));
    hm_allowed_cpus(cpus.data(), cpus.size());
    require(cpus.size() >= 2, "these benchmarks need two CPUs");
    for (const auto &group : groups()) {
        group.second();
    }
}
