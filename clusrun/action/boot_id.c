#include "clusrun/action/boot_id.h"

#include "common/alloc.h"
#include "common/embed.h"
#include "common/quote.h"
#include "common/text.h"

#include <string.h>

/* Around the id that boot_id.sh prints. */
#define BEGIN_MARK "clusrun-boot-id "
#define END_MARK " end"

EMBED_SCRIPT(boot_id_script);

char *boot_id_command(void)
{
    struct buffer command = {0};
    quote_command(&command, (const char *[]){"sh", "-c", boot_id_script}, 3);
    return buffer_take(&command);
}

char *boot_id_find(const char *output)
{
    const char *mark = strstr(output, BEGIN_MARK);
    if (!mark)
        return NULL;
    const char *id = mark + strlen(BEGIN_MARK);
    size_t length = strspn(id, "0123456789abcdef-");
    if (!length || id[length] != '/')
        return NULL;
    length += 1 + strspn(id + length + 1, "0123456789");
    return text_starts_with(id + length, END_MARK) ? alloc_bytes(id, length) : NULL;
}

bool boot_id_shows_restart(const char *before, const char *previous, const char *now)
{
    size_t kernel_part = strcspn(before, "/") + 1;
    if (!before[kernel_part - 1])
        return false;
    if (strncmp(before, now, kernel_part) != 0)
        return true;
    /* Some sites give each login a process 1 of its own, so two logins must see the same one. */
    return before[kernel_part] && now[kernel_part] && strcmp(before, now) != 0 && previous &&
           strcmp(previous, now) == 0;
}
