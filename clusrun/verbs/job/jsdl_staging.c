/* DataStaging, as far as its other end is a file on this machine. */
#include "clusrun/verbs/job/jsdl.h"

#include "common/alloc.h"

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

/* To free(). */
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
        if (strncmp(uri, "./", strlen("./")) == 0 || strncmp(uri, "../", strlen("../")) == 0)
            return beside(job_path, uri);
        (void)skip(&uri, "localhost");
        if (*uri != '/')
            return NULL;
    }
    return *uri ? decode(uri) : NULL;
}

static bool read_end(struct jobfile *file, const struct element *parent, const char *name,
                     char **path, bool *is_foreign, struct error *err)
{
    struct element *end = NULL;
    char *uri = NULL;
    if (!xml_only(parent, name, &end, err) || !jsdl_text(end, "URI", &uri, err))
        return false;
    *path = uri ? local_path(uri, end->path) : NULL;
    /* The rest of a URI may hold a password. */
    if (end && !*path) {
        jobfile_pass_over(file, end->path, end->line, "%s (%.*s), which is no file on this machine",
                          name, uri ? (int)strcspn(uri, ":") : INT16_MAX, uri ? uri : "no URI");
        *is_foreign = true;
    }
    free(uri);
    return true;
}

static bool read_creation(const struct element *parent, enum creation *creation, struct error *err)
{
    static const char *const names[] = {[CREATION_OVERWRITE] = "overwrite",
                                        [CREATION_APPEND] = "append",
                                        [CREATION_KEEP] = "dontOverwrite"};
    struct element *flag = NULL;
    if (!xml_only(parent, "CreationFlag", &flag, err))
        return false;
    if (!flag)
        return true;
    for (*creation = 0; *creation < COUNT_OF(names); ++*creation)
        if (strcasecmp(xml_word(flag), names[*creation]) == 0)
            return true;
    error_set(err, "write overwrite, append or dontOverwrite");
    return xml_blame(flag, err);
}

static bool read_staging(struct jobfile *file, struct element *element, struct staging *staging,
                         struct error *err)
{
    bool is_foreign = false;
    (void)xml_attribute(element, "name");
    if (!jsdl_text(element, "FileName", &staging->name, err) ||
        !read_creation(element, &staging->creation, err) ||
        !read_end(file, element, "Source", &staging->source, &is_foreign, err) ||
        !read_end(file, element, "Target", &staging->target, &is_foreign, err))
        return false;
    if (!staging->name) {
        error_set(err, "it has no FileName");
        return xml_blame(element, err);
    }
    /* A file that was not carried may be the only copy. */
    struct element *removal = is_foreign ? NULL : xml_next(element, NULL, "DeleteOnTermination");
    const char *word = removal ? xml_word(removal) : "false";
    staging->is_temporary = jsdl_is_true(word);
    if (staging->is_temporary || strcasecmp(word, "false") == 0 || strcmp(word, "0") == 0)
        return true;
    error_set(err, "write true or false");
    return xml_blame(removal, err);
}

bool jsdl_read_stagings(struct jobfile *file, const struct element *description, struct error *err)
{
    size_t capacity = 0;
    for (struct element *at = NULL; (at = xml_next(description, at, "DataStaging"));) {
        if (file->staging_count == MOST_STAGINGS) {
            error_set(err, "there are more than the limit of %d", MOST_STAGINGS);
            return xml_blame(at, err);
        }
        file->stagings =
            alloc_grow(file->stagings, &capacity, file->staging_count + 1, sizeof *file->stagings);
        struct staging *staging = &file->stagings[file->staging_count++];
        *staging = (struct staging){0};
        if (!read_staging(file, at, staging, err))
            return false;
    }
    return true;
}
