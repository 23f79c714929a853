# Sourced by the test scripts. Runs steps, goes on after one that fails, and reports the seconds of each.

seconds=()
failed=()

is_full() { [ -n "${OMNIFFT_TEST_FULL:-}" ]; }

# Usage: step NAME COMMAND...
step() {
    local start=$SECONDS
    printf '\n== %s\n' "$1"
    "${@:2}" || failed+=("$1")
    seconds+=("$(printf '%5d s  %s' $((SECONDS - start)) "$1")")
    echo "${seconds[-1]}"
}

# Usage: two_lanes FIRST SECOND. Runs two functions of steps at once, and prints the second's output after the first's.
two_lanes() {
    local folder
    folder=$(mktemp -d)
    # A background job ignores Ctrl-C.
    trap 'kill 0' INT
    (
        seconds=() failed=()
        "$2" >"$folder/output" 2>&1
        printf '%s\n' "${seconds[@]}" >"$folder/seconds"
        printf '%s' "${failed[@]/%/$'\n'}" >"$folder/failed"
    ) &
    "$1"
    wait $!
    cat "$folder/output"
    mapfile -t -O ${#seconds[@]} seconds <"$folder/seconds"
    mapfile -t -O ${#failed[@]} failed <"$folder/failed"
    rm -r "$folder"
}

# Usage: not_tested NAME REASON. It counts as a failure if OMNIFFT_REQUIRE lists the name.
not_tested() {
    echo "NOT TESTED: $1: $2"
    [[ ,${OMNIFFT_REQUIRE:-}, != *,$1,* ]] || failed+=("$1")
}

summary() {
    printf '\n== summary of %s\n' "$0"
    printf '%s\n' "${seconds[@]}" "$(printf '%5d s  in all' $SECONDS)"
    [ ${#failed[@]} = 0 ] || { printf 'FAILED: %s\n' "${failed[@]}"; exit 1; }
}
