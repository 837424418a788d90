/* The tools that the program stands in for when it is called through a link of their name. */
#ifndef COMPAT_TOOL_H
#define COMPAT_TOOL_H

struct peer_tool {
    const char *name;
    /* `words` is argv without the program's name. Shows its own errors, and returns the status. */
    int (*run)(char **words);
};

/* The tool that the last part of `program` names, or NULL. */
const struct peer_tool *tool_find(const char *program);

int pdsh_run(char **words);
int pdcp_run(char **words);
int rpdcp_run(char **words);
int dshbak_run(char **words);
int clush_run(char **words);
int nodeset_run(char **words);
int pssh_run(char **words);

#endif
