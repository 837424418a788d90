# Programs and libraries from conda-forge, for versions that the system does not have.

# conda_fetch DIR ARGUMENT...: makes the environment DIR with `micromamba create`, unless it is there.
# Without micromamba the calling script ends: skipped, or failed if CI is set.
conda_fetch() {
    [[ ! -e $1/complete ]] || return 0
    if ! command -v micromamba >/dev/null; then
        if [[ ${CI-} ]]; then
            echo "micromamba is not installed, and CI needs it to fetch ${1##*/}" >&2
            exit 1
        fi
        echo "skip  the tests with conda-forge's ${1##*/}: micromamba, which fetches it, is not installed"
        exit 0
    fi
    echo "Fetching ${1##*/} from conda-forge"
    # A download can fail for a moment, which says nothing about the program under test.
    local pause
    for pause in 0 10 30; do
        sleep "$pause"
        rm -rf "$1"
        MAMBA_ROOT_PREFIX=${1%/*}/mamba micromamba create -q -y -p "$1" \
            --override-channels -c conda-forge "${@:2}" || continue
        touch "$1/complete"
        return
    done
    echo "Cannot fetch ${1##*/} from conda-forge" >&2
    exit 1
}
