#include <hemiola/atomic.h>

void hm_atomic_write(hm_atomic *atomic, uintptr_t value) {
    /* Pairs with the acquire in hm_atomic_read(). */
    atomic_store_explicit(&atomic->word, value, memory_order_release);
}

uintptr_t hm_atomic_read(hm_atomic *atomic) {
    return atomic_load_explicit(&atomic->word, memory_order_acquire);
}
