# bash completion for clusrun. The program itself knows the options, groups and nodes.

_clusrun() {
    local line=${COMP_LINE:0:COMP_POINT} word before offer
    # bash replaces only what follows the last `=`, `:` or opening quote of the word.
    word=${line##*[[:space:]]}
    before=${word%"$2"}
    before=${before//[\'\"\\]/}
    COMPREPLY=()
    while IFS= read -r offer; do
        offer=${offer:${#before}}
        [[ $word == *[\'\"]* || $offer != *[![:alnum:],@:=/._-]* ]] || printf -v offer %q "$offer"
        COMPREPLY+=("$offer")
    done < <("${1/#\~/$HOME}" --complete "$line" 2>/dev/null </dev/null)
    [[ ${COMPREPLY[0]-} != *: ]] || compopt -o nospace
}

complete -o default -F _clusrun clusrun
