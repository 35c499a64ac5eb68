# Start a job, follow it, and send back what it made.

start_job() {
    eval "$1"
    remove_job
    mkdir -p "$job/work" && cd "$job/work" && date +%s >../started || fail "$job cannot be made."
    if ! furnish; then
        remove_job
        fail "The build's files cannot be put in $store. Its disk may be full."
    fi
    declare -f use_knowledge_bank step steps tidy run_job >../run.sh && echo run_job >>../run.sh
    (OMFORGE_JOB=$job setsid bash ../run.sh </dev/null >>../log 2>&1 9>&- &)
    for _ in {1..500}; do
        [ ! -s ../pid ] || return 0
        sleep 0.01
    done
    fail "The build did not start."
}

# Starts the job unless it is there already, and follows its log from byte `sent`. A `tied` job ends with us.
build() {
    local cann=$1 key=$2 timing=$3 sent=$4 tied=$5 recipe=$6 state size order
    enter_cann "$cann" || fail "atc is no longer there."
    enter_job "$key"
    lock_store
    # A cancel that comes from now on waits for the lock, and so cannot miss the job.
    say ready ''
    read -r -t 60 order || exit
    trap exit HUP PIPE TERM
    if [ -n "$tied" ]; then trap 'is_running && remove_job' EXIT; fi
    if [ -n "$recipe" ] && [ "$(job_state)" = absent ]; then
        (prune)
        start_job "$recipe"
    fi
    exec 9>&-
    cd "$store"
    if is_running; then
        if [ -s "times/$timing" ]; then say earlier "$(<"times/$timing")"; fi
        say seconds $(($(date +%s) - $(<"$job/started")))
    fi
    while :; do
        state=$(job_state)
        size=$(stat -c %s "$job/log" 2>/dev/null)
        if [ "${size:-0}" -gt "$sent" ]; then
            say bytes $((size - sent))
            # Padded, in case the job is removed meanwhile.
            { tail -c "+$((sent + 1))" "$job/log"; yes ''; } 2>/dev/null | head -c $((size - sent))
            sent=$size
        fi
        [ "$state" = running ] || break
        read -r -t 0.1 order || [ $? -gt 128 ] || exit
    done
    say state "$state"
}

# The further arguments are patterns of paths to leave out.
collect() {
    local file pattern
    enter_job "$1"
    shift
    cd "$job/work" 2>/dev/null || fail "The build was removed before it could be collected."
    while IFS= read -r -d '' file; do
        for pattern; do
            [[ $file != $pattern ]] || continue 2
        done
        send_file "$file"
    done < <(find . -type f -printf '%P\0')
}
