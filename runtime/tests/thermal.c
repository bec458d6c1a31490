/* The thermal example: its kernels, and its physics. */
#include "../../examples/thermal/tile.h"
#include "../pool/tests/pools.h"

#include <math.h>
#include <string.h>

/* Sizes that fill neither the last panel nor the last turn of a kernel. */
enum { STATES = 7, INPUTS = 30, OUTPUTS = 36, STEPS = 3 };

static state_space model;
static unsigned char first_bits[OUTPUTS * sizeof(double)];
static double expected[STATES + OUTPUTS];

static void step_plainly(void) {
    double vector[STATES + INPUTS];
    memcpy(vector, expected, STATES * sizeof(double));
    memcpy(vector + STATES, model.inputs, INPUTS * sizeof(double));
    for (size_t row = 0; row < COUNT(expected); row++) {
        expected[row] = 0;
        for (size_t column = 0; column < COUNT(vector); column++) {
            expected[row] += *state_space_at(&model, row, column) * vector[column];
        }
    }
}

static void step_with_each_kernel(hm_pool *pool) {
    static bool is_first = true;
    for (size_t k = 0; (model.uses = kernel_at(k)) != NULL; k++) {
        state_space_reset(&model);
        for (int step = 0; step < STEPS; step++) {
            state_space_step(&model, pool);
        }
        if (is_first) {
            memcpy(first_bits, model.outputs, sizeof first_bits);
            is_first = false;
        }
        CHECK(memcmp(first_bits, (const unsigned char *)model.outputs, sizeof first_bits) == 0);
    }
}

CASE(every_kernel_and_pool_gives_the_same_bits_which_agree_with_plain_sums) {
    CHECK(state_space_init(&model, STATES, INPUTS, OUTPUTS));
    for (size_t column = 0; column < STATES + INPUTS; column++) {
        model.inputs[column % INPUTS] = below(1000) / 999.0;
        for (size_t row = 0; row < STATES + OUTPUTS; row++) {
            *state_space_at(&model, row, column) = below(1000) / 999.0 - 0.5;
        }
    }
    for_each_pool(step_with_each_kernel);
    for (int step = 0; step < STEPS; step++) {
        step_plainly();
    }
    for (size_t i = 0; i < OUTPUTS; i++) {
        CHECK(expected[STATES + i] != 0 && fabs(model.outputs[i] - expected[STATES + i]) < 1e-13);
    }
    state_space_free(&model);
}

/* Explicit finite differences, which know nothing of modes. */
static void conduct(double *rises, double seconds) {
    double power[TILE_CELLS];
    memcpy(power, model.inputs, sizeof power);
    for (size_t cell = 0; cell < TILE_CELLS; cell++) {
        const size_t right = (cell + 1) % TILE_WIDTH > 0 ? cell + 1 : cell;
        const size_t under = cell + TILE_WIDTH < TILE_CELLS ? cell + TILE_WIDTH : cell;
        power[cell] -= CONDUCTIVITY * (2 * rises[cell] - rises[right] - rises[under]);
        power[right] += CONDUCTIVITY * (rises[cell] - rises[right]);
        power[under] += CONDUCTIVITY * (rises[cell] - rises[under]);
    }
    for (size_t cell = 0; cell < TILE_CELLS; cell++) {
        rises[cell] += power[cell] * seconds / (HEAT_CAPACITY * CELL_METRES * CELL_METRES);
    }
}

CASE(the_tile_keeps_its_heat_and_agrees_with_finite_differences) {
    enum { CYCLES = 20, SLICES = 20 };
    static double rises[TILE_CELLS];
    CHECK(tile_init(&model));
    hm_pool *pool = pool_of((hm_pool_spec){.threads = 2});
    const double watts = HEAT_FLUX * CELL_METRES * (STRUCK_UNTIL - STRUCK_FROM);
    for (int cycle = 0; cycle <= CYCLES; cycle++) {
        state_space_step(&model, pool);
        CHECK(fabs(tile_heat(&model) - watts * cycle * CYCLE_SECONDS) < 1e-6);
    }
    for (int slice = 0; slice < CYCLES * SLICES; slice++) {
        conduct(rises, CYCLE_SECONDS / SLICES);
    }
    CHECK(rises[(STRUCK_FROM + STRUCK_UNTIL) / 2] > 200);
    for (size_t cell = 0; cell < TILE_CELLS; cell++) {
        CHECK(fabs(model.outputs[cell] - rises[cell]) < 0.2);
    }
    hm_pool_stop(pool);
    state_space_free(&model);
}
