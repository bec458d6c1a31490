/* The program's start on Linux: its arguments and its signals. */
#include "arguments.h"
#include "interrupted.h"

#include <app/hooks.h>
#include <signal.h>

static const char usage[] =
    "Usage: app [OPTION]...\n"
    "\n"
    "  --duration TIME  how long jobs keep arriving, such as 5s [default: until Ctrl-C]\n"
    "  --trace FILE     write a trace for `hemiola check`; - is standard output\n"
    "  --serial         write it in the short form that may be mixed with other output\n"
    "  --no-accesses    leave the accesses out of it\n"
    "  --recorder       keep only maxima and the last events before a miss, and write at the end\n"
    "  --watchdog TIME  how long a core may stay busy [default: twice the longest bound, 2s to "
    "10s]\n"
    "  --sampling TIME  while tracing, how often to look for stalls [default: 250us]\n"
    "  --cpus LIST      the CPU of each core, such as 2,3 or 2-5 [default: the allowed ones]\n"
    "  --priorities A-B the SCHED_FIFO priorities to use [default: 1-99]\n"
    "  --let-sleep      let idle cores sleep, which saves power and delays releases\n"
    "  --help           print this\n";

static void interrupt(int signal) {
    (void)signal;
    atomic_store(&app_is_interrupted, true);
}

/* The signal's usual action has been put back, and follows. */
static void crash(int signal) {
    app_on_safe_state();
    (void)raise(signal);
}

/* The first signal stops the run, and a second ends the process. */
static void catch_signals(void) {
    struct sigaction action = {.sa_handler = interrupt,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGXCPU};
    action.sa_handler = crash;
    for (size_t i = 0; i < sizeof fatal / sizeof fatal[0]; i++) {
        sigaction(fatal[i], &action, NULL);
    }
    /* A reader of the trace that goes away must not take the controller with it. */
    (void)signal(SIGPIPE, SIG_IGN);
}

int main(int count, char **words) {
    const app_syntax syntax = {.usage = usage, .sampling = 250000, .has_placement = true};
    const app_options given = read_arguments(&syntax, count, words);
    catch_signals();
    return app_run(&given);
}
