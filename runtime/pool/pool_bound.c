/* The longest that a cycle takes. Sums stick at HM_NEVER. */
#include "pool_state.h"

typedef struct load {
    const hm_stage *stage;
    uint32_t items;
    uint32_t threads;
    hm_time item_cost;
} load;

static hm_time add(hm_time first, hm_time second) {
    return first < 0 || second < 0 || first > HM_NEVER - second ? HM_NEVER : first + second;
}

static hm_time times(hm_time time, uint32_t count) {
    return count > 0 && time > HM_NEVER / count ? HM_NEVER : time * count;
}

static hm_time longer(hm_time first, hm_time second) {
    return first > second ? first : second;
}

/* In a graph, telling each follower costs as much as taking an item. */
static hm_time weight(const load *load, uint32_t item) {
    const hm_stage *stage = load->stage;
    const uint32_t followers = stage->graph != NULL ? stage->graph->nodes[item].count : 0;
    return add(hm_item_time(stage, item), times(load->item_cost, 1 + followers));
}

static bool is_uniform(const load *load) {
    return load->stage->times == NULL && load->stage->graph == NULL;
}

static hm_time work_between(const load *load, size_t from, size_t until) {
    if (is_uniform(load)) {
        return times(weight(load, 0), (uint32_t)(until - from));
    }
    hm_time sum = 0;
    for (size_t item = from; item < until; item++) {
        sum = add(sum, weight(load, (uint32_t)item));
    }
    return sum;
}

static hm_time heaviest_block(const load *load) {
    hm_time heaviest = 0;
    for (uint32_t w = 0; w < load->threads; w++) {
        heaviest =
            longer(heaviest, work_between(load, hm_piece_start(load->items, load->threads, w),
                                          hm_piece_start(load->items, load->threads, w + 1)));
    }
    return heaviest;
}

/* Without a graph that is the heaviest item. Every edge leads to a higher number. */
static hm_time longest_path(const load *load) {
    if (is_uniform(load)) {
        return work_between(load, 0, load->items > 0);
    }
    hm_graph *graph = load->stage->graph;
    hm_time longest = 0;
    for (uint32_t item = 0; graph != NULL && item < load->items; item++) {
        graph->nodes[item].path = 0;
    }
    for (uint32_t item = 0; item < load->items; item++) {
        const hm_node *node = graph != NULL ? &graph->nodes[item] : &(hm_node){.path = 0};
        const hm_time end = add(node->path, weight(load, item));
        for (uint32_t i = 0; graph != NULL && i < node->count; i++) {
            hm_node *follower = &graph->nodes[graph->followers[node->first + i]];
            follower->path = longer(follower->path, end);
        }
        longest = longer(longest, end);
    }
    return longest;
}

static hm_time bound_items(const load *load) {
    const hm_stage *stage = load->stage;
    const hm_time all = work_between(load, 0, load->items);
    if (stage->forks || all == HM_NEVER) {
        /* Nothing says that forks divide an item evenly, but some thread always works. */
        return all;
    }
    if (stage->sharing == HM_STATIC) {
        return heaviest_block(load);
    }
    /* Graham's bound: whenever an item of some path is not running, every thread is busy. */
    const hm_time path = longest_path(load);
    const hm_time rest = all - path;
    const hm_time graham = path + rest / load->threads + (rest % load->threads != 0);
    /* And the last item starts before every thread has run its share. */
    const hm_time rounds = times(path, (load->items + load->threads - 1) / load->threads);
    return stage->graph == NULL && rounds < graham ? rounds : graham;
}

hm_time hm_pool_bound(const hm_stage *stages, uint32_t count, uint32_t threads,
                      hm_pool_costs costs) {
    if (threads == 0 || threads > HM_MOST_THREADS || costs.item < 0) {
        return HM_NEVER;
    }
    hm_time bound = 0;
    for (uint32_t s = 0; s < count; s++) {
        if (!hm_stage_valid(&stages[s])) {
            return HM_NEVER;
        }
        const load load = {&stages[s], hm_stage_items(&stages[s], threads), threads, costs.item};
        bound = add(bound, add(bound_items(&load), costs.stage));
    }
    return bound;
}
