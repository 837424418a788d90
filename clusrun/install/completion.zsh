#compdef clusrun
# zsh completion for clusrun. The program itself knows the options, groups and nodes.

local -a offers
offers=(${(f)"$(${(Q)words[1]/#\~/$HOME} --complete "${words[1,CURRENT-1]} $PREFIX" 2>/dev/null </dev/null)"})
if (($#offers)); then
    compadd -M 'm:{a-zA-Z}={A-Za-z}' -S '' -- ${(M)offers:#*:}
    compadd -M 'm:{a-zA-Z}={A-Za-z}' -- ${offers:#*:}
    return 0
fi
_files
