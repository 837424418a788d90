#include "clusrun/action/script_file.h"

#include "clusrun/action/attributes.h"
#include "common/alloc.h"
#include "common/embed.h"
#include "common/file.h"
#include "common/notice.h"
#include "common/quote.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BLANKS " \t"

enum {
    BLOCK_SIZE = 64 * 1024
};

EMBED_SCRIPT(script_upload_script);

struct script {
    char *name;
    int copy;
    size_t size;
    struct strlist interpreter; /* empty for a compiled program */
    struct strlist arguments;
    struct mentions *mentions;
};

/* Fills `block` unless the file ends first. */
static bool read_block(int fd, const char *path, struct buffer *block, struct error *err)
{
    while (block->size < BLOCK_SIZE) {
        ssize_t got = read(fd, buffer_reserve(block, BLOCK_SIZE), BLOCK_SIZE - block->size);
        if (got < 0 && errno != EINTR)
            return error_system(err, errno, "cannot read %s", path);
        if (got == 0)
            break;
        buffer_commit(block, got < 0 ? 0 : (size_t)got);
    }
    return true;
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

/* Finds the interpreter and the kind of line ending, and drops a byte order mark. */
static bool read_head(struct script *script, struct buffer *block, const char *path, bool *is_crlf,
                      struct error *err)
{
    if (text_starts_with(buffer_text(block), "\177ELF"))
        return true;
    if (text_starts_with(buffer_text(block), BYTE_ORDER_MARK))
        buffer_consume(block, 3);
    const char *text = buffer_text(block);
    const char *first = text + strspn(text, BLANKS "\r\n");
    size_t length = strcspn(first, "\r\n");
    if (text_starts_with(buffer_text(block), "\xff\xfe") ||
        text_starts_with(buffer_text(block), "\xfe\xff") ||
        (!first[length] && first + length < text + block->size))
        return error_set(err, "%s is neither text nor a program; if it is UTF-16, save it as UTF-8",
                         path);
    if (!*first && block->size < BLOCK_SIZE / 2)
        return error_set(err, "%s is empty", path);
    *is_crlf = first[length] == '\r';
    if (*is_crlf && first[length + 1] && first[length + 1] != '\n')
        return error_set(err, "the first line of %s ends in a lone CR; save it with LF", path);
    if (!*is_crlf && strlen(text) == block->size && strstr(text, "\r\n"))
        notice("warning: only some lines of %s end in CRLF, so it is sent unchanged", path);
    if (text_starts_with(first, "#!"))
        return read_interpreter(script, first + 2, path, err);
    strlist_add(&script->interpreter, "/bin/sh");
    return true;
}

/* Writes the block to the copy. A CR at its end stays in `block`, since an LF may follow. */
static bool copy_block(struct script *script, struct buffer *block, bool is_crlf, bool is_last,
                       struct error *err)
{
    size_t taken = block->size - (!is_last && block->data[block->size - 1] == '\r');
    size_t kept = is_crlf ? 0 : taken;
    for (size_t i = kept; i < taken; i++)
        if (block->data[i] != '\r' || (i + 1 < block->size && block->data[i + 1] != '\n'))
            block->data[kept++] = block->data[i];
    script->size += kept;
    bool ok = file_write(script->copy, block->data, kept,
                         "the script's copy in the temporary directory", err);
    buffer_consume(block, taken);
    return ok;
}

static bool take_copy(struct script *script, int source, const char *path, struct error *err)
{
    struct buffer block = {0};
    bool is_crlf = false;
    bool ok = read_block(source, path, &block, err);
    bool is_last = block.size < BLOCK_SIZE;
    ok = ok && read_head(script, &block, path, &is_crlf, err) &&
         (script->copy = file_temporary(err)) >= 0 &&
         copy_block(script, &block, is_crlf, is_last, err);
    while (ok && !is_last) {
        ok = read_block(source, path, &block, err);
        is_last = block.size < BLOCK_SIZE;
        ok = ok && copy_block(script, &block, is_crlf, is_last, err);
    }
    buffer_free(&block);
    return ok;
}

/* A compiled program has no way to write a default, so it goes without what a node lacks. */
static bool find_mentions(struct script *script, struct error *err)
{
    void *text = mmap(NULL, script->size, PROT_READ, MAP_PRIVATE, script->copy, 0);
    if (text == MAP_FAILED)
        return error_system(err, errno, "cannot read the script's copy");
    script->mentions = mentions_find(
        text, script->size, script->interpreter.count ? MENTIONS_NEEDED : MENTIONS_OPTIONAL);
    munmap(text, script->size);
    return true;
}

struct script *script_load(const char *path, const struct strlist *arguments, struct error *err)
{
    bool is_stdin = strcmp(path, "-") == 0;
    struct script *script = alloc_zeroed(1, sizeof *script);
    *script = (struct script){.name = alloc_text(is_stdin ? "script" : basename(path)), .copy = -1};
    strlist_add_all(&script->arguments, arguments);

    int source = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    bool ok = source >= 0 ? take_copy(script, source, is_stdin ? "standard input" : path, err)
                          : error_system(err, errno, "cannot read %s", path);
    if (source >= 0 && !is_stdin)
        close(source);
    if (ok && find_mentions(script, err))
        return script;
    script_free(script);
    return NULL;
}

struct script *script_from_text(const char *name, const char *text, struct error *err)
{
    struct script *script = alloc_zeroed(1, sizeof *script);
    *script = (struct script){
        .name = alloc_text(name), .copy = file_temporary(err), .size = strlen(text)};
    script->mentions = mentions_find(text, script->size, MENTIONS_NEEDED);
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
    mentions_free(script->mentions);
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

const struct mentions *script_mentions(const struct script *script)
{
    return script->mentions;
}

char *script_upload(const struct script *script)
{
    struct buffer piece = {0};
    buffer_add_text(&piece, "set --");
    quote_argument(&piece, script->name);
    buffer_format(&piece, " %zu%s; %s", script->size, script->interpreter.count ? "" : " -x",
                  script_upload_script);
    return buffer_take(&piece);
}

/* The interpreter is run with the script as an argument, so a noexec directory does no harm. */
static struct strlist list_words(const struct script *script, const char *directory,
                                 const struct task *task)
{
    struct strlist words = {0};
    strlist_add(&words, "exec");
    strlist_add_all(&words, &script->interpreter);
    strlist_adopt(&words, alloc_format("%s/%s", directory, script->name));
    for (size_t i = 0; i < script->arguments.count; i++) {
        const char *word = script->arguments.items[i];
        strlist_adopt(&words, task->has_index ? sweep_fill(word, task->index) : alloc_text(word));
    }
    return words;
}

char *script_command(const struct script *script, const char *directory, const struct task *task)
{
    struct strlist words = list_words(script, directory, task);
    struct buffer command = {0};
    quote_command(&command, (const char *const *)words.items, words.count);
    strlist_free(&words);
    return buffer_take(&command);
}

char *script_command_by_variable(const struct script *script, const struct task *task)
{
    struct strlist words = list_words(script, "", task);
    struct buffer command = {0};
    for (size_t i = 0; i < words.count; i++) {
        buffer_add_text(&command, i ? " " : "");
        if (i == 1 + script->interpreter.count)
            buffer_add_text(&command, "\"$" SCRIPT_DIRECTORY_VARIABLE "\"");
        quote_word(&command, words.items[i]);
    }
    strlist_free(&words);
    if (!strchr(buffer_text(&command), '\n'))
        return buffer_take(&command);
    buffer_free(&command);
    return NULL;
}
