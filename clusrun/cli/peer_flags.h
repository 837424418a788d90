/* The flags of pdsh, clush, pssh and their kin that we lack, and what to write in their place. */
#ifndef CLI_PEER_FLAGS_H
#define CLI_PEER_FLAGS_H

/* `typed` has its dashes. NULL unless there is advice for a verb with these option sets. */
const char *peer_flag_advice(const char *typed, unsigned option_sets);

#endif
