// Runs the loop on one core, with oneTBB's flow graph, or with OpenMP's `depend`: peers
// serial|tbb|openmp
#include "graph.h"

#include <deque>
#include <omp.h>
#include <sched.h>
#include <string>
#include <tbb/flow_graph.h>
#include <tbb/task_arena.h>
#include <tbb/task_scheduler_observer.h>
#include <vector>

namespace {

std::vector<int> allowed_cpus() {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    std::vector<int> cpus;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &set)) {
            cpus.push_back(cpu);
        }
    }
    return cpus;
}

void pin(int thread) {
    static const std::vector<int> cpus = allowed_cpus();
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpus.at(static_cast<std::size_t>(thread)), &set);
    sched_setaffinity(0, sizeof set, &set);
}

struct Pinner : tbb::task_scheduler_observer {
    explicit Pinner(tbb::task_arena &arena) : task_scheduler_observer(arena) {
        observe(true);
    }
    void on_scheduler_entry(bool /*is_worker*/) override {
        pin(tbb::this_task_arena::current_thread_index());
    }
};

void with_tbb() {
    using tbb::flow::continue_msg;
    tbb::task_arena arena(2);
    arena.initialize();
    Pinner pinner(arena);
    arena.execute([] {
        tbb::flow::graph graph;
        std::deque<tbb::flow::continue_node<continue_msg>> nodes;
        for (int function = 0; function < FUNCTIONS; function++) {
            nodes.emplace_back(graph, [function](continue_msg) { work(function); });
            for (int at = first_input[function]; at < first_input[function + 1]; at++) {
                make_edge(nodes[static_cast<std::size_t>(inputs[at])], nodes.back());
            }
        }
        for (int job = 0; job < JOBS; job++) {
            nodes.front().try_put(continue_msg());
            graph.wait_for_all();
        }
    });
    pinner.observe(false);
}

void with_openmp() {
    [[maybe_unused]] static char ends[FUNCTIONS];
#pragma omp parallel num_threads(2)
    {
        pin(omp_get_thread_num());
#pragma omp single
        for (int job = 0; job < JOBS; job++) {
            for (int n = 0; n < FUNCTIONS; n++) {
                // clang-format off
#pragma omp task depend(iterator(at = first_input[n] : first_input[n + 1]), in : ends[inputs[at]]) depend(out : ends[n])
                // clang-format on
                work(n);
            }
#pragma omp taskwait
        }
    }
}

} // namespace

int main(int count, char **words) {
    const std::string way = count > 1 ? words[1] : "serial";
    if (way == "tbb") {
        with_tbb();
    } else if (way == "openmp") {
        with_openmp();
    } else {
        pin(0);
        for (int call = 0; call < JOBS * FUNCTIONS; call++) {
            work(call % FUNCTIONS);
        }
    }
    print_times();
}
