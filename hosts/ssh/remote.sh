# shellcheck shell=sh
# The functions that every shell of ours has on a host. POSIX sh, and busybox's tools, suffice.
#
# A lease on a host is two folders. The control folder, in memory so that it outlasts a full disk
# and not a reboot, lists our processes and what to undo. The work folder holds the daemons' files.

export LC_ALL=C PATH="$PATH:/usr/local/sbin:/usr/sbin:/sbin"
umask 077
nb_base=/dev/shm
[ -d $nb_base ] && [ -w $nb_base ] || nb_base=/tmp

# How many times longer than on a fast host we wait for anything here. The controller sets it.
nb_slowdown=1

# Sets nb_now, in hundredths of a second, and starts no process.
nb_clock() {
    read -r nb_now _ </proc/uptime
    nb_now=$((${nb_now%.*} * 100 + 1${nb_now#*.} - 100))
}

# Starts processes for a moment. Prints how many, and the hundredths of a second that they took.
nb_time_starts() {
    nb_clock
    set -- 0 $nb_now
    while [ "$1" -lt 2 ] || { [ "$1" -lt 20 ] && [ $((nb_now - $2)) -lt 20 ]; }; do
        sh -c :
        nb_clock
        set -- $(($1 + 1)) "$2"
    done
    echo "$1" $((nb_now - $2))
}

# Sets the exit status, without ending the shell.
nb_return() { return "$1"; }

# Sleeps. Some builds of sleep take only whole seconds.
nb_nap() { sleep "$1" 2>/dev/null || sleep 1; }

# Whether a path is a folder of this account, and no link.
# shellcheck disable=SC3067
nb_ours() { [ -d "$1" ] && [ ! -L "$1" ] && [ -O "$1" ]; }

# Given a file that holds a line of /proc/PID/stat, sets nb_pid and nb_born.
nb_identify() {
    read -r nb_line 2>/dev/null <"$1" || return 1
    nb_pid=${nb_line%% *}
    # shellcheck disable=SC2086
    set -- ${nb_line##*) }
    nb_born=${20}
}

# Signals the process group noted in a file, unless its id has since gone to another process.
nb_signal() {
    nb_identify "$2" || return 1
    set -- "$1" "$nb_pid" "$nb_born"
    if nb_identify "/proc/$2/stat" && [ "$nb_born" != "$3" ]; then return 1; fi
    kill "-$1" "-$2" 2>/dev/null || kill "-$1" "$2" 2>/dev/null
}

# Prints the ids of the living processes in the group noted in a file.
nb_members() {
    nb_identify "$1" &&
        cat /proc/[0-9]*/stat 2>/dev/null | sed -n "s/^\([0-9]*\) .*) [^ZX] [0-9]* $nb_pid .*/\1/p"
}

# Whether the first process of that group is still alive.
nb_running() {
    nb_identify "$1" && read -r nb_line 2>/dev/null <"/proc/$nb_pid/stat" &&
        case ${nb_line##*) } in [ZX]*) false ;; esac
}

# Prints the files named after $2, and then the counters of each process whose id is $1 or younger.
# With $2, such as "io", it also prints that file of each process.
# It starts one program, since that is the greater part of the cost on a slow host.
nb_counters() {
    nb_oldest=$1 nb_more=$2
    shift 2
    nb_files=$*
    read -r _ _ _ _ nb_newest </proc/loadavg
    # Once the ids have wrapped around, the youngest are the lowest.
    [ "$nb_newest" -ge "$nb_oldest" ] && nb_newest=0
    nb_line=
    for nb_dir in /proc/[0-9]*; do
        nb_pid=${nb_dir#/proc/}
        [ "$nb_pid" -ge "$nb_oldest" ] || [ "$nb_pid" -le "$nb_newest" ] || continue
        nb_files="$nb_files $nb_dir/stat ${nb_more:+$nb_dir/$nb_more}"
        nb_line="$nb_line
threads $nb_pid"
        for nb_file in "$nb_dir"/task/[0-9]*; do
            nb_files="$nb_files $nb_file/schedstat" nb_line="$nb_line ${nb_file##*/}"
        done
    done
    echo "$nb_line"
    # shellcheck disable=SC2086
    cat $nb_files 2>/dev/null
}

# Ends the process groups noted in these files: TERM, and KILL after 3 s on a fast host.
nb_stop() {
    for nb_file; do nb_signal TERM "$nb_file" && nb_signal CONT "$nb_file"; done
    nb_tries=0
    nb_clock
    nb_limit=$((nb_now + 300 * nb_slowdown))
    for nb_file; do
        while nb_signal 0 "$nb_file" && nb_clock && [ $nb_now -lt $nb_limit ]; do
            nb_tries=$((nb_tries + 1))
            if [ $nb_tries -le 20 ]; then nb_nap 0.005; else nb_nap 0.1; fi
        done
        nb_signal KILL "$nb_file"
    done
    rm -f "$@"
}

# Given a control folder, ends its processes, runs its undo scripts, and removes both folders.
nb_sweep() {
    nb_ours "$1" || return 0
    nb_stop "$1"/run.*
    for nb_undo in "$1"/undo.*; do
        [ -f "$nb_undo" ] && sh "$nb_undo" </dev/null >/dev/null 2>&1
    done
    for nb_file in "$1"/shell.*; do nb_signal KILL "$nb_file"; done
    read -r nb_work 2>/dev/null <"$1/work" && nb_ours "$nb_work" && rm -rf "$nb_work"
    rm -rf "$1"
}

# Whether the lease with this control folder has had a heartbeat within a minute.
nb_alive() {
    [ -n "$(find "$1/beat" -mmin -1 2>/dev/null)" ] || return 1
    ! nb_ours "$1" || nb_signal 0 "$1/keeper"
}

# Prints "folder run connection who" for each live lease on this machine, whoever made it.
nb_holders() {
    for nb_dir in "$nb_base"/nicbench-control.*; do
        if nb_alive "$nb_dir" && read -r nb_who 2>/dev/null <"$nb_dir/holder"; then
            printf '%s %s\n' "$nb_dir" "$nb_who"
        fi
    done
}

# Removes, and prints, what this user's dead runs left. $1 is where work folders are made.
nb_clean() {
    for nb_dir in "$nb_base"/nicbench-control.*; do
        if nb_ours "$nb_dir" && [ -f "$nb_dir/holder" ] && ! nb_alive "$nb_dir"; then
            nb_sweep "$nb_dir"
            echo "$nb_dir"
        fi
    done
    for nb_dir in "$1"/nicbench-work.*; do
        if nb_ours "$nb_dir" && [ -f "$nb_dir/.nicbench" ] &&
            [ ! -d "$nb_base/nicbench-control.${nb_dir##*.}" ]; then
            rm -rf "$nb_dir"
            echo "$nb_dir"
        fi
    done
}

# Makes the folders, and stays to remove them: at once when its input ends, and after
# half a minute when the controller falls silent. Arguments: id, workdir, holder.
nb_keep() {
    trap '' HUP PIPE
    nb_control=$nb_base/nicbench-control.$1
    nb_folder=$2/nicbench-work.$1
    mkdir -m 711 "$nb_control" || exit 1
    read -r nb_line </proc/$$/stat
    if ! {
        echo "$nb_line" >"$nb_control/keeper" && echo "$nb_folder" >"$nb_control/work" &&
            true >"$nb_control/beat" && (umask 022 && printf '%s\n' "$3" >"$nb_control/holder") &&
            mkdir "$nb_folder" && true >"$nb_folder/.nicbench"
    }; then
        nb_sweep "$nb_control"
        exit 1
    fi
    (
        nb_missed=0
        while [ -d "$nb_control" ] && [ $nb_missed -lt 6 ] && sleep 5; do
            nb_missed=$((nb_missed + 1))
            rm "$nb_control/tick" && nb_missed=0
        done
        [ $nb_missed -lt 6 ] || { nb_sweep "$nb_control"; kill -KILL 0; }
    ) </dev/null >/dev/null 2>&1 &
    echo "kept $nb_control $nb_folder"
    while read -r _; do
        true >"$nb_control/tick" && echo >"$nb_control/beat" && echo beat
    done
    nb_sweep "$nb_control"
    kill -KILL 0
}
