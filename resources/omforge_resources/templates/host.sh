# omforge's half on a build host. It arrives on bash's standard input, followed by one call of `answer`.
# A reply is lines of "key value". The value of a `bytes` line is the count of raw bytes that follow it.
#
# The store holds files/<SHA-256>, times/<model> and jobs/<key>/{work/,log,pid,started,finished,kept}.

KEPT_DAYS=14
KEPT_KILOBYTES=20000000

say() {
    printf '%s %s\n' "$1" "${2//$'\n'/ }"
}

say_each() {
    local line
    while IFS= read -r line || [ -n "$line" ]; do say "$1" "$line"; done
}

fail() {
    say fail "$1"
    exit 1
}

answer() {
    # Whatever a login script has printed stands before this.
    printf '\nomforge answers\n'
    unset CDPATH
    shopt -s nullglob
    "$@"
    say end ''
}

# ---- The installation

# A folder or script that the user has named is the only place looked at.
enter_cann() {
    local named=${1/#\~\//$HOME/}
    if [ -z "$named" ]; then
        find_cann || return
    elif [ -f "$named" ]; then
        load "$named"
    elif [ -f "$named/set_env.sh" ]; then
        load "$named/set_env.sh"
    else
        [ -e "$named/bin/atc" ] || [ -d "$named/atc" ] || [ -d "$named/compiler" ] || return
        load "$(dirname -- "$named")/set_env.sh"
        export ASCEND_HOME_PATH=$named PATH=$named/bin:$named/atc/bin:$named/compiler/bin:$PATH
    fi
    set +eu
    has_compiler || return
    settle_on_compiler
    opp=${ASCEND_OPP_PATH:-$cann_home/opp}
}

environment() {
    enter_cann "$1" || return 0
    env -0 | base64 -w0 | say_each environment
}

survey() {
    local file custom
    say system "$(uname -sm)"
    enter_cann "$1" || return 0
    say atc "$(readlink -f -- "$atc")"
    say home "$cann_home"
    say cores "$(env -u OMP_NUM_THREADS nproc)"
    say workers "$TE_PARALLEL_COMPILER"
    say aoe "$(type -P aoe)"
    say_each memory </proc/meminfo
    for file in "$cann_home"/*-linux/ascend_{toolkit,ops}_install.info "$cann_home/version.cfg"; do
        grep -h version= -- "$file" 2>/dev/null | say_each version
    done
    for file in "$cann_home"/*/data/platform_config/*.ini; do
        say chip "${file##*/} $(sed -n 's/^Short_SoC_version *= *//p' -- "$file")"
    done
    for file in "$opp"/{built-in/op_impl,op_impl/built-in}/ai_core/tbe/config/*/aic-*.json; do
        file=${file%/*}
        say package "${file##*/}"
    done
    # Whatever changes when CANN or a package of custom operators is installed again.
    IFS=: read -ra custom <<<"$ASCEND_CUSTOM_OPP_PATH"
    say mark "$(find -L "$atc" "$opp/version.info" "$opp/vendors" "${custom[@]}" -type f \
        -printf '%p %s %T@\n' 2>/dev/null | sort | cksum)"
}

devices() {
    local table first
    enter_cann "$1" || return 0
    table=$(PATH=$PATH:/usr/local/sbin:/usr/local/bin timeout 60 npu-smi info 2>/dev/null </dev/null)
    say_each npu <<<"$table"
    first=$(sed -n 's/^| *\([0-9][0-9]*\) .*/\1/p' <<<"$table" | head -n 1)
    if [ -n "$first" ]; then
        PATH=$PATH:/usr/local/sbin:/usr/local/bin
        timeout 60 npu-smi info -t board -i "$first" -c 0 2>/dev/null </dev/null | say_each board
        timeout 60 npu-smi info -t board -i "$first" 2>/dev/null </dev/null | say_each board
    fi
    timeout 120 aoe -h 2>&1 </dev/null | say_each aoe_help
}

examine() {
    local module
    enter_cann "$1" || return 0
    shift
    enter_store
    timeout 120 atc --help 2>&1 </dev/null | say_each help
    say store "$store"
    say free "$(df -Pk . | { read -r _ && read -r _ _ _ free _ && echo "$free"; })"
    say python "$(type -P python3)"
    say numpy "$(python3 -c 'import numpy; print(numpy.__version__)' 2>/dev/null </dev/null)"
    for module; do
        python3 -c "import $module" >/dev/null 2>&1 </dev/null || say lacks "$module"
    done
}

tables() {
    local pattern file IFS=
    enter_cann "$1" && cd -- "$cann_home" || return 0
    shift
    shopt -s globstar
    for pattern; do
        for file in $pattern; do send_file "$file"; done
    done
}

send_file() {
    if [ -f "$1" ] && [ -r "$1" ] && [[ $1 != *$'\n'* ]]; then
        say file "$1"
        say bytes "$(stat -Lc %s -- "$1")"
        cat -- "$1"
    fi
}

# ---- The store

enter_store() {
    local tool
    for tool in flock setsid sha256sum find; do
        hash "$tool" 2>/dev/null || fail "It lacks the program $tool."
    done
    for store in "${XDG_CACHE_HOME:-$HOME/.cache}/omforge/builds" {/var/tmp,/tmp}/"omforge-$UID"; do
        # In a folder that all may write to, someone else could have made it, or a link of its name.
        if is_plain "$(readlink -m -- "$store")" && [ ! -L "$store" ] &&
            mkdir -p -m 700 -- "$store" 2>/dev/null && [ -O "$store" ] && cd -P -- "$store" &&
            mkdir -p files jobs times 2>/dev/null; then
            store=$PWD
            return
        fi
    done
    fail "No folder for builds can be made in ~/.cache, /var/tmp or /tmp."
}

lock_store() {
    exec 9>>"$store/lock" && flock 9 || fail "$store cannot be locked."
}

missing() {
    local digest
    enter_store
    for digest; do
        if [ -f "files/$digest" ]; then touch "files/$digest"; else say missing "$digest"; fi
    done
}

# The arguments are pairs of digest and size, for the files that follow on standard input.
receive() {
    enter_store
    part=$store/files/part.$$
    trap 'rm -f -- "$part"' EXIT
    trap exit HUP PIPE
    while [ $# -gt 0 ]; do
        head -c "$2" >"$part" || fail "A file cannot be written to $store. Its disk may be full."
        [ "$(sha256sum <"$part")" = "$1  -" ] || fail "A file changed while it was being sent."
        chmod 400 "$part" && mv -f "$part" "files/$1"
        shift 2
    done
}

# Newest first, so that what goes is what was used longest ago. The last hour's may be about to be used.
prune() {
    local entry size total=0
    while IFS= read -r entry; do
        job=$store/$entry
        read -r size _ <<<"$(du -sk -- "$entry")"
        total=$((total + size))
        if [ -n "$(find "$entry" -maxdepth 0 -mtime "+$KEPT_DAYS")" ] ||
            { [ $total -gt $KEPT_KILOBYTES ] && [ -n "$(find "$entry" -maxdepth 0 -mmin +60)" ] &&
                { [ -f "$entry" ] || [ -e "$entry/kept" ]; }; }; then
            is_running || rm -rf -- "$entry"
        fi
    done < <(find files jobs -mindepth 1 -maxdepth 1 -printf '%T@ %p\n' | sort -rn | cut -d' ' -f2-)
}

clean() {
    enter_store
    lock_store
    for job in "$store"/{files,times,jobs}/*; do
        if is_running; then say running "${job##*/}"; else rm -rf -- "$job"; fi
    done
}

# ---- Jobs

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

# Its process group, and whatever has left that. Again and again, as one may start another meanwhile.
end_processes() {
    local found
    for _ in {1..100}; do
        found=$(grep -lszFx "OMFORGE_JOB=$job" /proc/[0-9]*/environ | cut -d/ -f3)
        [ -n "$found" ] || break
        kill -KILL $found 2>/dev/null
        sleep 0.02
    done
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

state() {
    enter_job "$1"
    say state "$(job_state)"
}

discard() {
    enter_job "$1"
    lock_store
    remove_job
}

keep() {
    enter_job "$1"
    end_processes
    touch "$job/kept" "$job"
    echo $(($(<"$job/finished") - $(<"$job/started"))) >"times/$2"
}

# A recipe is made of calls of `place`, `link` and `step`.
place() {
    mkdir -p -- "$(dirname -- "$2")" || return
    # A tool may write to a file in a folder, which must not change the store's.
    { [[ $2 != */* ]] && ln -- "$store/files/$1" "$2" 2>/dev/null; } ||
        cp --no-preserve=mode -- "$store/files/$1" "$2"
}

link() {
    local target=${2/#\~\//$HOME/}
    mkdir -p -- "$target" "$(dirname -- "$1")" && { [ -e "$1" ] || ln -s -- "$target" "$1"; }
}

# Lines that begin with the character 036 are ours. A tool can fail with status 0, hence the banner.
step() {
    local banner=$1 status from=$(($(stat -c %s ../log) + 1))
    shift
    printf '\036begin %s\n' "$1"
    "$@"
    status=$?
    printf '\n\036status %d\n' $status
    [ $status = 0 ] && tail -c "+$from" ../log | grep -aqF -- "$banner"
}

run_job() {
    echo $$ >../pid
    steps
    tidy
    date +%s >../finished
    # Workers that a tool has left behind.
    kill -KILL 0
}

start_job() {
    eval "$1"
    remove_job
    mkdir -p "$job/work" && cd "$job/work" && date +%s >../started || fail "$job cannot be made."
    furnish || fail "The build's files cannot be put in $job."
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
    read -r order || exit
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
