#include "source/watch/image.h"

#include "base/private_file.h"

#include <errno.h>
#include <unistd.h>

enum {
    /* A page number further than this past the last is garbage, and would cost memory. */
    LONGEST_LEAP = 1 << 22
};

Image image_start(void)
{
    return (Image){{{{-1, -1}}, {{-1, -1}}}, .round = 1};
}

static bool changes_files(const Image *image)
{
    return image->files[AGE_OLD].descriptors[0] != image->files[AGE_NEW].descriptors[0];
}

static void close_files(const PageFiles *files)
{
    for (size_t i = 0; i < COUNT_OF(files->descriptors); i++)
        if (files->descriptors[i] >= 0)
            close(files->descriptors[i]);
}

static void empty_cache(Image *image)
{
    for (size_t i = 0; i < CACHED_PAGES; i++) {
        buffer_free(&image->cache[i].bytes);
        image->cache[i] = (CachedPage){0};
    }
}

static CachedPage *cache_for(Image *image, int slot, uint32_t number)
{
    return &image->cache[(2 * (size_t)number + (size_t)slot) % CACHED_PAGES];
}

static void remember(Image *image, const PageFiles *files, int slot, uint32_t number,
                     const char *page)
{
    CachedPage *cached = cache_for(image, slot, number);
    cached->number = number;
    cached->descriptor = files->descriptors[slot];
    buffer_clear(&cached->bytes);
    buffer_add_bytes(&cached->bytes, page, files->page_size);
}

void image_free(Image *image)
{
    empty_cache(image);
    if (changes_files(image))
        close_files(&image->files[AGE_NEW]);
    close_files(&image->files[AGE_OLD]);
    free(image->notes.items);
    free(image->staged.items);
}

static bool fail_to_write(Error *error)
{
    error_set(error, ERROR_FAILED, "could not write the private copy of the database in \"%s\": %s",
              temporary_directory(), strerror(errno));
    error_hint(error, "It takes up to twice the database's size. Free some space there, or set "
                      "TMPDIR to another directory.");
    return false;
}

bool image_set_page_size(Image *image, uint32_t size, Error *error)
{
    PageFiles *files = &image->files[AGE_NEW];
    if (files->page_size == size)
        return true;
    empty_cache(image);
    if (changes_files(image))
        close_files(files);
    for (; image->staged.count; image->staged.count--)
        image->notes.items[ARRAY_LAST(image->staged)].is_staged = false;
    *files = (PageFiles){{temporary_file_create(), temporary_file_create()}, size};
    return (files->descriptors[0] >= 0 && files->descriptors[1] >= 0) || fail_to_write(error);
}

PageNote *image_note(Image *image, uint32_t number)
{
    while (image->notes.count <= number)
        ARRAY_PUSH(image->notes, (PageNote){0});
    return &image->notes.items[number];
}

bool image_corrupt(uint32_t number, const char *problem, Error *error)
{
    error_set(error, ERROR_FAILED, "the database is corrupt: page %u %s", number, problem);
    error_hint(error, "PRAGMA integrity_check tells more.");
    return false;
}

static bool check_number(const Image *image, uint32_t number, Error *error)
{
    return (number && number < image->notes.count + LONGEST_LEAP) ||
           image_corrupt(number, "does not exist", error);
}

static off_t offset_of(const PageFiles *files, uint32_t number)
{
    return (off_t)(number - 1) * files->page_size;
}

bool image_stage(Image *image, uint32_t number, const char *page, Error *error)
{
    if (!check_number(image, number, error))
        return false;
    const PageFiles *files = &image->files[AGE_NEW];
    PageNote *note = image_note(image, number);
    errno = ENOSPC;
    if (pwrite(files->descriptors[!note->slot], page, files->page_size, offset_of(files, number)) !=
        (ssize_t)files->page_size)
        return fail_to_write(error);
    remember(image, files, !note->slot, number, page);
    if (!note->is_staged)
        ARRAY_PUSH(image->staged, number);
    note->is_staged = true;
    return true;
}

/* What was never written reads as zeroes. */
static bool read_pages(const PageFiles *files, int slot, uint32_t first, char *out, size_t length,
                       Error *error)
{
    ssize_t got = pread(files->descriptors[slot], out, length, offset_of(files, first));
    if (got < 0)
        return FAIL(error, "could not read the private copy of the database: %s", strerror(errno));
    memset(out + got, 0, length - (size_t)got);
    return true;
}

static int slot_of(Image *image, Age age, uint32_t number)
{
    const PageNote *note = image_note(image, number);
    return note->slot ^ (age == AGE_NEW && note->is_staged);
}

bool image_stage_changed(Image *image, uint32_t first, Slice pages, Error *error)
{
    const PageFiles *files = &image->files[AGE_NEW];
    size_t size = files->page_size;
    char *copies[2] = {0};
    bool sound = true;
    for (size_t i = 0; sound && i < pages.length / size; i++) {
        uint32_t number = first + (uint32_t)i;
        int slot = slot_of(image, AGE_NEW, number);
        if (!copies[slot]) {
            copies[slot] = xrealloc(NULL, pages.length);
            sound = read_pages(files, slot, first, copies[slot], pages.length, error);
        }
        if (sound && memcmp(copies[slot] + i * size, pages.data + i * size, size) != 0)
            sound = image_stage(image, number, pages.data + i * size, error);
    }
    free(copies[0]);
    free(copies[1]);
    return sound;
}

void image_finish_staging(Image *image)
{
    for (size_t i = 0; i < image->staged.count; i++)
        for (uint32_t number = image->staged.items[i]; number && !image_is_dirty(image, number);
             number = image_note(image, number)->parent)
            image_note(image, number)->dirty_in = image->round;
}

bool image_place(Image *image, uint32_t number, uint32_t parent, uint32_t owner, Error *error)
{
    PageNote *note = image_note(image, number);
    if (note->seen_in == image->round)
        return image_corrupt(number, "is used twice", error);
    note->parent = parent;
    note->owner = owner;
    note->seen_in = image->round;
    note->is_shared = false;
    return true;
}

bool image_is_dirty(Image *image, uint32_t number)
{
    return changes_files(image) || image_note(image, number)->dirty_in == image->round;
}

void image_commit(Image *image)
{
    for (size_t i = 0; i < image->staged.count; i++) {
        PageNote *note = image_note(image, image->staged.items[i]);
        note->slot ^= 1;
        note->is_staged = false;
    }
    image->staged.count = 0;
    if (changes_files(image))
        close_files(&image->files[AGE_OLD]);
    image->files[AGE_OLD] = image->files[AGE_NEW];
    image->page_counts[AGE_OLD] = image->page_counts[AGE_NEW];
    image->round++;
}

bool image_read(Image *image, Age age, uint32_t number, char *page, Error *error)
{
    if (number > image->page_counts[age])
        return image_corrupt(number, "lies past the end", error);
    const PageFiles *files = &image->files[age];
    if (!check_number(image, number, error))
        return false;
    int slot = slot_of(image, age, number);
    const CachedPage *cached = cache_for(image, slot, number);
    if (cached->number == number && cached->descriptor == files->descriptors[slot]) {
        memcpy(page, cached->bytes.data, files->page_size);
        return true;
    }
    if (!read_pages(files, slot, number, page, files->page_size, error))
        return false;
    remember(image, files, slot, number, page);
    return true;
}
