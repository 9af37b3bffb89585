# Bash completion for sledger. Commands and options come from its own help.
# shellcheck shell=bash

_sledger() {
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=

	if [[ $previous == -A || $previous == --account ]]; then
		words=$(sledger balance -P 2>/dev/null | sed '1d; s/|.*//' | grep -x '[[:alnum:]_.-]*')
	elif ((COMP_CWORD == 1)) && [[ $word != -* ]]; then
		words=$(sledger --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')
	elif [[ $word == -* ]]; then
		words=$(sledger "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  [-a-zA-Z, ]\{4\}\(--[a-z0-9-]*\).*/\1/p')
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _sledger sledger
