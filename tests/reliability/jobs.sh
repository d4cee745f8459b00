# shellcheck shell=sh
# Commands in the background, and the moments at which tests disturb them. Source it after common.sh.

# A shell starts background jobs with SIGINT ignored, and quern respects that.
env --default-signal=INT true 2>/dev/null || skip "env cannot restore SIGINT"

start() {
    echo "+ quern $*"
    env --default-signal=INT quern "$@" >out 2>err &
    job=$!
}

# stall ARGUMENT...: starts a command whose results go to a pipe, and reads one line of them from
# descriptor 3. With more to print than a pipe holds, it stops in the middle of its work.
stall() {
    echo "+ quern $*"
    [ -p results ] || mkfifo results
    env --default-signal=INT quern "$@" >results 2>err &
    job=$!
    exec 3<results
    read -r first_line <&3
}

# release STATUS: lets a stalled command go on, leaving all its results in `out`.
release() {
    { echo "$first_line" && cat <&3; } >out
    exec 3<&-
    ends_with "$1"
}

# await COMMAND...: until it succeeds. The job must last that long.
await() {
    until "$@"; do
        kill -0 "$job" 2>/dev/null || fail "the job ended before: $*"
        sleep 0.01
    done
}

ends_with() {
    status=0
    wait "$job" 2>/dev/null || status=$?
    equal $status "$1"
}

# stop SIGNAL STATUS
stop() {
    kill -"$1" "$job"
    ends_with "$2"
}
