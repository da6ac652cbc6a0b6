//! The fixed words of failure messages. They are no secret, even where a command does not print its messages.

pub const OF_FAILURES: [&str; 7] = [
    // faultloc's own.
    "The test command ran past its limit outside any Its process ended with exit status signal \
     time-out interrupt Error at setup teardown nothing text number length faultloc generated line",
    // Signals, and how CTest reports them.
    "SIGABRT SIGBUS SIGFPE SIGILL SIGKILL SIGPIPE SIGSEGV SIGTERM SIGTRAP SEGFAULT Subprocess \
     aborted Segmentation fault Failed Timeout",
    // Values.
    "None True False true false null NULL undefined Some Infinity",
    // Assertions.
    "assert assertion Assertion failed fails panicked Expected expected Expecting Received received \
     Actual actual left right Which equal equality these Value values strictly deep want contain \
     thrown Unexpected exception type",
    // Errors of run-time systems.
    "Cannot cannot invoke read because Index index bounds range zero division object attribute \
     defined function class cast input string stack overflow",
    // The sanitizers.
    "AddressSanitizer LeakSanitizer MemorySanitizer ThreadSanitizer UndefinedBehaviorSanitizer",
    "heap-buffer-overflow stack-buffer-overflow stack-buffer-underflow global-buffer-overflow \
     dynamic-stack-buffer-overflow container-overflow stack-overflow heap-use-after-free \
     stack-use-after-return stack-use-after-scope use-after-poison use-of-uninitialized-value \
     attempting double-free alloc-dealloc-mismatch new-delete-type-mismatch negative-size-param \
     memcpy-param-overlap allocation-size-too-big lock-order-inversion SEGV detected memory leaks \
     data race runtime error signed integer",
];
