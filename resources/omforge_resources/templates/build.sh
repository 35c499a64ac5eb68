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

has_compiler() {
    hash atc 2>/dev/null
}

load() {
    local set_env=$1
    shift
    if [ -r "$set_env" ]; then source "$set_env" >/dev/null || true; fi
}

find_cann() {
    local named=$ASCEND_HOME_PATH place
    if [ -n "$named" ]; then
        has_compiler || load "$named/set_env.sh"
        has_compiler || load "$named/../set_env.sh"
        has_compiler || PATH=$PATH:$named/bin:$named/atc/bin:$named/compiler/bin
    fi
    for place in {"$HOME",/usr/local}/Ascend/{cann,ascend-toolkit}; do
        has_compiler || load "$place/set_env.sh"
    done
    has_compiler || fail "atc was not found. Install CANN, or source its set_env.sh first."
    # Without an NPU driver, the compiler starts only with CANN's stand-ins for the driver's libraries.
    if [ -n "$ASCEND_HOME_PATH" ] && [ ! -e /dev/davinci_manager ]; then
        export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$ASCEND_HOME_PATH/$(uname -m)-linux/devlib
    fi
}

from_bundle() {
    case $1 in
        /*) printf '%s' "$1" ;;
        '~/'*) printf '%s' "$HOME/${1:2}" ;;
        *) printf '%s' "$bundle/$1" ;;
    esac
}

# The compiler refuses a file whose real path holds a space or most punctuation, so it works on copies.
enter_scratch() {
    local root name index target
    for root in "${TMPDIR:-/tmp}" /tmp /var/tmp; do
        root=$(readlink -f -- "$root") || continue
        if (LC_ALL=C && [[ $root != *[!A-Za-z0-9._/-]* ]]) && scratch=$(mktemp -d "$root/omforge-XXXXXX"); then
            break
        fi
    done
    [ -n "$scratch" ] || fail "No temporary folder is usable. Set TMPDIR to one with a plain name."
    trap 'rm -rf -- "$scratch"' EXIT
    cd "$scratch"
    for name in build.sh "${build_inputs[@]}"; do
        ln -L -- "$bundle/$name" "$name" 2>/dev/null || cp -- "$bundle/$name" "$name"
    done
    for index in "${!link_names[@]}"; do
        name=${link_names[index]} target=$(from_bundle "${link_targets[index]}")
        mkdir -p -- "$target" "$(dirname -- "$name")"
        [ -e "$name" ] || ln -s -- "$target" "$name"
    done
}

# A tool can crash after its success line, or fail with status 0, so both must agree.
succeeds() {
    "$1" </dev/null 2>&1 | tee "$2" && grep -qF -- "$3" "$2"
}

build() {
    local step
    for step in "${tuning_steps[@]}"; do
        succeeds "$step" aoe.log 'Aoe process finished' || return
    done
    succeeds run_atc atc.log 'ATC run success' || return
    models=("$om_output"*.om)
    [ -s "${models[0]}" ]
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
        mv -f -- "$model" "$target.unfinished"
        mv -f -- "$target.unfinished" "$target"
        printf 'Built %s\n' "$target"
    done
}

keep_by_products() {
    rm -rf -- build.sh "${build_inputs[@]}" weight aoe_workspace ./*.om
    find . -type l -delete
    # The .om can be bound for another folder, so a bundle that is read-only does not fail the build.
    { mkdir -p -- "$bundle/atc-output" && cp -R . "$bundle/atc-output/"; } || true
}

find_cann
bundle=$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")
destination=$(from_bundle "$om_destination")
mkdir -p -- "$(dirname -- "$destination")"
[ -w "$(dirname -- "$destination")" ] || fail "$destination.om cannot be written."
scratch=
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
