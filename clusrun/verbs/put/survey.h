/* Asks a node what it has where a `put` is to write, and keeps the answers. No I/O. */
#ifndef VERBS_PUT_SURVEY_H
#define VERBS_PUT_SURVEY_H

#include "clusrun/verbs/put/layout.h"

/* What is in an entry's place, if of its type; a link only with --owner. Else all is zero. */
struct found {
    uint16_t mode;     /* with the type */
    uint16_t owner;    /* for put_survey_owner */
    bool is_known : 1; /* else the node has no `stat`, and only the type is known */
    bool has_acl : 1;
    bool has_same_time : 1;
    bool has_links : 1;       /* other hard links */
    bool is_met_twice : 1;    /* one of those is in the place of another entry */
    bool is_foreign : 1;      /* the user cannot give a new file its owner and group */
    bool is_others : 1;       /* another user's, so that the user cannot set its mode */
    bool has_wrong_owner : 1; /* by --owner */
    bool has_third_user : 1;  /* its owner is neither root nor the user */
    bool has_third_group : 1;
    bool is_planted : 1; /* root writes over another user's file in a directory such as /tmp */
};

struct put_survey;

/* The layout must last. The survey marks in it what is present. */
struct put_survey *put_survey_new(struct layout *layout);
void put_survey_free(struct put_survey *survey);

enum {
    SURVEY_SMALL_TREE = 100 /* entries whose questions cost less than a round trip */
};

/* The next piece, to free(). It sets $any if something is there. NULL when all is known. */
char *put_survey_next(struct put_survey *survey);
void put_survey_hear(struct put_survey *survey, const char *line); /* from the first piece on */

struct found put_survey_found(const struct put_survey *survey, size_t index);
const char *put_survey_owner(const struct put_survey *survey, struct found found); /* UID:GID */

#endif
