#include "clusrun/action/script_file.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/notice.h"
#include "common/quote.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t"

enum {
    PIECE_SIZE = 64 * 1024
};

struct script {
    char *name;
    int copy;
    size_t size;
    struct strlist interpreter; /* empty for a compiled program */
    struct strlist arguments;
};

/* Fills `piece` unless the file ends first. */
static bool read_piece(int fd, const char *path, struct buffer *piece, struct error *err)
{
    while (piece->size < PIECE_SIZE) {
        ssize_t got = read(fd, buffer_reserve(piece, PIECE_SIZE), PIECE_SIZE - piece->size);
        if (got < 0 && errno != EINTR)
            return error_system(err, errno, "cannot read %s", path);
        if (got == 0)
            break;
        buffer_commit(piece, got < 0 ? 0 : (size_t)got);
    }
    return true;
}

static bool starts_with(const struct buffer *piece, const char *start)
{
    return strncmp(buffer_text(piece), start, strlen(start)) == 0;
}

/* As in Linux, all that follows the interpreter is one argument. */
static bool read_interpreter(struct script *script, const char *line, const char *path,
                             struct error *err)
{
    line += strspn(line, BLANKS);
    const char *end = line + strcspn(line, "\n");
    while (end > line && strchr(BLANKS "\r", end[-1]))
        end--;
    if (end == line)
        return error_set(err, "the #! line of %s names no interpreter", path);
    size_t length = strcspn(line, BLANKS "\r\n");
    strlist_adopt(&script->interpreter, alloc_bytes(line, length));
    line += length + strspn(line + length, BLANKS);
    if (line < end)
        strlist_adopt(&script->interpreter, alloc_bytes(line, (size_t)(end - line)));
    return true;
}

static bool read_head(struct script *script, struct buffer *piece, const char *path, bool *is_crlf,
                      struct error *err)
{
    if (starts_with(piece, "\177ELF"))
        return true;
    if (starts_with(piece, "\xef\xbb\xbf"))
        buffer_consume(piece, 3);
    const char *text = buffer_text(piece);
    const char *first = text + strspn(text, BLANKS "\r\n");
    size_t length = strcspn(first, "\r\n");
    if (starts_with(piece, "\xff\xfe") || starts_with(piece, "\xfe\xff") ||
        (!first[length] && first + length < text + piece->size))
        return error_set(err, "%s is neither text nor a program; if it is UTF-16, save it as UTF-8",
                         path);
    if (!*first && piece->size < PIECE_SIZE / 2)
        return error_set(err, "%s is empty", path);
    *is_crlf = first[length] == '\r';
    if (*is_crlf && first[length + 1] && first[length + 1] != '\n')
        return error_set(err, "the first line of %s ends in a lone CR; save it with LF", path);
    if (!*is_crlf && strlen(text) == piece->size && strstr(text, "\r\n"))
        notice("warning: only some lines of %s end in CRLF, so it is sent unchanged", path);
    if (strncmp(first, "#!", 2) == 0)
        return read_interpreter(script, first + 2, path, err);
    strlist_add(&script->interpreter, "/bin/sh");
    return true;
}

/* Leaves in `piece` a CR whose meaning the next byte decides. */
static bool keep_piece(struct script *script, struct buffer *piece, bool is_crlf, bool is_last,
                       struct error *err)
{
    size_t taken = piece->size - (!is_last && piece->data[piece->size - 1] == '\r');
    size_t kept = is_crlf ? 0 : taken;
    for (size_t i = kept; i < taken; i++)
        if (piece->data[i] != '\r' || (i + 1 < piece->size && piece->data[i + 1] != '\n'))
            piece->data[kept++] = piece->data[i];
    script->size += kept;
    bool ok = file_write(script->copy, piece->data, kept,
                         "the script's copy in the temporary directory", err);
    buffer_consume(piece, taken);
    return ok;
}

static bool take_copy(struct script *script, int source, const char *path, struct error *err)
{
    struct buffer piece = {0};
    bool is_crlf = false;
    bool ok = read_piece(source, path, &piece, err);
    bool is_last = piece.size < PIECE_SIZE;
    ok = ok && read_head(script, &piece, path, &is_crlf, err) &&
         (script->copy = file_temporary(err)) >= 0 &&
         keep_piece(script, &piece, is_crlf, is_last, err);
    while (ok && !is_last) {
        ok = read_piece(source, path, &piece, err);
        is_last = piece.size < PIECE_SIZE;
        ok = ok && keep_piece(script, &piece, is_crlf, is_last, err);
    }
    buffer_free(&piece);
    return ok;
}

struct script *script_load(const char *path, const struct strlist *arguments, struct error *err)
{
    bool is_stdin = strcmp(path, "-") == 0;
    struct script *script = alloc_zeroed(1, sizeof *script);
    *script = (struct script){.name = alloc_text(is_stdin ? "script" : basename(path)), .copy = -1};
    for (size_t i = 0; i < arguments->count; i++)
        strlist_add(&script->arguments, arguments->items[i]);

    int source = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    bool ok = source >= 0 ? take_copy(script, source, is_stdin ? "standard input" : path, err)
                          : error_system(err, errno, "cannot read %s", path);
    if (source >= 0 && !is_stdin)
        close(source);
    if (ok)
        return script;
    script_free(script);
    return NULL;
}

struct script *script_from_text(const char *name, const char *text, struct error *err)
{
    struct script *script = alloc_zeroed(1, sizeof *script);
    *script = (struct script){
        .name = alloc_text(name), .copy = file_temporary(err), .size = strlen(text)};
    strlist_add(&script->interpreter, "/bin/sh");
    if (script->copy >= 0 &&
        file_write(script->copy, text, script->size, "a script in the temporary directory", err))
        return script;
    script_free(script);
    return NULL;
}

void script_free(struct script *script)
{
    if (!script)
        return;
    if (script->copy >= 0)
        close(script->copy);
    strlist_free(&script->interpreter);
    strlist_free(&script->arguments);
    free(script->name);
    free(script);
}

int script_descriptor(const struct script *script)
{
    return script->copy;
}

size_t script_size(const struct script *script)
{
    return script->size;
}

char *script_upload(const struct script *script)
{
    struct buffer piece = {0};
    buffer_format(&piece, "make_scratch%s; file=$scratch/", script->interpreter.count ? "" : " -x");
    quote_word(&piece, script->name);
    buffer_format(&piece,
                  "\nstore() { head -c %zu >\"$file\" && chmod 700 \"$file\"; }\n"
                  "ready; try \"cannot store the script in ${scratch%%/*}\" store\n"
                  "took <\"$file\"\n"
                  "say \"at $scratch\"",
                  script->size);
    return buffer_take(&piece);
}

static void add_words(struct strlist *words, const struct strlist *more)
{
    for (size_t i = 0; i < more->count; i++)
        strlist_add(words, more->items[i]);
}

/* The interpreter is started by name, so the script may lie where nothing may be executed. */
char *script_command(const struct script *script, const char *directory, const struct task *task)
{
    struct strlist words = {0};
    strlist_add(&words, "exec");
    add_words(&words, &script->interpreter);
    strlist_adopt(&words, alloc_format("%s/%s", directory, script->name));
    for (size_t i = 0; i < script->arguments.count; i++) {
        const char *word = script->arguments.items[i];
        strlist_adopt(&words, task->has_index ? sweep_fill(word, task->index) : alloc_text(word));
    }
    struct buffer command = {0};
    quote_command(&command, (const char *const *)words.items, words.count);
    strlist_free(&words);
    return buffer_take(&command);
}
