/* The files that the host serves. Each is at the path of its size in bytes, such as /1024. */
#ifndef PAGES_H
#define PAGES_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct page {
    char path[24];
    int fd;
    const uint8_t *bytes;
    size_t size;
    /* How often it has been sent to its last byte. */
    atomic_ulong sent;
};

/* Maps the files that the options name, or ends the program. */
void pages_load(void);
/* Returns NULL if there is no such page. */
struct page *pages_find(const char *path);
/* Returns the JSON member "pages", with how often each size was sent. */
const char *pages_report(void);

#endif
