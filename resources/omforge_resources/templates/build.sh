#!/usr/bin/env bash
# Written by omforge. Compiles the model beside this script to an .om, on a Linux machine that has CANN.
# Run it from any folder: bash build.sh
[ -n "${BASH_VERSION:-}" ] || exec bash "$0"
set -eo pipefail

# RECIPE

fail() {
    printf 'build.sh: %s\n' "$1" >&2
    exit 1
}

# CANN

from_bundle() {
    case $1 in
        /*) printf '%s' "$1" ;;
        '~/'*) printf '%s' "$HOME/${1:2}" ;;
        *) printf '%s' "$bundle/$1" ;;
    esac
}

# A run and its compiler hold a lock in their folder, so a free one marks what a killed run has left.
clear_leftovers() {
    local folder
    for folder in "$1"/omforge-script-??????; do
        if [ -O "$folder" ] && [ ! -L "$folder" ] && [ -f "$folder/.lock" ]; then
            { flock -n 9 && rm -rf -- "$folder"; } 2>/dev/null 9>>"$folder/.lock" || true
        fi
    done
}

# The compiler works on copies, as the bundle's own path may not be plain.
enter_scratch() {
    local root name index
    for root in "${TMPDIR:-/tmp}" /tmp /var/tmp; do
        root=$(readlink -f -- "$root") || continue
        clear_leftovers "$root"
        if is_plain "$root" && scratch=$(mktemp -d "$root/omforge-script-XXXXXX"); then
            break
        fi
    done
    [ -n "$scratch" ] || fail "No temporary folder is usable. Set TMPDIR to one with a plain name."
    job=$scratch
    trap 'end_processes; rm -rf -- "$scratch" "$unfinished"' EXIT
    cd "$scratch"
    exec 9>.unlocked
    if flock -n 9 2>/dev/null; then mv .unlocked .lock; fi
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
    rm -rf -- .lock .unlocked build.sh "${build_inputs[@]}" weight aoe_workspace ./*.om ./*.exeom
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
