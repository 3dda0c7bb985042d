# shellcheck shell=sh
# Shows what an OpenSSL program has loaded, in few processes and never beside a timed operation.

# Prints the libraries, open files, names and CPU ticks of process $1 and its descendants, each
# line after the mark $2.
look() {
    cat /proc/[0-9]*/stat 2>/dev/null | awk -v root="$1" -v mark="$2" '
        function say(line) { if (!said[line]++) print mark line }
        {
            pid = $1; name[pid] = $0; sub(/^[^(]*\(/, "", name[pid]); sub(/\) [^)]*$/, "", name[pid])
            sub(/.*\) /, "")
            if ($1 !~ /[ZX]/) { parent[pid] = $2; used[pid] = $12 + $13 }
        }
        END {
            for (pid in parent) {
                for (up = pid; up != root && (up in parent); ) up = parent[up]
                if (up != root) continue
                say("process " name[pid]); ticks += used[pid]; folders = folders " /proc/" pid "/fd"
                maps = "/proc/" pid "/maps"
                while ((more = (getline line <maps)) > 0) {
                    if (!(at = index(line, "/"))) continue
                    line = substr(line, at); sub(/ \(deleted\)$/, "", line)
                    if (line ~ /\.so[.0-9]*$/) say("library " line)
                    else if (line ~ /^\/dev\//) say("open " line)
                }
                close(maps)
                if (more < 0 && !system("[ -d /proc/" pid " ]")) say("hidden " pid)
            }
            if (!folders) exit
            say("ticks " ticks)
            list = "exec ls -l" folders " 2>/dev/null"
            while ((list | getline line) > 0) if (sub(/.* -> \//, "open /", line)) say(line)
        }'
}

# Runs `openssl speed -mr`, and looks at it while it waits between its first timing and the rest.
# Arguments: a path for a pipe, the number of processes, the seconds of a timing, a counter's
# command or nothing, and the command line. The evidence joins its standard error, after "@@".
#
# openssl says +DT there as a timing begins, and +R once it has read the clock at its end. In
# between, the pipe is filled, so that openssl cannot get past its +R until we read on.
held() {
    pipe=$1 waiting=$2 seconds=$3 counter=$4
    shift 4
    [ -p "$pipe" ] || mkfifo "$pipe" || return
    "$@" 2>"$pipe" &
    program=$!
    exec 3<"$pipe"
    while [ "$waiting" -gt 0 ] && { IFS= read -r line || [ -n "$line" ]; }; do
        printf '%s\n' "$line" >&2
        case $line in +DT*) waiting=$((waiting - 1)) ;; esac
    done <&3
    if [ "$waiting" = 0 ]; then
        while printf %4096s ''; do :; done >"$pipe" 3<&- &
        filler=$!
        sleep "$seconds"
        look $program @@ >&2
        [ -z "$counter" ] || printf '@@counter %.40s\n' "$(eval "$counter" 2>/dev/null)" >&2
        kill $filler
        wait $filler 2>/dev/null
        sed 's/^ *//' <&3 >&2
    fi
    wait $program
}
