# Completion for zluda. The words come from its own --help, so they cannot fall behind.
# shellcheck shell=bash
_zluda() {
    local index current=${COMP_WORDS[COMP_CWORD]} subcommand=()
    for ((index = 1; index < COMP_CWORD; index++)); do
        if [[ ${COMP_WORDS[index]} == -- ]]; then
            # What follows is the program, and then its files.
            ((index + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- "$current")
            return 0
        fi
    done
    ((COMP_CWORD > 1)) && [[ ${COMP_WORDS[1]} != -* ]] && subcommand=("${COMP_WORDS[1]}")

    local words=
    if [[ $current == -* ]]; then
        words=$("$1" "${subcommand[@]}" --help | grep -oE '^ +(-., ?)?--[a-z-]+' | grep -oE -- '--[a-z-]+')
    elif ((COMP_CWORD == 1)); then
        words=$("$1" --help | sed -nE '/^Subcommands:/I,/^$/s/^  ([a-z]+) .*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _zluda zluda
