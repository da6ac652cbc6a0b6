/* The little that the probe needs of the C library, declared under names of its own.

   It includes no header, since that would come before the feature macros of the file that is probed. All that is
   here is safe in a signal handler, and allocates nothing. */

#ifdef __clang__
#define FAULTLOC_UNSANITIZED no_sanitize("thread", "memory", "integer")
#else
#define FAULTLOC_UNSANITIZED no_sanitize_thread
#endif
#define FAULTLOC_DATA __attribute__((weak, visibility("hidden")))
#define FAULTLOC_FUNCTION __attribute__((weak, visibility("hidden"), FAULTLOC_UNSANITIZED))

#define FAULTLOC_QUOTE(name) #name
#define FAULTLOC_LABEL(prefix, name) __asm__(FAULTLOC_QUOTE(prefix) name)
#define FAULTLOC_LIBC(name) FAULTLOC_LABEL(__USER_LABEL_PREFIX__, name)

#if defined(__linux__) && defined(__has_include)
#if __has_include(<gnu/libc-version.h>)
#define FAULTLOC_GLIBC
#endif
#endif

/* glibc has second names, which neither a test's mock nor a static function called `write` takes the place of. */
#ifdef FAULTLOC_GLIBC
#define FAULTLOC_UNMOCKED(name) FAULTLOC_LIBC("__" name)
#else
#define FAULTLOC_UNMOCKED(name) FAULTLOC_LIBC(name)
#endif

#define FAULTLOC_READ_ONLY 0
#define FAULTLOC_WRITE_ONLY 1
#define FAULTLOC_READ_WRITE 2
#define FAULTLOC_DUPLICATE 0
#define FAULTLOC_SET_FLAGS 2
#define FAULTLOC_CLOSE_ON_EXEC 1
#define FAULTLOC_READABLE 1
#define FAULTLOC_READABLE_WRITABLE 3
#define FAULTLOC_SHARED 1
#define FAULTLOC_MAP_FAILED ((void *)-1)
#ifdef __linux__
#define FAULTLOC_CREATE 0100
#define FAULTLOC_TRUNCATE 01000
#define FAULTLOC_APPEND 02000
int *faultloc_errno(void) FAULTLOC_LIBC("__errno_location");
#else
#define FAULTLOC_CREATE 0x200
#define FAULTLOC_TRUNCATE 0x400
#define FAULTLOC_APPEND 0x8
int *faultloc_errno(void) FAULTLOC_LIBC("__error");
#endif

int faultloc_open(const char *, int, ...) FAULTLOC_UNMOCKED("open");
int faultloc_close(int) FAULTLOC_UNMOCKED("close");
int faultloc_fcntl(int, int, ...) FAULTLOC_UNMOCKED("fcntl");
int faultloc_getpid(void) FAULTLOC_UNMOCKED("getpid");
long faultloc_read(int, void *, unsigned long) FAULTLOC_UNMOCKED("read");
long faultloc_write(int, const void *, unsigned long) FAULTLOC_UNMOCKED("write");
int faultloc_ftruncate(int, long) FAULTLOC_LIBC("ftruncate");
void *faultloc_mmap(void *, unsigned long, int, int, int, long) FAULTLOC_LIBC("mmap");
char *faultloc_getenv(const char *) FAULTLOC_LIBC("getenv");
void faultloc_exit(int) FAULTLOC_LIBC("_exit");

/* A path or a line. It always ends with a zero, and what does not fit is left out. */
struct faultloc_text {
    unsigned long length;
    char letters[1024];
};

FAULTLOC_FUNCTION void faultloc_add(struct faultloc_text *text, const char *more) {
    while (*more && text->length < sizeof text->letters - 1) text->letters[text->length++] = *more++;
    text->letters[text->length] = 0;
}

FAULTLOC_FUNCTION void faultloc_add_number(struct faultloc_text *text, unsigned long number) {
    char digits[24];
    char *first = digits + sizeof digits - 1;
    *first = 0;
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    faultloc_add(text, first);
}

/* Moves past `start` if the text starts with it, and says whether it does. */
FAULTLOC_FUNCTION int faultloc_skip(const char **text, const char *start) {
    const char *rest = *text;
    while (*start) {
        if (*rest++ != *start++) return 0;
    }
    *text = rest;
    return 1;
}

FAULTLOC_FUNCTION unsigned long faultloc_read_number(const char **text) {
    unsigned long number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text) number = number * 10 + (unsigned long)(**text - '0');
    return number;
}
