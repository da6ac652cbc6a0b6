/* Preloaded into a program that was built with --coverage. A crash then ends it through exit, which writes its counters. */
#include <signal.h>
#include <stdlib.h>

/* The status is the one that a shell gives to a program which this signal has ended. */
static void exit_for_signal(int number) { exit(128 + number); }

__attribute__((constructor)) static void catch_crashes(void) {
    /* The program's own stack may be what has overflowed. */
    static char memory[1 << 16];
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    stack_t stack = {.ss_sp = memory, .ss_size = sizeof memory};
    struct sigaction action = {.sa_handler = exit_for_signal, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    sigaltstack(&stack, NULL);
    for (size_t position = 0; position < sizeof crashes / sizeof *crashes; position++) {
        sigaction(crashes[position], &action, NULL);
    }
}
