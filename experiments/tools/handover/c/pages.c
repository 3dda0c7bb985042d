#include "pages.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "buffer.h"
#include "options.h"

static struct page pages[MAX_PAGES];

void pages_load(void) {
    for (int i = 0; i < options.page_count; i++) {
        struct page *page = &pages[i];
        struct stat status;
        page->fd = open(options.pages[i], O_RDONLY);
        if (page->fd < 0 || fstat(page->fd, &status))
            err(1, "cannot open the page %s", options.pages[i]);
        page->size = (size_t)status.st_size;
        page->bytes = mmap(NULL, page->size, PROT_READ, MAP_SHARED | MAP_POPULATE, page->fd, 0);
        if (page->bytes == MAP_FAILED)
            err(1, "cannot map the page %s", options.pages[i]);
        snprintf(page->path, sizeof page->path, "/%zu", page->size);
    }
}

struct page *pages_find(const char *path) {
    for (int i = 0; i < options.page_count; i++)
        if (!strcmp(path, pages[i].path))
            return &pages[i];
    return NULL;
}

const char *pages_report(void) {
    static struct buffer report;
    static const char start[] = "\"pages\": {", end[] = "}";
    buffer_append(&report, start, strlen(start));
    for (int i = 0; i < options.page_count; i++) {
        char member[64];
        snprintf(member, sizeof member, "%s\"%zu\": %lu", i ? ", " : "", pages[i].size,
                 atomic_load(&pages[i].sent));
        buffer_append(&report, member, strlen(member));
    }
    buffer_append(&report, end, sizeof end);
    return (const char *)report.bytes;
}
