# A recipe is made of calls of `place`, `copy`, `link`, `spare` and `step`.

place() {
    mkdir -p -- "$(dirname -- "$2")" || return
    # A tool may write to a file in a folder, which must not change the store's.
    { [[ $2 != */* ]] && ln -- "$store/files/$1" "$2" 2>/dev/null; } ||
        cp --no-preserve=mode -- "$store/files/$1" "$2"
}

copy() {
    mkdir -p -- "$(dirname -- "$2")" && cp --reflink=auto --no-preserve=mode -- "$1" "$2"
}

link() {
    link_folder "$1" "${2/#\~\//$HOME/}"
}

# atc writes its check report over whatever is there, and the path may come from someone else's project.
spare() {
    if [[ $1 == */* && $1 != *.json ]] || { [ -s "$1" ] && ! grep -qs '"total"' -- "$1"; }; then
        remove_job
        fail "check_report must name a new .json file or an earlier report, and $1 is neither."
    fi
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
    # It would send atc's reports to a folder that other builds share.
    unset ASCEND_WORK_PATH
    steps
    tidy
    date +%s >../finished
    # Workers that a tool has left behind.
    kill -KILL 0
}
