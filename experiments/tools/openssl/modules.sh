# shellcheck shell=sh
# Shows what an OpenSSL program has loaded, in few processes and never beside a timed operation.

# Prints the libraries, names and CPU ticks of process $1 and its descendants, and with $2 their open
# files, each line after the mark $3. Then it copies its input, without the spaces that lead a line.
list_modules() {
    # A kernel that lists a process's children saves reading of all the others.
    parents=
    [ -f "/proc/$1/task/$1/children" ] ||
        parents=$(cat /proc/[0-9]*/stat 2>/dev/null | sed 's/ .*) . \([0-9]*\) .*/ \1/')
    PARENTS=$parents awk -v root="$1" -v files="$2" -v mark="$3" '
        function say(line) { if (!said[line]++) print mark line }
        function visit(pid,    folder, line, name, field, more, at, children, child) {
            folder = "/proc/" pid
            if ((getline line <(folder "/stat")) <= 0) return
            name = line; sub(/^[^(]*\(/, "", name); sub(/\) [^)]*$/, "", name)
            sub(/.*\) /, "", line); split(line, field, " ")
            if (field[1] ~ /[ZX]/) return
            say("process " name); ticks += field[12] + field[13]; folders = folders " " folder "/fd"
            while ((more = (getline line <(folder "/maps"))) > 0) {
                if (!(at = index(line, "/"))) continue
                line = substr(line, at); sub(/ \(deleted\)$/, "", line)
                if (line ~ /\.so[.0-9]*$/) say("library " line)
                else if (line ~ /^\/dev\//) say("open " line)
            }
            if (more < 0) say("hidden " pid)
            line = below[pid]; getline line <(folder "/task/" pid "/children")
            close(folder "/stat"); close(folder "/maps"); close(folder "/task/" pid "/children")
            split(line, children, " ")
            for (child in children) visit(children[child])
        }
        BEGIN {
            for (n = split(ENVIRON["PARENTS"], pair, " "); n > 1; n -= 2)
                below[pair[n]] = below[pair[n]] " " pair[n - 1]
            visit(root)
            if (folders) say("ticks " ticks)
            list = "exec ls -ln" folders " 2>/dev/null"
            while (files && folders && (list | getline line) > 0) if (sub(/.* -> \//, "open /", line)) say(line)
        }
        { sub(/^ +/, ""); print }'
}

# Runs `openssl speed -mr`, and lists its modules while it waits between its first timing and the rest.
# Arguments: a path for a pipe, the number of processes, the seconds of a timing, the second argument of
# `list_modules`, a counter's command or nothing, and the command line. The evidence joins its standard
# error, after "@@".
#
# openssl says +DT there as a timing begins, and +R once it has read the clock at its end. In
# between, the pipe is filled, so that openssl cannot get past its +R until we read on.
run_with_pause() {
    pipe=$1 waiting=$2 seconds=$3 files=$4 counter=$5
    shift 5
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
        kill $filler
        wait $filler 2>/dev/null
        [ -z "$counter" ] || printf '@@counter %.40s\n' "$(eval "$counter" 2>/dev/null)" >&2
        list_modules $program "$files" @@ <&3 >&2
    fi
    wait $program
}
