#!/bin/sh
# Written by `tctx hook-install`. `tctx hook-install --uninstall` puts back what was here.
# Put your own commands in a program beside this one, with `.before-tctx` after its name.

# @settings@

tctx_input=$([ "$tctx_hook" = pre-push ] && cat; echo .)
tctx_input=${tctx_input%.}

# A hook may go by its own name and look for files beside itself. So the earlier one is started
# under its old name, from a folder of links that stands beside this one.
tctx_earlier() (
    tctx_folder=$(CDPATH='' cd -P -- "$(dirname -- "$0")" && pwd) || exit
    tctx_kept=$tctx_folder/${0##*/}.before-tctx
    tctx_links=$(mktemp -d "$tctx_folder.tctx-XXXXXX" 2>/dev/null) || exec "$tctx_kept" "$@"
    trap 'rm -rf "$tctx_links"' EXIT
    trap 'exit 130' INT HUP TERM
    for tctx_file in "$tctx_folder"/.[!.]*; do
        [ -e "$tctx_file" ] && [ "${tctx_file##*/}" != .gitignore ] && ln -s "$tctx_file" "$tctx_links"
    done
    echo '*' >"$tctx_links/.gitignore"
    ln -s "$tctx_folder"/* "$tctx_links" && ln -sf "$tctx_kept" "$tctx_links/$tctx_hook" || exit
    "$tctx_links/$tctx_hook" "$@"
    tctx_code=$?
    rm -f "$tctx_links/.gitignore"
    for tctx_file in "$tctx_links"/* "$tctx_links"/.[!.]*; do
        [ -e "$tctx_file" ] && [ ! -L "$tctx_file" ] && mv -f "$tctx_file" "$tctx_folder"
    done
    exit "$tctx_code"
)

if [ -x "$0.before-tctx" ]; then
    if [ "$tctx_hook" = pre-push ]; then
        printf %s "$tctx_input" | tctx_earlier "$@" || exit
    else
        tctx_earlier "$@" || exit
    fi
fi

# Takes a root, a repository if these hooks are shared with others, and the hook's own arguments.
tctx_test() {
    [ -d "$1" ] || return 0
    [ -z "$2" ] || [ "$2" -ef "$(git rev-parse --git-common-dir)" ] || return 0
    tctx_root=$1
    shift 2
    tctx_found=$(command -v tctx) || tctx_found=$tctx_program
    if [ ! -x "$tctx_found" ]; then
        echo "tctx is not on PATH, so the $tctx_hook hook cannot test. Install it, or give git --no-verify." >&2
        exit 1
    fi
    printf %s "$tctx_input" | "$tctx_found" --root "$tctx_root" hook-run "$tctx_hook" -- "$@" || exit
}

# @roots@
