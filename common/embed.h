/* Builds a file of the source tree into the program. */
#ifndef COMMON_EMBED_H
#define COMMON_EMBED_H

/*
 * Defines `name` as the text of the file at `path`, from the top of the checkout. Begin a line with
 * it and keep it on that line: the Makefile finds the dependency there.
 */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name                    \
            ": .incbin \"" path "\"\n.byte 0\n.popsection");                                       \
    extern const char name[] /* NOLINT(bugprone-macro-parentheses): it is a declarator */

#endif
