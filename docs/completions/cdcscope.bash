# shellcheck shell=bash
# Completion for cdcscope in bash. Commands and options come from the program's own --help.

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

_cdcscope() {
    local program=${1/#\~/$HOME} current=$2 line=${COMP_LINE:0:COMP_POINT}
    local words word command='' commands candidates
    # COMP_WORDS keeps quotes and breaks a URI at its colons. xargs unquotes, and runs nothing typed.
    mapfile -t words < <(xargs printf '%s\n' <<<"${line%"$current"}" 2>/dev/null)
    commands=$("$program" --help | sed -n 's/^  cdcscope \([a-z-]*\) .*/\1/p')
    for word in "${words[@]:1}"; do
        [[ -z $command && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]] && command=$word
    done

    case ${words[-1]%=} in
    -S | --slot) candidates=$(_cdcscope_slots "$program" "${words[@]}" 2>/dev/null) ;;
    --plugin) candidates='pgoutput test_decoding' ;;
    --theme) candidates='dark light mono' ;;
    --format)
        candidates='text json'
        [[ ${command:-dump} == dump ]] && candidates+=' debezium sql'
        ;;
    *)
        if [[ $current == -* ]]; then
            candidates=$("$program" ${command:+"$command"} --help |
                sed -n 's/^  .\{3\} \(--[a-z-]*\) .*/\1/p')
        elif ((${#words[@]} == 1)); then
            compopt -o filenames
            mapfile -t COMPREPLY < <(compgen -f -W "$commands" -- "$current")
            return
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "${candidates-}" -- "$current")
}

complete -o default -F _cdcscope cdcscope
