#compdef profctl profd
# The build fills in the tables from the programs' --help.
# TABLES

_profctl_zones() {
    local -a names expl
    names=(${(f)"$($program sql ${opt_args[--db]:+--db=${(Q)opt_args[--db]}} --format csv \
        "# ZONE_QUERY" 2>/dev/null |
        sed '1d; s/^"\(.*\)"$/\1/; s/""/"/g')"})
    _wanted zones expl zone compadd -a names
}

# _arguments leaves the "--" in front of the command that is to be run.
_profctl_inner() {
    if [[ $words[1] == -- ]]; then
        shift words
        ((CURRENT--))
    fi
    _normal
}

local program=${(Q)words[1]}
if [[ $service == profd ]]; then
    _profctl_arguments_profd
elif ((CURRENT == 2)) || [[ $words[2] == help ]]; then
    _describe command subcommands
elif (($+functions[_profctl_arguments_$words[2]])); then
    shift words
    ((CURRENT--))
    _profctl_arguments_$words[1]
fi
