# omforge's half on a build host. These files arrive on bash's standard input, followed by one call of `answer`.
# A reply is lines of "key value". The value of a `bytes` line is the count of raw bytes that follow it.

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

send_file() {
    if [ -f "$1" ] && [ -r "$1" ] && [[ $1 != *$'\n'* ]]; then
        say file "$1"
        say bytes "$(stat -Lc %s -- "$1")"
        cat -- "$1"
    fi
}
