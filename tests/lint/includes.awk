# Fails if an #include points against the layers that clusrun/README.md describes.
BEGIN {
    # A folder may include itself and any folder of a lower level.
    level["common"] = 1
    level["hostlists"] = 2
    level["model"] = 3
    level["ssh"] = 4
    level["sched"] = level["plan"] = level["transport"] = level["sink"] = level["record"] = 5
    level["check"] = 5
    level["copy"] = level["tune"] = 5
    level["jobfile"] = level["usage"] = 5
    level["engine"] = 6
    level["cli"] = 7
    level["main.c"] = 8
}

function folder(path) {
    sub(/^clusrun\//, "", path)
    sub(/\/.*/, "", path)
    return path
}

function refuse(why) {
    printf "%s:%d: %s\n", FILENAME, FNR, why
    failed = 1
}

/^[ \t]*#[ \t]*include[ \t]*[<"]libssh2/ && FILENAME !~ /^clusrun\/transport\/native\// {
    refuse("only clusrun/transport/native may see libssh2")
}

/^[ \t]*#[ \t]*include[ \t]*"/ {
    split($0, part, "\"")
    from = folder(FILENAME)
    to = folder(part[2])
    if (!(from in level))
        refuse(from " has no level in tests/lint/includes.awk")
    else if (!(to in level) || part[2] ~ /\.\./)
        refuse("write the path of " part[2] " from the top of the checkout")
    else if (to != from && level[to] >= level[from])
        refuse(from " may not include " to)
    else if (to == "ssh" && from != "ssh" && from != "transport")
        refuse("only transport may include ssh")
}

END { exit failed }
