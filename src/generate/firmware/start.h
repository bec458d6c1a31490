/* Without a kernel, main() itself runs app_on_start(), writes the trace and consumes queues. */
static int start(void) {
    return app_run(&given);
}
