/* What newlib needs: output goes to the serial line, and the exit status to the emulator. */
#include "kernel.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

typedef struct uart {
    uint32_t data, state, control, interrupts, divider;
} uart;

#define SERIAL HM_DEVICE(uart, 0x50200000)

enum { TRANSMITTER = 1, SMALLEST_DIVIDER = 16 };
enum { GET_COMMAND_LINE = 0x15, EXIT_WITH_STATUS = 0x20, APPLICATION_EXIT = 0x20026 };
enum { HALTED = 70, LINE_BYTES = 256, MOST_WORDS = 31 };

extern char an521_heap[];
extern char an521_heap_end[];

bool an521_counts_instructions;

static int32_t semihost(uint32_t operation, uintptr_t *block) {
    register uint32_t first __asm__("r0") = operation;
    register uintptr_t *second __asm__("r1") = block;
    __asm__ volatile("bkpt 0xAB" : "+r"(first) : "r"(second) : "memory");
    return (int32_t)first;
}

void an521_start_serial(void) {
    SERIAL->divider = SMALLEST_DIVIDER;
    SERIAL->control = TRANSMITTER;
}

int an521_arguments(char ***arguments) {
    static char line[LINE_BYTES];
    static char *words[MOST_WORDS + 1];
    if (semihost(GET_COMMAND_LINE, (uintptr_t[]){(uintptr_t)line, sizeof line}) != 0) {
        an521_halt("the command line is too long", 0);
    }
    int count = 0;
    for (char *at = line; *at != '\0'; at++) {
        if (*at == ' ') {
            *at = '\0';
        } else if (at == line || at[-1] == '\0') {
            if (count == MOST_WORDS) {
                an521_halt("the command line is too long", 0);
            }
            words[count++] = at;
        }
    }
    an521_counts_instructions = count > 0 && words[0][0] == 'c';
    *arguments = words;
    return count;
}

static void send(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        while (SERIAL->state & TRANSMITTER) {
        }
        SERIAL->data = (uint8_t)text[i];
    }
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): newlib's names. */
_Noreturn void _exit(int status) {
    for (;;) {
        semihost(EXIT_WITH_STATUS, (uintptr_t[]){APPLICATION_EXIT, (uintptr_t)status});
    }
}

void an521_halt(const char *why, uint32_t address) {
    char place[] = " at 0x00000000";
    for (size_t digit = 0; digit < 8; digit++) {
        place[sizeof place - 2 - digit] = "0123456789abcdef"[(address >> 4 * digit) % 16];
    }
    send("halted: ", strlen("halted: "));
    send(why, strlen(why));
    send(place, address != 0 ? strlen(place) : 0);
    send("\n", 1);
    _exit(HALTED);
}

int _write(int file, const char *text, int length) {
    (void)file;
    send(text, (size_t)length);
    return length;
}

void *_sbrk(ptrdiff_t bytes) {
    static char *top = an521_heap;
    if (bytes > an521_heap_end - top) {
        errno = ENOMEM;
        return (void *)-1; /* NOLINT(performance-no-int-to-ptr) */
    }
    top += bytes;
    return top - bytes;
}

#ifndef AN521_BARE_METAL
void __malloc_lock(struct _reent *library) {
    (void)library;
    if (xTaskGetSchedulerState() != taskSCHEDULER_NOT_STARTED) {
        vTaskSuspendAll();
    }
}

void __malloc_unlock(struct _reent *library) {
    (void)library;
    if (xTaskGetSchedulerState() != taskSCHEDULER_NOT_STARTED) {
        (void)xTaskResumeAll();
    }
}
#endif

int _fstat(int file, struct stat *status) {
    (void)file;
    *status = (struct stat){.st_mode = S_IFCHR};
    return 0;
}

int _isatty(int file) {
    (void)file;
    return 1;
}

int _kill(int process, int signal) {
    (void)process;
    (void)signal;
    an521_halt("the program aborted", 0);
}

/* There are no files, no input and no processes. */
static int unsupported(void) {
    errno = ENOSYS;
    return -1;
}

int _open(void) __attribute__((alias("unsupported")));
int _close(void) __attribute__((alias("unsupported")));
int _read(void) __attribute__((alias("unsupported")));
int _lseek(void) __attribute__((alias("unsupported")));
int _getpid(void) __attribute__((alias("unsupported")));

void _fini(void) {
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
