#!/bin/sh
# Help, man pages, completion, the version, and what a mistyped command line is told.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

ok quern --version
has out 'file format: 1'
ok env QUERN_KERNELS=portable quern --version
has out 'kernels: portable'

ok quern --help
mv out overview
misused 'Usage: quern COMMAND' quern
misused 'Usage: quern cnn COMMAND' quern cnn
lacks err recommend

# Every command is listed, has an example, and has the same options in all three renderings.
quern help --list >commands
quern help --completion >completion
while read -r name; do
    has overview "  $name "
    # shellcheck disable=SC2086 # a name may be two words
    {
        quern $name --help >help
        quern help $name | cmp - help
        quern help --man $name | sed 's/\\-/-/g' >page
    }
    has help "quern $name"
    has help '  # '
    sed -n 's/^  \(-., \)\{0,1\}\(--[a-z0-9-]*\).*/\2/p' help >options
    equal "$(sort options | uniq -d)" ''
    equal "$(sed -n 's/^  \(-.\), .*/\1/p' help | sort | uniq -d)" ''
    grep -A 1 "^    '$name')" completion >offered
    while read -r option; do
        has page "$option"
        has offered " $option"
    done <options
done <commands

misused "did you mean 'train'?" quern trian
misused "did you mean 'cnn jacobian'?" quern cnn jacobain
misused "did you mean 'cnn import'?" quern import
misused "unknown command 'xyzzy'" quern xyzzy
lacks err 'did you mean'
misused 'options go after it' quern --threads 2 train
misused "did you mean '--rank'?" quern train d -o m --rnak 4
misused "did you mean '--rank'?" quern train d -o m -rank 4
misused "did you mean '--output'?" quern train d -output m
misused "did you mean 'lz4'?" quern convert d -o m --codec LZ4
has err "Try 'quern convert --help'"

misused 'missing DATA' quern train
misused 'missing -o' quern train d
misused '-o needs a value' quern train d -o
misused '-o needs a value' quern train d -o --quiet
misused 'empty' quern train d -o ''
misused 'standard input' quern train d -o -
misused 'only once' quern train - --valid - -o m
misused "unexpected argument 'e'" quern train d e -o m
misused 'takes no value' quern info d --json=yes
misused 'whole number' quern train d -o m --rank 2.5
misused 'at most 1024' quern train d -o m --rank=1025
misused 'at least 0' quern train d -o m --seed -1
misused 'at most' quern train d -o m --seed 18446744073709551616
misused 'takes a number' quern train d -o m --lr nan
misused 'at most' quern train d -o m --lr 1e999
misused 'takes a size' quern convert d -o m --memory 12parsecs
misused '\x1b[2J' quern info "$(printf -- '--\033[2J')"
ok quern train --rnak --help
fails '--odd' quern info -- --odd

need_program bash
# completes WORD...: what bash offers for the last word.
completes() {
    # shellcheck disable=SC2016 # for bash
    ok bash -c '. ./completion; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _quern
        echo "${COMPREPLY[*]}"' - quern "$@"
}
completes rec && is out 'recommend\n'
completes cn && is out 'cnn\n'
completes cnn j && is out 'jacobian\n'
completes cnn init --prec && is out '--precision\n'
completes convert --codec '' && is out 'none lz4\n'
completes convert --codec = l && is out 'lz4\n'
completes info '' && is out '\n'
