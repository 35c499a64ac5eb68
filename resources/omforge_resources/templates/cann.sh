# People put a script called atc on their PATH that runs `omforge atc`. Running that would never end.
has_compiler() {
    local atc ours='^[^#]*omforge(\.cli)?["'\'']?\s+atc\s.*\$'
    while IFS= read -r atc; do
        if [ -f "$atc" ] && ! head -c 4096 -- "$atc" | grep -aE "$ours" >/dev/null; then
            [[ $atc == /* ]] || atc=$PWD/$atc
            [ "$atc" = "$(type -P atc)" ] || PATH=${atc%/*}:$PATH
            return 0
        fi
    done <<<"$(type -aP atc)"
    return 1
}

load() {
    local set_env=$1
    shift
    if [ -r "$set_env" ]; then source "$set_env" </dev/null >/dev/null || true; fi
}

load_home() {
    has_compiler || load "$1/set_env.sh"
    has_compiler || load "$(dirname -- "$1")/set_env.sh"
    has_compiler || PATH=$PATH:$1/bin:$1/atc/bin:$1/compiler/bin
}

find_cann() {
    local place
    if [ -n "$ASCEND_HOME_PATH" ]; then load_home "$ASCEND_HOME_PATH"; fi
    for place in {"$HOME",/usr/local}/Ascend/{cann,ascend-toolkit}; do
        has_compiler || load "$place/set_env.sh"
    done
    has_compiler
}

# Sets `atc` and `cann_home`. Without an NPU driver, atc starts only with CANN's stand-ins for its libraries.
settle_on_compiler() {
    atc=$(type -P atc)
    cann_home=${ASCEND_HOME_PATH:-$(readlink -f -- "$atc" | sed -E 's#(/[^/]*-linux|/atc|/compiler)?(/bin)?/[^/]*$##')}
    if [ ! -e /dev/davinci_manager ]; then
        export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$cann_home/$(uname -m)-linux/devlib
    fi
}

# The compiler refuses a file whose real path holds a space or most punctuation, and is misled by an ".om" in it.
is_plain() {
    (LC_ALL=C && [[ $1 != *[!A-Za-z0-9._/-]* && $1 != *.om* ]])
}

# Makes the name $1 lead to the folder $2. No link is made through another, as it would land outside this folder.
link_folder() {
    mkdir -p -- "$2" || return
    if [ "$(readlink -m -- "$1")" = "$(pwd -P)/$1" ] && [ ! -e "$1" ]; then
        mkdir -p -- "$(dirname -- "$1")" && ln -s -- "$2" "$1"
    fi
}

# Ends all that inherited OMFORGE_JOB=$job. Again and again, as one may start another meanwhile.
end_processes() {
    local found
    for _ in {1..100}; do
        found=$(grep -lszFx "OMFORGE_JOB=$job" /proc/[0-9]*/environ | cut -d/ -f3) || true
        [ -n "$found" ] || break
        kill -KILL $found 2>/dev/null || true
        sleep 0.02
    done
}

# aoe writes what it learns there, and the atc that follows reads it. A bank of the user's own wins.
use_knowledge_bank() {
    export TUNE_BANK_PATH=${TUNE_BANK_PATH:-$PWD/$1}
    mkdir -p -- "$TUNE_BANK_PATH"
}
