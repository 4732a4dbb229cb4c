#!/usr/bin/env bash
# Installs tctx for one user, or removes it. It keeps to bash 3.2, which is what macOS has.
set -euo pipefail
unset CDPATH

usage() {
    cat <<'END'
Usage: scripts/install.sh [--prefix DIR] [--binary FILE] [--service] [-- CARGO_FLAG...]
       scripts/install.sh [--prefix DIR] --uninstall

Installs tctx, its drop-in names, completions for bash, zsh and fish, and its manual.

  --prefix DIR    where to install [default: ~/.local]
  --binary FILE   install this binary, and build none
  --service       also keep registered roots warm, through a systemd user unit or a LaunchAgent
  --uninstall     remove all of that. Results and trust stay
END
}

fail() {
    printf 'error: %s\n' "$1" >&2
    exit 2
}

prefix=$HOME/.local binary='' with_service=false uninstall=false cargo_flags=()
while (($#)); do
    case $1 in
    --prefix | --binary)
        [[ -n ${2:-} ]] || fail "$1 needs a value. See --help"
        if [[ $1 == --prefix ]]; then prefix=$2; else binary=$2; fi
        shift
        ;;
    --prefix=?*) prefix=${1#*=} ;;
    --binary=?*) binary=${1#*=} ;;
    --service) with_service=true ;;
    --uninstall) uninstall=true ;;
    -h | --help) usage && exit ;;
    --) cargo_flags=("${@:2}") && break ;;
    *) fail "there is no option $1. See --help" ;;
    esac
    shift
done
[[ $prefix != *$'\n'* ]] || fail "the prefix has a line break. Choose another"
[[ $prefix == '~/'* ]] && prefix=$HOME/${prefix:2}
[[ $prefix == /* ]] || prefix=$PWD/$prefix
prefix=${prefix%/}

# What was installed: a checksum and a path from the prefix on each line. The number is the version of that format.
manifest=$prefix/share/tctx/installed-1.txt
# It holds the path of the service's file.
service_note=$prefix/share/tctx/service-1.txt
scripts=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/install/service.sh
source "$scripts/install/service.sh"

entry() {
    local sum
    sum=$(if [[ -L $1/$2 ]]; then readlink "$1/$2"; else cat "$1/$2"; fi | cksum)
    printf '%s %s\n' "${sum// /-}" "$2"
}

installed() {
    if [[ -f $manifest ]]; then cut -d ' ' -f 2- "$manifest"; fi
}

# Another installer, such as pip, may have put its own file in the place of ours.
is_ours() {
    [[ -f $prefix/$1 || -L $prefix/$1 ]] && grep -sqxF "$(entry "$prefix" "$1")" "$manifest"
}

remove() {
    rm -f "$prefix/$1"
    # Folders that hold anything else stay, and so does the prefix.
    (cd "$prefix" && rmdir -p "$(dirname "$1")" 2>/dev/null) || true
}

remove_if_ours() {
    if is_ours "$1"; then
        remove "$1"
    elif [[ -e $prefix/$1 ]]; then
        echo "Left $prefix/$1, which has changed since it was installed."
    fi
}

if $uninstall; then
    [[ -f $manifest ]] || fail "this script has installed nothing in $prefix. Name the place with --prefix"
    if [[ -f $service_note ]]; then
        remove_service "$(cat "$service_note")"
        rm "$service_note"
    fi
    if is_ours bin/tctx; then "$prefix/bin/tctx" daemon stop --all || true; fi
    while IFS= read -r file; do remove_if_ours "$file"; done < <(installed)
    remove "${manifest#"$prefix"/}"
    echo "Removed tctx from $prefix."
    exit
fi

if $with_service; then
    require_service_manager
    [[ ! -e $(service_file) ]] || grep -sqxF "$(service_file)" "$service_note" ||
        fail "$(service_file) is there, and is not of this installation. Remove it, or leave --service out"
fi

# All of it is made aside first, so that a failure changes nothing.
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage"/{bin,share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}}
if [[ -n $binary ]]; then
    [[ -f $binary && $("$(dirname "$binary")/$(basename "$binary")" --version 2>/dev/null) == 'tctx '* ]] ||
        fail "$binary is no tctx that runs here. Name another, or leave --binary out"
    install -m 755 "$binary" "$stage/bin/tctx"
else
    command -v cargo >/dev/null || fail "cargo is not on PATH. Install Rust 1.95 or later, or name a tctx with --binary"
    # With its folder on PATH, cargo gives no advice about it.
    PATH=$PATH:$stage/bin cargo install --locked --no-track --path "$scripts/.." --root "$stage" \
        ${cargo_flags[@]+"${cargo_flags[@]}"}
fi
tctx=$stage/bin/tctx
for name in pytest cargo-test go-test vitest jest; do ln -s tctx "$stage/bin/tctx-$name"; done
"$tctx" completions bash >"$stage/share/bash-completion/completions/tctx"
"$tctx" completions zsh >"$stage/share/zsh/site-functions/_tctx"
"$tctx" completions fish >"$stage/share/fish/vendor_completions.d/tctx.fish"
"$tctx" manual --out "$stage/share/man/man1" >/dev/null

files=$(cd "$stage" && find bin share ! -type d | sort)
entries=$(while IFS= read -r file; do entry "$stage" "$file"; done <<<"$files")
before=$(installed)
while IFS= read -r file; do
    if [[ -e $prefix/$file || -L $prefix/$file ]] && ! is_ours "$file"; then
        fail "$prefix/$file is there, and this script did not install it. Remove it, or choose another --prefix"
    fi
done <<<"$files"
{ mkdir -p "$(dirname "$manifest")" && touch "$manifest"; } 2>/dev/null ||
    fail "cannot write to $prefix. Choose another --prefix"

# Noted first, so that an installation that is cut short can be undone or repeated.
printf '%s\n' "$entries" >>"$manifest"
while IFS= read -r file; do
    mkdir -p "$(dirname "$prefix/$file")"
    # A running tctx cannot be written over, but can be renamed over.
    beside=$(mktemp "$prefix/$file.XXXXXX")
    mv -f "$stage/$file" "$beside"
    mv -f "$beside" "$prefix/$file"
done <<<"$files"
while IFS= read -r file; do
    if [[ -n $file ]] && ! grep -qxF "$file" <<<"$files"; then remove_if_ours "$file"; fi
done <<<"$before"
printf '%s\n' "$entries" >"$manifest"
echo "Installed $("$prefix/bin/tctx" --version) in $prefix."

if $with_service; then
    service_file >"$service_note"
    add_service "$prefix/bin/tctx"
    echo "Started the service, which keeps the roots of \`tctx register\` warm."
fi
found=$(command -v tctx || true)
if [[ -z $found ]]; then
    echo "Add $prefix/bin to your PATH."
elif [[ ! $found -ef $prefix/bin/tctx ]]; then
    echo "Your PATH finds $found first. Remove that, or put $prefix/bin ahead of it."
fi
if [[ ${SHELL:-} == */zsh ]]; then
    echo "For completions, add $prefix/share/zsh/site-functions to fpath, before compinit."
fi
