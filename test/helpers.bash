# Assertions for every bats test, and its time zone.

# Grants and periods end at midnight, and a job that could run past their end may have to wait. In
# this zone it is now between 03:00 and 04:00, so a test meets no midnight, whenever it is run.
export TZ=${TZ:-$(printf 'Etc/GMT%+d' $((($(date -u +%-H) + 8) % 24 - 11)))}

# Does the JSON on the input satisfy the jq filter? "jq -e" alone passes on no input before 1.7.
satisfies() {
	jq -en 'def near(x; within): (. - x) | fabs <= within; def near(x): near(x; 0.000002); input |'" ($1)" "${@:2}" >/dev/null
}

# Does the JSON of "sledger ARGUMENT..." satisfy the jq filter? $AS names a user to ask as.
shows() {
	local filter=$1 json

	shift
	json=$(${AS:+as_user "$AS"} sledger "$@" --json) || [ -n "$json" ] || return 1
	satisfies "$filter" <<<"$json" || {
		echo "not true of sledger $*: $filter"
		jq -c . <<<"$json" | cut -c 1-3000
		return 1
	}
}

# Runs the command, which must fail and say this.
refuses() {
	local words=$1 said

	shift
	if said=$("$@" 2>&1); then
		echo "it succeeded: $*: $said"
		return 1
	fi
	has "$said" "$words"
}

has() {
	[[ $1 == *"$2"* ]] || {
		echo "\"$2\" is not in: $1"
		return 1
	}
}

same() {
	[ "$1" = "$2" ] || {
		echo "got \"$1\", not \"$2\""
		return 1
	}
}

# Is this arithmetic true? Decimals are allowed.
so() {
	awk "BEGIN { exit !($1) }" || {
		echo "not so: $1"
		return 1
	}
}

# Tries until the command succeeds, for $PATIENCE seconds.
eventually() {
	local deadline=$((SECONDS + ${PATIENCE:-40}))

	while ((SECONDS < deadline)); do
		"$@" >/dev/null 2>&1 && return 0
		sleep 0.1
	done
	"$@"
}

faketime() {
	"${BASH_SOURCE[0]%/*}/../tools/demo/fake-time" "$@"
}
