# shellcheck shell=sh
# Installs packages as root, and leaves no service started or enabled that was not before.
# Arguments: apt or dnf, then the packages. For apt, PACKAGE/PROGRAM is one program of a large package.

# A package manager that is cut off halfway needs repair, so a lost link must not end this.
trap '' HUP PIPE
umask 022
export PATH="$PATH:/usr/local/sbin:/usr/sbin:/sbin" LC_ALL=C
manager=$1
shift
work=$(mktemp -d) || exit

enabled() {
    ls -d /etc/systemd/system/*.wants/* /etc/systemd/system/*.requires/* /etc/rc[2-5].d/S* 2>/dev/null
}

# shellcheck disable=SC2317  # The trap calls it.
finish() {
    enabled | grep -vxFf "$work/before" | while read -r link; do
        case $link in
        /etc/rc*) update-rc.d "${link##*/S[0-9][0-9]}" disable >/dev/null 2>&1 ;;
        *) rm -f "$link" ;;
        esac
    done
    [ ! -d /run/systemd/system ] || systemctl daemon-reload
    rm -rf "$work"
}

apt_install() {
    [ $# = 0 ] || apt-get -q -y -o "DPkg::Path=$PATH" -o DPkg::Lock::Timeout=120 \
        --no-install-recommends --no-upgrade --no-remove install "$@"
}

# Puts the program $2 of the package $1 into /usr/local/bin, with only the libraries that it links.
take_program() {
    (cd "$work" && apt-get -q download "$1" && dpkg-deb -x "$1"_*.deb "$1") || return
    # Debian names a library's package after its soname.
    # shellcheck disable=SC2046
    apt_install $(ldd "$work/$1/usr/bin/$2" | sed -n 's/\.so\.\([0-9]*\) => not found/\1/p' | tr _ -) &&
        install "$work/$1/usr/bin/$2" /usr/local/bin/
}

with_apt() {
    parts=
    for name; do
        shift
        case $name in */*) parts="$parts $name" ;; *) set -- "$@" "$name" ;; esac
    done
    apt_install "$@" || return
    for name in $parts; do take_program "${name%/*}" "${name#*/}" || return; done
}

{ enabled; echo none; } >"$work/before"
trap finish EXIT
trap 'exit 130' INT TERM

if [ "$manager" = apt ]; then
    # Debian's packages start services through these two. Stand-ins on the PATH of this one
    # installation need no undoing, as a policy-rc.d would.
    for starter in invoke-rc.d deb-systemd-invoke; do
        printf '#!/bin/sh\n' >"$work/$starter" && chmod 755 "$work/$starter"
    done
    if ! "$work/invoke-rc.d"; then
        echo "cannot keep services from starting: set TMPDIR to a folder that allows programs"
        exit 1
    fi
    export PATH="$work:$PATH" DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
    apt-get -q update >"$work/log" 2>&1
    with_apt "$@" >>"$work/log" 2>&1
else
    # RPM packages start nothing, but a preset may enable them.
    dnf -y --setopt=install_weak_deps=False install "$@" >"$work/log" 2>&1
fi
status=$?
if [ $status = 0 ]; then echo installed; else tail -n 15 "$work/log"; fi
exit $status
