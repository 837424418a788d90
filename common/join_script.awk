# Joins each part of the given .sh and .awk files into one line, without comments or indentation,
# since csh cannot quote a newline. A line `#: NAME` begins a part, which goes to the file
# `directory`/NAME; after `#: NAME lines` its commands stay on lines of their own. Refuses whatever
# could mean something else once it is joined.

function refuse(why) {
    printf "%s:%d: cannot be joined: %s\n", FILENAME, FNR, why >"/dev/stderr"
    failed = 1
}

# What stands for the newline after a line of shell. `bare` is that line with Q for quoted text.
function separator(bare,    is_pattern) {
    is_pattern = expects_pattern && bare ~ /^[^()]*\)$/
    expects_pattern = bare ~ /;;$/ || bare ~ /(^| )case [^;]+ in$/
    if (bare ~ /['"`]|\(\([^)]*$|\[\[[^]]*$|\$\{[^}]*$|=\($|\(\)$|^in( |$)/)
        refuse("a quote, bracket or heading does not end on its line, or it has a backquote")
    if (bare ~ /(^|[ \t;&|(])#|<</)
        refuse("a comment after code, or a here-document")
    if (is_pattern || expects_pattern || bare ~ /([;&|(\\]|\(\{)$/ ||
        bare ~ /(^|[;&|()] )(do|then|else|\{)$/)
        return " "
    if (bare ~ /(^|[ ;)])(if|elif|while|until|do|then|else|in|!)$|\{$/)
        refuse("its last word may or may not be a keyword")
    return keeps_lines ? "\n" : "; "
}

FNR == 1 { output = "" }
{ gsub(/^[ \t]+|[ \t]+$/, "") }

$1 == "#:" {
    if (seen[$2]++)
        refuse("two parts are named " $2)
    output = directory "/" $2
    keeps_lines = $3 == "lines"
}

# A line `: "${NAME?}"...` tells shellcheck and the reader what is set elsewhere, and is not sent.
/^(#|$|:( "\$\{[A-Za-z_]+\?\}")+$)/ { next }
output == "" { refuse("code before the first `#: NAME`"); next }

FILENAME ~ /\.awk$/ {
    if (/#/ || !/([;{}]|&&|\|\|)$/)
        refuse("a line of awk must end in ; { } && or ||, and have no #")
    printf "%s ", $0 >output
    next
}

{
    bare = $0
    gsub(/\\.|'[^']*'|"(\\.|[^"\\])*"/, "Q", bare)
    if (bare ~ /\\$/ && !sub(/ \\$/, ""))
        refuse("a backslash at the end needs a space before it")
    printf "%s%s", $0, separator(bare) >output
}

END { exit failed }
