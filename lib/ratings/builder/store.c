/* Scratch space as a row of pages, each in memory or in the file. A page whose bytes have all been
 * taken lends its place to a later one, so a pass that rewrites the data needs no more space. */
#include "ratings/builder/store.h"

#include "base/alloc.h"
#include "base/output.h"
#include "base/sizes.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { SMALLEST_PAGE = 4096, LARGEST_PAGE = 4 << 20, LEAST_PAGES = 32 };

#define ADVICE " (another directory to spill to may help)"

struct page {
    unsigned char *memory; /* NULL if it is in the file */
    uint64_t file_offset;
    size_t untaken;   /* bytes, those not yet put included */
    size_t next_idle; /* one more than the page's number; 0 ends the list */
};

struct quern_store {
    size_t page_size;
    char *directory;
    atomic_uint_fast64_t spilled;

    pthread_mutex_t lock; /* for all below */
    struct page *pages;
    size_t page_count, page_capacity;
    size_t idle_in_memory, idle_in_file;
    uint64_t end, memory_left, file_size;
    int file;
};

quern_status quern_store_create(uint64_t memory, const char *directory, struct quern_store **out,
                                quern_error *err)
{
    QUERN_CHECK(QUERN_NEW(*out, 1, err));
    struct quern_store *store = *out;
    *store = (struct quern_store){.page_size = LARGEST_PAGE,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .memory_left = memory,
                                  .file = -1};
    while (store->page_size > SMALLEST_PAGE && store->page_size > memory / LEAST_PAGES)
        store->page_size /= 2;
    store->directory = quern_copy_string(quern_scratch_directory(directory), err);
    if (!store->directory) return QUERN_ENOMEM;
    return directory ? quern_scratch_open(store->directory, &store->file, err) : QUERN_OK;
}

void quern_store_free(struct quern_store *store)
{
    if (!store) return;
    for (size_t i = 0; i < store->page_count; i++)
        quern_free(store->pages[i].memory);
    if (store->file >= 0) close(store->file);
    pthread_mutex_destroy(&store->lock);
    quern_free(store->pages);
    quern_free(store->directory);
    quern_free(store);
}

static void take_place_of_idle(struct quern_store *store, size_t *list, struct page *page)
{
    struct page *idle = &store->pages[*list - 1];
    *list = idle->next_idle;
    page->memory = idle->memory;
    page->file_offset = idle->file_offset;
    idle->memory = NULL;
}

static quern_status add_page(struct quern_store *store, quern_error *err)
{
    struct page page = {.untaken = store->page_size};
    QUERN_CHECK(QUERN_RESERVE(store->pages, store->page_capacity, store->page_count + 1, err));
    if (store->idle_in_memory) {
        take_place_of_idle(store, &store->idle_in_memory, &page);
    } else if (store->memory_left >= store->page_size) {
        QUERN_CHECK(QUERN_NEW_SEQUENTIAL(page.memory, store->page_size, err));
        store->memory_left -= store->page_size;
    } else if (store->idle_in_file) {
        take_place_of_idle(store, &store->idle_in_file, &page);
    } else {
        if (store->file < 0) QUERN_CHECK(quern_scratch_open(store->directory, &store->file, err));
        page.file_offset = store->file_size;
        store->file_size += store->page_size;
    }
    store->pages[store->page_count++] = page;
    return QUERN_OK;
}

static quern_status allot(struct quern_store *store, size_t size, uint64_t *address,
                          quern_error *err)
{
    quern_status st = QUERN_OK;
    pthread_mutex_lock(&store->lock);
    while (store->page_count * store->page_size < store->end + size)
        QUERN_TRY(add_page(store, err));
    *address = store->end;
    store->end += size;
done:
    pthread_mutex_unlock(&store->lock);
    return st;
}

/* The part of a range that lies in its first page. */
struct piece {
    size_t page, size;
    unsigned char *memory;
    off_t file_offset;
};

static struct piece locate(struct quern_store *store, uint64_t address, size_t size)
{
    const size_t within = address & (store->page_size - 1);
    struct piece piece = {.page = address >> __builtin_ctzll(store->page_size),
                          .size = quern_min(size, store->page_size - within)};
    pthread_mutex_lock(&store->lock);
    const struct page *page = &store->pages[piece.page];
    piece.memory = page->memory ? page->memory + within : NULL;
    piece.file_offset = (off_t)(page->file_offset + within);
    pthread_mutex_unlock(&store->lock);
    return piece;
}

static void give_back(struct quern_store *store, const struct piece *piece)
{
    pthread_mutex_lock(&store->lock);
    struct page *page = &store->pages[piece->page];
    page->untaken -= piece->size;
    if (page->untaken == 0) {
        size_t *list = page->memory ? &store->idle_in_memory : &store->idle_in_file;
        page->next_idle = *list;
        *list = piece->page + 1;
    }
    pthread_mutex_unlock(&store->lock);
}

/* Shortens `piece` to what a read or write has moved. */
static quern_status account(const struct quern_store *store, ssize_t moved, const char *verb,
                            struct piece *piece, quern_error *err)
{
    if (moved == 0 || (moved < 0 && errno != EINTR))
        return QUERN_FAIL_ERRNO(err, moved ? errno : EIO,
                                "cannot %s the temporary file in %s" ADVICE, verb,
                                store->directory);
    piece->size = moved > 0 ? (size_t)moved : 0;
    return QUERN_OK;
}

quern_status quern_store_put(struct quern_store *store, const void *data, size_t size,
                             uint64_t *address, quern_error *err)
{
    QUERN_CHECK(allot(store, size, address, err));
    for (size_t done = 0; done < size;) {
        const unsigned char *from = (const unsigned char *)data + done;
        struct piece piece = locate(store, *address + done, size - done);
        if (piece.memory) {
            memcpy(piece.memory, from, piece.size);
        } else {
            const ssize_t moved = pwrite(store->file, from, piece.size, piece.file_offset);
            QUERN_CHECK(account(store, moved, "write", &piece, err));
            atomic_fetch_add(&store->spilled, piece.size);
        }
        done += piece.size;
    }
    return QUERN_OK;
}

quern_status quern_store_get(struct quern_store *store, uint64_t address, size_t size, bool last,
                             void *out, quern_error *err)
{
    for (size_t done = 0; done < size;) {
        unsigned char *to = (unsigned char *)out + done;
        struct piece piece = locate(store, address + done, size - done);
        if (piece.memory) {
            memcpy(to, piece.memory, piece.size);
        } else {
            const ssize_t moved = pread(store->file, to, piece.size, piece.file_offset);
            QUERN_CHECK(account(store, moved, "read", &piece, err));
        }
        if (last) give_back(store, &piece);
        done += piece.size;
    }
    return QUERN_OK;
}

uint64_t quern_store_spilled(const struct quern_store *store)
{
    return atomic_load(&store->spilled);
}
