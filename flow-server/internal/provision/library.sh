set -u
problems=0

# at CLUSTER PATH: chooses the object that the calls after it are about.
at() {
    cluster=$1 path=$2 found=
    subject="$path on $cluster"
}

note() {
    printf 'note: %s\n' "$1" >&2
}

problem() {
    problems=$((problems + 1))
    printf 'error: %s: %s\n' "$subject" "$1" >&2
}

# ask ARGUMENT...: runs yt and sets answer to its output. What it says on stderr comes before a mark,
# and is shown only if it fails. A new object may not resolve at once, so that error is tried again.
ask() {
    for attempt in 1 2 3 4 5 6 7 8 9 10; do
        if said=$({ out=$(yt "--proxy=$cluster" "$@" </dev/null) && printf '<stdout of yt>%s' "$out"; } 2>&1); then
            answer=${said#*'<stdout of yt>'}
            return 0
        fi
        if [ "$attempt" = 10 ] || ! printf '%s\n' "$said" | LC_ALL=C grep -Eq 'No such object|code +500$'; then
            break
        fi
        sleep 3
    done
    printf '%s\n' "$said" >&2
    problem "yt $1 failed"
    return 1
}

# look: sets found to the attributes of the object.
look() {
    ask get "$path/@" --format '<format=pretty>yson' --attribute type --attribute dynamic --attribute schema \
        --attribute tablet_state --attribute tablet_count --attribute treat_as_queue_consumer --attribute treat_as_queue_producer &&
        found=$answer
}

# compare WHO NEEDS: runs the comparer on what was found.
compare() {
    printf '%s\n' "$found" "$2" | LC_ALL=C SUBJECT=$subject WHO=$1 awk "$comparer"
}

# ensure TYPE [OPTION...]: creates the object if it is missing. One that exists takes no permission to write.
ensure() {
    ask exists "$path" || return
    [ "$answer" = true ] && return
    type=$1
    shift
    ask create "$type" "$path" --recursive --ignore-existing "$@" && printf 'created %s\n' "$subject"
}

# The cluster itself gives a pipeline its system tables, and an old one gives too few.
pipeline() {
    ensure pipeline && ask list "$path" || return
    names=$answer lacking=
    for name in input_messages compact_input_messages compact_output_messages compact_partition_output_messages states \
        partition_states key_visitor_states timers flow_state flow_state_obsolete flow_control partition_transactions controller_logs \
        leases leader_election_lock; do
        if printf '%s\n' "$names" | grep -qx "$name"; then
            ask mount-table "$path/$name" --sync
        elif [ "$name" != leases ] && [ "$name" != leader_election_lock ]; then # Only rare ways to elect a leader need these.
            lacking="$lacking $name"
        fi
    done
    [ -z "$lacking" ] || problem "it lacks the system tables$lacking. If it is a pipeline, create_pipeline of ytsaurus-flow-yt-sync-mini adds them"
}

# create ATTRIBUTES: makes the table unless it exists.
create() {
    ensure table --attributes "$1" && look
}

# expect REASON: is for an object that this script cannot create.
expect() {
    ask exists "$path" || return
    if [ "$answer" = true ]; then
        look
    else
        problem "it does not exist. Create it yourself, since $1"
    fi
}

# A table that is mounted or frozen is left alone, since it may be somebody else's.
keep_mounted() {
    [ -n "$found" ] || return
    case $(compare '' '{show=tablet_state}') in
    unmounted | transient | mixed) ask mount-table "$path" --sync && printf 'mounted %s\n' "$subject" ;;
    esac
}

# verify WHO NEEDS: says how the object differs from what one part of the pipeline needs.
verify() {
    [ -z "$found" ] || compare "$1" "$2" >&2 || problems=$((problems + 1))
}

# register QUEUE CONSUMER: a registration that exists stays as it is, vital or not.
register() {
    [ -n "$found" ] || return
    ask list-queue-consumer-registrations --queue-path "$1" --consumer-path "$2" --format '<format=pretty>yson' || return
    case $answer in
    *consumer_path*) ;;
    *) ask register-queue-consumer "$1" "$2" --vital && printf 'registered %s for %s\n' "$2" "$subject" ;;
    esac
}

if ! command -v yt >/dev/null; then
    echo 'error: there is no yt command; pip install ytsaurus-client provides it' >&2
    exit 1
fi

objects
if [ "$problems" -gt 0 ]; then
    echo 'The pipeline is not ready: see the errors above.' >&2
    exit 1
fi
echo 'The pipeline has all that this script knows it to need.'
