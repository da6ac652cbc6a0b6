/* What rewritten C and C++ code calls. It is valid from C89 and C++11 on. Without a job it does nothing.

   Its definitions are weak and hidden, so every file may have them, and each program and shared library gets one
   instance. All instances in the processes of one test share their counters, in a file that they map. */
#ifndef FAULTLOC_PROBE
#define FAULTLOC_PROBE

/* Probes must not break a project's warnings, so these hold for the rest of the file that includes this one. */
#ifndef FAULTLOC_LINT
#pragma GCC system_header
#ifdef __clang__
#pragma clang diagnostic ignored "-Weverything"
#else
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wdangling-else"
#pragma GCC diagnostic ignored "-Wduplicated-branches"
#pragma GCC diagnostic ignored "-Wempty-body"
#pragma GCC diagnostic ignored "-Wimplicit-fallthrough"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wmisleading-indentation"
#pragma GCC diagnostic ignored "-Wparentheses"
#pragma GCC diagnostic ignored "-Wpedantic"
#pragma GCC diagnostic ignored "-Wswitch-unreachable"
#pragma GCC diagnostic ignored "-Wunused-value"
#ifndef __cplusplus
#pragma GCC diagnostic ignored "-Wdeclaration-after-statement"
#endif
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

#include "system.h"

enum faultloc_mode { faultloc_off, faultloc_verdicts, faultloc_cover, faultloc_count, faultloc_sample, faultloc_trace };

enum {
    /* A trace is written at once up to this length. Of what follows, the same number is kept in a ring. */
    faultloc_longest_trace = 200000,
    /* The outcome of a step in the ring that is no condition. */
    faultloc_statement = 2,
    /* The length of the table of files. */
    faultloc_file_numbers = 1 << 18,
    /* Counting slows a long test, so it ends here. Only the clock limits a test that runs more statements. */
    faultloc_most_steps = 1 << 22
};

struct faultloc_counters {
    unsigned long steps;
    unsigned long traced;
    /* The value of `traced` when the ring was last written out. */
    unsigned long flushed;
    int has_reached;
};

struct faultloc_condition_counts {
    unsigned evaluations;
    /* One bit for each outcome that has been reported. */
    unsigned outcomes;
};

struct faultloc_step {
    unsigned site;
    unsigned outcome;
    unsigned evaluation;
};

struct faultloc_instance {
    int is_attached;
    int process;
    int events;
    enum faultloc_mode mode;
    unsigned long sites;
    unsigned long step_limit;
    long flipped_site;
    unsigned long flipped_evaluation;
    struct faultloc_text job;
    /* Events go under the word of the launcher that started the test, to whichever of its scopes is running. */
    struct faultloc_text writer;
    struct faultloc_counters *counters;
    struct faultloc_condition_counts *conditions;
    struct faultloc_step *ring;
};

FAULTLOC_DATA struct faultloc_instance faultloc_probe;
/* The position of the mutant that is switched on, or -1. */
FAULTLOC_DATA long faultloc_mutant;
/* Set once it is known that no condition is to be reported or flipped. */
FAULTLOC_DATA int faultloc_ignores_conditions;
/* One byte for each site, which is set if it need not be reported again. */
FAULTLOC_DATA unsigned char *faultloc_seen;
/* The first site of each file, by the file's number. Sites are not in the source, so that an edit rebuilds one file. */
FAULTLOC_DATA const unsigned *faultloc_first_sites;

/* Opens a file in the job's folder. With `is_own`, the name is followed by the writer's word. */
FAULTLOC_FUNCTION int faultloc_open_in_job(const char *name, int is_own, int flags) {
    struct faultloc_text path;
    path.length = 0;
    faultloc_add(&path, faultloc_probe.job.letters);
    faultloc_add(&path, name);
    faultloc_add(&path, is_own ? faultloc_probe.writer.letters : "");
    return faultloc_open(path.letters, flags, 0600);
}

FAULTLOC_FUNCTION void faultloc_open_events(void) {
    int low = faultloc_open_in_job("/events", 0, FAULTLOC_WRITE_ONLY | FAULTLOC_APPEND);
    /* The tests get the descriptors that they would get without us. */
    int high = faultloc_fcntl(low, FAULTLOC_DUPLICATE, 200);
    faultloc_probe.events = high < 0 ? low : high;
    if (high >= 0) faultloc_close(low);
    faultloc_fcntl(faultloc_probe.events, FAULTLOC_SET_FLAGS, FAULTLOC_CLOSE_ON_EXEC);
}

FAULTLOC_FUNCTION void faultloc_send(const char *lines, unsigned long length) {
    int error = *faultloc_errno();
    if (faultloc_write(faultloc_probe.events, lines, length) < 0) {
        /* A test may close every descriptor that it does not know. */
        faultloc_open_events();
        faultloc_write(faultloc_probe.events, lines, length);
    }
    *faultloc_errno() = error;
}

/* Reports an event with the first `count` of three numbers as its fields. */
FAULTLOC_FUNCTION void faultloc_say(const char *event, int count, unsigned long first, unsigned second, unsigned third) {
    struct faultloc_text line;
    int field;
    line.length = 0;
    faultloc_add(&line, faultloc_probe.writer.letters);
    faultloc_add(&line, "\t*\t");
    faultloc_add(&line, event);
    for (field = 0; field < count; field++) {
        faultloc_add(&line, "\t");
        faultloc_add_number(&line, field == 0 ? first : field == 1 ? second : third);
    }
    faultloc_add(&line, "\n");
    faultloc_send(line.letters, line.length);
}

FAULTLOC_FUNCTION void faultloc_say_step(unsigned site, unsigned outcome, unsigned evaluation) {
    if (outcome == faultloc_statement) faultloc_say("hit", 1, site, 0, 0);
    else faultloc_say("condition", 3, site, outcome, evaluation);
}

FAULTLOC_FUNCTION void faultloc_trace_step(unsigned site, unsigned outcome, unsigned evaluation) {
    struct faultloc_counters *counters = faultloc_probe.counters;
    unsigned long position = __sync_fetch_and_add(&counters->traced, 1);
    struct faultloc_step *step = &faultloc_probe.ring[position % faultloc_longest_trace];
    if (position < faultloc_longest_trace) {
        faultloc_say_step(site, outcome, evaluation);
        return;
    }
    if (position == faultloc_longest_trace || position == counters->flushed) faultloc_say("cut", 0, 0, 0, 0);
    step->site = site;
    step->outcome = outcome;
    step->evaluation = evaluation;
}

/* Reports what has been held back, as the process ends. */
__attribute__((destructor)) FAULTLOC_FUNCTION void faultloc_flush(void) {
    struct faultloc_counters *counters = faultloc_probe.counters;
    unsigned long position;
    unsigned long end;
    if (faultloc_probe.mode < faultloc_count) return;
    faultloc_say("steps", 1, counters->steps, 0, 0);
    end = counters->traced;
    if (end <= faultloc_longest_trace || end == counters->flushed) return;
    position = end - faultloc_longest_trace;
    if (position < faultloc_longest_trace) position = faultloc_longest_trace;
    if (position < counters->flushed) position = counters->flushed;
    counters->flushed = end;
    faultloc_say("uncut", 0, 0, 0, 0);
    for (; position < end; position++) {
        struct faultloc_step *step = &faultloc_probe.ring[position % faultloc_longest_trace];
        faultloc_say_step(step->site, step->outcome, step->evaluation);
    }
}

#include "backtrace.h"

FAULTLOC_FUNCTION void faultloc_read_setting(const char *line) {
    struct faultloc_instance *probe = &faultloc_probe;
    if (faultloc_skip(&line, "mode\tverdicts")) probe->mode = faultloc_verdicts;
    else if (faultloc_skip(&line, "mode\tcover")) probe->mode = faultloc_cover;
    else if (faultloc_skip(&line, "mode\tcount")) probe->mode = faultloc_count;
    else if (faultloc_skip(&line, "mode\tsample")) probe->mode = faultloc_sample;
    else if (faultloc_skip(&line, "mode\ttrace")) probe->mode = faultloc_trace;
    else if (faultloc_skip(&line, "sites\t")) probe->sites = faultloc_read_number(&line);
    else if (faultloc_skip(&line, "steps\t")) probe->step_limit = faultloc_read_number(&line);
    else if (faultloc_skip(&line, "mutant\t")) faultloc_mutant = (long)faultloc_read_number(&line);
    else if (faultloc_skip(&line, "flip\t")) {
        probe->flipped_site = (long)faultloc_read_number(&line);
        faultloc_skip(&line, "\t");
        probe->flipped_evaluation = faultloc_read_number(&line);
    }
}

/* The settings that a probe needs come before the lists of tests, which the launcher deals with. */
FAULTLOC_FUNCTION void faultloc_read_config(void) {
    char text[1024];
    int file = faultloc_open_in_job("/config", 0, FAULTLOC_READ_ONLY);
    long length = faultloc_read(file, text, sizeof text - 1);
    long at;
    if (file >= 0) faultloc_close(file);
    text[length < 0 ? 0 : length] = 0;
    for (at = 0; at < length; at++) {
        if (at == 0 || text[at - 1] == '\n') faultloc_read_setting(text + at);
    }
}

FAULTLOC_FUNCTION int faultloc_map_files(void) {
    int file = faultloc_open_in_job("/files", 0, FAULTLOC_READ_ONLY);
    void *table;
    if (file < 0) return 0;
    table = faultloc_mmap(0, faultloc_file_numbers * sizeof(unsigned), FAULTLOC_READABLE, FAULTLOC_SHARED, file, 0);
    faultloc_close(file);
    if (table == FAULTLOC_MAP_FAILED) return 0;
    faultloc_first_sites = (const unsigned *)table;
    return 1;
}

FAULTLOC_FUNCTION int faultloc_map_counters(void) {
    struct faultloc_instance *probe = &faultloc_probe;
    unsigned long ring = probe->mode == faultloc_trace ? faultloc_longest_trace : 0;
    unsigned long size = sizeof *probe->counters + ring * sizeof *probe->ring;
    int file = faultloc_open_in_job("/counters-", 1, FAULTLOC_READ_WRITE | FAULTLOC_CREATE);
    void *memory = FAULTLOC_MAP_FAILED;
    size += probe->sites * (sizeof *probe->conditions + 1);
    if (file < 0) return 0;
    if (faultloc_ftruncate(file, (long)size) == 0) {
        memory = faultloc_mmap(0, size, FAULTLOC_READABLE_WRITABLE, FAULTLOC_SHARED, file, 0);
    }
    faultloc_close(file);
    if (memory == FAULTLOC_MAP_FAILED) return 0;
    probe->counters = (struct faultloc_counters *)memory;
    probe->conditions = (struct faultloc_condition_counts *)(probe->counters + 1);
    probe->ring = (struct faultloc_step *)(probe->conditions + probe->sites);
    faultloc_seen = (unsigned char *)(probe->ring + ring);
    return 1;
}

/* Runs before `main`, and so before there are threads, or else when another initializer first needs it. */
__attribute__((constructor)) FAULTLOC_FUNCTION void faultloc_attach(void) {
    struct faultloc_instance *probe = &faultloc_probe;
    const char *job;
    const char *owner;
    int error;
    if (probe->is_attached) return;
    probe->is_attached = 1;
    faultloc_mutant = -1;
    probe->flipped_site = -1;
    probe->step_limit = (unsigned long)-1;
    job = faultloc_getenv("FAULTLOC_JOB");
    owner = faultloc_getenv("FAULTLOC_OWNER");
    if (!job) return;
    error = *faultloc_errno();
    probe->process = faultloc_getpid();
    faultloc_add(&probe->job, job);
    faultloc_add(&probe->writer, owner ? owner : "test");
    faultloc_read_config();
    if (probe->mode >= faultloc_cover && !(faultloc_map_files() && faultloc_map_counters())) probe->mode = faultloc_off;
    if (probe->mode != faultloc_off) faultloc_open_events();
    if (probe->mode >= faultloc_cover) faultloc_catch_crashes();
    faultloc_ignores_conditions = probe->mode <= faultloc_count && probe->flipped_site < 0;
    *faultloc_errno() = error;
}

FAULTLOC_FUNCTION int faultloc_hit(unsigned file, unsigned statement) {
    struct faultloc_instance *probe = &faultloc_probe;
    unsigned long steps;
    unsigned site;
    if (!probe->is_attached) faultloc_attach();
    if (probe->mode < faultloc_cover) return 0;
    site = faultloc_first_sites[file] + statement;
    if (site >= probe->sites) return 0;
    if (probe->mode == faultloc_cover) {
        faultloc_seen[site] = 1;
        faultloc_say("hit", 1, site, 0, 0);
        return 0;
    }
    /* Threads may lose a few steps, which costs less than making them wait for each other. */
    steps = ++probe->counters->steps;
    /* A process that is killed has then reported at least half of its steps. */
    if (steps >= 1024 && (steps & (steps - 1)) == 0) faultloc_say("steps", 1, steps, 0, 0);
    if (probe->mode == faultloc_trace) faultloc_trace_step(site, faultloc_statement, 0);
    else if (steps > faultloc_most_steps) faultloc_seen[site] = 1;
    if (steps > probe->step_limit) {
        faultloc_flush();
        faultloc_say("runaway", 0, 0, 0, 0);
        faultloc_exit(1);
    }
    return 0;
}

FAULTLOC_FUNCTION int faultloc_is_chosen(long mutant) {
    struct faultloc_instance *probe = &faultloc_probe;
    if (!probe->is_attached) faultloc_attach();
    if (mutant != faultloc_mutant || probe->mode < faultloc_cover) return 0;
    if (!probe->counters->has_reached) {
        probe->counters->has_reached = 1;
        faultloc_say("reached", 0, 0, 0, 0);
    }
    return 1;
}

/* Reports a condition's outcome, which is 0 or 1, and gives the one to go on with. */
FAULTLOC_FUNCTION int faultloc_decide(unsigned site, int outcome) {
    struct faultloc_instance *probe = &faultloc_probe;
    struct faultloc_condition_counts *counts;
    unsigned evaluation;
    if (!probe->is_attached) faultloc_attach();
    if (probe->mode < faultloc_count || site >= probe->sites) return outcome;
    counts = &probe->conditions[site];
    evaluation = counts->evaluations++;
    if ((long)site == probe->flipped_site && evaluation == probe->flipped_evaluation) {
        outcome = !outcome;
        faultloc_say("reached", 0, 0, 0, 0);
    }
    if (probe->mode == faultloc_trace) {
        faultloc_trace_step(site, (unsigned)outcome, evaluation);
    } else if (probe->mode == faultloc_sample && !(counts->outcomes >> outcome & 1)) {
        counts->outcomes |= 1u << outcome;
        faultloc_say_step(site, (unsigned)outcome, evaluation);
    }
    return outcome;
}

#ifdef __cplusplus
}
#endif

#if defined(__cplusplus) && (defined(__clang__) ? __clang_major__ : __GNUC__) >= 9
/* While the compiler evaluates a constant, there is nothing to report. */
#define FAULTLOC_AT_RUN_TIME(call) (!__builtin_is_constant_evaluated() && (call))
#else
#define FAULTLOC_AT_RUN_TIME(call) (call)
#endif

/* These spare nearly every call, which counts in a build without optimization. */
#define FAULTLOC_IS_SEEN(file, statement) (faultloc_seen && faultloc_seen[faultloc_first_sites[file] + statement])
#define FAULTLOC_MAY_BE_CHOSEN(position) (faultloc_mutant == position || !faultloc_seen)

#define FAULTLOC_HIT(file, statement) \
    ((void)FAULTLOC_AT_RUN_TIME(FAULTLOC_IS_SEEN(file, statement) || faultloc_hit(file, statement)))
/* Reports a condition's outcome. It is a bool in C++, as the condition was. */
#define FAULTLOC_IS_FLIPPED(site, outcome) \
    FAULTLOC_AT_RUN_TIME(!faultloc_ignores_conditions && faultloc_decide(site, outcome) != outcome)
#define FAULTLOC_CHOSEN(position) FAULTLOC_AT_RUN_TIME(FAULTLOC_MAY_BE_CHOSEN(position) && faultloc_is_chosen(position))

#endif
