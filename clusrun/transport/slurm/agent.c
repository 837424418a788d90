#include "clusrun/transport/slurm/agent.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/embed.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

EMBED_SCRIPT(slurm_agent_start);
EMBED_SCRIPT(slurm_agent_script);
EMBED(slurm_agent_perl, "clusrun/transport/slurm/agent.pl");

/* The agent adds the control characters itself, so a command that runs `ps` prints no mark. */
void agent_make_mark(char mark[AGENT_MARK_SIZE])
{
    uint64_t bits = 0;
    MUST(uv_random(NULL, NULL, &bits, sizeof bits, 0, NULL));
    (void)snprintf(mark, AGENT_MARK_SIZE, "\001%016" PRIx64 "\002", bits);
}

static char *without_comments(const char *script)
{
    struct buffer code = {0};
    while (*(script += strspn(script, " \n"))) {
        size_t length = strcspn(script, "\n");
        if (*script != '#')
            buffer_format(&code, "%.*s\n", (int)length, script);
        script += length;
    }
    return buffer_take(&code);
}

void agent_add_arguments(struct strlist *arguments, size_t window, const char *mark)
{
    strlist_split(arguments, "/bin/sh -c", " ");
    strlist_add(arguments, slurm_agent_start);
    strlist_add(arguments, "clusrun-agent");
    strlist_adopt(arguments, without_comments(slurm_agent_perl));
    strlist_add(arguments, slurm_agent_script);
    strlist_adopt(arguments, alloc_format("%zu", window));
    strlist_adopt(arguments, alloc_format("%d", AGENT_BEAT_MS / 1000));
    strlist_adopt(arguments, alloc_bytes(mark + 1, AGENT_MARK_SIZE - 3));
}
