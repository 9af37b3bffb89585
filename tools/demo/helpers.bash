# What the demos share.

say() {
	printf '\n### %s\n' "$*"
}

# show USER COMMAND...; $HOST may name a cluster.
show() {
	printf '\n%s$ %s\n' "$1${HOST:+@$HOST}" "${*:2}"
	as_user "$@" 2>&1
}

until_done() {
	while [ -n "$(squeue -h)" ]; do
		sleep 0.5
	done
}
