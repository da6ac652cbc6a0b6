/* Saves the stack of a process that crashes, and then lets it die of the same signal.

   The file `crash-WRITER` gets one address a line, the innermost first, then an empty line, and then the process's
   map of its memory. A signal that a sanitizer or the program already handles is left to them. */

#if defined(FAULTLOC_GLIBC) && (defined(__x86_64__) || defined(__i386__) || defined(__aarch64__) || defined(__riscv))

/* As glibc lays them out on these machines. */
struct faultloc_signal_action {
    void (*handler)(int);
    unsigned long mask[128 / sizeof(unsigned long)];
    unsigned flags;
    void (*restorer)(void);
};

struct faultloc_signal_stack {
    void *start;
    int flags;
    unsigned long size;
};

#define FAULTLOC_ON_OWN_STACK 0x08000000u
#define FAULTLOC_HANDLE_ONCE 0x80000000u
#define FAULTLOC_PRIVATE_ANONYMOUS 0x22

int faultloc_sigaction(int, const struct faultloc_signal_action *, struct faultloc_signal_action *)
    FAULTLOC_LIBC("sigaction");
int faultloc_sigaltstack(const struct faultloc_signal_stack *, struct faultloc_signal_stack *)
    FAULTLOC_LIBC("sigaltstack");
int faultloc_raise(int) FAULTLOC_LIBC("gsignal");
int faultloc_backtrace(void **, int) FAULTLOC_LIBC("__backtrace");

FAULTLOC_FUNCTION void faultloc_write_backtrace(void **addresses, int count) {
    struct faultloc_text text;
    int file = faultloc_open_in_job("/crash-", 1, FAULTLOC_WRITE_ONLY | FAULTLOC_CREATE | FAULTLOC_TRUNCATE);
    int map = faultloc_open("/proc/self/maps", FAULTLOC_READ_ONLY);
    long length;
    int at;
    for (at = 0; at < count; at++) {
        text.length = 0;
        /* All but the first are return addresses, which lie just after their calls. */
        faultloc_add_number(&text, (unsigned long)addresses[at] - (at > 0));
        faultloc_add(&text, "\n");
        faultloc_write(file, text.letters, text.length);
    }
    faultloc_write(file, "\n", 1);
    while ((length = faultloc_read(map, text.letters, sizeof text.letters)) > 0) {
        faultloc_write(file, text.letters, (unsigned long)length);
    }
}

FAULTLOC_FUNCTION void faultloc_on_crash(int number) {
    /* The first two are this handler and the kernel's return from it. */
    void *addresses[2 + 64];
    faultloc_flush();
    /* A fork that crashes is often meant to, as in a death test. */
    if (faultloc_getpid() == faultloc_probe.process) {
        int count = faultloc_backtrace(addresses, sizeof addresses / sizeof *addresses);
        faultloc_write_backtrace(addresses + 2, count - 2);
    }
    faultloc_raise(number);
}

FAULTLOC_FUNCTION void faultloc_catch_crashes(void) {
    /* SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE and SIGSEGV. */
    const char *signals = "\4\5\6\7\10\13";
    struct faultloc_signal_action action;
    struct faultloc_signal_stack stack;
    void *address;
    /* The first call loads the unwinder, which a crash inside `malloc` could not do. */
    faultloc_backtrace(&address, 1);
    /* A stack that has overflowed has no room for the handler. */
    if (faultloc_sigaltstack(0, &stack) == 0 && stack.size == 0) {
        stack.size = 1 << 17;
        stack.flags = 0;
        stack.start = faultloc_mmap(0, stack.size, FAULTLOC_READABLE_WRITABLE, FAULTLOC_PRIVATE_ANONYMOUS, -1, 0);
        if (stack.start != FAULTLOC_MAP_FAILED) faultloc_sigaltstack(&stack, 0);
    }
    for (; *signals; signals++) {
        if (faultloc_sigaction(*signals, 0, &action) != 0 || action.handler) continue;
        action.handler = faultloc_on_crash;
        action.flags = FAULTLOC_ON_OWN_STACK | FAULTLOC_HANDLE_ONCE;
        faultloc_sigaction(*signals, &action, 0);
    }
}

#else

FAULTLOC_FUNCTION void faultloc_catch_crashes(void) {}

#endif
