#!/usr/bin/env bash
# Builds the VS Code extension and installs it, or removes it again.
set -euo pipefail
unset CDPATH

readonly EXTENSION=tctx.tctx
readonly EDITORS=(code code-insiders codium code-server)
repository=$(cd "$(dirname "$0")/.." && pwd)

usage() {
    cat <<EOF
Usage: scripts/install-vscode-extension.sh [OPTION]... [-- EDITOR_ARGUMENT...]

Builds the extension, which needs Node 20 and npm, and installs it.

  --editor COMMAND  the editor's command. By default, the first on PATH of: ${EDITORS[*]}
  --uninstall       remove the extension
  --vsix FILE       install this package, and build none
  --out FILE        only build the package, to this file

Arguments after -- go to the editor, as in: -- --profile Work
EOF
}

fail() {
    printf 'error: %s\n' "$1" >&2
    exit "${2:-1}"
}

editor='' vsix='' out='' uninstall=false
while (($#)); do
    case $1 in
    --editor | --vsix | --out)
        [[ -n ${2:-} ]] || fail "$1 needs a value. See --help" 2
        printf -v "${1#--}" %s "$2"
        shift
        ;;
    --uninstall) uninstall=true ;;
    -h | --help) usage && exit ;;
    --) shift && break ;;
    *) fail "there is no option $1. See --help" 2 ;;
    esac
    shift
done
if [[ -n $out ]] && { $uninstall || [[ -n $vsix$editor ]]; }; then
    fail "--out only builds, so it goes with no other option" 2
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Builds in a copy, so that the checkout stays clean and may be read-only.
build() {
    local npm
    npm=$(command -v npm) || fail "npm was not found. Install Node 20 or later, or pass a built package with --vsix"
    if [[ -n ${WSL_DISTRO_NAME:-} && -e $npm.cmd ]]; then
        fail "$npm is Windows's npm. Install Node 20 or later inside WSL"
    fi
    echo "Building the extension"
    mkdir "$scratch/build"
    (cd "$repository/editors/vscode" && cp -RL .npmrc .vscodeignore LICENSE README.md icon.png ./*.json src "$scratch/build")
    if ! (cd "$scratch/build" && npm ci --ignore-scripts --no-audit --no-fund && npm run package) >"$scratch/log" 2>&1; then
        cat "$scratch/log" >&2
        fail "the extension could not be built. npm's output is above"
    fi
    mv "$scratch/build/tctx.vsix" "$1"
}

if [[ -n $out ]]; then
    build "$out"
    echo "Wrote $out"
    exit
fi

if [[ -z $editor ]]; then
    for name in "${EDITORS[@]}"; do
        if command -v "$name" >/dev/null; then editor=$name && break; fi
    done
    [[ -n $editor ]] || fail "none of ${EDITORS[*]} is on PATH. Name the editor's command with --editor"
fi
command -v "$editor" >/dev/null || fail "$editor was not found. Name the editor's command with --editor"

# In WSL, `code` is the remote CLI or Windows's launcher. The launcher hands over to the remote CLI if Windows has the
# WSL extension. Otherwise it acts on Windows's side, where tctx cannot run, and there the program calls itself code.exe.
if [[ -n ${WSL_DISTRO_NAME:-} ]]; then
    help=$("$editor" --help) || fail "$editor does not start. Its output is above"
    if [[ $help == *'.exe ['* ]]; then
        fail "$editor would act on the Windows side. Install the WSL extension (ms-vscode-remote.remote-wsl) in VS Code, and run this again"
    fi
fi

# The remote CLI exits 0 whatever happened, so the list has the last word.
is_installed() {
    local listed
    listed=$("$editor" "$@" --list-extensions) || fail "$editor cannot list its extensions. Its output is above"
    grep -qixF "$EXTENSION" <<<"$listed"
}

if $uninstall; then
    if ! is_installed "$@"; then
        echo "The extension is not installed in $editor"
        exit
    fi
    "$editor" "$@" --uninstall-extension "$EXTENSION"
    ! is_installed "$@" || fail "$editor still lists the extension. Remove it in the Extensions view"
    echo "Removed the extension from $editor"
    exit
fi

# The editor takes any other name for the id of an extension in its marketplace.
if [[ -n $vsix ]]; then
    [[ -f $vsix ]] || fail "$vsix is not a file. Build one with --out"
    cp "$vsix" "$scratch/tctx.vsix"
else
    build "$scratch/tctx.vsix"
fi
"$editor" "$@" --install-extension "$scratch/tctx.vsix" --force
is_installed "$@" || fail "$editor does not list the extension. Build it with --out, and use \"Install from VSIX\" in the Extensions view"
echo "Installed the extension in $editor. Reload its open windows"
command -v tctx >/dev/null || echo "tctx itself is not on PATH. scripts/install.sh installs it"
