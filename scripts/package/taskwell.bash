# shellcheck shell=bash
# Bash completion for taskwell. Commands and flags come from --help, so they cannot fall behind.

_taskwell() {
    local program=$1 word=$2 previous=$3 command=("${COMP_WORDS[1]}") choices
    local names='s/^  \([a-z]\+\)  .*/\1/p' topics='^(schedule|queue|endpoint|bulk)s?$'

    # Bash splits --flag=value at the equals sign.
    [[ $word == = ]] && word=
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ ${command[0]} =~ $topics ]]; then
        [[ ${COMP_WORDS[2]-} == -* ]] && command+=(list) || command+=("${COMP_WORDS[2]-}")
    fi

    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$program" --help 2>/dev/null | sed -n "$names")"
    elif [[ $word == -* ]]; then
        choices=$("$program" "${command[@]}" --help 2>/dev/null | sed -n 's/^ \+\(--[a-z-]\+\).*/\1/p')
    elif ((COMP_CWORD == 2)) && [[ $previous =~ $topics ]]; then
        choices=$("$program" "$previous" --help 2>/dev/null | sed -n "$names")
    else
        case $previous in
        resolve) choices='query confirm resend abandon reject' ;;
        --state) choices='queued running unknown succeeded failed cancelled' ;;
        --kind) choices='echo fail wait deliver command job event webhook replay' ;;
        --config | --*file | --*-dir | --tls-* | --) compopt -o default ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$word")
}

complete -F _taskwell taskwell
