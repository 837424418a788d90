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

#ifndef SCRIPT_DIRECTORY /* the Makefile gives it; this is for editors */
#define SCRIPT_DIRECTORY "build/scripts"
#endif

/*
 * Defines `name` as the part headed `#: name` in a .sh or .awk file under clusrun/, as one line
 * (see join_script.awk). More shell text may follow it directly. Begin a line with this too.
 */
#define EMBED_SCRIPT(name) EMBED(name, SCRIPT_DIRECTORY "/" #name)

#endif
