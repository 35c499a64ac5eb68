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

# The compiler works on copies, as the bundle's own path may not be plain.
enter_scratch() {
    local root name index target
    for root in "${TMPDIR:-/tmp}" /tmp /var/tmp; do
        root=$(readlink -f -- "$root") || continue
        if is_plain "$root" && scratch=$(mktemp -d "$root/omforge-XXXXXX"); then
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
        use_knowledge_bank tune_bank
        succeeds "$step" aoe.log 'Aoe process finished' || return
    done
    succeeds run_atc atc.log 'ATC run success' || return
    models=("$om_output"*.om)
    [ "$(head -c 4 -- "${models[0]}" 2>/dev/null)" = IMOD ]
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

find_cann || fail "atc was not found. Install CANN, or source its set_env.sh first."
settle_on_compiler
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
