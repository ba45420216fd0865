# shellcheck shell=bash
# Completion for cdcscope in bash. Commands, options and values come from the program's own --help.

# Asks the server that the words typed so far lead to.
_cdcscope_slots() {
    local program=$1 connection=()
    while shift && (($#)); do
        case $1 in
        -[dhpU] | --dbname | --host | --port | --username | --connector | --subscription)
            connection+=("$1" "${2-}")
            ;;
        -[dhpU]* | --dbname=* | --host=* | --port=* | --username=* | --connector=* | --subscription=*)
            connection+=("$1")
            ;;
        esac
    done
    PGCONNECT_TIMEOUT=2 "$program" slots -w --format json "${connection[@]}" |
        sed -n 's/.*"slot":"\([a-z0-9_]*\)".*/\1/p'
}

# macOS has bash 3.2, without mapfile.
_cdcscope_offer() {
    local word
    COMPREPLY=()
    while IFS= read -r word; do
        COMPREPLY+=("$word")
    done < <(compgen "$@")
}

_cdcscope() {
    local program=${1/#\~/$HOME} current=$2 line=${COMP_LINE:0:COMP_POINT}
    local words=() word previous='' command='' commands candidates=''
    commands=$("$program" --help | sed -n 's/^  cdcscope \([a-z-]*\) .*/\1/p')
    # COMP_WORDS keeps quotes and breaks a URI at its colons. xargs unquotes, and runs nothing typed.
    while IFS= read -r word; do
        [[ -z $command && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]] && command=$word
        words+=("$word")
        previous=${word%=}
    done < <(xargs printf '%s\n' <<<"${line%"$current"}" 2>/dev/null)

    if [[ $previous == -S || $previous == --slot ]]; then
        candidates=$(_cdcscope_slots "$program" "${words[@]}" 2>/dev/null)
    elif [[ $current == -* ]]; then
        candidates=$("$program" ${command:+"$command"} --help |
            sed -n 's/^  .\{3\} \(--[a-z-]*\) .*/\1/p')
    elif ((${#words[@]} == 1)); then
        type compopt >/dev/null 2>&1 && compopt -o filenames
        _cdcscope_offer -f -W "$commands" -- "$current"
        return
    elif [[ $previous == --* && $previous != *[!a-z-]* ]]; then
        candidates=$("$program" ${command:+"$command"} --help |
            sed -n "s/^  ... $previous .*{\(.*\)}\$/\1/p" | tr , ' ')
    fi
    _cdcscope_offer -W "$candidates" -- "$current"
}

complete -o default -F _cdcscope cdcscope
