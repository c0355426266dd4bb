# Completion for profctl and profd. The build fills in the table from their --help.
# shellcheck shell=bash disable=SC2154 # _init_completion sets cur, prev, words and cword.
# TABLES

_profctl_zones() {
    local name place store=() typed=${cur//\\/}
    for ((place = 2; place < cword; place++)); do
        [[ ${words[place]} == --db ]] && store=(--db "${words[place + 1]}")
        [[ ${words[place]} == --db=* ]] && store=("${words[place]}")
    done
    while IFS= read -r name; do
        [[ $name == "$typed"* ]] && COMPREPLY+=("$(printf %q "$name")")
    done < <("${words[0]}" sql "${store[@]}" --format csv "# ZONE_QUERY" 2>/dev/null |
        sed '1d; s/^"\(.*\)"$/\1/; s/""/"/g')
    __ltrim_colon_completions "$cur"
}

_profctl_offer() {
    case $1 in
    :file) _filedir ;;
    :folder) _filedir -d ;;
    :zone) _profctl_zones ;;
    :*) ;;
    *) mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur") ;;
    esac
}

# Succeeds, and completes it, if the line has reached the command that is to be run.
_profctl_inner_command() {
    local place
    for ((place = 2; place <= COMP_CWORD; place++)); do
        if [[ ${COMP_WORDS[place]} == -- ]] && ((place < COMP_CWORD)); then
            _command_offset $((place + 1))
            return 0
        fi
    done
    for ((place = 2; place <= cword; place++)); do
        if [[ ${_profctl_table["$1 ${words[place]}"]-} ]]; then
            ((place++))
        elif [[ ${words[place]} != -* ]]; then
            _command_offset $((COMP_CWORD - cword + place))
            return 0
        fi
    done
    return 1
}

_profctl() {
    local cur prev words cword split
    _init_completion -s -n : || return
    local command=${words[1]}
    if [[ ${1##*/} == profd ]]; then
        command=profd
    elif ((cword == 1)) || [[ $command == help ]]; then
        _profctl_offer "${_profctl_table[commands]} help --help --version"
        return
    fi
    local arguments=${_profctl_table["$command words"]-} value=${_profctl_table["$command $prev"]-}
    if [[ ! $arguments ]] || { [[ $arguments == :command ]] && _profctl_inner_command "$command"; }; then
        return
    elif [[ $value ]]; then
        _profctl_offer "$value"
    elif [[ $split == false && ($cur == -* || $arguments == :none) ]]; then
        _profctl_offer "${_profctl_table[$command]}"
    else
        _profctl_offer "$arguments"
    fi
}

complete -F _profctl profctl profd
