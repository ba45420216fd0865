# Completion for cdcscope in fish. Commands, options and values come from the program's own --help.

function __cdcscope_run
    set -l program (string replace -r -- '^~' $HOME (commandline -opc)[1])
    $program $argv 2>/dev/null
end

function __cdcscope_commands
    __cdcscope_run --help | string replace -rf '^  cdcscope ([a-z-]+) .*  (\S.*)' '$1\t$2'
end

function __cdcscope_typed_command
    set -l names (__cdcscope_commands | string split -f1 \t)
    for word in (commandline -opc)[2..]
        contains -- $word $names; and echo $word; and return
    end
    return 1
end

function __cdcscope_options
    __cdcscope_run (__cdcscope_typed_command) --help |
        string replace -rf '^  ... (--[a-z-]+) \S* +(.*)' '$1\t$2'
end

# Those of the option whose value is being typed. It fails if that has no fixed ones.
function __cdcscope_values
    set -l option (string match -r -- '^--[a-z-]+(?==)' (commandline -ct); or echo (commandline -opc)[-1])
    set -l values (__cdcscope_options | string replace -rf -- '^'(string escape --style=regex -- $option)'\t.*\{(.*)\}$' '$1')
    test -n "$values"; or return 1
    set -l prefix (string match -r -- '^--[a-z-]+=' (commandline -ct); or echo)
    printf '%s\n' $prefix(string split , $values)
end

# Asks the server that the words typed so far lead to.
function __cdcscope_slots
    set -l names '-[dhpU]|--(dbname|host|port|username|connector|subscription)'
    set -l connection
    set -l previous ''
    for word in (commandline -opc)
        if string match -qr -- "^($names)" $word; or string match -qr -- "^($names)\$" $previous
            set -a connection $word
        end
        set previous $word
    end
    PGCONNECT_TIMEOUT=2 __cdcscope_run slots -w --format json $connection |
        string replace -rf '.*"slot":"([a-z0-9_]*)".*' '$1'
end

complete -c cdcscope -n __fish_is_first_arg -a '(__cdcscope_commands)'
complete -c cdcscope -n 'string match -q -- "-*" (commandline -ct)' -a '(__cdcscope_options)'
complete -c cdcscope -s S -l slot -x -a '(__cdcscope_slots)' -n '__cdcscope_options | string match -qr ^--slot'
complete -c cdcscope -f -n '__cdcscope_values >/dev/null' -a '(__cdcscope_values)'
