/* Turns the lines of ssh_config files and of -o options into rules. All of it may block. */
#ifndef SSH_CONFIG_READER_H
#define SSH_CONFIG_READER_H

#include "clusrun/ssh/rules.h"
#include "common/buffer.h"
#include "common/lines.h"

enum {
    CONFIG_SIZE_LIMIT = 16 << 20, /* of all files together */
    CONFIG_FILE_LIMIT = 20000,
    CONFIG_DEPTH_LIMIT = 16,
};

/* Zero it, set the first three fields, and end with config_reader_finish. */
struct config_reader {
    const struct account *account;
    struct strlist *names; /* keeps the file names that origins point to */
    bool is_sealed;        /* neither opens included files nor runs programs */

    bool wants_final_pass;
    const char *system_directory; /* while the system's file is read, where it is */
    struct strlist ignorable;     /* IgnoreUnknown's patterns so far */
    struct table *answers;        /* of the programs that were asked */
    struct buffer all_text;       /* every line and option, and the stamps of the files */
    size_t bytes;
    unsigned depth;
    bool is_blamed; /* the error already names its line */
};

void config_reader_finish(struct config_reader *reader);

/* `option` is the flag, such as "-o", that messages name. */
bool config_read_option(struct config_reader *reader, struct rules *rules, const char *option,
                        const char *text, struct error *err);
bool config_read_lines(struct config_reader *reader, struct rules *rules, struct lines *lines,
                       struct error *err);
bool config_read_file(struct config_reader *reader, struct rules *rules, const char *path,
                      struct error *err);

#endif
