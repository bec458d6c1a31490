/* What the template port says that it lacks is refused, and the marks do nothing. */
#include <hemiola/measure.h>
#include <hemiola/region.h>

int main(void) {
    hm_region region;
    const hm_status measuring = hm_measure_begin(&(hm_measure_options){.file = "unused"});
    hm_mark_start("task");
    HM_MARK_READ("value", int);
    hm_mark_end();
    return measuring != HM_REFUSED || hm_region_create(&region, 1) != HM_REFUSED;
}
