# The target's half of a detached job: sh job.sh ACTION [SECONDS]. It lies in the job's folder.
#
# A supervisor in one session runs the job in another, so that neither our going away nor the job's own
# `kill 0` can reach it. Nobody polls for an end: a process holds a FIFO open, and its reader sees end of file.
# Nor is a stored process id ever signalled from outside, since it may be a stranger's by then.

here=${0%/*}
. "$here/settings" # mark, deadline, grace, cleanup_limit, log_part, log_glimpse

# The date of BusyBox and of older macOS has no fractions.
now() {
    time=$(date +%s.%N)
    case $time in
    *.[0-9]*) echo "$time" ;;
    *) cut -d' ' -f1 /proc/uptime || perl -MTime::HiRes=time -e 'print time' || date +%s ;;
    esac 2>/dev/null
}

size() { echo $(($(cat "$@" 2>/dev/null | wc -c))); }

# A plain `&` would leave the job deaf to SIGINT. The second setsid finds itself a leader, and so forks.
detach() {
    if command -v setsid >/dev/null; then
        setsid setsid "$@"
    else
        (set -m; "$@" &)
    fi
}

# Prints "pid parent group" for each live process. Where sessions can be seen, they serve as the groups.
processes() {
    if [ -r /proc/self/stat ]; then
        cat /proc/[0-9]*/stat |
            awk -v by="$(command -v setsid)" '{ pid = $1; sub(/.*\) /, "") } $1 != "Z" { print pid, $2, by ? $4 : $3 }'
    else
        ps -A -o pid= -o ppid= -o pgid= -o stat= | awk '$4 !~ /^Z/ { print $1, $2, $3 }'
    fi 2>/dev/null
}

marked() {
    if [ -r /proc/self/stat ]; then
        grep -l "$mark=" /proc/[0-9]*/environ | cut -d/ -f3
    else
        ps axeww -o pid= -o command= | awk "/${mark}[=]/ { print \$1 }"
    fi 2>/dev/null
}

# Prints "pid:group" for all that carry the mark or are in $groups, and for their children and group mates.
members() {
    processes | awk -v marked="$(marked | tr '\n' ' ')" -v groups="$groups" '
        { parent[$1] = $2; group[$1] = $3 }
        END {
            for (i = split(marked, list, " "); i; i--) carries[list[i]]
            for (i = split(groups, list, " "); i; i--) ours[list[i]]
            do {
                more = 0
                for (pid in group)
                    if (!(pid in found) && (pid in carries || group[pid] in ours || parent[pid] in found)) {
                        found[pid]; ours[group[pid]]; more = 1
                        print pid ":" group[pid]
                    }
            } while (more)
        }'
}

# Ends the job's processes, wherever they have moved: TERM, then KILL once the grace is over.
sweep() {
    groups=$1 signal=TERM began=$(date +%s)
    while found=$(members) && [ -n "$found" ]; do
        waited=$(($(date +%s) - began))
        [ "$waited" -le "$grace" ] || signal=KILL
        [ "$waited" -le $((grace + 10)) ] || return
        groups=
        for member in $found; do
            groups="$groups ${member#*:}"
            kill -s "$signal" "${member%:*}" 2>/dev/null
        done
        signal=CONT # A suspended process cannot act on TERM.
        sleep 0.1
    done
}

# Keeps the start of its input and the two latest parts. dd passes on each write as it comes.
keep_log() {
    part=$here/log.head
    while before=$(size "$part"); dd bs=4096 count=256 >>"$part"; after=$(size "$part"); [ "$after" -gt "$before" ]; do
        [ "$after" -ge "$log_part" ] || continue
        [ ! -e "$here/log.older" ] || : >"$here/log.cut"
        [ ! -e "$here/log.tail" ] || mv "$here/log.tail" "$here/log.older"
        part=$here/log.tail
    done
}

# A line that was cut in two is dropped: half a secret could not be redacted.
print_end() {
    limit=$1
    set -- "$here/log.head" "$here/log.older" "$here/log.tail"
    first_line=1
    [ "$(size "$@")" -le "$limit" ] || first_line=2
    cat "$@" | tail -c "$limit" | tail -n +$first_line
} 2>/dev/null

print_log() {
    if [ ! -e "$here/log.cut" ] && [ "$(size "$here"/log.*)" -le $((2 * log_part)) ]; then
        print_end $((2 * log_part))
    else
        head -c "$log_part" "$here/log.head" | LC_ALL=C sed '$d'
        echo "[... the middle of the log is left out ...]"
        print_end "$log_part"
    fi
}

# The first process of the script $1. It outlasts TERM, to note how the script ended.
run() {
    trap : HUP INT TERM
    now >"$here/$1.began"
    echo $$ >"$here/$1.pid"
    sh "$here/$1" 5>&-
    echo "$? $(now)" >"$here/$1.exit"
}

# Runs the script $1 for at most $2 seconds and leaves nothing of it. Sets $cause.
contain() {
    exec 5<>"$here/$1.events" 6<"$here/$1.events"
    [ ! -e "$here/$1.stop" ] || echo stopped >&5
    detach env "$mark=1" sh "$0" run "$1" >&4 2>&4 3>&- 4>&- 6<&-
    exec 5>&-
    (sleep "$2" && echo deadline 1<>"$here/$1.events") 3>&- 4>&- 6<&- &
    read -r cause <&6 || cause=exited
    # With end of file the first process has come and gone; otherwise it may still be on its way.
    [ "$cause" = exited ] || [ -s "$here/$1.pid" ] || sleep 1
    sweep "$(cat "$here/$1.pid")"
    [ -s "$here/$1.exit" ] || echo "137 $(now)" >"$here/$1.exit"
}

supervise() {
    exec 3<>"$here/alive"
    mkdir "$here/claimed" || exit
    (keep_log; : >"$here/drained") <"$here/output" 3>&- &
    exec 4>"$here/output"
    contain script "$deadline"
    ending="$cause $(cat "$here/script.began") $(cat "$here/script.exit")"
    [ "$cause" = exited ] || [ ! -s "$here/cleanup" ] || contain cleanup "$cleanup_limit"
    exec 4>&-
    # Bounded, since a process that is not ours to kill may hold the log open.
    tries=200
    until [ -e "$here/drained" ] || [ $((tries -= 1)) -eq 0 ]; do sleep 0.01; done
    rm -f "$here/script" "$here/cleanup"
    echo "$ending" >"$here/ending"
    kill -s KILL -- -$$
}

# Succeeds as soon as the supervisor is gone, and fails after $1 seconds.
outwait() {
    exec 3<>"$here/alive" 4<"$here/alive" 3>&-
    sleep "$1" &
    timer=$!
    (read -r _ <&4; kill -s KILL "$timer") &
    if wait "$timer"; then kill -s KILL $!; wait; return 1; fi
} >/dev/null 2>&1

start() {
    # A second supervisor would give up by itself, but perhaps only while the folder is being removed.
    [ -d "$here/claimed" ] || detach sh "$0" supervise </dev/null >/dev/null 2>&1
    until [ -s "$here/script.pid" ]; do sleep 0.01; done
    cat "$here/script.pid"
}

poll() {
    if ! outwait "$1" && [ ! -s "$here/ending" ]; then
        echo running
        print_end "$log_glimpse"
    elif [ -s "$here/ending" ]; then
        cat "$here/ending"
        print_log
    else
        sweep
        echo lost
    fi
}

stop() {
    [ ! -s "$here/ending" ] || return 0
    : >"$here/script.stop"
    echo stopped 1<>"$here/script.events"
    outwait "$1" || return
    [ -s "$here/ending" ] || sweep
}

"$@"
