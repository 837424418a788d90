/* DataStaging, as far as its other end is a file on this machine. */
#include "clusrun/verbs/job/jsdl.h"

#include "clusrun/verbs/job/reader.h"
#include "common/alloc.h"
#include "common/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_STAGINGS = 1000
};

static bool skip(const char **text, const char *start)
{
    bool found = strncasecmp(*text, start, strlen(start)) == 0;
    *text += found ? strlen(start) : 0;
    return found;
}

/* To free(). A % that starts no escape stands for itself. */
static char *decode(const char *text)
{
    struct buffer path = {0};
    for (; *text; text++) {
        bool is_escape =
            *text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
        long byte = is_escape ? strtol((char[]){text[1], text[2], '\0'}, NULL, 16) : 0;
        buffer_add_byte(&path, (char)(byte ? byte : *text));
        text += byte ? 2 : 0;
    }
    return buffer_take(&path);
}

/* A path that starts at the job file's directory, to free(). */
static char *beside(const char *job_path, const char *encoded)
{
    char *name = decode(encoded);
    char *path = alloc_format("%.*s%s", (int)(basename(job_path) - job_path), job_path, name);
    free(name);
    return path;
}

/* The path that a URI names on this machine, to free(); or NULL. */
static char *local_path(const char *uri, const char *job_path)
{
    if (uri[strcspn(uri, ":/")] != ':')
        return alloc_text(uri);
    if (!skip(&uri, "file:"))
        return NULL;
    if (skip(&uri, "//")) {
        if (text_starts_with(uri, "./") || text_starts_with(uri, "../"))
            return beside(job_path, uri);
        (void)skip(&uri, "localhost");
        if (*uri != '/')
            return NULL;
    }
    return *uri ? decode(uri) : NULL;
}

/* The path here of a Source or a Target, to free(); or NULL, with a notice if it is elsewhere. */
static char *read_location(struct jobfile *file, const struct element *parent, const char *name,
                           bool *is_elsewhere)
{
    const struct element *location = xml_only(parent, name);
    char *uri = xml_copy_word(xml_only(location, "URI"));
    char *path = uri ? local_path(uri, file->path) : NULL;
    /* Only the scheme is shown, as the rest of a URI may hold a password. */
    if (location && !path) {
        jobfile_ignore(file, location->line, "%s (%.*s), which is no file on this machine", name,
                       uri ? (int)strcspn(uri, ":") : INT16_MAX, uri ? uri : "no URI");
        *is_elsewhere = true;
    }
    free(uri);
    return path;
}

static enum creation read_creation(struct element *flag)
{
    const char *word = flag ? xml_word(flag) : "overwrite";
    if (strcasecmp(word, "append") == 0)
        return CREATION_APPEND;
    if (strcasecmp(word, "dontOverwrite") == 0)
        return CREATION_KEEP;
    if (strcasecmp(word, "overwrite") != 0)
        xml_refuse(flag, "write overwrite, append or dontOverwrite");
    return CREATION_OVERWRITE;
}

static struct staging read_staging(struct jobfile *file, struct element *element)
{
    struct staging staging = {.name = xml_copy_word(xml_only(element, "FileName"))};
    bool is_elsewhere = false;
    (void)xml_attribute(element, "name");
    staging.creation = read_creation(xml_only(element, "CreationFlag"));
    staging.source = read_location(file, element, "Source", &is_elsewhere);
    staging.target = read_location(file, element, "Target", &is_elsewhere);
    if (!staging.name)
        xml_refuse(element, "it has no FileName");
    /* A file that we do not copy is never deleted, as it may be the only copy. */
    struct element *removal = is_elsewhere ? NULL : xml_next(element, NULL, "DeleteOnTermination");
    const char *word = removal ? xml_word(removal) : "false";
    staging.is_temporary = xml_is_true(word);
    if (!staging.is_temporary && strcasecmp(word, "false") != 0 && strcmp(word, "0") != 0)
        xml_refuse(removal, "write true or false");
    return staging;
}

void jsdl_read_stagings(struct jobfile *file, const struct element *description)
{
    size_t capacity = 0;
    for (struct element *at = NULL; (at = xml_next(description, at, "DataStaging"));) {
        if (file->staging_count == MOST_STAGINGS) {
            xml_refuse(at, "there are more than the limit of %d", MOST_STAGINGS);
            return;
        }
        APPEND(file->stagings, file->staging_count, capacity, read_staging(file, at));
    }
}
