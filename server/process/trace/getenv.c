/* Preloaded into a traced test. Reading a variable makes no system call, so this makes one that the tracer sees. */

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* No descriptor has this number. It is `VARIABLE_MARK` in calls.rs. */
#define MARK (-0x7c7)
#define REMEMBERED 256
#define LONGEST 64

extern char **environ;

/* A name that is read in a loop is reported once. A slot is filled by one thread, and never changes once it is ready. */
static char names[REMEMBERED][LONGEST];
static char ready[REMEMBERED];
static int taken;

static int is_known(const char *name) {
    for (int slot = 0; slot < REMEMBERED && __atomic_load_n(&ready[slot], __ATOMIC_ACQUIRE); slot++) {
        if (strcmp(names[slot], name) == 0) return 1;
    }
    return 0;
}

static void report(const char *name) {
    if (is_known(name)) return;
    int before = errno;
    syscall(SYS_faccessat, MARK, name, F_OK);
    errno = before;
    if (strlen(name) >= LONGEST || __atomic_load_n(&taken, __ATOMIC_RELAXED) >= REMEMBERED) return;
    int slot = __atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED);
    if (slot >= REMEMBERED) return;
    strcpy(names[slot], name);
    __atomic_store_n(&ready[slot], 1, __ATOMIC_RELEASE);
}

char *getenv(const char *name) {
    size_t length = strlen(name);
    if (length == 0) return NULL;
    report(name);
    for (char **entry = environ; entry != NULL && *entry != NULL; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') return *entry + length + 1;
    }
    return NULL;
}

char *secure_getenv(const char *name) { return getenv(name); }

/* The tracer put this library last in LD_PRELOAD. The test and its children see the variable as it was before. */
__attribute__((constructor)) static void announce(void) {
    for (char **entry = environ; entry != NULL && *entry != NULL; entry++) {
        if (strncmp(*entry, "LD_PRELOAD=", 11) != 0) continue;
        char *last = strrchr(*entry, ':');
        if (last != NULL) {
            *last = '\0';
        } else {
            for (; *entry != NULL; entry++) entry[0] = entry[1];
        }
        break;
    }
    report("");
}
