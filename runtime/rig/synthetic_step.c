/* Apart from the synthetic jobs, so that a start-up alone links nothing of them. */
#include <hemiola/port.h>
#include <hemiola/startup.h>

void hm_synthetic_step(hm_time time) {
    const hm_time until = hm_cpu_time() + time;
    while (hm_cpu_time() < until) {
    }
}
