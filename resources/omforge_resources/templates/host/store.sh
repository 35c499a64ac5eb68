# The store holds files/<SHA-256>, times/<model> and jobs/<key>/{work/,log,pid,started,finished,kept}.

KEPT_DAYS=14
KEPT_KILOBYTES=20000000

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

free_kilobytes() {
    df -Pk . | { read -r _ && read -r _ _ _ free _ && echo "$free"; }
}

# Newest first, so that what goes is what was used longest ago. The last hour's may be about to be used.
prune() {
    local entry size total=0 limit=$(free_kilobytes)
    [ "${limit:-$KEPT_KILOBYTES}" -lt $KEPT_KILOBYTES ] || limit=$KEPT_KILOBYTES
    while IFS= read -r entry; do
        job=$store/$entry
        read -r size _ <<<"$(du -sk -- "$entry")"
        total=$((total + size))
        if [ -n "$(find "$entry" -maxdepth 0 -mtime "+$KEPT_DAYS")" ] ||
            { [ $total -gt $limit ] && [ -n "$(find "$entry" -maxdepth 0 -mmin +60)" ] &&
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
