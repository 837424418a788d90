#include "clusrun/verbs/get/get.h"

#include "clusrun/action/remote.h"
#include "common/embed.h"

#include <ctype.h>
#include <string.h>

EMBED_SCRIPT(get_script);
EMBED_SCRIPT(get_checksum_script);

char *get_piece(const struct get_plan *plan)
{
    struct buffer piece = {0};
    buffer_format(&piece, "need tar%s; set --", plan->checksum ? " sha256sum find" : "");
    for (size_t i = 0; i < plan->sources.count; i++)
        remote_add_path(&piece, plan->sources.items[i]);
    buffer_format(&piece, "; %s%ssend answer \"$@\"; finish $?", get_script,
                  plan->checksum ? get_checksum_script : "");
    return buffer_take(&piece);
}

bool get_can_skip(const char *name)
{
    return *name && !strpbrk(name, "\\\r\n*?[") && !isspace((unsigned char)name[strlen(name) - 1]);
}
