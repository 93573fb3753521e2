# Sourced by the steps that need Python or Node tools. It puts the pinned versions on PATH.
tools=$PWD/.ci/tools

# Runs a command, unless it has already succeeded for this content of a lock file.
install_once() {
    local lock=$1 stamp=$2
    shift 2
    cmp -s "$lock" "$stamp" || { "$@" && cp "$lock" "$stamp"; }
}

install_npm() {
    install_once "$1/package-lock.json" "$1/node_modules/.installed" \
        npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel error
}

install_pip() {
    install_once "$1" "$tools/.venv/$(cksum <"$1" | cut -d' ' -f1).installed" \
        "$tools/.venv/bin/pip" install --quiet --disable-pip-version-check -r "$1"
}

[ -d "$tools/.venv" ] || python3 -m venv "$tools/.venv"
install_pip "$tools/requirements.txt"
install_npm "$tools"
export PATH=$tools/.venv/bin:$tools/node_modules/.bin:$PATH
