/* What a test framework's listener calls, to make each case of its program a test of its own.

   The launcher has opened scope 1 for the whole program. Suites and cases are opened inside it, one at a time. */
#ifndef FAULTLOC_LISTENER
#define FAULTLOC_LISTENER

#ifndef FAULTLOC_LINT
#pragma GCC system_header
#endif

#include "probe.h"

#ifdef __cplusplus
extern "C" {
#endif

int faultloc_unsetenv(const char *) FAULTLOC_LIBC("unsetenv");

struct faultloc_scopes {
    /* What stands before the name of a case in its id. */
    struct faultloc_text prefix;
    unsigned long opened;
    int depth;
    /* The scopes that are open, the outermost first. */
    unsigned long numbers[16];
    unsigned long length;
    char line[32768];
};

FAULTLOC_DATA struct faultloc_scopes faultloc_cases;

/* Whether this process is to report its cases. It says so once, since a program that a case starts is part of it. */
FAULTLOC_FUNCTION int faultloc_claim_cases(void) {
    const char *prefix = faultloc_getenv("FAULTLOC_CASES");
    faultloc_attach();
    if (!prefix || faultloc_probe.mode == faultloc_off) return 0;
    faultloc_add(&faultloc_cases.prefix, prefix);
    faultloc_unsetenv("FAULTLOC_CASES");
    faultloc_cases.opened = 1;
    faultloc_cases.numbers[0] = 1;
    return 1;
}

/* Adds to the last field of the event. The end of a long text is left out. */
FAULTLOC_FUNCTION void faultloc_add_escaped(const char *text) {
    struct faultloc_scopes *cases = &faultloc_cases;
    for (; *text && cases->length < sizeof cases->line - 16; text++) {
        char escape = *text == '\t' ? 't' : *text == '\n' ? 'n' : *text == '\r' ? 'r' : *text == '\\' ? '\\' : 0;
        if (escape) cases->line[cases->length++] = '\\';
        cases->line[cases->length++] = escape ? escape : *text;
    }
}

FAULTLOC_FUNCTION void faultloc_add_field(const char *text) {
    faultloc_cases.line[faultloc_cases.length++] = '\t';
    faultloc_add_escaped(text);
}

FAULTLOC_FUNCTION void faultloc_add_scope(int depth) {
    struct faultloc_text number;
    number.length = 0;
    faultloc_add_number(&number, faultloc_cases.numbers[depth]);
    faultloc_add_field(number.letters);
}

/* Starts an event about the innermost scope. */
FAULTLOC_FUNCTION void faultloc_start_event(const char *name) {
    faultloc_cases.length = 0;
    faultloc_add_escaped(faultloc_probe.writer.letters);
    faultloc_add_scope(faultloc_cases.depth);
    faultloc_add_field(name);
}

FAULTLOC_FUNCTION void faultloc_send_event(void) {
    faultloc_cases.line[faultloc_cases.length++] = '\n';
    faultloc_send(faultloc_cases.line, faultloc_cases.length);
}

FAULTLOC_FUNCTION void faultloc_forget_hits(void) {
    if (faultloc_probe.mode == faultloc_cover) __builtin_memset(faultloc_seen, 0, faultloc_probe.sites);
}

/* `kind` is "group" or "test". `selector` is what the framework's command line chooses it by. */
FAULTLOC_FUNCTION void faultloc_open_scope(const char *kind, const char *name, const char *selector) {
    faultloc_cases.numbers[++faultloc_cases.depth] = ++faultloc_cases.opened;
    faultloc_start_event(kind);
    faultloc_add_scope(faultloc_cases.depth - 1);
    faultloc_add_field(faultloc_cases.prefix.letters);
    faultloc_add_escaped(name);
    faultloc_add_field(selector);
    faultloc_send_event();
    faultloc_forget_hits();
}

/* Describes the failure of the innermost scope, as the framework would print it. */
FAULTLOC_FUNCTION void faultloc_explain(const char *text) {
    faultloc_start_event("error");
    faultloc_add_field(text);
    faultloc_send_event();
}

FAULTLOC_FUNCTION void faultloc_close_scope(const char *verdict) {
    faultloc_start_event("end");
    faultloc_add_field(verdict);
    faultloc_send_event();
    if (faultloc_cases.depth > 0) faultloc_cases.depth--;
    faultloc_forget_hits();
}

#ifdef __cplusplus
}
#endif

#endif
