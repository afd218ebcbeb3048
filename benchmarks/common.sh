# Shared by the benchmark scripts, which run from the top of the repository.
layerbench=${LAYERBENCH:-build/bin/layerbench} # Another build can take the same cases.
server=build/bin/layerbench-server
specimens=build/specimens
results=build/benchmarks
mkdir -p "$results"

# measure NAME COMMAND [OPTION...]: any verdict is a result; only bad usage or a crash stops us.
measure() {
    local name=$1 status=0
    shift
    "$layerbench" "$@" --json "$results/$name.json" >"$results/$name.txt" 2>&1 || status=$?
    case $status in 0 | 1 | 3 | 4) ;; *) cat "$results/$name.txt" >&2; exit "$status" ;; esac
}

# show NAME FILTER: one line from a result, by a jq filter that gives an array.
show() {
    printf '%-22s %s\n' "$1" "$(jq -r '
        def change: if . == null then "?" else ((. - 1) * 10000 | round) / 100 + 0 | "\(if . > 0 then "+" else "" end)\(.)%" end;
        '"$2"' | map(tostring) | join("  ")' "$results/$1.json")"
}

# Sets `node` to the command of a Node.js server that says hello.
use_node() {
    scripts/install-packages node
    echo 'require("http").createServer((request, reply) => reply.end(JSON.stringify({hello: "world"})))
              .listen(process.env.PORT, "127.0.0.1")' >"$results/hello.js"
    node="node $results/hello.js"
}

# Sets `httplib` to the command of a cpp-httplib server that says hello.
use_httplib() {
    g++ -O2 -g1 examples/rungs/httplib.cpp -o "$results/httplib" $(pkg-config --cflags --libs cpp-httplib)
    httplib=$results/httplib
}

# start_hog steady|switching [COUNT]: busy processes, one by default, which end by themselves within twenty minutes.
start_hog() {
    local rest=: i
    [ "$1" = steady ] || rest='sleep 0.$((RANDOM % 9 + 1))'
    hogs=()
    for ((i = 0; i < ${2:-1}; i++)); do
        bash -c "while ((SECONDS < 1200)); do for ((i = RANDOM * 6; i > 0; i--)); do :; done; $rest; done" &
        hogs+=($!)
    done
    trap 'kill "${hogs[@]}"' EXIT
}

stop_hog() {
    trap - EXIT
    kill "${hogs[@]}"
    wait "${hogs[@]}" 2>/dev/null || true
}
