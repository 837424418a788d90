#include "clusrun/run/audit.h"

#include "clusrun/model/grouping.h"
#include "clusrun/model/json.h"
#include "clusrun/record/origin.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <syslog.h>

enum {
    MOST_TEXT_BYTES =
        1500 /* of a field as it is written; syslog servers cut lines at about 8,000 */
};

struct audit {
    json_t *fields; /* that both lines have */
    json_t *ending;
};

/* A longer text loses its end, and says so. JSON in ASCII leaves no way to begin a second line. */
static void put_short(json_t *object, const char *key, const char *text)
{
    if (!text)
        return;
    size_t length = 0;
    for (size_t room = MOST_TEXT_BYTES; text[length]; length++) {
        unsigned char byte = (unsigned char)text[length];
        size_t size = byte < ' ' || byte > '~' ? 8 : byte == '"' || byte == '\\' ? 2 : 1;
        if (size > room)
            break;
        room -= size;
    }
    char *start = alloc_format("%.*s%s", (int)length, text, text[length] ? "..." : "");
    json_put_text(object, key, start);
    free(start);
}

static void log_line(const char *event, json_t *fields)
{
    struct buffer line = {0};
    json_write(&line, fields, JSON_ENSURE_ASCII);
    openlog("clusrun", LOG_PID, LOG_AUTHPRIV);
    syslog(LOG_NOTICE, "%s %s", event, line.data);
    closelog();
    buffer_free(&line);
}

struct audit *audit_start(const char *call, const struct manifest *manifest,
                          const struct targets *targets, const struct round *round)
{
    struct strlist texts = {0};
    struct origin origin = origin_now(0, &texts);
    struct node_group nodes = {0};
    for (size_t rank = 0; rank < targets->count; rank++)
        if (round->wanted[rank])
            node_group_add(&nodes, targets->nodes[rank].name);

    struct audit *audit = alloc_zeroed(1, sizeof *audit);
    json_t *fields = audit->fields = json_object();
    json_put_text(fields, "run", manifest->run_id);
    json_put_text(fields, "verb", call);
    json_put_text(fields, "user", origin.user);
    put_short(fields, "person", origin.person);
    json_put(fields, "count", json_integer((json_int_t)nodes.count));
    char *folded = node_group_take(&nodes);
    put_short(fields, "nodes", folded);
    put_short(fields, "name", manifest->name);
    put_short(fields, "note", manifest->note);
    put_short(fields, "command", manifest->title);
    log_line("start", json_incref(fields));
    free(folded);
    strlist_free(&texts);
    return audit;
}

void audit_note_round(struct audit *audit, const struct tally *tally, struct round_end end)
{
    if (!audit)
        return;
    json_t *states = json_object();
    for (enum state state = 0; state < STATE_COUNT; state++)
        if (tally_count(tally, state))
            json_put(states, state_name(state),
                     json_integer((json_int_t)tally_count(tally, state)));
    json_decref(audit->ending);
    audit->ending = json_object();
    json_put(audit->ending, "states", states);
    if (end.signal)
        json_put(audit->ending, "signal", json_integer(end.signal));
}

void audit_end(struct audit *audit)
{
    if (!audit)
        return;
    MUST(json_object_update(audit->ending, audit->fields));
    log_line("end", audit->ending);
    json_decref(audit->fields);
    free(audit);
}
