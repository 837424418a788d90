# Fails if an #include points against the layers that clusrun/README.md describes.
BEGIN {
    # A folder may include itself and any folder of a lower level.
    level["common"] = 1
    level["hostlists"] = 2
    level["model"] = 3
    level["ssh"] = 4
    level["sched"] = level["transport"] = level["sink"] = level["record"] = 5
    level["action"] = 6
    level["engine"] = level["cli"] = 7
    level["config"] = 8
    level["run"] = 9
    level["verbs"] = 10
    level["compat"] = 11
    level["main.c"] = 12

    # A verb may include its own folder, and these others.
    uses["job", "put"] = uses["job", "get"] = 1
    uses["run", "runbook"] = uses["runbook", "check"] = 1
}

function folder(path) {
    sub(/^clusrun\//, "", path)
    sub(/\/.*/, "", path)
    return path
}

function verb(path,    part) {
    return split(path, part, "/") > 3 && part[2] == "verbs" ? part[3] : ""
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
    else if (part[2] == "clusrun/engine/engine.h" && from != "engine" && from != "run")
        refuse("only run may call the engine")
    else if (verb(part[2]) != "" && from == "verbs" && verb(part[2]) != verb(FILENAME) &&
             !((verb(FILENAME), verb(part[2])) in uses))
        refuse("this verb may not include " verb(part[2]))
}

END { exit failed }
