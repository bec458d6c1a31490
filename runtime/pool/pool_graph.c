/* The order that follows from the items' signals, and running the items in it. */
#include "pool_state.h"

#include <assert.h>
#include <string.h>

/* So that the edges, of which a use makes at most two, can be counted in 32 bits. */
#define MOST_USES (UINT32_C(1) << 30)

typedef struct builder {
    const hm_graph_spec *spec;
    hm_graph *graph;
    /* For each signal, the number + 1 of its nearest writer so far. */
    uint32_t *writers;
    /* Whether edges are stored, or only counted. */
    bool store;
} builder;

static bool are_below(const uint32_t *signals, uint32_t count, uint32_t limit) {
    for (uint32_t i = 0; i < count; i++) {
        if (signals == NULL || signals[i] >= limit) {
            return false;
        }
    }
    return true;
}

/* The bytes that it takes, or 0 if the spec is invalid. */
static uint64_t lay_out(builder *build, char *base) {
    const hm_graph_spec *spec = build->spec;
    if (spec->item_count > HM_MOST_ITEMS || (spec->items == NULL && spec->item_count > 0)) {
        return 0;
    }
    uint64_t uses = 0;
    for (uint32_t i = 0; i < spec->item_count; i++) {
        const hm_signals *item = &spec->items[i];
        uses += (uint64_t)item->read_count + item->write_count;
        if (uses > MOST_USES || !are_below(item->reads, item->read_count, spec->signal_count) ||
            !are_below(item->writes, item->write_count, spec->signal_count)) {
            return 0;
        }
    }
    uint64_t used = 0;
    build->graph = hm_carve(base, &used, 1, sizeof(hm_graph));
    build->writers = hm_carve(base, &used, spec->signal_count, sizeof(uint32_t));
    hm_node *nodes = hm_carve(base, &used, spec->item_count, sizeof(hm_node));
    uint32_t *followers = hm_carve(base, &used, 2 * uses, sizeof(uint32_t));
    void *ready = hm_carve(base, &used, spec->item_count, sizeof(_Atomic(uint32_t)));
    if (base != NULL) {
        *build->graph = (hm_graph){
            .nodes = nodes, .followers = followers, .ready = ready, .items = spec->item_count};
    }
    return used + HM_APART;
}

size_t hm_graph_size(const hm_graph_spec *spec) {
    const uint64_t bytes = lay_out(&(builder){.spec = spec}, NULL);
    return bytes == (size_t)bytes ? (size_t)bytes : 0;
}

/* Joins the item to the nearest writer of each signal, the lower number going first. */
static void join_writers(builder *build, uint32_t item, const uint32_t *signals, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (build->writers[signals[i]] == 0) {
            continue;
        }
        const uint32_t writer = build->writers[signals[i]] - 1;
        hm_node *earlier = &build->graph->nodes[writer < item ? writer : item];
        if (build->store) {
            build->graph->followers[earlier->first + earlier->count] =
                writer < item ? item : writer;
        }
        earlier->count++;
    }
}

/* Forwards, each use follows the last write. Backwards, each read goes before the next one. */
static void sweep(builder *build, bool forwards) {
    const hm_graph_spec *spec = build->spec;
    memset(build->writers, 0, spec->signal_count * sizeof(uint32_t));
    for (uint32_t step = 0; step < spec->item_count; step++) {
        const uint32_t item = forwards ? step : spec->item_count - 1 - step;
        const hm_signals *uses = &spec->items[item];
        join_writers(build, item, uses->reads, uses->read_count);
        join_writers(build, item, uses->writes, forwards ? uses->write_count : 0);
        for (uint32_t i = 0; i < uses->write_count; i++) {
            build->writers[uses->writes[i]] = item + 1;
        }
    }
}

/* Two items that share many signals need only one edge. `path` marks a follower as seen. */
static void drop_repeats(hm_graph *graph, uint32_t item) {
    hm_node *node = &graph->nodes[item];
    uint32_t *followers = &graph->followers[node->first];
    uint32_t kept = 0;
    for (uint32_t i = 0; i < node->count; i++) {
        hm_node *follower = &graph->nodes[followers[i]];
        if (follower->path != item + 1) {
            follower->path = item + 1;
            follower->forerunners++;
            followers[kept++] = followers[i];
        }
    }
    node->count = kept;
}

hm_status hm_graph_init(hm_graph **graph, const hm_graph_spec *spec, void *storage,
                        size_t storage_bytes) {
    const size_t needed = hm_graph_size(spec);
    if (needed == 0 || needed > storage_bytes) {
        return HM_INVALID;
    }
    builder build = {.spec = spec};
    lay_out(&build, hm_align_apart(storage));
    hm_graph *own = build.graph;
    assert(own != NULL && build.writers != NULL);
    sweep(&build, true);
    sweep(&build, false);
    for (uint32_t item = 0, edges = 0; item < own->items; item++) {
        own->nodes[item].first = edges;
        edges += own->nodes[item].count;
        own->nodes[item].count = 0;
    }
    build.store = true;
    sweep(&build, true);
    sweep(&build, false);
    for (uint32_t item = 0; item < own->items; item++) {
        hm_node *node = &own->nodes[item];
        drop_repeats(own, item);
        atomic_init(&node->waiting, node->forerunners);
        if (node->forerunners == 0) {
            atomic_init(&own->ready[own->roots++], item + 1);
        }
    }
    *graph = own;
    return HM_OK;
}

void hm_graph_begin(hm_graph *graph) {
    atomic_store_explicit(&graph->taken, 0, memory_order_relaxed);
    atomic_store_explicit(&graph->given, graph->roots, memory_order_relaxed);
}

static uint32_t await_item(hm_worker *worker, hm_graph *graph, uint32_t place) {
    hm_pause pause = {.worker = worker, .bell = &worker->pool->progress};
    uint32_t ready;
    /* Pairs with the release in free_followers(). */
    while ((ready = atomic_load_explicit(&graph->ready[place], memory_order_acquire)) == 0) {
        hm_pause_step(&pause);
    }
    if (place >= graph->roots) {
        atomic_store_explicit(&graph->ready[place], 0, memory_order_relaxed);
    }
    return ready - 1;
}

static void free_followers(hm_worker *worker, hm_graph *graph, const hm_node *node) {
    bool freed = false;
    for (uint32_t i = 0; i < node->count; i++) {
        const uint32_t item = graph->followers[node->first + i];
        hm_node *follower = &graph->nodes[item];
        /* The last forerunner acquires what the others released, and passes that on. */
        if (atomic_fetch_sub_explicit(&follower->waiting, 1, memory_order_acq_rel) == 1) {
            atomic_store_explicit(&follower->waiting, follower->forerunners, memory_order_relaxed);
            const uint32_t place =
                atomic_fetch_add_explicit(&graph->given, 1, memory_order_relaxed);
            atomic_store_explicit(&graph->ready[place], item + 1, memory_order_release);
            freed = true;
        }
    }
    if (freed) {
        hm_pool_bell_ring(&worker->pool->progress);
    }
}

/* The nth worker to ask gets the nth item to be ready, so none idles while an item could start. */
void hm_graph_work(hm_worker *worker, hm_graph *graph) {
    uint32_t place;
    while ((place = atomic_fetch_add_explicit(&graph->taken, 1, memory_order_relaxed)) <
           graph->items) {
        const uint32_t item = await_item(worker, graph, place);
        hm_pool_perform(worker, item);
        free_followers(worker, graph, &graph->nodes[item]);
    }
}
