int printf(const char *, ...);

#define EACH(i, n) for (i = 0; i < (n); i++)
#define TWICE(x) x++; x++
#define EITHER a || b
#define TRACE
#define CALL
#define COUNT int
#define ADVANCE(at, by) ((at)->offset += (by))

struct cursor { int offset; };

static int CALL else_before_endif(int n) {
    int result;
#ifndef WIDE
    if (n == 0)
        result = 5;
    else
#endif
    if (n == 1)
        result = 10;
    else
        result = 20;
    return result;
}

static int cut_statements(int n) {
    const int limit =
#ifdef WIDE
        n * 2;
#else
        n + 2;
#endif
    COUNT const start = limit;
    int total = start;
#ifdef WIDE
    if (n > 1) {
#else
    if (n > 2) {
#endif
        total += 1;
    }
    if (n > 0
#ifdef WIDE
        && n < 3
#endif
        )
#ifdef WIDE
        total += 10;
#else
        total += 20;
#endif
#if 0
    this isn't code {
#endif
    return total;
}

static int macros(int a, int b) {
    int i, total = 0;
    struct cursor own = {0};
    struct cursor *at = &own;
    EACH(i, 3)
        total += i;
    EACH(i, 2) {
        ADVANCE(at, i);
    }
    if (a)
        TWICE(total);
    TRACE
    if (total > 99 && EITHER)
        total = -total;
    return total + at->offset;
}

static int inner_result(int n) {
    n += 1;
    n *= 2;
    n -= 3;
    if (n > 2) {
        int *found = &n;
        return *found;
    }
#ifdef NEVER
    if (n < 0) return never_linked();
#endif
    n += 4;
    n *= 5;
    return n;
}

#line 500 "grammar.y"
static long values(int n, unsigned u) {
    long wide = n;
    int other = n ?: 7;
    int last = ({ int inner = n * 2; inner + 1; });
    switch (n) {
    case 0:
        wide += u;
    default:
        if (n > 1) again: wide--;
    }
    do wide++; while (wide < 0);
    if (n == 2 && wide > 1) goto again;
    return wide + other + last;
}

int main(void) {
    int n;
    for (n = -1; n < 4; n++)
        printf("%d %d %d %ld\n", else_before_endif(n), cut_statements(inner_result(n)), macros(n, n - 1), n == 2 ? 0 : values(n, 3));
    return 0;
}
