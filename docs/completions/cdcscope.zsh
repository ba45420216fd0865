#compdef cdcscope
# Completion for cdcscope in zsh. Commands, options and values come from the program's own --help.

# Asks the server that the words typed so far lead to.
_cdcscope_slots() {
    local name
    local -a connection slots
    for name in ${(k)opt_args}; do
        [[ $name == (-[dhpU]|--(dbname|host|port|username|connector|subscription)) ]] &&
            connection+=($name ${(Q)opt_args[$name]})
    done
    slots=(${(f)"$(PGCONNECT_TIMEOUT=2 $program slots -w --format json $connection 2>/dev/null |
        sed -n 's/.*"slot":"\([a-z0-9_]*\)".*/\1/p')"})
    compadd "$@" -a slots
}

_cdcscope_first() {
    _describe command commands
    _files
}

_cdcscope() {
    local program=${~${(Q)words[1]}} command word row action help MATCH MBEGIN MEND
    local -a commands specs match mbegin mend
    local -A opt_args
    for row in ${(f)"$($program --help)"}; do
        [[ $row =~ '^  cdcscope ([a-z-]+) .*  ([^ ].*)' ]] && commands+=("$match[1]:$match[2]")
    done
    for word in $words[2,CURRENT-1]; do
        [[ -z $command ]] && (( ${commands[(I)${(b)word}:*]} )) && command=$word
    done

    for row in ${(f)"$($program $command --help)"}; do
        [[ $row =~ '^  (-.,|   ) (--[a-z-]+) ([^ ]*) +(.*)' ]] || continue
        if [[ $match[2] == --slot ]]; then
            action=_cdcscope_slots
        elif [[ $match[4] == *\{*\} ]]; then
            action="(${${${match[4]##*\{}%\}}//,/ })"
        elif [[ $match[3] == FILE ]]; then
            action=_files
        else
            action=' '
        fi
        help="[${match[4]//\]/\\]}]${match[3]:+:$match[3]:$action}"
        specs+=("$match[2]${match[3]:+=}$help")
        [[ $match[1] == -[[:alpha:]], ]] && specs+=("${match[1]%,}${match[3]:++}$help")
    done
    _arguments -s $specs '1: :_cdcscope_first' '*: :_files'
}

_cdcscope "$@"
