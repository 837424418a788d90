/* The version of the program, for --version and for install/install.mk. */
#ifndef CLI_VERSION_H
#define CLI_VERSION_H

#define CLUSRUN_VERSION "0.1.0"

#endif
