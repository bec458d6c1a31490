// The thermal example's step against OpenBLAS, on dense random numbers.
#include "teams.hpp"

#include <cblas.h>
#include <cmath>
#include <cstring>
#include <random>
#include <state_space.h>

/// OpenBLAS's threads would go on spinning while the next contender runs. It restarts them itself.
extern "C" int blas_thread_shutdown_();

namespace {

constexpr std::size_t states = 70;
constexpr std::size_t signals = 1000;
constexpr std::size_t size = states + signals;
/// After any other thread has run, the matrix takes a few steps to get back into the caches.
constexpr hm_time settling = 600000;

/// Random, and stable. OpenBLAS gets one row-major matrix of aligned rows in the same kind of
/// memory.
struct Model {
    state_space own{};

    explicit Model(bool row_major) {
        require(state_space_init(&own, states, signals, signals), "there is not enough memory");
        std::minstd_rand random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): both get the same.
        std::uniform_real_distribution<double> number(-0.05, 0.05);
        for (std::size_t row = 0; row < size; row++) {
            own.inputs[row % signals] = number(random);
            for (std::size_t column = 0; column < size; column++) {
                *(row_major ? &own.matrix[row * own.columns + column]
                            : state_space_at(&own, row, column)) = number(random);
            }
        }
    }

    ~Model() {
        state_space_free(&own);
    }
};

void blas_step(const state_space &model) {
    cblas_dgemv(CblasRowMajor, CblasNoTrans, size, size, 1, model.matrix,
                static_cast<blasint>(model.columns), model.vector, 1, 0, model.result, 1);
    std::memcpy(model.vector, model.result, states * sizeof(double));
}

Repetition blas(const state_space &model, int threads) {
    start_on_second_cpu([&] {
        openblas_set_num_threads(threads);
        blas_step(model);
    });
    Repetition got = time_cycles([&] { blas_step(model); }, 1, settling);
    blas_thread_shutdown_();
    return got;
}

Repetition ours(state_space &model, hm_pool_spec spec, const kernel *uses) {
    const Pool pool(spec);
    model.uses = uses;
    return time_cycles([&] { state_space_step(&model, pool.get()); }, 1, settling);
}

/// Reads a word of each cache line, in the step's order. Prefetching helps only some processors.
template <bool prefetches>
void read_panels(hm_worker *, std::size_t from, std::size_t until, void *context) {
    const auto *model = static_cast<const state_space *>(context);
    const double *first = state_space_at(model, from * PANEL_ROWS, 0);
    const auto lines = static_cast<std::ptrdiff_t>((until - from) * model->columns);
    const std::ptrdiff_t step = model->backwards ? -1 : 1;
    for (std::ptrdiff_t i = step > 0 ? 0 : lines - 1; i >= 0 && i < lines; i += step) {
        if (prefetches) {
            fetch_ahead(&first[i * PANEL_ROWS], step);
        }
        (void)*static_cast<const volatile double *>(&first[i * PANEL_ROWS]);
    }
}

Repetition stream(state_space &model, hm_pool_spec spec, bool prefetches) {
    const Pool pool(spec);
    hm_stage stage = {};
    stage.loop = prefetches ? read_panels<true> : read_panels<false>;
    stage.context = &model;
    stage.iterations = model.panels;
    const auto pass = [&] {
        hm_pool_run(pool.get(), &stage, 1);
        model.backwards = !model.backwards;
    };
    return time_cycles(pass, 1, settling);
}

void compare(const std::string &name, int threads) {
    if (!wanted({name})) {
        return;
    }
    Model packed(false);
    Model plain(true);
    hm_pool_spec spec = {};
    spec.threads = static_cast<std::uint32_t>(threads);
    std::vector<Contender> contenders = {
        contender(std::string("OpenBLAS ") + openblas_get_corename(),
                  [&] { return blas(plain.own, threads); }),
        contender("streaming", [&] { return stream(packed.own, spec, false); }),
        contender("streaming_prefetched", [&] { return stream(packed.own, spec, true); })};
    for (std::size_t k = 0; kernel_at(k) != nullptr; k++) {
        contenders.push_back(
            contender(kernel_at(k)->name, [&, k] { return ours(packed.own, spec, kernel_at(k)); }));
    }
    const std::vector<Figures> figures = race(contenders, 10);
    // Both have long since settled.
    for (std::size_t i = 0; i < signals; i++) {
        require(std::abs(packed.own.outputs[i] - plain.own.outputs[i]) < 1e-12,
                "the outputs differ from OpenBLAS's");
    }
    report(name, figures[3].name, figures[3], figures[0], false,
           medians({figures.begin() + 1, figures.end()}));
}

const Rows rows("2 state space", [] {
    compare("state_space", 2);
    compare("state_space_alone", 1);
});

/// It starts its threads as it is loaded.
const Rows quiet("0 before all", [] { blas_thread_shutdown_(); });

} // namespace
