# Finds the server programs that test clusters need. Installing a server package would switch its
# service on, so one that is missing is only unpacked, under build/tools.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
TOOLS=$TOP/build/tools

die() {
    printf '%s\n' "$*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "This needs root, and there is no sudo. Run as root: $*"
    fi
}

# Whether $CLUSRUN's libssh2 can serve the native transport; Debian 11's cannot.
has_native() {
    [[ $("$CLUSRUN" --version) != *'ssh is used instead'* ]]
}

# first_file PATH...: prints the first that exists.
first_file() {
    local path
    for path; do
        if [[ -f $path ]]; then
            printf '%s\n' "$path"
            return
        fi
    done
    return 1
}

# tool_path PROGRAM|nss_wrapper|slurm_plugin|nagios_plugin
tool_path() {
    case $1 in
    nss_wrapper) first_file {"$TOOLS",}/usr/lib{/*,64,}/libnss_wrapper.so ;;
    slurm_plugin) first_file {"$TOOLS",}/usr/{lib/*/slurm-wlm,lib64/slurm}/auth_munge.so ;;
    nagios_plugin) first_file {"$TOOLS",}/usr/lib{,64}/nagios/plugins/check_dummy ;;
    *) first_file {"$TOOLS",}/usr/{sbin,bin}/"$1"{,-wlm} ;; # Debian links Slurm's names on installing
    esac
}

# The value of LD_LIBRARY_PATH for an unpacked program.
tool_libraries() {
    local dir path=
    for dir in "$TOOLS"/{usr/,}lib{/*-linux-*,64}; do
        [[ ! -d $dir ]] || path+=${path:+:}$dir
    done
    printf '%s\n' "$path"
}

# Runs in an empty directory, and leaves the package and the libraries it lacks in ./root.
unpack_deb() {
    local libraries file
    mapfile -t libraries < <(LC_ALL=C apt-get -s --no-install-recommends install "$1" |
        awk -v self="$1" '$1 == "Inst" && $2 ~ /^lib/ && $2 != self && $3 ~ /^\(/ { print $2 }')
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$1" "${libraries[@]}" || return
    for file in ./*.deb; do
        dpkg-deb -x "$file" root || return
    done
}

# zypper downloads only for root, so the files are made ours afterwards.
download_with_zypper() {
    mkdir cache
    as_root zypper --quiet --non-interactive --pkg-cache-dir "$PWD/cache" download "$1" &&
        as_root chown -R "$EUID" cache &&
        mv cache/*/*/*.rpm .
}

unpack_rpm() {
    local file
    if command -v dnf >/dev/null; then
        dnf -q download --resolve "$1" || return
    else
        set -- "${1%-libs}" # openSUSE does not split nss_wrapper
        download_with_zypper "$1" || return
    fi
    mkdir root
    for file in ./"$1"-[0-9]*.rpm ./lib*.rpm; do
        [[ ! -f $file ]] || rpm2cpio "$file" | (cd root && cpio -idmu --quiet) || return
    done
}

# tool_provide TOOL APT_PACKAGE DNF_PACKAGE
tool_provide() (
    tool_path "$1" >/dev/null && exit
    mkdir -p "$TOOLS"
    exec 9>"$TOOLS/lock"
    flock 9
    tool_path "$1" >/dev/null && exit

    local unpack=unpack_deb package=$2 work
    command -v apt-get >/dev/null || unpack=unpack_rpm package=$3
    echo "Unpacking $package under build/tools (it is not installed)" >&2
    work=$(mktemp -d "$TOOLS/download.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    (cd "$work" && "$unpack" "$package" >&2) ||
        die "Cannot download $package. Refresh the package lists with 'make deps', or install it."
    cp -a "$work/root/." "$TOOLS/"
)

provide_sshd() {
    tool_provide nss_wrapper libnss-wrapper nss_wrapper-libs &&
        tool_provide sshd openssh-server openssh-server
}

provide_dropbear() {
    tool_provide dropbear dropbear-bin dropbear
}

provide_slurm() {
    tool_provide munged munge munge &&
        tool_provide slurm_plugin slurm-wlm-basic-plugins slurm &&
        tool_provide srun slurm-client slurm &&
        tool_provide slurmctld slurmctld slurm-slurmctld &&
        tool_provide slurmd slurmd slurm-slurmd
}
