/*
 * RLIMIT_RTTIME. The kernel sends SIGXCPU at its soft limit, and kills without a word at its hard
 * one. So the soft limit is kept below any hard one that the process has inherited.
 */
#include <hemiola/port.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* In microseconds. The kernel counts in ticks, and the slowest has 10 ms. */
enum { LEAST_NOTICE = 20000 };

static char last_words[320];
static struct sigaction action_before;

static void explain_backstop(int signal) {
    (void)!write(STDERR_FILENO, last_words, strlen(last_words));
    sigaction(signal, &action_before, NULL);
    (void)raise(signal);
}

/* It leaves a tenth of the time for the program's own handler. */
static rlim_t before_the_kill(rlim_t hard) {
    const rlim_t notice = hard / 10 > LEAST_NOTICE ? hard / 10 : LEAST_NOTICE;
    return notice < hard / 2 ? hard - notice : hard / 2;
}

void hm_set_backstop(hm_time limit) {
    struct rlimit microseconds;
    if (getrlimit(RLIMIT_RTTIME, &microseconds) != 0) {
        return;
    }
    const rlim_t most = before_the_kill(microseconds.rlim_max);
    const bool is_inherited = (uint64_t)(limit / 1000) > most;
    microseconds.rlim_cur = is_inherited ? most : (rlim_t)(limit / 1000);
    (void)snprintf(
        last_words, sizeof last_words,
        "error: SIGXCPU: a real-time thread may run for only %llu ms without sleeping\n%s",
        (unsigned long long)microseconds.rlim_cur / 1000,
        is_inherited ? "  = note: the process has inherited this RLIMIT_RTTIME\n"
                       "  = help: `ulimit -R unlimited`, or LimitRTTIME=infinity in systemd\n"
                     : "");
    struct sigaction action;
    if (sigaction(SIGXCPU, NULL, &action) == 0 && action.sa_handler != explain_backstop) {
        action_before = action;
        action = (struct sigaction){.sa_handler = explain_backstop, .sa_flags = SA_ONSTACK};
        sigemptyset(&action.sa_mask);
        sigaction(SIGXCPU, &action, NULL);
    }
    setrlimit(RLIMIT_RTTIME, &microseconds);
}
