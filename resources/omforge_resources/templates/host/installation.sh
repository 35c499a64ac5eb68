# What the host's CANN is.

# These differ from one terminal or login to the next. Any other variable may change what atc builds.
SESSION_VARIABLES='_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|DISPLAY|WINDOWID|HOSTNAME|KRB5CCNAME'
SESSION_VARIABLES+='|(SSH_|XDG_SESSION_|DBUS_|QT_|TERM|TMUX|GNOME_TERMINAL_|KONSOLE_|VSCODE_)[A-Z_]*'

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
    say variables "$(env -0 | grep -zvE "^($SESSION_VARIABLES)=" | LC_ALL=C sort -z | sha256sum)"
}

# `atc` is only a script. Its work is done by what lies beside it, and by CANN's libraries and tables.
cann_changed_since() {
    local real=$(readlink -f -- "$atc")
    [ -n "$(find -L "${real%/*}" "${atc%/*}" "$cann_home/lib64" -maxdepth 1 -type f -cnewer "$1" 2>/dev/null
        find -L "$opp"/built-in/{op_impl/ai_core/tbe/{config,impl_mode},fusion_pass/config} \
            ${TUNE_BANK_PATH:+"$TUNE_BANK_PATH"} -cnewer "$1" 2>/dev/null)" ]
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
    local module scratch
    enter_cann "$1" || return 0
    shift
    enter_store
    scratch=$(mktemp -d "$store/jobs/help.XXXXXX") || fail "Nothing can be written to $store."
    (cd "$scratch" && exec timeout -k 1 60 atc --help) >"$scratch/said" 2>&1 </dev/null
    say status $?
    say_each help <"$scratch/said"
    rm -rf -- "$scratch"
    say store "$store"
    say free "$(free_kilobytes)"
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
