/* What rewritten C and C++ code calls. It includes no header, since that would come before the file's own feature
   macros. Its definitions are weak, so every file may have them. Without a log to write to, it does nothing. */
#ifndef FAULTLOC_PROBE
#define FAULTLOC_PROBE

#ifndef FAULTLOC_SITES
#define FAULTLOC_SITES 1
#endif
#define FAULTLOC_TEXT(name) #name
#define FAULTLOC_LABEL(prefix, name) __asm__(FAULTLOC_TEXT(prefix) #name)
#define FAULTLOC_LIBC(name) FAULTLOC_LABEL(__USER_LABEL_PREFIX__, name)
#define FAULTLOC_SHARED __attribute__((weak, no_sanitize_thread))

#ifdef __cplusplus
/* While the compiler evaluates a constant, there is nothing to report. */
#define FAULTLOC_AT_RUN_TIME(call, otherwise) (__builtin_is_constant_evaluated() ? (otherwise) : (call))
extern "C" {
#else
#define FAULTLOC_AT_RUN_TIME(call, otherwise) (call)
#endif

char *faultloc_getenv(const char *) FAULTLOC_LIBC(getenv);
void *faultloc_fopen(const char *, const char *) FAULTLOC_LIBC(fopen);
int faultloc_setvbuf(void *, char *, int, unsigned long) FAULTLOC_LIBC(setvbuf);
int faultloc_fprintf(void *, const char *, ...) FAULTLOC_LIBC(fprintf);
int faultloc_snprintf(char *, unsigned long, const char *, ...) FAULTLOC_LIBC(snprintf);
int faultloc_sscanf(const char *, const char *, ...) FAULTLOC_LIBC(sscanf);
void faultloc_exit(int) FAULTLOC_LIBC(_exit);

enum { faultloc_cover = 1, faultloc_trace = 3, faultloc_longest_trace = 2000000, faultloc_unbuffered = 2 };

struct faultloc_state {
    void *log;
    long started, mode, flip, flip_at, limit, mutant, steps, reached;
    unsigned evaluations[FAULTLOC_SITES];
    char seen[FAULTLOC_SITES];
};
__attribute__((weak)) struct faultloc_state faultloc;

FAULTLOC_SHARED int faultloc_is_on(void) {
    if (!faultloc.started) {
        const char *folder = faultloc_getenv("FAULTLOC_LOG"), *orders = faultloc_getenv("FAULTLOC_ORDERS");
        char path[4096];
        faultloc.started = 1;
        if (folder && orders) {
            faultloc_sscanf(orders, "%ld %ld %ld %ld %ld", &faultloc.mode, &faultloc.flip, &faultloc.flip_at,
                            &faultloc.limit, &faultloc.mutant);
            faultloc_snprintf(path, sizeof path, "%s/log", folder);
            if ((faultloc.log = faultloc_fopen(path, "a"))) faultloc_setvbuf(faultloc.log, 0, faultloc_unbuffered, 0);
        }
    }
    return faultloc.log != 0;
}

FAULTLOC_SHARED int faultloc_hit(int site) {
    if (!faultloc_is_on()) return 0;
    if (faultloc.mode == faultloc_cover) faultloc.seen[site] = 1;
    else if (faultloc.steps++, !(faultloc.steps & (faultloc.steps - 1)))
        faultloc_fprintf(faultloc.log, "N\t%ld\n", faultloc.steps);
    if (faultloc.mode == faultloc_cover || (faultloc.mode == faultloc_trace && faultloc.steps < faultloc_longest_trace))
        faultloc_fprintf(faultloc.log, "%d\n", site);
    if (faultloc.steps > faultloc.limit) {
        faultloc_fprintf(faultloc.log, "X\n");
        faultloc_exit(1);
    }
    return 0;
}

FAULTLOC_SHARED int faultloc_is_chosen(int mutant) {
    if (!faultloc_is_on() || mutant != faultloc.mutant) return 0;
    if (!faultloc.reached++) faultloc_fprintf(faultloc.log, "R\n");
    return 1;
}

/* Reports a condition's outcome, and gives the one to go on with. */
FAULTLOC_SHARED int faultloc_decide(int site, int outcome) {
    unsigned evaluation;
    if (faultloc.mode == faultloc_cover || !faultloc_is_on()) return outcome;
    evaluation = faultloc.evaluations[site]++;
    if (site == faultloc.flip && evaluation == faultloc.flip_at) {
        outcome = !outcome;
        faultloc_fprintf(faultloc.log, "R\n");
    }
    if ((faultloc.mode == faultloc_trace && faultloc.steps < faultloc_longest_trace) ||
        (faultloc.mode > faultloc_cover && !(faultloc.seen[site] >> outcome & 1))) {
        faultloc.seen[site] = (char)(faultloc.seen[site] | 1 << outcome);
        faultloc_fprintf(faultloc.log, "C\t%d\t%d\t%u\n", site, outcome, evaluation);
    }
    return outcome;
}

#ifdef __cplusplus
}
#endif

#define FAULTLOC_H(site) ((void)FAULTLOC_AT_RUN_TIME(faultloc.seen[site] || faultloc_hit(site), 0))
#define FAULTLOC_M(mutant) FAULTLOC_AT_RUN_TIME(faultloc_is_chosen(mutant), 0)
#define FAULTLOC_C(site, ...) FAULTLOC_AT_RUN_TIME(faultloc_decide(site, !!(__VA_ARGS__)), !!(__VA_ARGS__))

#endif
