#include "clusrun/ssh/tokens.h"

#include "common/alloc.h"
#include "common/buffer.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.:,@%=/"

static const char *const allowed[] = {
    [TOKENS_IN_PATH] = "%CLdhijklnpru", [TOKENS_IN_LOOKUP] = "%CHLdhijklnpru",
    [TOKENS_IN_USER] = "%Ldhijklnpu",   [TOKENS_IN_HOSTNAME] = "%h",
    [TOKENS_IN_COMMAND] = "%hknpr",
};

static void add_connection_hash(struct buffer *out, const struct tokens *tokens)
{
    char *text = alloc_format("%s%s%u%s", tokens->account->machine, tokens->hostname, tokens->port,
                              tokens->user);
    unsigned char digest[SHA_DIGEST_LENGTH] = {0};
    SHA1((const unsigned char *)text, strlen(text), digest);
    for (size_t i = 0; i < sizeof digest; i++)
        buffer_format(out, "%02x", digest[i]);
    free(text);
}

static const char *text_of(const struct tokens *tokens, char letter)
{
    const struct account *account = tokens->account;
    const struct {
        char letter;
        const char *text;
    } values[] = {
        {'H', tokens->known_as},  {'L', account->short_machine}, {'d', account->home},
        {'h', tokens->hostname},  {'i', account->uid},           {'j', tokens->jump},
        {'k', tokens->key_alias}, {'l', account->machine},       {'n', tokens->typed_host},
        {'r', tokens->user},      {'u', account->name},          {'%', "%"},
    };
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        if (values[i].letter == letter && values[i].text)
            return values[i].text;
    }
    return "";
}

static bool add_token(struct buffer *out, const struct tokens *tokens, enum token_use use,
                      char letter, struct error *err)
{
    if (!letter || !strchr(allowed[use], letter))
        return error_set(err, "unknown token %%%.1s; write %%%% for a percent sign", &letter);
    const char *text = text_of(tokens, letter);
    /* The token may stand inside quotes of either kind, so no quoting of ours would be right. */
    if (use == TOKENS_IN_COMMAND && (*text == '-' || text[strspn(text, PLAIN)]))
        return error_set(err, "%%%c would be \"%s\", which a shell would not take as plain text",
                         letter, text);
    if (letter == 'p')
        buffer_format(out, "%u", tokens->port);
    else if (letter == 'C')
        add_connection_hash(out, tokens);
    else
        buffer_add_text(out, text);
    return true;
}

/* `*next` is at the dollar sign, and is left at the closing brace. */
static bool add_variable(struct buffer *out, const struct tokens *tokens, const char **next,
                         struct error *err)
{
    const char *start = *next + 2;
    const char *end = strchr(start, '}');
    if (!end)
        return error_set(err, "${ is not closed");
    char *name = alloc_bytes(start, (size_t)(end - start));
    const char *value = surroundings_variable(tokens->account->surroundings, name);
    if (value)
        buffer_add_text(out, value);
    else
        error_set(err, "the variable ${%s} is not set", name);
    free(name);
    *next = end;
    return value;
}

bool tokens_are_in(const char *text)
{
    return strchr(text, '%') || strstr(text, "${");
}

char *tokens_expand(const struct tokens *tokens, enum token_use use, const char *text,
                    struct error *err)
{
    struct buffer out = {0};
    for (const char *next = text; *next; next++) {
        bool ok = true;
        if (*next == '%') {
            ok = add_token(&out, tokens, use, *++next, err);
        } else if (use < TOKENS_IN_HOSTNAME && next[0] == '$' && next[1] == '{') {
            ok = add_variable(&out, tokens, &next, err);
        } else {
            size_t size = 1 + strcspn(next + 1, "%$");
            buffer_add(&out, next, size);
            next += size - 1;
        }
        if (!ok) {
            buffer_free(&out);
            return NULL;
        }
    }
    return buffer_take(&out);
}
