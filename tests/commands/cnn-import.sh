#!/bin/sh
# The same images in every format and wrapping must give the same batch, byte for byte.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

# svm_shape INDEX SHAPE OPTION...: LIBSVM text whose largest index is INDEX gets SHAPE.
svm_shape() {
    printf '3 qid:9000 1:5 # 8000:1\n4 2:1 %s:255\n' "$1" >bare.svm
    shape=$2
    shift 2
    ok quern cnn import bare.svm -o bare.qrn "$@"
    has err "square of $shape"
}
svm_shape 780 1x28x28
svm_shape 3072 3x32x32
svm_shape 256 1x16x16
svm_shape 3071 3x32x32 --zero-based
need_numpy

"$python" "$top/tests/commands/image_files.py"

# gives BATCH ARGUMENT...
gives() {
    wanted=$1
    shift
    ok quern cnn import "$@" -o got.qrn
    same got.qrn "$wanted"
}

ok quern cnn import x.npy y.npy -o all.qrn
has err "6 images of 3x32x32 bytes"
has err "labels from 1 to 9"
gives all.qrn x.idx y.idx
gives all.qrn x.idx y.txt
gives all.qrn fortran.npy y.npy
gives all.qrn last.npy y.npy
has err "last dimension"
gives all.qrn data_batch_1.bin data_batch_2.bin
gives all.qrn rows.csv
has err "square of 3x32x32"
gives all.qrn - --shape 3x32x32 <rows.libsvm
quern cnn import x.npy y.npy -o /dev/stdout 2>err | same - all.qrn
has err "wrote /dev/stdout"
ok quern cnn import data_batch_1.bin -o half.qrn
gives half.qrn x.idx y.idx --limit 3
gives half.qrn data_batch_1.bin data_batch_2.bin --limit 3

cp all.qrn kept.qrn
echo '3 1:1 99999999:1' >wide.libsvm
fails "wide.libsvm: LIBSVM text does not say" quern cnn import wide.libsvm -o kept.qrn
fails "but those before it are" quern cnn import rows.csv small.csv -o kept.qrn
head -c 5000 x.idx >cut.idx
fails "cut.idx: the file is cut short" quern cnn import cut.idx y.idx -o kept.qrn
fails "name the images first" quern cnn import y.idx x.idx -o kept.qrn
fails "not an archive" quern cnn import x.npy --member x -o kept.qrn
fails ".qrn file already" quern cnn import all.qrn -o kept.qrn
misused "such as 3x32x32" quern cnn import rows.csv --shape 3x -o kept.qrn
same kept.qrn all.qrn

if quern cnn import cifar.tar.gz -o got.qrn 2>err || ! grep -q libarchive err; then
    gives all.qrn cifar.tar.gz
    has err "took the training images"
    gives half.qrn cifar.tar.gz --member test_batch.bin
    gives all.qrn - <cifar.tar.gz
    gives all.qrn arrays.npz --member x.npy --labels-member y.npy
    gives all.qrn x.idx.gz y.idx
    fails "x.npy, y.npy" quern cnn import arrays.npz -o kept.qrn
    fails "no file is named 'z'" quern cnn import arrays.npz --member z -o kept.qrn
fi

if quern cnn import dense.mat -o got.qrn 2>err || ! grep -q libmatio err; then
    gives all.qrn dense.mat
    gives all.qrn - <dense.mat
    gives all.qrn sparse.mat --shape 3x32x32
    gives all.qrn columns.mat --layout cwh
    gives all.qrn svhn.mat
    for name in nchw nhwc stacked packed unended; do gives all.qrn $name.mat; done
    ok quern cnn import x.npy -o bare.qrn
    gives bare.qrn bare-nchw.mat
    gives bare.qrn bare-stacked.mat
    ok quern cnn import gray.npy y.npy -o gray.qrn
    gives gray.qrn gray.mat
    for file in flipped-*.mat; do
        fails "this MATLAB file is damaged" quern cnn import "$file" -o kept.qrn
    done
    fails "--shape" quern cnn import sparse.mat -o kept.qrn
    head -c 9000 dense.mat >cut.mat
    fails "cut.mat: this MATLAB file is damaged" quern cnn import cut.mat -o kept.qrn
    fails "needs a matrix Z" quern cnn import other.mat -o kept.qrn
fi
