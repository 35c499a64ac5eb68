#!/usr/bin/env bash
# Written by omforge. Compiles the model beside this script to an .om, on a Linux machine that has CANN.
# Run it from any folder: bash build.sh
[ -n "${BASH_VERSION:-}" ] || exec bash "$0"
set -eo pipefail

build_inputs=(example_prepared.onnx example.keep_dtype.cfg)
link_names=()
link_targets=()
om_output=example
om_destination=example
tuning_steps=(run_aoe_1)

run_aoe_1() {
aoe \
    --job_type=1 \
    --framework=5 \
    --model=example_prepared.onnx \
    --output=_tuned \
    --input_shape=image:-1,3,64,64 \
    --dynamic_batch_size=1,4
}

run_atc() {
atc \
    --framework=5 \
    --model=example_prepared.onnx \
    --output=example \
    --soc_version=Ascend310P3 \
    --input_shape=image:-1,3,64,64 \
    --dynamic_batch_size=1,4 \
    --keep_dtype=example.keep_dtype.cfg
}

fail() {
    printf 'build.sh: %s\n' "$1" >&2
    exit 1
}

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

from_bundle() {
    case $1 in
        /*) printf '%s' "$1" ;;
        '~/'*) printf '%s' "$HOME/${1:2}" ;;
        *) printf '%s' "$bundle/$1" ;;
    esac
}

# The compiler works on copies, as the bundle's own path may not be plain.
enter_scratch() {
    local root name index
    for root in "${TMPDIR:-/tmp}" /tmp /var/tmp; do
        root=$(readlink -f -- "$root") || continue
        if is_plain "$root" && scratch=$(mktemp -d "$root/omforge-XXXXXX"); then
            break
        fi
    done
    [ -n "$scratch" ] || fail "No temporary folder is usable. Set TMPDIR to one with a plain name."
    job=$scratch
    trap 'end_processes; rm -rf -- "$scratch" "$unfinished"' EXIT
    cd "$scratch"
    for name in build.sh "${build_inputs[@]}"; do
        ln -L -- "$bundle/$name" "$name" 2>/dev/null || cp -- "$bundle/$name" "$name" ||
            fail "$name cannot be copied to $scratch. If that disk is full, set TMPDIR to another."
    done
    for index in "${!link_names[@]}"; do
        link_folder "${link_names[index]}" "$(from_bundle "${link_targets[index]}")"
    done
}

# A tool can crash after its success line, or fail with status 0, so both must agree.
succeeds() {
    (trap end_processes EXIT && OMFORGE_JOB=$job "$1") </dev/null 2>&1 | tee "$2" && grep -qF -- "$3" "$2"
}

# An .om's header gives the length of the rest: at byte 184, or in older files at byte 76.
is_whole() {
    local length
    [ "$(head -c 4 -- "$1" 2>/dev/null)" = IMOD ] && [ "$(wc -c <"$1")" -gt 256 ] || return
    length=$(($(od -An -tu8 -j184 -N8 -- "$1")))
    [ $length != 0 ] || length=$(($(od -An -tu4 -j76 -N4 -- "$1")))
    [ "$(wc -c <"$1")" -ge $((256 + length)) ]
}

build() {
    local step
    for step in "${tuning_steps[@]}"; do
        use_knowledge_bank tune_bank
        succeeds "$step" aoe.log 'Aoe process finished' || return
    done
    succeeds run_atc atc.log 'ATC run success' || return
    if [ -s "$om_output.exeom" ]; then
        models=("$om_output.exeom")
        if [ -f "$om_output.dbg" ]; then models+=("$om_output.dbg"); fi
    else
        models=("$om_output"*.om)
        is_whole "${models[0]}"
    fi
}

bundle_is_unchanged() {
    local name
    for name in build.sh "${build_inputs[@]}"; do
        [ "$name" -ef "$bundle/$name" ] || cmp -s -- "$name" "$bundle/$name" || return
    done
}

deliver() {
    local folder model target
    folder=$(dirname -- "$destination")
    if [ -d weight ]; then cp -R weight "$folder/"; fi
    for model in "${models[@]}"; do
        target=$destination${model#"$om_output"}
        mv -f -- "$model" "$unfinished" || fail "$target cannot be written. Its disk may be full."
        mv -fT -- "$unfinished" "$target"
        printf 'Built %s\n' "$target"
    done
}

keep_by_products() {
    rm -rf -- build.sh "${build_inputs[@]}" weight aoe_workspace ./*.om ./*.exeom
    find . -type l -delete
    rm -f -- "$bundle"/atc-output/{aoe.log,{check,fusion}_result.json} 2>/dev/null || true
    # The .om can be bound for another folder, so a bundle that is read-only does not fail the build.
    { mkdir -p -- "$bundle/atc-output" && cp -R . "$bundle/atc-output/"; } || true
}

find_cann || fail "atc was not found. Install CANN, or source its set_env.sh first."
settle_on_compiler
bundle=$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")
destination=$(from_bundle "$om_destination")
mkdir -p -- "$(dirname -- "$destination")"
[ -w "$(dirname -- "$destination")" ] || fail "$destination.om cannot be written."
scratch= unfinished=$destination.unfinished-$$
enter_scratch

if ! build; then
    keep_by_products
    fail "The build failed, and no .om was written. The logs are in $bundle/atc-output."
elif bundle_is_unchanged; then
    deliver
    keep_by_products
else
    mkdir -p -- "$bundle/previous"
    destination=$(mktemp -d "$bundle/previous/XXXXXX")/$om_output
    deliver
    fail "The bundle changed during the build, so that .om is already out of date. Run this again."
fi
