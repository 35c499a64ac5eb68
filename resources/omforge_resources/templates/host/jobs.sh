# Find a job in the store, keep it or end it.

# Every process of a job inherits OMFORGE_JOB, so that no number that was given out again is mistaken for it.
is_running() {
    [ -s "$job/pid" ] && grep -qszFx "OMFORGE_JOB=$job" "/proc/$(<"$job/pid")/environ"
}

job_state() {
    if is_running; then echo running
    elif [ -e "$job/kept" ]; then echo kept
    elif [ -e "$job/finished" ]; then echo finished
    else echo absent
    fi
}

remove_job() {
    if is_running; then kill -KILL -- "-$(<"$job/pid")" 2>/dev/null; fi
    end_processes
    rm -rf -- "$job"
}

enter_job() {
    enter_store
    job=$store/jobs/$1
}

# Tells the first that exists of the jobs named, and failing those, of the kept ones whose names begin with `alike`.
find_job() {
    local alike=$2 state
    enter_cann "$1" || fail "atc is no longer there."
    shift 2
    enter_store
    for job in "${@/#/$store/jobs/}" "$store/jobs/$alike"-*/kept; do
        job=${job%/kept} state=$(job_state)
        if [ "$state" = kept ] && cann_changed_since "$job/finished"; then
            remove_job
        elif [ "$state" != absent ]; then
            say job "${job##*/}"
            say state "$state"
            return
        fi
    done
}

discard() {
    enter_job "$1"
    lock_store
    remove_job
}

# After a job that succeeded. Only a `repeatable` one is kept.
conclude() {
    local timing=$2 repeatable=$3
    enter_job "$1"
    echo $(($(<"$job/finished") - $(<"$job/started"))) >"times/$timing"
    end_processes
    if [ -n "$repeatable" ]; then touch "$job/kept" "$job"; else remove_job; fi
}
