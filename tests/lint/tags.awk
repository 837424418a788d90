# Fails if two structs, enums or unions have the same tag: a name is to mean one thing.
/^(static const )?(struct|enum|union) [a-z0-9_]+ \{/ {
    tag = $1 == "static" ? $4 : $2
    if (tag in home) {
        printf "%s:%d: %s is also defined in %s\n", FILENAME, FNR, tag, home[tag]
        failed = 1
    }
    home[tag] = FILENAME
}

END { exit failed }
