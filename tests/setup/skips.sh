# Which tests may be skipped. With CI set, any other skip is a failure: it would hide a package that
# was not installed, or a test that never runs.

is_debian_11() {
    grep -qs '^11\.' /etc/debian_version
}

# skip_is_allowed REASON
skip_is_allowed() {
    [[ ${CI-} ]] || return 0
    case $1 in
    'the transport makes no difference') ;;
    *'needs root'*) ((EUID != 0)) ;;
    *sanitizer*) [[ ${SANITIZER-} ]] ;;
    *'too old'*) is_debian_11 ;;
    *) return 1 ;;
    esac
}
